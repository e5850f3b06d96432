#pragma once

#include <stdexcept>

namespace lookback {

/// What the library throws. A collective call throws it on every rank, with the same message.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown on the other ranks when one has destroyed its part of a simulation or a graph early. The cause is
/// on that rank.
class rank_left : public error {
 public:
  rank_left() : error{"another rank has left, probably because of an exception there"} {}
};

}  // namespace lookback
