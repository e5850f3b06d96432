#include <algorithm>
#include <lookback/transport/collectives.hpp>
#include <vector>

#include "support/harness.hpp"

namespace test::transport {
namespace {

using lookback::detail::bytes;
using lookback::detail::channel;

bytes content(int sender, std::size_t size) {
  bytes made(size);
  std::ranges::generate(
      made,
      [random = lookback::random_stream{lookback::mix(static_cast<std::uint64_t>(sender), size)}]() mutable {
        return static_cast<char>(random());
      });
  return made;
}

TEST_CASE("messages of any length from all ranks at once arrive whole and in order", "[ranks]") {
  on_every_world([](const lookback::communicator& world) {
    lookback::detail::endpoint network{world};
    const std::size_t limit = lookback::detail::posted_receive::capacity;
    const std::vector<std::size_t> sizes{0, limit, 1, limit - 1, 1 << 21, 0, limit + 1};
    for (const std::size_t size : sizes) network.send(0, channel::data, content(world.rank(), size));

    std::vector<std::size_t> received(static_cast<std::size_t>(world.size()));
    bytes message;
    for (std::size_t left = world.rank() == 0 ? received.size() * sizes.size() : 0; left > 0;) {
      if (const auto sender = network.receive(lookback::detail::any_rank, channel::data, message)) {
        const bool whole =
            message == content(*sender, sizes.at(received[static_cast<std::size_t>(*sender)]++));
        CHECK(whole);
        --left;
      } else {
        network.idle();
      }
    }
    network.finish_sends(channel::data);
    CHECK_FALSE(network.receive(lookback::detail::any_rank, channel::data, message));
  });
}

}  // namespace
}  // namespace test::transport
