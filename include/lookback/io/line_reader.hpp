#pragma once

#include <algorithm>
#include <istream>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lookback/detail/formats/text.hpp"
#include "lookback/detail/support/fail.hpp"

namespace lookback {
namespace detail {
class line_share;
}

/// Reads the lines of a text file, with any line ending and with or without a byte order mark, and makes
/// errors that name the line.
class line_reader {
 public:
  line_reader(std::istream& in, std::string name) : in_{&in}, name_{std::move(name)} {
    if (!in) detail::fail("cannot open ", name_);
  }

  /// Moves to the next line. False at the end.
  bool next() {
    if (rest_ == std::string::npos) {
      if (offset_ >= end_ || !std::getline(*in_, text_)) {
        if (in_->bad()) refuse("the file cannot be read");
        return false;
      }
      offset_ += std::ssize(text_) + 1;
      rest_ = number_ == 0 && text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    }
    ++number_;
    const std::size_t end = text_.find('\r', rest_);
    line_ = std::string_view{text_}.substr(rest_, end - rest_);
    rest_ = end == std::string::npos || end + 1 == text_.size() ? std::string::npos : end + 1;
    if (line_.find('\0') != std::string::npos)
      refuse("this is not plain text: unpack it, or save it as UTF-8");
    return true;
  }

  enum class empty_lines { skipped, kept };

  /// Moves to the next line that does not begin with %, and splits it at blanks. False at the end.
  bool next_words(std::vector<std::string_view>& words, empty_lines empty) {
    do {
      words.clear();
      if (!next()) return false;
      split(line_, words);
    } while (words.empty() ? empty == empty_lines::skipped : words[0].starts_with('%'));
    return true;
  }

  /// Moves to before the first line. The stream must be able to seek.
  void rewind() {
    seek(0);
    rest_ = std::string::npos;
    number_ = 0;
  }

  std::string_view line() const { return line_; }
  std::size_t number() const { return number_; }
  const std::string& name() const { return name_; }

  /// Throws an error about the present line, or about an earlier one.
  [[noreturn]] void refuse(const std::string& reason) const {
    refuse_at(std::max<std::size_t>(number_, 1), reason);
  }
  [[noreturn]] void refuse_at(std::size_t line, const std::string& reason) const {
    detail::fail(name_, ", line ", line, ": ", reason);
  }

  /// Appends the parts of `text` between runs of blanks.
  template <class Word>
  static void split(std::string_view text, std::vector<Word>& words) {
    for (std::size_t end = 0; end < text.size(); ++end) {
      const std::size_t begin = end;
      while (end < text.size() && !detail::is_blank(text[end])) ++end;
      if (end > begin) words.emplace_back(text.substr(begin, end - begin));
    }
  }

 private:
  friend class detail::line_share;

  void seek(std::streamoff offset) {
    in_->clear();
    if (!in_->seekg(offset_ = offset)) refuse("the file cannot be read again");
  }

  std::istream* in_;
  std::string name_;
  std::string text_;  // up to the next \n, which is several lines if they end in \r alone
  std::string_view line_;
  std::size_t rest_ = std::string::npos;  // where the next line begins in `text_`, if it does
  std::size_t number_ = 0;
  std::streamoff offset_ = 0;                                        // of what follows `text_`
  std::streamoff end_ = std::numeric_limits<std::streamoff>::max();  // no `text_` begins here or later
};

}  // namespace lookback
