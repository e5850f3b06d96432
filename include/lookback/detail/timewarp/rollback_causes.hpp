#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "lookback/detail/containers/index_map.hpp"
#include "lookback/detail/containers/lean_vector.hpp"
#include "lookback/statistics.hpp"

namespace lookback::detail {

/// Finds the senders that cause most rollbacks, in bounded memory (Misra and Gries, 1982). With many senders
/// the counts are lower bounds.
class rollback_causes {
 public:
  using list = std::vector<rollback_cause>;

  [[gnu::noinline]] void count(process_id sender) {
    const std::uint32_t known = places_.find(static_cast<std::uint64_t>(sender));
    if (known != index_map::absent) {
      ++counts_[known].rollbacks;
    } else if (counts_.size() < tracked) {
      track({sender, 1});
    } else {
      places_ = {};
      for (const rollback_cause& each : std::exchange(counts_, {})) {
        if (each.rollbacks > 1) track({each.process, each.rollbacks - 1});
      }
    }
  }

  /// This rank's worst, worst first.
  list worst() const { return worst_of({counts_.begin(), counts_.end()}); }

  /// Adds up the worst of two sets of ranks.
  static list merge(list sum, const list& more) {
    for (const rollback_cause& cause : more) {
      const auto same =
          std::find_if(sum.begin(), sum.end(), [&](auto& each) { return each.process == cause.process; });
      same == sum.end() ? sum.push_back(cause) : void(same->rollbacks += cause.rollbacks);
    }
    return worst_of(std::move(sum));
  }

  static constexpr std::size_t reported = 5;

 private:
  /// A sender that causes more than one in this many rollbacks is never lost.
  static constexpr std::size_t tracked = 1024;
  /// More are exchanged than reported, since the worst overall need not be the worst on any one rank.
  static constexpr std::size_t exchanged = 32;

  [[gnu::noinline]] void track(const rollback_cause& cause) {
    places_.assign(static_cast<std::uint64_t>(cause.process), static_cast<std::uint32_t>(counts_.size()));
    counts_.emplace_back(cause);
  }

  static list worst_of(list counts) {
    std::sort(counts.begin(), counts.end(), [](const rollback_cause& a, const rollback_cause& b) {
      return std::pair{b.rollbacks, a.process} < std::pair{a.rollbacks, b.process};
    });
    counts.resize(std::min(counts.size(), exchanged));
    return counts;
  }

  lean_vector<rollback_cause> counts_;
  index_map places_;
};

}  // namespace lookback::detail
