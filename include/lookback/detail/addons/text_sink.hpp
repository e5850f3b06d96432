#pragma once

#include <functional>
#include <string>
#include <utility>

#include "lookback/detail/addons/run_output_files.hpp"

namespace lookback::detail {

/// The record type that a call has named, or else the simulation's own.
template <class Chosen, class Simulation>
using chosen_record = std::conditional_t<std::is_void_v<Chosen>, typename Simulation::record, Chosen>;

/// Formats records as text, and appends that to a file.
template <class Record>
class text_sink final : public sink<Record> {
 public:
  using formatter = std::function<void(const Record&, std::string&)>;

  text_sink(output_files::output& target, formatter format, bool stateless)
      : sink<Record>{target.scope}, target_{&target}, format_{std::move(format)}, stateless_{stateless} {}

  void write(const Record& record) override {
    const std::size_t whole_records = text_.size();
    try {
      format_(record, text_);
    } catch (...) {
      text_.resize(whole_records);
      throw;
    }
  }

  bool takes_text() const override { return stateless_; }
  void format(const Record& record, std::string& text) override { format_(record, text); }
  void write_text(std::string_view text) override { text_ += text; }

  void flush() override {
    if (target_->own) target_->own->write(text_);
    text_.clear();
  }

 private:
  output_files::output* target_;
  formatter format_;
  bool stateless_;
  std::string text_;
};

}  // namespace lookback::detail
