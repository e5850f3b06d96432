#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lookback/io/line_reader.hpp"

namespace lookback::detail {

/// Parses rows of "source target [weight]" as SNAP and spreadsheets write them. Before the first edge there
/// may be titles and a header; a header that names the columns may put them in any order.
class edge_list_parser {
 public:
  explicit edge_list_parser(line_reader& lines) : lines_{&lines} {}

  /// Calls `edge(from, to, weight)` for each row.
  void parse(auto&& edge) {
    std::size_t titles = 0;
    while (lines_->next()) {
      const std::string_view line = lines_->line();
      const std::size_t first = line.find_first_not_of(" \t,;|\"");
      if (first != none && line[first] == '#') refuse_error_cell(line.substr(first));
      if (first == none || line[first] == '#' || line[first] == '%') continue;
      split(line, separator_ ? *separator_ : separator_of(line));
      if (!separator_) {
        if (is_heading() && ++titles <= most_titles) {
          read_header();
          continue;
        }
        separator_ = separator_of(line);
        width_ = std::max({width_, fields_.size(), separator_ == ' ' ? weight_ + 1 : 0});
      }
      if (fields_.size() <= std::max(source_, target_))
        lines_->refuse("a row needs two node ids, separated as in the first row");
      if (fields_.size() > width_)
        lines_->refuse("this row has more fields than the first, or than the header");
      edge(id(fields_[source_]), id(fields_[target_]), weight());
    }
    if (!separator_) fail(lines_->name(), " has no edges: write two whole-number node ids on each line");
  }

 private:
  static constexpr std::size_t most_titles = 20;
  static constexpr std::size_t none = std::string::npos;

  /// A spreadsheet's error value looks like a comment, but stands for a lost id.
  void refuse_error_cell(std::string_view text) const {
    for (const std::string_view value :
         {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}) {
      if (text.starts_with(value)) lines_->refuse(concat("the cell ", value, " is not a node id"));
    }
  }

  static char separator_of(std::string_view line) {
    line = trimmed(line.substr(0, line.find('#')), " \t");
    for (const char candidate : {'\t', ';', '|', ','}) {
      if (line.find(candidate) != none) return candidate;
    }
    return ' ';
  }

  static std::string_view trimmed(std::string_view text, std::string_view junk) {
    text.remove_prefix(std::min(text.find_first_not_of(junk), text.size()));
    return text.substr(0, text.find_last_not_of(junk) + 1);
  }

  void split(std::string_view line, char separator) {
    fields_.clear();
    if (separator == ' ' || (separator == '\t' && line.find('\t') == none)) {
      line_reader::split(line.substr(0, line.find('#')), fields_);
    } else {
      bool quoted = false;
      for (std::size_t begin = 0, at = 0; at <= line.size(); ++at) {
        const bool ends = at == line.size() || (!quoted && line[at] == '#');
        if (!ends && line[at] == '"') quoted = !quoted;
        if (!ends && (quoted || line[at] != separator)) continue;
        fields_.push_back(line.substr(begin, at - begin));
        if (ends) break;
        begin = at + 1;
      }
    }
    for (std::string_view& field : fields_) field = trimmed(field, " \t\"");
    while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  }

  static bool looks_numeric(std::string_view field) {
    return !field.empty() && field.find_first_not_of("0123456789+-.,eE") == none &&
           field.find_first_of("0123456789") != none;
  }

  /// A row with a number where an id belongs is an edge, so that a typing error in the first is not passed
  /// over.
  bool is_heading() const {
    const auto numeric = [&](std::size_t column) {
      return column < fields_.size() && looks_numeric(fields_[column]);
    };
    if (!named_ && std::ranges::count_if(fields_, looks_numeric) >= 2) return false;
    return !numeric(source_) && (!numeric(target_) || separator_of(lines_->line()) == ' ');
  }

  std::size_t column_named(std::initializer_list<std::string_view> names) const {
    for (std::size_t column = 0; column < fields_.size(); ++column) {
      std::string letters;
      for (const char letter : fields_[column]) {
        const auto each = static_cast<unsigned char>(letter);
        if (std::isalnum(each) != 0) letters += static_cast<char>(std::tolower(each));
      }
      for (const std::string_view name : names) {
        if (letters == name || letters == concat(name, "id") || letters == concat(name, "node") ||
            letters == concat(name, "nodeid"))
          return column;
      }
    }
    return none;
  }

  void read_header() {
    const std::size_t source = column_named({"source", "from", "src", "node1", "u"});
    const std::size_t target = column_named({"target", "to", "dst", "destination", "node2", "v"});
    if (source == none || target == none || (separator_of(lines_->line()) == ' ' && fields_.size() > 3)) {
      if (!named_) unnamed_width_ = separator_of(lines_->line()) == ' ' ? 0 : fields_.size();
      return;
    }
    named_ = true;
    source_ = source;
    target_ = target;
    weight_ = column_named({"weight", "w"});
    width_ = fields_.size();
  }

  std::uint64_t id(std::string_view field) const {
    if (!named_ && unnamed_width_ > 2)
      lines_->refuse("the header does not say which columns hold the nodes: call them source and target");
    std::uint64_t value = 0;
    const auto [stop, fault] = std::from_chars(field.data(), field.data() + field.size(), value);
    const std::string_view rest{stop, field.data() + field.size()};
    if (fault != std::errc{} || value >> 63 != 0 || !(rest.empty() || rest == ".0"))
      lines_->refuse(concat("the node id '", field, "' is not a whole number below 2^63"));
    return value;
  }

  float weight() const {
    if (weight_ >= fields_.size() || fields_[weight_].empty() || fields_[weight_] == "{}") return 1;
    std::string text{fields_[weight_]};
    if (const std::size_t comma = text.find(','); comma != none && text.size() - comma != 4)
      text[comma] = '.';  // 1,000 is ambiguous
    float value = 0;
    const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (fault != std::errc{} || stop != text.data() + text.size() || !(value >= 0) || std::isinf(value)) {
      lines_->refuse(
          concat("the weight '", fields_[weight_],
                 "' is not a plain number from 0 up; a header source,target would skip that column"));
    }
    return value;
  }

  line_reader* lines_;
  std::vector<std::string_view> fields_;
  std::optional<char> separator_;  // known from the first edge on
  std::size_t source_ = 0;
  std::size_t target_ = 1;
  std::size_t weight_ = 2;
  std::size_t width_ = 0;
  std::size_t unnamed_width_ = 0;
  bool named_ = false;
};

}  // namespace lookback::detail
