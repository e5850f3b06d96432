#include <boost/serialization/shared_ptr.hpp>
#include <lookback/detail/values/stored_value.hpp>
#include <sstream>

#include "support/harness.hpp"

namespace test::stored {

/// Each `Version` stands for the same class in another release of a model. From 2 on, it reads 1 as well.
template <int Version>
struct account {
  long paid = 0;
  long owed = 0;
  int not_saved = 0;

  void serialize(auto& archive, unsigned version) {
    if (version == 0) archive & owed;
    archive & paid;
    if (version > 0) archive & owed;
  }
};

/// An `account<0>` that has given up its `serialize`.
struct plain_account {
  long paid = 0;
  long owed = 0;

  friend void load_format_1(auto& archive, plain_account& self) { archive & self.owed & self.paid; }
};

struct ledger {
  std::vector<account<0>> accounts;

  void serialize(auto& archive, unsigned /*version*/) { archive & accounts; }
};

struct plain_ledger {
  std::vector<plain_account> accounts;

  friend void load_format_1(auto& archive, plain_ledger& self) { archive & self.accounts; }
};

/// Has a free `serialize`, and holds its accounts deep inside.
template <int Version>
struct bank {
  std::vector<std::optional<std::shared_ptr<account<Version>>>> accounts;

  friend void serialize(auto& archive, bank& self, unsigned /*version*/) { archive & self.accounts; }
};

}  // namespace test::stored

BOOST_CLASS_VERSION(test::stored::account<1>, 1)
BOOST_CLASS_VERSION(test::stored::account<2>, 2)

template <>
inline constexpr unsigned lookback::oldest_readable_version<test::stored::account<2>> = 1;

namespace test::stored {
namespace {

template <class Loaded>
Loaded reloaded(const auto& saved, Loaded over = {}) {
  lookback::detail::bytes image;
  lookback::detail::writer{image}.store(saved);
  lookback::detail::reader{image}.load(over);
  return over;
}

TEST_CASE("another class version is refused unless the model says that it reads it", "[checkpoints]") {
  CHECK_ERROR(reloaded<account<1>>(account<0>{}), "holds version 0 of test::stored::account<1>");
  CHECK_ERROR(reloaded<account<2>>(account<0>{}), "oldest_readable_version<test::stored::account<2>> to 0");
  CHECK_ERROR(reloaded<account<1>>(account<2>{}), "holds version 2 of");
  CHECK(reloaded<account<2>>(account<1>{3, 4}).owed == 4);

  const bank<1> nested{{std::make_shared<account<1>>(account<1>{3, 4})}};
  CHECK_ERROR(reloaded<bank<0>>(nested), "holds version 1 of test::stored::account<0>");
  CHECK(reloaded<bank<2>>(nested).accounts.at(0).value()->owed == 4);
}

TEST_CASE("format 1 is read by load_format_1, also within a container", "[checkpoints]") {
  lookback::detail::bytes image;
  lookback::detail::writer{image}.store(ledger{{{3, 4}}});
  plain_ledger loaded;
  lookback::detail::reader in{image};
  load_rest(in, loaded, 1);
  CHECK(std::tuple{loaded.accounts.at(0).paid, loaded.accounts.at(0).owed} == std::tuple{3, 4});
  CHECK(lookback::detail::stored_form<plain_ledger>(1) == "test::stored::plain_ledger");
  CHECK(lookback::detail::stored_form<plain_ledger>(2) ==
        "test::stored::plain_ledger {accounts:[{paid:i8,owed:i8}]}");
}

TEST_CASE("a host's own archives read any class version", "[checkpoints]") {
  std::stringstream file;
  const account<0> saved{3, 4};
  boost::archive::binary_oarchive{file} << saved;
  account<1> loaded;
  boost::archive::binary_iarchive{file} >> loaded;
  CHECK(loaded.owed == 4);
}

TEST_CASE("an optional keeps the members that its value's serialize leaves out", "[checkpoints]") {
  using held = std::optional<account<0>>;
  const held loaded = reloaded(held{{3, 4, 5}}, held{{0, 0, 6}});
  CHECK(std::tuple{loaded->paid, loaded->owed, loaded->not_saved} == std::tuple{3, 4, 6});
  CHECK_FALSE(reloaded(held{}, loaded).has_value());
}

}  // namespace
}  // namespace test::stored
