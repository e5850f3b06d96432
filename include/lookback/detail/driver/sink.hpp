#pragma once

#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "lookback/detail/values/structure.hpp"
#include "lookback/options.hpp"

namespace lookback::detail {

/// Takes a model's records once they are final.
template <class Record>
class sink {
 public:
  explicit sink(output_scope scope) : scope_{scope} {}
  virtual ~sink() = default;

  output_scope scope() const { return scope_; }

  virtual void write(const Record& record) = 0;
  virtual void flush() {}

  /// A sink of text may also take a record in two steps, of which the first can be made on any rank.
  virtual bool takes_text() const { return false; }
  virtual void format(const Record& /*record*/, std::string& /*text*/) {}
  virtual void write_text(std::string_view /*text*/) {}

 private:
  output_scope scope_;
};

/// Makes a function of one record type into one of all the model's records, which passes over the other
/// types.
template <class Chosen, class Record, class... More>
std::function<void(const Record&, More...)> for_records_of(std::function<void(const Chosen&, More...)> use) {
  if constexpr (std::same_as<Chosen, Record>) {
    return use;
  } else {
    constexpr bool listed = mp::mp_eval_or<std::false_type, mp::mp_contains, Record, Chosen>::value;
    static_assert(
        listed,
        "lookback: not one of the simulation's record types: list it in simulation<..., one_of<Records...>>");
    return [use = std::move(use)](const Record& record, More... more) {
      if constexpr (listed) {
        if (const Chosen* chosen = std::get_if<Chosen>(&record)) use(*chosen, more...);
      }
    };
  }
}

}  // namespace lookback::detail
