#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/model/process_id.hpp"

namespace lookback::detail {

/// The scripts that are waiting when no event is left. It lists those of the first processes, so it is the
/// same on any rank count.
struct deadlock_report {
  static constexpr std::size_t most_listed = 12;

  struct line {
    process_id process;
    std::string text;
  };

  std::uint64_t scripts = 0;
  std::vector<line> listed;

  void add(process_id process, auto&& describe) {
    ++scripts;
    if (listed.size() < most_listed || process < listed.back().process) list({process, describe()});
  }

  void list(line added) {
    const auto before = [](const line& one, const line& other) { return one.process < other.process; };
    listed.insert(std::upper_bound(listed.begin(), listed.end(), added, before), std::move(added));
    if (listed.size() > most_listed) listed.pop_back();
  }

  static deadlock_report merge(deadlock_report one, const deadlock_report& other) {
    one.scripts += other.scripts;
    for (const line& each : other.listed) one.list(each);
    return one;
  }

  /// Collective: throws if any rank has a waiting script.
  void raise(endpoint& network) const {
    const deadlock_report all = all_reduce(network, *this, merge);
    if (all.scripts == 0) return;
    std::string text =
        concat("no event is left, but ", all.scripts, all.scripts == 1 ? " script is" : " scripts are",
               " still waiting and can never go on:\n");
    for (const line& each : all.listed) text += concat("  ", each.text, "\n");
    if (all.scripts > all.listed.size()) text += concat("  and ", all.scripts - all.listed.size(), " more\n");
    fail(text, "If a script is meant to wait for ever, or for an injection, let it call ctx.daemon()");
  }
};

}  // namespace lookback::detail
