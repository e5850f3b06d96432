#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "lookback/detail/output/output_files.hpp"
#include "lookback/simulation.hpp"

namespace lookback {
namespace detail {

template <class Record>
class text_sink final : public sink<Record> {
 public:
  using formatter = std::function<void(const Record&, std::string&)>;

  text_sink(output_files::output& target, formatter format)
      : sink<Record>{target.scope}, target_{&target}, format_{std::move(format)} {}

  void write(const Record& record) override {
    const std::size_t whole_records = text_.size();
    try {
      format_(record, text_);
    } catch (...) {
      text_.resize(whole_records);
      throw;
    }
  }

  void flush() override {
    if (target_->own) target_->own->write(text_);
    text_.clear();
  }

 private:
  output_files::output* target_;
  formatter format_;
  std::string text_;
};

}  // namespace detail

/// Streams the emitted records to a file: first `header`, then what `format(record, text)` appends for each.
/// Per rank, "out.txt" becomes "out.0.txt" and so on. A resumed run continues the file with no gap or repeat.
template <class Simulation>
void write_text(Simulation& sim, const std::filesystem::path& path, std::string header,
                std::function<void(const typename Simulation::record&, std::string&)> format,
                output_scope scope = output_scope::merged) {
  auto& core = engine_of(sim);
  if (path.empty()) detail::fail("the path of an output file is empty");
  core.add_sink(std::make_unique<detail::text_sink<typename Simulation::record>>(
      detail::files_of(core).add(path, scope, std::move(header)), std::move(format)));
}

}  // namespace lookback
