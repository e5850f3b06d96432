#include <cstdint>
#include <lookback/detail/containers/lean_vector.hpp>
#include <memory>
#include <new>
#include <numeric>
#include <vector>

#include "support/catch.hpp"

namespace test {
namespace {

using lookback::detail::lean_vector;

TEST_CASE("a lean vector keeps its elements as it grows into mapped memory", "[queue]") {
  std::vector<std::size_t> expected(lookback::detail::least_mapped_bytes);
  std::iota(expected.begin(), expected.end(), 0);
  lean_vector<std::size_t> numbers;
  for (const std::size_t each : expected) numbers.emplace_back(each);
  CHECK(std::vector(numbers.begin(), numbers.end()) == expected);

  numbers.resize(6);
  numbers.erase_if([](std::size_t each) { return each % 3 == 1; });
  numbers.pop_back();
  CHECK(std::vector(numbers.begin(), numbers.end()) == std::vector<std::size_t>{0, 2, 3});

  numbers.assign(2, 7);
  CHECK_THROWS_AS(numbers.reserve(~std::size_t{} / 4), std::bad_alloc);
  CHECK(std::vector(numbers.begin(), numbers.end()) == std::vector<std::size_t>{7, 7});
}

TEST_CASE("a lean vector destroys each element once", "[queue]") {
  const auto shared = std::make_shared<int>();
  const auto copies = [&] { return shared.use_count() - 1; };
  {
    lean_vector<std::shared_ptr<int>> first;
    for (int added = 0; added < 20; ++added) first.emplace_back(shared);
    CHECK(copies() == 20);
    first.erase_if([seen = 0](const auto&) mutable { return ++seen % 2 == 0; });
    first.pop_back();
    CHECK(copies() == 9);

    lean_vector<std::shared_ptr<int>> second;
    second.assign(5, shared);
    second = std::move(first);
    second.resize(30);
    CHECK(copies() == 9);
    CHECK(second[8] == shared);
    CHECK(second[9] == nullptr);
  }
  CHECK(copies() == 0);
}

TEST_CASE("a lean vector aligns its elements", "[queue]") {
  struct alignas(256) wide {
    int value = 3;
  };
  lean_vector<wide> all;
  for (int added = 0; added < 600; ++added) {
    const wide& last = all.emplace_back();
    REQUIRE(reinterpret_cast<std::uintptr_t>(&last) % alignof(wide) == 0);
    REQUIRE(last.value == 3);
  }
}

}  // namespace
}  // namespace test
