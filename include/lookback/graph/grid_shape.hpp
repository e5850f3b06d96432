#pragma once

#include <cstdint>

namespace lookback {

enum class neighbourhood { von_neumann, moore };

/// The node at (x, y) has the id y * width + x.
struct grid_shape {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  lookback::neighbourhood neighbourhood = neighbourhood::von_neumann;
  bool wraps = true;
};

}  // namespace lookback
