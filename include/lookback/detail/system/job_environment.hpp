#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

// What launchers and Slurm say about the job in environment variables. A value that makes no sense counts as
// unset.
namespace lookback::detail {

inline std::string_view environment_text(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// Removes the number at the front of `text` and returns it, or 0 if there is none.
[[gnu::cold, gnu::noinline]] inline std::uint32_t take_count(std::string_view& text) {
  std::uint32_t count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return count;
}

[[gnu::cold, gnu::noinline]] inline std::uint32_t environment_count(const char* name) {
  std::string_view text = environment_text(name);
  return take_count(text);
}

/// The tasks that `srun` has started on this node, or 0. Slurm writes "2(x3),1" for three nodes with two
/// tasks each and a fourth with one.
inline std::uint32_t slurm_tasks_on_node() {
  std::string_view list = environment_text("SLURM_STEP_TASKS_PER_NODE");
  const auto skip = [&](std::string_view mark) {
    const bool found = list.starts_with(mark);
    if (found) list.remove_prefix(mark.size());
    return found;
  };
  std::uint32_t nodes_before = environment_count("SLURM_NODEID");
  do {
    const std::uint32_t tasks = take_count(list);
    const std::uint32_t nodes = skip("(x") ? take_count(list) : 1;
    if (nodes_before < nodes) return tasks;
    nodes_before -= nodes;
  } while (skip(",") || skip("),"));
  return 0;
}

/// The whole job's ranks on this node, or 0 if the launcher does not say. MPI itself tells this only in a
/// collective call on MPI_COMM_WORLD, which a library may not make.
[[gnu::cold, gnu::noinline]] inline std::uint32_t launched_ranks_on_node() {
  // The greatest is right, since mpirun may use srun to start one daemon on each node.
  return std::max({environment_count("OMPI_COMM_WORLD_LOCAL_SIZE"),  // Open MPI
                   environment_count("MPI_LOCALNRANKS"),             // Hydra: MPICH and Intel MPI
                   environment_count("MV2_COMM_WORLD_LOCAL_SIZE"),   // MVAPICH
                   environment_count("PALS_LOCAL_SIZE"),             // HPE Cray
                   slurm_tasks_on_node()});
}

/// The bytes in one of Slurm's sizes, or 0. The unit is MiB unless a letter follows.
[[gnu::cold, gnu::noinline]] inline double slurm_bytes(const char* name) {
  std::string_view text = environment_text(name);
  const double count = take_count(text);
  if (text == "K" || text == "k") return count * 0x1p10;
  if (text == "M" || text == "m" || text.empty()) return count * 0x1p20;
  if (text == "G" || text == "g") return count * 0x1p30;
  if (text == "T" || text == "t") return count * 0x1p40;
  return 0;
}

/// The bytes that Slurm grants the job on this node, where it has so many ranks. Empty if there is no limit,
/// which Slurm writes as 0.
inline std::optional<double> slurm_memory(std::uint32_t ranks) {
  if (const double per_node = slurm_bytes("SLURM_MEM_PER_NODE"); per_node > 0) return per_node;
  const double per_cpu = slurm_bytes("SLURM_MEM_PER_CPU");
  if (per_cpu == 0) return std::nullopt;
  if (const std::uint32_t cpus = environment_count("SLURM_CPUS_ON_NODE"); cpus > 0) return per_cpu * cpus;
  return per_cpu * ranks * std::max(environment_count("SLURM_CPUS_PER_TASK"), 1U);
}

}  // namespace lookback::detail
