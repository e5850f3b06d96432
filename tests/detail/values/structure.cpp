#include <malloc.h>

#include <any>
#include <bitset>
#include <complex>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <lookback/detail/values/comparison.hpp>
#include <lookback/detail/values/footprint.hpp>
#include <lookback/detail/values/stored_value.hpp>
#include <lookback/model/random.hpp>
#include <map>
#include <queue>
#include <set>
#include <span>
#include <stack>
#include <unordered_map>
#include <unordered_set>

#include "support/catch.hpp"

namespace test::structure {
namespace {

using namespace lookback::detail;

enum class colour : std::uint8_t { red, green };

struct point {
  float x;
  colour paint;
};

struct tree {
  std::string label;
  std::vector<tree> children;
  std::unique_ptr<tree> twin;
};

class sealed {
 public:
  sealed() = default;
  explicit sealed(std::string text) : text_{std::move(text)} {}
  void serialize(auto& archive, unsigned /*version*/) { archive & text_; }

 private:
  std::string text_;
};

struct tag {};

struct everything : tag {
  int numbers[3];  // NOLINT(modernize-avoid-c-arrays)
  std::array<std::string, 2> words;
  std::vector<bool> flags;
  std::deque<point> line;
  std::list<std::optional<double>> gaps;
  std::forward_list<std::string> chain;
  std::map<std::string, std::vector<int>> index;
  std::multiset<int> bag;
  std::unordered_map<int, std::string> table;
  std::queue<point> waiting;
  std::priority_queue<int> heap;
  std::stack<std::string> pile;
  std::variant<std::monostate, point, std::string> either;
  std::tuple<int, std::pair<colour, std::string>> several;
  std::shared_ptr<const std::string> shared;
  std::bitset<70> bits;
  std::vector<sealed> boxes;
  tree root;
};

everything filled() {
  everything all{{},
                 {1, 2, 3},
                 {"a", "b"},
                 {true, false, true},
                 {{1, colour::green}},
                 {1.5, {}},
                 {"x", "y"},
                 {{"k", {4}}},
                 {7, 7, 8},
                 {{1, "one"}, {20, "twenty"}},
                 {},
                 {},
                 {},
                 "text",
                 {1, {colour::green, "z"}},
                 std::make_shared<std::string>("shared"),
                 5,
                 {sealed{"hidden"}},
                 {}};
  all.waiting.push({2, colour::red});
  for (const int each : {3, 9, 4}) all.heap.push(each);
  all.pile.emplace("top");
  all.root.children.emplace_back().twin = std::make_unique<tree>(tree{"leaf", {}, {}});
  return all;
}

template <class T>
T after_trip(const T& value) {
  const bytes sent = to_bytes(value);
  return reader{sent}.read<T>();
}

template <class T>
std::string difference(const T& left, const T& right) {
  comparison<likeness::identical> compared;
  return compared.same(left, right) ? "none" : compared.path();
}

TEST_CASE("every standard container travels within a plain struct, and differences are named", "[values]") {
  const everything original = filled();
  CHECK(difference(after_trip(original), original) == "none");
  const std::vector<std::pair<std::function<void(everything&)>, std::string>> changes{
      {[](everything& all) { all.numbers[2] = 0; }, ".numbers[2]"},
      {[](everything& all) { all.flags[1] = true; }, ".flags[1]"},
      {[](everything& all) { all.line[0].paint = colour::red; }, ".line[0].paint"},
      {[](everything& all) { all.gaps.back() = 0; }, ".gaps[1]"},
      {[](everything& all) { all.chain.clear(); }, ".chain"},
      {[](everything& all) { all.index["k"][0] = 5; }, ".index[0][1][0]"},
      {[](everything& all) { all.table[20] = "score"; }, ".table"},
      {[](everything& all) { all.heap.pop(); }, ".heap[0]"},
      {[](everything& all) { all.either = point{}; }, ".either"},
      {[](everything& all) { all.bits.flip(69); }, ".bits"},
      {[](everything& all) { all.boxes[0] = sealed{}; }, ".boxes[0]"},
      {[](everything& all) { all.root.children[0].twin->label = "lead"; },
       ".root.children[0].twin.label[3]"}};
  for (const auto& [change, path] : changes) {
    everything changed = after_trip(original);
    change(changed);
    CHECK(difference(changed, original) == path);
  }
}

TEST_CASE("a hash table keeps its order on a trip, and grows alike afterwards", "[values]") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    lookback::random_stream random{seed};
    std::unordered_map<std::uint64_t, int> table;
    const auto churn = [](auto& of, lookback::random_stream draws, std::uint64_t steps) {
      for (; steps > 0; --steps)
        draws.bernoulli(0.7) ? void(++of[draws.below(500U)]) : void(of.erase(draws.below(500U)));
    };
    churn(table, random, seed);
    auto arrived = after_trip(table);
    CHECK(std::ranges::equal(arrived, table));
    auto copied = table;
    for (auto* each : {&arrived, &copied}) churn(*each, lookback::random_stream{~seed}, 300);
    CHECK(std::ranges::equal(arrived, copied));
  }
}

TEST_CASE("the layout of a hash table or a heap is no difference in meaning", "[values]") {
  std::pair<std::unordered_set<int>, std::priority_queue<int>> up, down;
  for (int each = 0; each < 9; ++each) {
    up.first.insert(each), up.second.push(each);
    down.first.insert(8 - each), down.second.push(8 - each);
  }
  CHECK(equivalent(up, down));
  comparison<likeness::identical> compared;
  CHECK_FALSE(compared.same(up, down));
  CHECK(compared.only_order());
  down.second.pop(), down.second.push(-1);
  CHECK_FALSE(equivalent(up, down));
  CHECK(comparison<likeness::identical>{}.same(std::vector{NAN}, std::vector{NAN}));
}

