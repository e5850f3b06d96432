#pragma once

#include <cstdint>
#include <string>

#include "lookback/detail/runtime/executor.hpp"
#include "lookback/detail/support/function_ref.hpp"
#include "lookback/detail/values/stored_value.hpp"

namespace lookback::detail {

template <class T>
using is_storable = std::bool_constant<storable<T>>;

template <class Model>
constexpr bool can_export() {
  if constexpr (Model::scripted) {
    return false;
  } else {
    using values = mp::mp_append<typename Model::processes, typename Model::events>;
    return mp::mp_all_of<mp::mp_push_back<values, typename Model::record>, is_storable>::value;
  }
}

/// All of a model's values can be stored.
template <class Model>
inline constexpr bool exportable = can_export<Model>();

#define LOOKBACK_SCRIPTS_UNSAVED \
  "a model with scripts has no checkpoints: a coroutine's frame cannot be saved"

/// What items were written with.
struct item_format {
  std::uint32_t version;  ///< of the checkpoint
  unsigned archive_version;
};

/// Exports processes from a rank and imports them, on any rank, while nothing is speculative or in flight.
///
/// A process is a series of items: its state, each of its pending events, and each record that it holds.
/// Nothing in them depends on ranks. Wake-ups and look-back times are left out, since the state gives them
/// again. docs/checkpoints.md lists the fields.
template <class Model>
class process_image {
  using time = typename Model::time;
  static_assert(!Model::scripted, "lookback: " LOOKBACK_SCRIPTS_UNSAVED);
  static_assert(Model::scripted || exportable<Model>,
                "lookback: to checkpoint: a process, event or record " LOOKBACK_CANNOT_TRAVEL);

 public:
  using item_consumer = function_ref<void(process_id, byte_view)>;

  explicit process_image(executor<Model>& local) : local_{&local} {}

  /// All that must be the same for items to be imported.
  std::string describe(std::uint32_t format) const {
    std::string text = concat("seed ", local_->seed(), "; time ", type_name<time>(), "; processes");
    for_each_type<typename Model::processes>([&]<class Process>(std::type_identity<Process>) {
      const process_range ids = local_->processes().template of<Process>().ids.all;
      text += concat(" ", ids.size(), " x ", stored_form<Process>(format), " from ", ids.unchecked(0), ",");
    });
    text += " events";
    for_each_type<typename Model::events>([&]<class Event>(std::type_identity<Event>) {
      text += concat(" ", stored_form<Event>(format), ",");
    });
    return concat(text, " records ", Model::emits ? stored_form<typename Model::record>(format) : "none");
  }

  /// Passes on the items of this rank's processes.
  void export_processes(item_consumer add) {
    local_->purge();
    local_->processes().for_each_group([&](auto& group) {
      for (std::uint32_t slot = 0; slot < group.slots.size(); ++slot) {
        const tie_state<Model>& ties = group.slots[slot].past.ties;
        writer out = begin_item(kind::state, ties.sends, Model::wakes);
        write_wakeup_memory(out, ties);
        out.store(group.slots[slot].state);
        add(group.ids.of_slot(slot), item_);
      }
    });
    local_->pending().for_each([&](const event<Model>& pending) { export_event(pending, add); });
    for (const emitted<Model>& held : local_->out().records.all()) {
      if (held.cancelled) continue;
      writer out = begin_item(kind::record, held.key.time, held.key.tie.depth(), held.key.tie.priority(),
                              held.key.order);
      record_trips_.store(out, held.record, &constants());
      add(held.process, item_);
    }
  }

  /// The rank that must import a process's items.
  int owner(std::uint64_t process) const {
    const address found = address_of(process);
    return local_->processes().ids(found.type).where.owner(found.index);
  }

  /// Drops all pending events, so that only imported ones will be left.
  void drop_pending() {
    local_->pending().purge([](const event<Model>&) { return true; });
  }

