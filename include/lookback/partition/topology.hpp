#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace lookback {

/// Who works with whom, as a graph partitioner sees it. Items are numbered from 0; direction does not matter.
struct topology {
  struct link {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    double weight = 1;
  };

  std::vector<double> weights;  ///< the load of each item
  std::vector<link> links;
};

/// Gives each item of a topology one of so many parts, as `metis_parts` does.
using partitioner = std::function<std::vector<int>(const topology&, int parts)>;

}  // namespace lookback
