#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "lookback/detail/addons/run_output_files.hpp"
#include "lookback/detail/checkpoint/checkpoint_store.hpp"
#include "lookback/detail/runtime/process_image.hpp"

// A simulation as a checkpoint holds it: a summary of the run, and the items of its processes.
// docs/checkpoints.md lists the fields.

namespace lookback::detail {

/// The counts that a checkpoint holds. Their number is part of the format.
inline constexpr std::span stored_counters = std::span{counters}.first<9>();

template <time_type Time>
void write_run(writer& out, const typename run_view<Time>::saved_run& saved) {
  out.write(saved.position.now);
  out.write(saved.position.running_to);
  out.write(saved.position.injected);
  out.write(saved.totals.rounds);
  out.write(saved.totals.protocol_switches);
  out.write(saved.totals.run_seconds);
  for (const counter& each : stored_counters) out.write(saved.totals.*each.member);
  out.write(saved.latest_event);
}

template <time_type Time>
typename run_view<Time>::saved_run read_run(reader& in, std::uint32_t format) {
  typename run_view<Time>::saved_run saved{
      {in.read<Time>(), in.read<Time>(), in.read<std::uint64_t>()}, {}, {}};
  saved.totals.rounds = in.read<std::uint64_t>();
  saved.totals.protocol_switches = in.read<std::uint64_t>();
  saved.totals.run_seconds = in.read<double>();
  for (const counter& each : stored_counters) saved.totals.*each.member = in.read<std::uint64_t>();
  if (format > 1) saved.latest_event = in.read<Time>();
  return saved;
}

/// Format 1 lists the output files at the end of the summary, by length alone.
inline file_prefixes read_format_1_outputs(reader& in) {
  file_prefixes outputs;
  while (!in.done()) {
    file_prefix& prefix = outputs[in.read<std::string>()];
    prefix.length = in.read<std::uint64_t>();
  }
  return outputs;
}

/// Collective. Nothing may be speculative or in flight.
template <class Model>
void save_simulation(const run_view<typename Model::time>& run, process_image<Model> processes,
                     checkpoint_store& store) {
  const file_prefixes outputs = files_of(run).secure(store.folder());
  bytes summary;
  writer out{summary};
  write_run<typename Model::time>(out, run.save());
  for (std::size_t type = 0; type < Model::process_types; ++type)
    out.write(on_any_rank(run.network(), processes.windows_given_up(type)));
  store.save(
      run.network(), [&](std::uint32_t format) { return processes.describe(format); }, summary, outputs,
      [&](const auto& add) {
        processes.export_processes([&](process_id owner, byte_view item) {
          add(checkpoint_item{static_cast<std::uint64_t>(owner), item});
        });
      });
}

/// Collective. The processes must have been added, and not started.
template <class Model>
void load_simulation(const run_view<typename Model::time>& run, process_image<Model> processes,
                     checkpoint_store& store) {
  const manifest& stored =
      store.open(run.network(), [&](std::uint32_t format) { return processes.describe(format); });
  processes.drop_pending();  // what was injected is in the checkpoint
  store.load(
      run.network(),
      [&](std::uint32_t /*share*/, const checkpoint_item& item) { return processes.owner(item.key); },
      [&](const checkpoint_item& item) {
        processes.import_item(item.key, item.content, {stored.format, stored.archive_version});
      });
  run_and_share_errors(run.network(), [&] {
    reader in{stored.summary};
    run.restore(read_run<typename Model::time>(in, stored.format));
    for (std::size_t type = 0; stored.format > 1 && type < Model::process_types; ++type) {
      if (in.read<std::uint8_t>() != 0) processes.give_up_windows(type);
    }
    files_of(run).resume(store.current_folder(),
                         stored.format == 1 ? read_format_1_outputs(in) : stored.outputs);
  });
}

}  // namespace lookback::detail
