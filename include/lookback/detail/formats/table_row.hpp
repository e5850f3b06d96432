#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lookback/detail/formats/number_text.hpp"
#include "lookback/detail/formats/text.hpp"

// The fields of one line of a table. The separator ' ' stands for any run of spaces and tabs.
namespace lookback::detail {

/// Whether the text begins with what a spreadsheet writes for a failed formula, such as #DIV/0! or #N/A.
inline bool begins_with_error_cell(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::string_view cell = text.substr(0, text.find_first_of(" \t,;|"));
  if (cell == "#N/A" || cell == "#NV" || cell == "#N/D") return true;
  return cell.size() > 3 && (cell.ends_with('!') || cell.ends_with('?')) &&
         std::none_of(cell.begin(), cell.end(), [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

/// Whether a field is text, and not a number, well formed or not: -1, 2.5 and "1 000" are no names.
inline bool is_name(std::string_view field) {
  while (!field.empty()) {
    const std::string_view part = field.substr(0, field.find_first_of(" \t,;'"));
    if (!part.empty() && !parse_decimal(part)) return true;
    field.remove_prefix(std::min(part.size() + 1, field.size()));
  }
  return false;
}

/// The text of a line after its # or %, if it is a comment.
inline std::optional<std::string_view> comment_in(std::string_view line) {
  while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
  // A spreadsheet quotes a comment that holds its separator.
  if (line.starts_with("\"# ") || line.starts_with("\"% ")) return line.substr(2);
  if (!(line.starts_with('#') || line.starts_with('%')) || begins_with_error_cell(line)) return std::nullopt;
  return line.substr(1);
}

/// Splits lines at a separator. A field may be in quotes or, as the last, be a dictionary in braces.
class row_splitter {
 public:
  /// The fields, without their quotes and padding. A trailing comment and empty fields at the end are left
  /// out. The result lasts until the next call, and no longer than the line.
  const std::vector<std::string_view>& split(std::string_view line, char separator) {
    rest_ = line;
    separator_ = separator == '\t' && line.find('\t') == line.npos ? ' ' : separator;
    fields_.clear();
    while (find_field()) {
      fields_.push_back(take(field_length()));
      if (!rest_.empty() && rest_.front() == '#') break;
      rest_.remove_prefix(rest_.empty() ? 0 : 1);
    }
    while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
    return fields_;
  }

  /// The most likely separator of a line, from what stands outside its quotes, dictionary and comment.
  static char separator_of(std::string_view line) {
    line = line.substr(0, std::min(line.find("{'"), line.find(" # ")));
    std::string outside;
    bool quoted = false;
    for (const char letter : line.substr(0, line.find_last_not_of(" \t") + 1)) {
      if (letter == '"') quoted = !quoted;
      if (!quoted && !(outside.empty() && is_blank(letter))) outside += letter;
    }
    const std::string_view separators = "\t;|,";
    const std::size_t found = separators.find_first_of(outside);
    return found == separators.npos ? ' ' : separators[found];
  }

 private:
  bool separates(char letter) const { return letter == separator_ || (separator_ == ' ' && letter == '\t'); }
  bool pads(char letter) const { return letter == ' ' || (letter == '\t' && separator_ != '\t'); }

  /// Skips padding. False at the end of the line, or at a comment. Where blanks do not separate, a comment
  /// needs a blank after its #, since "#5" may be a value.
  bool find_field() {
    while (!rest_.empty() && pads(rest_.front())) rest_.remove_prefix(1);
    if (rest_.empty() || rest_.front() != '#') return !rest_.empty();
    return separator_ == ' ' ? begins_with_error_cell(rest_) : !rest_.starts_with("# ");
  }

  std::size_t field_length() const {
    if (rest_.starts_with("{'")) return std::min(rest_.rfind('}'), rest_.size() - 1) + 1;
    bool quoted = false;
    for (std::size_t at = 0; at < rest_.size(); ++at) {
      const char letter = rest_[at];
      if (letter > '#' && letter != separator_) continue;  // a shortcut: blanks and quotes are below #
      if (letter == '"' && rest_.front() == '"') quoted = !quoted;
      if (!quoted && (separates(letter) || (letter == '#' && at > 0 && rest_.substr(at - 1, 3) == " # ")))
        return at;
    }
    return rest_.size();
  }

  std::string_view take(std::size_t length) {
    std::string_view field = trimmed({rest_.data(), length});
    rest_.remove_prefix(length);
    if (field.size() < 2 || field.front() != '"' || field.back() != '"') return field;
    return trimmed(field.substr(1, field.size() - 2));
  }

  std::string_view rest_;
  char separator_ = ' ';
  std::vector<std::string_view> fields_;
};

}  // namespace lookback::detail
