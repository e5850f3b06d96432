// The textbook sequential simulator, as a yardstick: PHOLD on std::priority_queue.
// Usage: heap_baseline LPS START_EVENTS REMOTE LOOKAHEAD END

#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <queue>
#include <string>
#include <vector>

#include "lehmer.hpp"

namespace {

struct event {
  double time;
  std::uint64_t to;

  bool operator<(const event& other) const { return time > other.time; }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) {
    std::cerr << "usage: heap_baseline LPS START_EVENTS REMOTE LOOKAHEAD END\n";
    return 2;
  }
  const std::uint64_t processes = std::stoull(argv[1]);
  const int start_events = std::stoi(argv[2]);
  const double remote = std::stod(argv[3]);
  const double lookahead = std::stod(argv[4]);
  const double end = std::stod(argv[5]);

  std::vector<lehmer> states;
  std::priority_queue<event> pending;
  const auto send = [&](lehmer& random, double now, std::uint64_t to) {
    if (const double time = now + random.delay(lookahead); time < end) pending.push({time, to});
  };
  for (std::uint64_t id = 0; id < processes; ++id) {
    states.emplace_back(id);
    for (int sent = 0; sent < start_events; ++sent) send(states.back(), 0, id);
  }

  std::uint64_t committed = 0;
  const auto began = std::chrono::steady_clock::now();
  for (; !pending.empty(); ++committed) {
    const event next = pending.top();
    pending.pop();
    lehmer& random = states[next.to];
    send(random, next.time, random.destination(next.to, processes, remote));
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  std::cout << R"({"events_committed": )" << committed << R"(, "run_seconds": )" << took.count() << "}\n";
}
