#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <utility>

#include "lookback/detail/addons/run_output_files.hpp"
#include "lookback/detail/net/buffers_by_rank.hpp"

namespace lookback::detail {

/// Writes the Trace Event Format. Activities alternate within microseconds, so each slice of the run shows
/// their totals one after another. Slices grow with the run, which keeps the file small.
template <time_type Time>
class tracer final : public observer<Time> {
 public:
  tracer(run_view<Time> run, std::filesystem::path path) : run_{run}, path_{std::move(path)} {
    files_of(run).reserve(path_);
  }

  void begin(Time /*end*/) override {
    files_of(run_).check();
    extend([&] {
      if (origin_) {
        file_.open(path_, std::ios::in | std::ios::out);
        file_.seekp(-std::ssize(ending), std::ios::end);
        return;
      }
      file_.open(path_);
      for (int rank = 0; rank < network().size(); ++rank) {
        add({{"ph", "M"},
             {"name", "process_name"},
             {"pid", rank},
             {"args", {{"name", concat("rank ", rank)}}}});
      }
    });
    if (!origin_) origin_ = network().now();
    slice_began_ = network().now();
  }

  /// At least what a viewer can show, and so that a run of any length has a few thousand slices.
  duration longest_segment() const override {
    return std::max<duration>(std::chrono::milliseconds{1}, (slice_began_ - *origin_) / 500);
  }

  void paused() override {
    if (on_any_rank(network(), network().now() - slice_began_ >= longest_segment())) end_slice();
  }

  /// Some file systems report a failed write only when the file is closed.
  void finish() override {
    end_slice();
    on_root(network(), [&] {
      file_.close();
      require_written();
    });
  }

 private:
  static constexpr std::string_view ending = "\n]\n";
  static constexpr std::array names{"handling", "rollback", "communication", "waiting"};

  struct slice {
    duration began;
    std::array<duration, names.size()> spent;
    std::size_t bytes;
  };

  endpoint& network() const { return run_.network(); }
  static double microseconds(duration span) {
    return std::chrono::duration<double, std::micro>{span}.count();
  }

  void end_slice() {
    slice own{std::exchange(slice_began_, network().now()) - *origin_, {}, run_.counted_bytes()};
    for (std::size_t index = 0; index < names.size(); ++index) {
      const duration total = run_.time_spent()[static_cast<activity>(index)];
      own.spent[index] = total - std::exchange(reported_[index], total);
    }
    const buffers_by_rank all = exchange(network(), {{0, to_bytes(own)}});
    extend([&] {
      for (const auto& [from, content] : all) write(from, from_bytes<slice>(content.data()));
      if (run_.now() == forever<Time>) return;
      add({{"ph", "C"},
           {"name", "GVT"},
           {"pid", 0},
           {"ts", microseconds(slice_began_ - *origin_)},
           {"args", {{"time", run_.now()}}}});
    });
  }

  void require_written() const {
    if (!file_) fail("cannot write the trace to ", path_.string());
  }

  /// Leaves the file complete, so that a run that is killed has a trace too.
  void extend(auto&& add_entries) {
    on_root(network(), [&] {
      add_entries();
      (file_ << ending << std::flush).seekp(-std::ssize(ending), std::ios::cur);
      require_written();
    });
  }

  void add(const nlohmann::json& entry) { file_ << std::exchange(separator_, ",\n") << entry; }

  void write(int rank, const slice& of) {
    duration at = of.began;
    for (std::size_t index = 0; index < names.size(); at += of.spent[index++]) {
      if (of.spent[index] == duration{}) continue;
      add({{"ph", "X"},
           {"name", names[index]},
           {"pid", rank},
           {"tid", 0},
           {"ts", microseconds(at)},
           {"dur", microseconds(of.spent[index])}});
    }
    add({{"ph", "C"},
         {"name", "memory"},
         {"pid", rank},
         {"ts", microseconds(at)},
         {"args", {{"bytes", of.bytes}}}});
  }

  run_view<Time> run_;
  std::filesystem::path path_;
  std::ofstream file_;
  const char* separator_ = "[\n";
  std::optional<duration> origin_;
  duration slice_began_{};
  std::array<duration, names.size()> reported_{};
};

}  // namespace lookback::detail