  /// Takes in an item of one of this rank's processes. A state is loaded over the one that is there.
  void import_item(std::uint64_t process, byte_view item, const item_format& format) {
    const address found = address_of(process);
    const auto id = static_cast<process_id>(process);
    reader in{item, format.archive_version};
    in.use_constants(constants());
    const auto of = in.read<kind>();
    if (of == kind::event) return import_event(in, found, format);
    if (of == kind::record) {
      const key<time> at = read_key(in);
      return local_->out().records.add(at, id, read_value<typename Model::record>(in, format));
    }
    local_->processes().with_group(found.type, [&](auto& group) {
      const std::uint32_t slot = group.ids.where.slot(found.index);
      group.slots[slot].past.ties = format.version > 1 ? read_ties(in) : tie_state<Model>{sends_by_id};
      load_rest(in, group.slots[slot].state, format.version);
      local_->wakeups().reschedule(group.slots[slot], id, slot);
    });
  }

  /// What this rank has learnt about a process type (see `window_trust`).
  bool windows_given_up(std::size_t type) const { return local_->windows().given_up(type); }
  void give_up_windows(std::size_t type) { local_->windows().give_up(type); }

 private:
  enum class kind : std::uint8_t { state, event, record };

  writer begin_item(kind of, const auto&... fields) {
    item_.clear();
    writer out{item_};
    out.write_fields(of, fields...);
    return out;
  }

  const constant_table& constants() const { return local_->out().values.constants(); }

  template <class T>
  static T read_value(reader& in, const item_format& format) {
    auto value = blank<T>();
    load_rest(in, value, format.version);
    return value;
  }

  static key<time> read_key(reader& in) {
    return {in.read<time>(), {in.read<std::uint32_t>(), in.read<int>()}, in.read<std::uint64_t>()};
  }

  static void write_wakeup_memory(writer& out, const tie_state<Model>& ties) {
    if constexpr (Model::wakes) {
      for (const latest_instant<time>& each : {ties.wakeups.in_order, ties.wakeups.woken})
        out.write_fields(each.time, each.next_depth, each.events);
    }
  }

  static tie_state<Model> read_ties(reader& in) {
    tie_state<Model> ties{in.read<std::uint64_t>()};
    if (in.read<std::uint8_t>() == 0) return ties;
    const auto instant = [&] {
      return latest_instant<time>{in.read<time>(), in.read<std::uint32_t>(), in.read<std::uint32_t>()};
    };
    [[maybe_unused]] const wakeup_memory<time> wakeups{instant(), instant()};
    if constexpr (Model::wakes) ties.wakeups = wakeups;
    return ties;
  }

  void export_event(const event<Model>& pending, item_consumer add) {
    if (pending.event_type == Model::wakeup_type) return;
    writer out = begin_item(kind::event, pending.time, pending.tie.depth(), pending.tie.priority(),
                            pending.order, pending.id, pending.sender, pending.event_type);
    const process_id receiver = local_->processes().id_of_receiver(pending);
    payloads<Model>::visit(pending, [&]<class Value>(const Value& value) {
      std::get<trip_audit<Value>>(event_trips_).store(out, value, &constants());
    });
    add(receiver, item_);
  }

  void import_event(reader& in, address receiver, const item_format& format) {
    const key<time> at = read_key(in);
    event<Model> pending{};
    pending.time = at.time;
    pending.tie = at.tie;
    pending.order = at.order;
    pending.id = format.version == 1 ? at.order : in.read<std::uint64_t>();
    pending.receiver = receiver.index;
    pending.sender = in.read<process_id>();
    pending.process_type = receiver.type;
    pending.status = event_status::ordinary;
    if constexpr (Model::windowed) pending.lookback = at.time;
    const auto type = in.read<std::uint8_t>();
    if (type >= Model::event_types || !(at.time >= 0))
      fail("the checkpoint is corrupted: it holds an impossible event");
    with_type<typename Model::events>(type, [&]<class Value>(std::type_identity<Value>) {
      local_->out().values.put(pending, read_value<Value>(in, format));
    });
    local_->routes().route(pending);
  }

  address address_of(std::uint64_t process) const {
    const auto& addresses = local_->out().rules.addresses;
    if (process >= addresses.size())
      fail("the checkpoint is corrupted: it names the unknown process ", process);
    return addresses.find(static_cast<process_id>(process));
  }

  executor<Model>* local_;
  bytes item_;
  typename Model::template per_event<trip_audit> event_trips_;
  trip_audit<typename Model::record> record_trips_;
};

}  // namespace lookback::detail
