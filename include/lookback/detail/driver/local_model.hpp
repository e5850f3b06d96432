#pragma once

#include <algorithm>

#include "lookback/detail/audit/auditor.hpp"
#include "lookback/detail/sync/local_rank.hpp"
#include "lookback/detail/timewarp/speculator.hpp"

namespace lookback::detail {

/// Joins a model's executor, speculator and auditor into one `local_rank`.
///
/// Most programs have only this `local_rank`, so g++ guesses the target of each virtual call and compiles a
/// copy of it into every caller. `noinline` stops that for the larger ones.
template <class Model>
class local_model final : public local_rank<typename Model::time> {
  using time = typename Model::time;
  using key_type = key<time>;

 public:
  [[gnu::cold]] local_model(const executor_options<time>& given, batch_carrier& carrier, stopwatch& clock)
      : executor_{given, carrier}, speculator_{executor_, clock}, auditor_{executor_, given.parallel} {}

  executor<Model>& typed() { return executor_; }

  /// Between runs: gives up look-back, and with it the audit.
  void keep_to_key_order() {
    auditor_.stop();
    executor_.ignore_windows();
  }

  [[gnu::noinline]] void start(function_ref<void()> after_each) override { executor_.start(after_each); }
  [[gnu::noinline]] void accept(reader& batch) override { executor_.routes().accept(batch); }

  [[gnu::noinline]] void set_limits(const limits<time>& allowed) override {
    limits<time> narrowed = allowed;
    narrowed.cap = std::min(allowed.cap, speculator_.thrown());
    executor_.set_limits(narrowed);
  }

  std::size_t run_safe_events(std::size_t budget) override {
    auditor_.begin_batch(last_batch_, false);
    return last_batch_ = executor_.run_safe_events(budget);
  }

  std::size_t run_speculatively(std::size_t budget) override {
    auditor_.begin_batch(last_batch_, true);
    return last_batch_ = speculator_.run(budget);
  }

  [[gnu::noinline]] void flush() override { executor_.routes().flush(); }
  key_type take_least_sent() override { return executor_.routes().take_least_sent(); }

  [[gnu::noinline]] key_type least_pending(const key_type& bound) override {
    return executor_.least_key(std::min(bound, failed().at));
  }

  const failure<time>& failed() const override { return executor_.failed(); }
  key_type retry_thrown() override { return speculator_.retry_thrown(); }
  [[gnu::noinline]] std::size_t collect_fossils(const key_type& gvt) override {
    auditor_.raise_if_final(gvt);
    return speculator_.collect_fossils(gvt);
  }
  [[gnu::noinline]] void roll_back_to(const key_type& gvt) override {
    speculator_.roll_back_to(gvt);
    auditor_.raise_if_final(key_type::none());
  }

  [[gnu::noinline]] void shrink() override {
    speculator_.shrink();
    executor_.purge();
  }

  void prepare_to_move() override {
    shrink();
    auditor_.forget_processes();
  }

  [[gnu::noinline]] bool any_event_left() override {
    if (executor_.pending().may_be_all_garbage()) executor_.purge();
    return least_pending(key_type::none()).time < forever<time>;
  }

  time latest_final() const override { return executor_.latest_final(); }
  void note_final(time at) override { executor_.note_final(at); }
  std::size_t history_entries() const override { return speculator_.past().size(); }

  [[gnu::noinline]] memory_use memory() override {
    const std::size_t pending = executor_.pending_events();
    const std::size_t backlog = executor_.backlog_bytes();
    const std::size_t log = speculator_.past().log_bytes();
    return {.pending_events = pending,
            .held_records = executor_.out().records.size(),
            .model_bytes = pending * sizeof(event<Model>) + executor_.processes().bytes(),
            .backlog_bytes = backlog,
            .usual_backlog_bytes = usual_backlog() * sizeof(event<Model>),
            .output_bytes = executor_.out().records.bytes(),
            .log_bytes = log,
            .counted_bytes = backlog + log + speculator_.past().snapshot_bytes()};
  }

  saving_time saving_times() const override { return speculator_.past().saving_times(); }
  event_counts& counts() override { return executor_.counts(); }
  const rollback_causes& causes() const override { return speculator_.causes(); }

 private:
  /// Mailboxes begin empty, and fill with a few steps' worth of messages as soon as scripts run.
  std::size_t usual_backlog() {
    constexpr std::size_t per_mailbox = 32;
    if constexpr (Model::scripted) return per_mailbox * executor_.scripts().processes();
    return 0;
  }

  executor<Model> executor_;
  speculator<Model> speculator_;
  auditor<Model> auditor_;
  std::size_t last_batch_ = 0;  // the entries that it took
};

}  // namespace lookback::detail
