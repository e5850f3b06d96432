#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lookback/detail/formats/number_text.hpp"
#include "lookback/io/line_reader.hpp"
#include "lookback/model/hash.hpp"

namespace lookback::detail {

/// Parses a METIS graph file. Vertices count from 1, and an empty line is a vertex without neighbours.
class metis_parser {
 public:
  explicit metis_parser(line_reader& lines) : lines_{&lines} {
    lines.next_words(words_, line_reader::empty_lines::skipped);
    if (words_.size() < 2 || words_.size() > 4)
      lines.refuse("a METIS file begins with: vertices edges [format [weights]]; a comment starts with %");
    vertices_ = number(0);
    edges_ = number(1);
    const std::uint64_t format = words_.size() > 2 ? number(2) : 0;
    if (format > 111 || format % 10 > 1 || format / 10 % 10 > 1)
      lines.refuse(concat("the format ", format, " is not up to three digits 0 or 1"));
    has_sizes_ = format / 100 == 1;
    vertex_weights_ = format / 10 % 10 == 0 ? 0 : words_.size() > 3 ? number(3) : 1;
    has_edge_weights_ = format % 10 == 1;
  }

  std::uint64_t vertices() const { return vertices_; }

  /// What a part of the file holds, or the sum for all parts.
  struct tally {
    std::uint64_t vertices = 0;
    std::uint64_t ends = 0;
    std::uint64_t asymmetry = 0;  ///< a sum of hashes, in which the two directions of an edge cancel

    friend tally operator+(const tally& a, const tally& b) {
      return {a.vertices + b.vertices, a.ends + b.ends, a.asymmetry + b.asymmetry};
    }
  };

  /// Calls `vertex(id, weight)` for each vertex, and `edge(from, to, weight)` for each direction of each
  /// edge. The lines may be a part of the file, before which some vertices lie.
  tally parse(std::invocable<std::uint64_t, float> auto&& vertex,
              std::invocable<std::uint64_t, std::uint64_t, float> auto&& edge,
              std::uint64_t vertices_before = 0) {
    tally found;
    const std::size_t stride = has_edge_weights_ ? 2 : 1;
    const std::size_t first = (has_sizes_ ? 1 : 0) + vertex_weights_;
    for (std::uint64_t from = vertices_before + 1; from <= vertices_; ++from, ++found.vertices) {
      if (!lines_->next_words(words_, line_reader::empty_lines::kept)) return found;
      if (words_.size() < first || (words_.size() - first) % stride != 0)
        lines_->refuse("a weight is missing");
      vertex(from, vertex_weights_ > 0 ? static_cast<float>(number(has_sizes_ ? 1 : 0)) : 1.0F);
      for (std::size_t at = first; at < words_.size(); at += stride, ++found.ends) {
        const std::uint64_t to = number(at);
        if (to < 1 || to > vertices_)
          lines_->refuse(concat("the neighbour ", to, " is not between 1 and ", vertices_));
        edge(from, to, has_edge_weights_ ? static_cast<float>(number(at + 1)) : 1.0F);
        found.asymmetry += mix(mix(from), to) - mix(mix(to), from);
      }
    }
    if (lines_->next_words(words_, line_reader::empty_lines::skipped))
      lines_->refuse(
          concat("there are more than ", vertices_, " vertex lines; an empty line counts as a vertex"));
    return found;
  }

  /// At the end of the file.
  void check(const tally& all) const {
    if (all.vertices < vertices_)
      lines_->refuse(concat("the file ends after ", all.vertices, " of ", vertices_, " vertices"));
    if (all.ends != 2 * edges_)
      lines_->refuse(concat("the header promises ", edges_, " edges, each listed at both ends, but ",
                            all.ends, " ends are listed"));
    if (all.asymmetry != 0)
      lines_->refuse("some edge is listed at only one of its ends; an empty line counts as a vertex");
  }

 private:
  std::uint64_t number(std::size_t index) const {
    const auto value = parse_digits(words_[index]);
    // The bound keeps sums and small multiples of these numbers from overflowing.
    if (!value || *value >> 40 != 0)
      lines_->refuse(concat("'", excerpt(words_[index]), "' is not a whole number below 2^40"));
    return *value;
  }

  line_reader* lines_;
  std::vector<std::string_view> words_;
  std::uint64_t vertices_ = 0;
  std::uint64_t edges_ = 0;
  std::size_t vertex_weights_ = 0;
  bool has_sizes_ = false;
  bool has_edge_weights_ = false;
};

}  // namespace lookback::detail
