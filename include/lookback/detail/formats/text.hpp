#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Small operations on text, which do not depend on the locale.
namespace lookback::detail {

inline bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

inline std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

/// A text in lower case, without the blanks and the punctuation of ASCII.
inline std::string folded(std::string_view text) {
  std::string kept;
  for (const char letter : lower_case(text)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || (letter & 0x80) != 0)
      kept += letter;
  }
  return kept;
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// As much of a text as suits an error message.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 80;  // a line of a terminal
  if (text.size() <= longest) return std::string{text};
  std::size_t end = longest;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not within a character of UTF-8
  return std::string{text.substr(0, end)} + "...";
}

}  // namespace lookback::detail
