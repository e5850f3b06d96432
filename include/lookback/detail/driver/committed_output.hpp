#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "lookback/detail/event/effects.hpp"
#include "lookback/detail/net/collectives.hpp"

namespace lookback {

/// Which records a sink gets. Either way they come in key order, and only once they are final.
enum class output_scope {
  merged,    ///< all records, on rank 0: the same sequence on any rank count
  per_rank,  ///< on every rank, those of its own processes
};

namespace detail {

/// The files that a simulation writes. Both functions are collective.
class run_files {
 public:
  virtual ~run_files() = default;

  /// Called before every run and every checkpoint between runs.
  virtual void open() = 0;

  /// Called after every run. Throws if anything that was written has not reached its file.
  virtual void confirm_writes() = 0;
};

template <class Record>
class sink {
 public:
  explicit sink(output_scope scope) : scope_{scope} {}
  virtual ~sink() = default;

  output_scope scope() const { return scope_; }

  virtual void write(const Record& record) = 0;
  virtual void flush() {}

 private:
  output_scope scope_;
};

/// Passes the records that have become final to the sinks.
template <class Model>
class committed_output {
  using record_list = std::vector<emitted<Model>>;

 public:
  std::vector<std::unique_ptr<sink<typename Model::record>>> sinks;

  /// Collective: releases the records of all events before the given time.
  void release(endpoint& network, record_list& held, typename Model::time before) {
    ready_.clear();
    std::size_t kept = 0;
    for (emitted<Model>& each : held) {
      if (each.cancelled) continue;
      if (each.key.time < before) {
        if (!sinks.empty()) ready_.push_back(std::move(each));
      } else if (&held[kept++] != &each) {
        held[kept - 1] = std::move(each);
      }
    }
    held.erase(held.begin() + static_cast<std::ptrdiff_t>(kept), held.end());
    if (sinks.empty()) return;

    if (!std::is_sorted(ready_.begin(), ready_.end(), earlier))
      std::stable_sort(ready_.begin(), ready_.end(), earlier);
    run_and_share_errors(network, [&] { write(output_scope::per_rank); });
    if (!any_sink(output_scope::merged)) return;
    gather(network);
    run_and_share_errors(network, [&] { write(output_scope::merged); });
  }

 private:
  // The records of `start` share one key.
  static constexpr auto earlier = [](const emitted<Model>& left, const emitted<Model>& right) {
    if (left.key.time != right.key.time) return left.key.time < right.key.time;
    return std::tie(left.key, left.process) < std::tie(right.key, right.process);
  };

  /// If a sink throws, all keep the records before that one, however they were batched.
  void write(output_scope scope) {
    const auto for_each_sink = [&](auto&& use) {
      for (auto& each : sinks) {
        if (each->scope() == scope) use(*each);
      }
    };
    if (!any_sink(scope)) return;
    const std::string fault = attempt([&] {
      for (const emitted<Model>& final : ready_) for_each_sink([&](auto& each) { each.write(final.record); });
    });
    for_each_sink([](auto& each) { each.flush(); });
    if (!fault.empty()) throw error{fault};
  }

  bool any_sink(output_scope scope) const {
    return std::ranges::any_of(sinks, [&](auto& each) { return each->scope() == scope; });
  }

  /// Merges every rank's sorted records on rank 0.
  void gather(endpoint& network) {
    buffers_by_rank to_root;
    run_and_share_errors(network, [&] {
      if (network.rank() == 0 || ready_.empty()) return;
      writer out{to_root[0]};
      for (const emitted<Model>& each : ready_) {
        out.write(each.key);
        out.write(each.process);
        out.write(each.record);
      }
      ready_.clear();
    });
    const buffers_by_rank arrived = exchange(network, std::move(to_root));
    run_and_share_errors(network, [&] {
      std::vector<std::ptrdiff_t> runs{0, std::ssize(ready_)};
      for (const auto& [from, content] : arrived) {
        for (reader in{content}; !in.done();) {
          ready_.push_back({in.read<key<typename Model::time>>(), in.read<process_id>(), 0,
                            in.read<typename Model::record>()});
        }
        runs.push_back(std::ssize(ready_));
      }
      const auto start = [&](std::size_t run) {
        return ready_.begin() + runs[std::min(run, runs.size() - 1)];
      };
      for (std::size_t width = 1; width + 1 < runs.size(); width *= 2) {
        for (std::size_t run = 0; run + width < runs.size(); run += 2 * width) {
          std::inplace_merge(start(run), start(run + width), start(run + 2 * width), earlier);
        }
      }
    });
  }

  record_list ready_;
};

}  // namespace detail
}  // namespace lookback
