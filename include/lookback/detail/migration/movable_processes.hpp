#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lookback/detail/net/endpoint.hpp"
#include "lookback/detail/ownership/division.hpp"

namespace lookback::detail {

/// A rank's recent events, along its stretch of the line.
struct load_profile {
  struct step {
    std::uint32_t end;  ///< the unit after these processes
    std::uint64_t events;
  };

  std::vector<step> movable;  ///< in order
  std::uint64_t fixed = 0;    ///< the events of processes that stay put
};

/// What a rank's movable processes take.
struct movable_bytes {
  std::uint64_t states = 0;
  std::uint64_t events = 0;
};

/// One rank's processes as the balancer sees them, without the model's types.
class movable_processes {
 public:
  virtual bool any_free() const = 0;
  virtual bool all_free() const = 0;

  /// Names the types that stay put, with the reasons. Empty if there are none.
  virtual std::string obstacles() const = 0;

  virtual load_profile load(process_line line) = 0;
  virtual void fade_load() = 0;
  virtual movable_bytes memory() = 0;

  /// Whether any process would leave this rank.
  virtual bool would_move(const division& next, int rank) const = 0;

  /// Collective: moves the free processes, with their pending events, while nothing is speculative or in
  /// flight. Returns how many have left this rank.
  virtual std::uint64_t move(endpoint& network, const division& next) = 0;

 protected:
  ~movable_processes() = default;
};

}  // namespace lookback::detail
