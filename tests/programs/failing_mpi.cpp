// Makes every plain MPI call that the library has, and lets the one named by the argument fail on the last
// rank. The failure only returns a code, through MPI's profiling interface, and calls no error handler.

#include <array>
#include <cstdlib>
#include <iostream>
#include <lookback/detail/net/collectives.hpp>
#include <string_view>

namespace {

std::string_view failing;

void use_the_network() {
  using namespace lookback::detail;
  endpoint network{MPI_COMM_WORLD};
  const bytes long_message(1 << 20);
  on_any_rank(network, first_of_any(network, long_message).empty());

  for (int polls = 0; polls < 1000; ++polls) network.idle();

  // The destructor finds a receive that is posted, and a send that is open.
  bytes none;
  network.receive(any_rank, channel::departure, none);
  network.send(network.rank(), channel::data, long_message);
  network.abandon();

  const endpoint freed{MPI_COMM_WORLD};
}

}  // namespace

#define INTERPOSE(call, parameters, arguments) \
  extern "C" int call parameters { return failing == #call ? MPI_ERR_INTERN : P##call arguments; }

// clang-format off
INTERPOSE(MPI_Comm_test_inter, (MPI_Comm a, int* b), (a, b))
INTERPOSE(MPI_Comm_dup, (MPI_Comm a, MPI_Comm* b), (a, b))
INTERPOSE(MPI_Comm_split_type, (MPI_Comm a, int b, int c, MPI_Info d, MPI_Comm* e), (a, b, c, d, e))
INTERPOSE(MPI_Allreduce, (const void* a, void* b, int c, MPI_Datatype d, MPI_Op e, MPI_Comm f), (a, b, c, d, e, f))
INTERPOSE(MPI_Comm_free, (MPI_Comm* a), (a))
INTERPOSE(MPI_Comm_create_keyval, (MPI_Comm_copy_attr_function* a, MPI_Comm_delete_attr_function* b, int* c, void* d), (a, b, c, d))
INTERPOSE(MPI_Comm_free_keyval, (int* a), (a))
INTERPOSE(MPI_Comm_set_attr, (MPI_Comm a, int b, void* c), (a, b, c))
INTERPOSE(MPI_Comm_delete_attr, (MPI_Comm a, int b), (a, b))
INTERPOSE(MPI_Isend, (const void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request* g), (a, b, c, d, e, f, g))
INTERPOSE(MPI_Irecv, (void* a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Request* g), (a, b, c, d, e, f, g))
INTERPOSE(MPI_Iprobe, (int a, int b, MPI_Comm c, int* d, MPI_Status* e), (a, b, c, d, e))
INTERPOSE(MPI_Mprobe, (int a, int b, MPI_Comm c, MPI_Message* d, MPI_Status* e), (a, b, c, d, e))
INTERPOSE(MPI_Mrecv, (void* a, int b, MPI_Datatype c, MPI_Message* d, MPI_Status* e), (a, b, c, d, e))
INTERPOSE(MPI_Get_count, (const MPI_Status* a, MPI_Datatype b, int* c), (a, b, c))
INTERPOSE(MPI_Test, (MPI_Request* a, int* b, MPI_Status* c), (a, b, c))
INTERPOSE(MPI_Wait, (MPI_Request* a, MPI_Status* b), (a, b))
INTERPOSE(MPI_Cancel, (MPI_Request* a), (a))
INTERPOSE(MPI_Test_cancelled, (const MPI_Status* a, int* b), (a, b))
INTERPOSE(MPI_Request_free, (MPI_Request* a), (a))
// clang-format on

int main(int argc, char** argv) {
  const boost::mpi::environment mpi{argc, argv};
  const boost::mpi::communicator world;
  const bool last = world.rank() == world.size() - 1;
  if (argc > 1) {
    if (last) {
      // As under an unknown launcher, so that the ranks count those on their node by themselves.
      for (const char* name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"}) unsetenv(name);
      failing = argv[1];
    }
    use_the_network();
    failing = {};
    world.barrier();  // the launcher of Open MPI 4.1 can hang if one rank aborts while another finalizes
  } else {
    std::array<char, MPI_MAX_ERROR_STRING> reason{};
    int length = 0;
    MPI_Error_string(MPI_ERR_INTERN, reason.data(), &length);
    std::cout << reason.data();
  }
}
