#pragma once

#include <array>
#include <deque>
#include <lookback/simulation.hpp>
#include <map>
#include <set>

/// A packet network on a torus: finite buffers, credits, lossy links and end-to-end retransmission.
namespace torus {

using ticks = std::int64_t;
constexpr ticks link_delay = 1;

/// A packet keeps its port while it goes straight on, so each port's buffers form rings.
enum port : unsigned { east, west, north, south, local };
constexpr port reverse(port way) { return static_cast<port>(way ^ 1U); }

struct network {
  int side = 8, buffer = 3, window = 4, messages = 200;
  ticks timeout = 60;
  double loss = 0.005;

  int neighbour(int at, port way) const {
    const int x = at % side + (way == east) - (way == west);
    const int y = at / side + (way == north) - (way == south);
    return (y + side) % side * side + (x + side) % side;
  }

  /// All of x before any of y, so that no wait leads from a column back to a row.
  port route(int at, int target) const {
    const int dx = (target % side - at % side + side) % side;
    const int dy = (target / side - at / side + side) % side;
    if (dx != 0) return 2 * dx <= side ? east : west;
    if (dy != 0) return 2 * dy <= side ? north : south;
    return local;
  }
};

struct packet {
  int source, target, number;
  bool is_ack;
};
struct hop {
  packet carried;
  port way;
};
struct credit {
  port way;
};

/// A message that waits for its acknowledgement.
struct message {
  int target;
  ticks born, patience;
};

struct router {
  static constexpr bool speculative = true;

  lookback::constant<network> net;
  int here;
  std::array<int, 4> credits{};
  std::array<std::deque<packet>, 5> queues{};  // only the host's own, `local`, is unbounded
  std::map<int, message> unacknowledged{};
  lookback::timers<int, ticks> timers{};  // by the number of the message
  int offered = 0;
  std::int64_t delivered = 0, retransmitted = 0, created = 0, consumed = 0, lost = 0, hops_out = 0,
               hops_in = 0;
  ticks total_latency = 0;

  void start(auto& ctx) {
    credits.fill(net->buffer);
    advance(ctx);
  }

  void handle(const hop& got, auto& ctx) {
    ++hops_in;
    if (ctx.random().bernoulli(net->loss)) {
      ++lost;
      return free_slot(got.way, ctx);  // or each loss would shrink the buffer for good
    }
    if (std::ssize(queues[got.way]) == net->buffer) throw std::logic_error{"a buffer overflowed"};
    queues[got.way].push_back(got.carried);
    advance(ctx);
  }

  void handle(const credit& got, auto& ctx) {
    ++credits[got.way];
    advance(ctx);
  }

  /// Messages that time out together are sent again together, the oldest first.
  void wake(int first, auto& ctx) {
    std::set<int> late{first};
    while (const auto another = timers.take_due()) late.insert(*another);
    for (const int number : late) {
      message& sent = unacknowledged.at(number);
      ++retransmitted;
      // Without backing off, copies would feed the congestion that delayed the first.
      sent.patience = std::min(2 * sent.patience, net->timeout << 20);
      timers.set(number, ctx.now() + sent.patience);
      create({here, sent.target, number, false});
    }
    advance(ctx);
  }

  std::int64_t in_network() const {
    std::int64_t count = hops_out - hops_in;  // summed over routers, these are on the wires
    for (const auto& queue : queues) count += std::ssize(queue);
    return count;
  }

  void advance(auto& ctx) {
    for (const port from : {east, west, north, south}) {
      while (forward(from, ctx)) free_slot(from, ctx);
    }
    while (std::ssize(unacknowledged) < net->window && offered < net->messages) offer(ctx);
    // Last, so that through traffic has priority.
    while (forward(local, ctx)) {
    }
  }

  bool forward(port from, auto& ctx) {
    if (queues[from].empty()) return false;
    const packet head = queues[from].front();
    const port way = net->route(here, head.target);
    // Bubble flow control: whoever enters a ring leaves a slot free, so the ring can always turn.
    if (way != local && credits[way] < (way == from ? 1 : 2)) return false;
    queues[from].pop_front();
    if (way == local) {
      consume(head, ctx.now());
      return true;
    }
    --credits[way];
    ++hops_out;
    ctx.send(ctx.processes()[net->neighbour(here, way)], link_delay, hop{head, way});
    return true;
  }

  void free_slot(port way, auto& ctx) const {
    ctx.send(ctx.processes()[net->neighbour(here, reverse(way))], link_delay, credit{way});
  }

  void offer(auto& ctx) {
    const int routers = net->side * net->side;
    const int target = (here + 1 + ctx.random().below(routers - 1)) % routers;
    unacknowledged[++offered] = {target, ctx.now(), net->timeout};
    timers.set(offered, ctx.now() + net->timeout);
    create({here, target, offered, false});
  }

  void create(const packet& fresh) {
    ++created;
    queues[local].push_back(fresh);
  }

  void consume(const packet& got, ticks now) {
    ++consumed;
    if (!got.is_ack) return create({here, got.source, got.number, true});
    // A message counts at its first acknowledgement, so duplicates need no memory at the receiver.
    if (const auto sent = unacknowledged.extract(got.number)) {
      timers.cancel(got.number);
      ++delivered;
      total_latency += now - sent.mapped().born;
    }
  }
};

}  // namespace torus
