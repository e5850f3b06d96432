#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "lookback/detail/net/collectives.hpp"
#include "lookback/io/line_reader.hpp"

namespace lookback::detail {

/// Divides the lines that a reader has left among the ranks, by bytes. Each rank then reads only its own, and
/// they keep their numbers. So the lowest rank's error is the file's first.
class line_share {
 public:
  /// Collective. All ranks must have read up to the same line.
  line_share(endpoint& network, line_reader& lines) : lines_{&lines} {
    const auto rank = static_cast<std::size_t>(network.rank());
    std::vector<counts> of_ranks(static_cast<std::size_t>(network.size()));
    std::streamoff size = 0;
    run_and_share_errors(network, [&] {
      size = narrow(network.rank(), network.size());
      if (rank + 1 < of_ranks.size()) of_ranks[rank] = count();
    });
    require_same(network, concat("the size of ", lines.name()), concat(size));
    of_ranks = sum_of_all(network, of_ranks);
    before = std::accumulate(of_ranks.begin(), of_ranks.begin() + network.rank(), counts{});
    lines.number_ += before.lines;
  }

  struct counts {
    std::uint64_t lines = 0;
    std::uint64_t comments = 0;  ///< those that begin with %
    std::uint64_t blank = 0;

    friend counts operator+(const counts& a, const counts& b) {
      return {a.lines + b.lines, a.comments + b.comments, a.blank + b.blank};
    }
  };

  counts before;  ///< of the lower ranks' shares

 private:
  /// A line belongs to the share in which it begins. Returns the size of the file.
  std::streamoff narrow(int rank, int ranks) {
    std::istream& in = *lines_->in_;
    in.clear();
    const std::streamoff size = in.seekg(0, std::ios::end).tellg();
    const std::streamoff begin = std::min(lines_->offset_, size);
    const auto first_of = [&](int share) { return begin + (size - begin) / ranks * share; };
    if (rank + 1 < ranks) lines_->end_ = first_of(rank + 1);
    lines_->seek(rank == 0 ? begin : first_of(rank) - 1);
    if (rank == 0) return size;
    lines_->offset_ += in.ignore(std::numeric_limits<std::streamsize>::max(), '\n').gcount();
    lines_->rest_ = std::string::npos;
    return size;
  }

  counts count() {
    counts found;
    // A line that cannot be read will stop the parser too, which then knows its number.
    first_error{}.attempt([&] {
      for (line_reader ahead = *lines_; ahead.next(); ++found.lines) {
        const std::string_view line = ahead.line();
        const auto first = std::ranges::find_if_not(line, is_blank);
        if (first == line.end()) ++found.blank;
        if (first != line.end() && *first == '%') ++found.comments;
      }
    });
    lines_->seek(lines_->offset_);
    return found;
  }

  line_reader* lines_;
};

}  // namespace lookback::detail
