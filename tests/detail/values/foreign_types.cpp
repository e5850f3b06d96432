// Every speculative state is compared and measured, so that must compile whatever it holds.

#include <any>
#include <boost/circular_buffer.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/shared_ptr.hpp>
#include <chrono>
#include <filesystem>
#include <functional>
#include <list>
#include <lookback/detail/values/comparison.hpp>
#include <lookback/detail/values/footprint.hpp>
#include <queue>
#include <random>
#include <set>
#include <span>
#include <valarray>

#include "support/catch.hpp"

namespace test::foreign {
namespace {

using namespace lookback::detail;

struct bare {
  int count;
};
struct policy {
  virtual ~policy() = default;
};
struct incomplete;
struct more_than_vector : std::vector<bare> {
  int extra = 0;
};
using ordering = bool (*)(int, int);

struct state {
  int number = 0;
  std::shared_ptr<const policy> polymorphic;
  std::shared_ptr<const incomplete> hidden;
  std::shared_ptr<void> untyped;
  std::shared_ptr<const int[]> several;  // NOLINT(modernize-avoid-c-arrays)
  std::weak_ptr<bare> weak;
  std::map<int, bare, ordering> by_function{nullptr};
  std::priority_queue<int, std::vector<int>, std::function<bool(int, int)>> heap;
  std::priority_queue<int, std::vector<int>, ordering> by_pointer;
  std::vector<boost::circular_buffer<bare>> rings;
  more_than_vector derived;
  std::vector<std::any> anything;
  std::optional<std::function<void()>> callback;
  std::valarray<double> numbers;
  std::vector<bool> flags;
  std::filesystem::path file;
  std::chrono::milliseconds pause{};
  std::mt19937 generator;  // NOLINT(cert-msc51-cpp)
  std::normal_distribution<> spread;
  std::string_view name;
  std::span<const bare> view;
  std::list<bare>::iterator place;
  std::variant<std::monostate, bare> either;
  const incomplete* pointer = nullptr;
  ordering function = nullptr;
  int (bare::*method)() = nullptr;
};

static_assert(!transferable<boost::circular_buffer<int>>, "its capacity would be lost");
static_assert(!storable<std::shared_ptr<const policy>> && !comparable<more_than_vector>);

TEST_CASE("what can be seen of a state is compared and measured, whatever else it holds", "[values]") {
  const state one{};
  state other = one;
  CHECK(equivalent(one, other));
  other.flags.resize(8000);
  CHECK_FALSE(equivalent(one, other));
  CHECK(heap_bytes(other) >= heap_bytes(one) + 1000);
}

class reminder {
 public:
  explicit reminder(double once) : due_{once} { due_.reset(); }
  bool is_set() const { return due_.has_value(); }

 private:
  std::optional<double> due_;
};

TEST_CASE("what an empty optional has left in a class is no difference", "[values]") {
  CHECK_FALSE(reminder{1}.is_set());
  CHECK(equivalent(reminder{1}, reminder{2}));
}

}  // namespace
}  // namespace test::foreign