template <class T>
void expect_true_size(const std::function<void(T&, int)>& add) {
  for (const int count : {3, 40, 500}) {
    std::vector<T> values(50);
    const std::size_t empty = heap_bytes(values[0]);
    const std::size_t before = mallinfo2().uordblks;
    for (T& each : values) {
      for (int index = 0; index < count; ++index) add(each, index);
    }
    const auto used = static_cast<double>(mallinfo2().uordblks - before) / 50;
    if (used == 0 && count > 40) return;  // a sanitizer has its own allocator
    CAPTURE(type_name<T>(), count, used);
    CHECK(std::abs(static_cast<double>(heap_bytes(values[0]) - empty) - used) <=
          0.25 * used + (used == 0 ? 1e9 : 64));
  }
}

TEST_CASE("the memory behind a value is close to what the allocator uses", "[values]") {
  expect_true_size<std::map<int, double>>([](auto& all, int key) { all[key] = 1; });
  expect_true_size<std::unordered_map<std::string, int>>(
      [](auto& all, int key) { all[std::string(20, 'k') + std::to_string(key)] = 1; });
  expect_true_size<std::list<point>>([](auto& all, int) { all.emplace_back(); });
  expect_true_size<std::deque<std::string>>([](auto& all, int) { all.emplace_back(40, 'x'); });
  expect_true_size<std::vector<std::set<int>>>([](auto& all, int key) { all.push_back({key, -key - 1}); });
}

TEST_CASE("a shape has the types and the names of all members", "[values]") {
  CHECK(shape_of<tree>() == "{label:[i1],children:[*],twin:*?}");
  CHECK(shape_of<std::map<int, std::array<point, 2>>>() == "[i4,[{x:f4,paint:u1} x 2]]");
  CHECK(shape_of<std::variant<sealed, std::unordered_set<double>>>() == "{*|#[f8]}");
}

template <class Member>
struct holder {
  int first;
  std::optional<int> second;
  Member held;
};

TEST_CASE("the part that cannot be compared is named", "[values]") {
  CHECK(locate<holder<std::vector<holder<std::any>>>, incomparable_part>() == ".held.held (std::any)");
}

// Structs that cannot be seen into must never stop a program from compiling.
struct with_union {
  int kind;
  union {
    int whole;
    double real;
  };
};
struct with_bits {
  unsigned low : 4;
  unsigned high : 4;
};
struct [[gnu::packed]] packed {
  char first;
  int second;
};
template <class Base>
struct derived : Base {
  int more;
};
struct with_reference {
  const int& target;
};
struct with_generator {
  lookback::random_stream random{1};
  std::string name;
};
struct with_array_and_generator {
  lookback::random_stream random;
  int table[4];  // NOLINT(modernize-avoid-c-arrays)
};
struct huge {
  char text[1 << 18];  // NOLINT(modernize-avoid-c-arrays)
};
struct fixed {
  const int id;
};

using owner = std::unique_ptr<int>;
using view = std::string_view;

static_assert(travels_raw<with_union>);
static_assert(travels_raw<with_bits>);
static_assert(travels_raw<packed>);
static_assert(travels_raw<huge>);
static_assert(travels_raw<derived<point>>);
static_assert(travels_raw<with_array_and_generator>);
static_assert(travels_raw<fixed>);
static_assert(travels_raw<holder<std::variant<int, point>>>);
static_assert(travels_raw<std::complex<double>>);
static_assert(transferable<with_generator>);
static_assert(storable<with_generator>);
static_assert(storable<with_union>);
static_assert(storable<fixed>);
static_assert(storable<holder<lookback::constant<int>>>);
static_assert(!travels_raw<holder<lookback::constant<int>>>);
static_assert(!transferable<holder<view>>);
static_assert(!transferable<holder<const char*>>);
static_assert(!transferable<with_reference>);
static_assert(!transferable<holder<std::span<int>>>);
static_assert(!transferable<std::vector<std::optional<view>>>);
static_assert(!transferable<derived<holder<int*>>>);
static_assert(!transferable<holder<std::function<void()>>>);
static_assert(!transferable<holder<std::shared_ptr<int>>>);
static_assert(!transferable<holder<std::array<view, 2>>>);
static_assert(!transferable<holder<std::vector<int>::iterator>>);
static_assert(!transferable<holder<void (*)()>>);
static_assert(!transferable<std::set<int, std::function<bool(int, int)>>>);
static_assert(deeply_copyable<holder<std::shared_ptr<owner>>>);
static_assert(deeply_copyable<holder<std::any>>);
static_assert(deeply_copyable<holder<std::map<int, std::variant<int, std::string>>>>);
static_assert(!deeply_copyable<tree>);
static_assert(!deeply_copyable<holder<std::map<int, owner>>>);
static_assert(!deeply_copyable<derived<holder<std::vector<owner>>>>);
static_assert(!deeply_copyable<holder<std::variant<int, std::queue<owner>>>>);
static_assert(shares_state<holder<std::shared_ptr<int>>>);
static_assert(shares_state<derived<holder<int*>>>);
static_assert(!shares_state<holder<const int*>>);
static_assert(!shares_state<everything>);
static_assert(comparable<tree>);
static_assert(!comparable<everything>);

}  // namespace
}  // namespace test::structure

namespace test::structure {

struct named {
  std::string name;
  bool operator==(const named&) const = default;
};
struct renamed : named {};
struct counted : named {
  int count = 0;
};
static_assert(comparable<renamed> && !comparable<counted>);

}  // namespace test::structure
