#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "lookback/detail/driver/driver.hpp"
#include "lookback/detail/output/output_files.hpp"
#include "lookback/detail/values/stored_value.hpp"
#include "lookback/io/checkpoint_folder.hpp"

namespace lookback::detail {

template <class T>
using is_storable = std::bool_constant<storable<T>>;

template <class Model>
inline constexpr bool checkpointable =
    mp::mp_all_of<mp::mp_push_back<mp::mp_append<typename Model::processes, typename Model::events>,
                                   typename Model::record>,
                  is_storable>::value;

/// A simulation as a checkpoint holds it, field by field (see docs/checkpoints.md). Wake-ups and look-back
/// times are not stored: the states give them again.
template <class Model>
class simulation_image {
  using time = typename Model::time;
  static_assert(checkpointable<Model>,
                "lookback: to checkpoint, give every process, event and record type that holds a container, "
                "pointer or optional a serialize(archive, version)");

 public:
  simulation_image(engine<Model>& core, checkpoint_store& store)
      : core_{&core}, rank_{&core.rank}, store_{&store} {}

  /// Collective. Nothing may be speculative or in flight.
  void save() {
    rank_->purge();
    const file_prefixes outputs = files_of(*core_).secure(store_->folder());
    store_->save(rank_->network, describe_model(), summary(), outputs,
                 [&](const checkpoint_store::item_consumer& add) {
                   rank_->processes.for_each_group([&](auto& group) {
                     for (std::uint32_t slot = 0; slot < group.slots.size(); ++slot) {
                       begin_item(kind::state);
                       write_ties(group.slots[slot].past.ties);
                       add(finish_item(group.id_of(slot), group.slots[slot].state));
                     }
                   });
                   rank_->pending.for_each([&](const event<Model>& pending) { add_event(pending, add); });
                   for (const emitted<Model>& held : rank_->out.records) {
                     if (held.cancelled) continue;
                     begin_item(kind::record);
                     write_key(held.key);
                     add(finish_item(held.process, held.record));
                   }
                 });
  }

  /// Collective. The processes must have been added, and not started.
  void load() {
    const manifest& stored = store_->open(rank_->network, describe_model());
    rank_->pending.purge([](const event<Model>&) { return true; });  // what was injected is in the checkpoint
    const auto owner_of = [&](std::uint32_t /*share*/, const checkpoint_item& item) {
      return with_process(item.key,
                          [](auto& group, std::uint32_t index) { return group.where.owner(index); });
    };
    store_->load(rank_->network, owner_of, [&](const checkpoint_item& item) { accept(item); });
    run_and_share_errors(rank_->network, [&] { restore_summary(stored); });
    core_->started = true;
  }

 private:
  enum class kind : std::uint8_t { state, event, record };

  static constexpr std::array stored_counts{
      &event_counts::digest,          &event_counts::events_committed, &event_counts::events_undone,
      &event_counts::events_replayed, &event_counts::stragglers,       &event_counts::stragglers_absorbed,
      &event_counts::anti_messages,   &event_counts::messages,         &event_counts::message_bytes};

  std::string describe_model() const {
    std::string text = concat("seed ", rank_->settings.seed, "; time ", type_name<time>(), "; processes");
    for_each_type<typename Model::processes>([&]<class Process>(std::type_identity<Process>) {
      const process_range ids = rank_->processes.template of<Process>().ids;
      text += concat(" ", ids.size(), " x ", stored_form<Process>(), " from ", ids.unchecked(0), ",");
    });
    text += " events";
    for_each_type<typename Model::events>(
        [&]<class Event>(std::type_identity<Event>) { text += concat(" ", stored_form<Event>(), ","); });
    return concat(text, " records ", Model::emits ? stored_form<typename Model::record>() : "none");
  }

  bytes summary() {
    const statistics totals = core_->totals();
    bytes content;
    writer out{content};
    out.write(core_->status.now);
    out.write(core_->status.running_to);
    out.write(core_->status.injected);
    out.write(totals.rounds);
    out.write(totals.protocol_switches);
    out.write(totals.run_seconds);
    for (const auto count : stored_counts) out.write(totals.*count);
    out.write(core_->latest_event());
    for (std::size_t type = 0; type < Model::process_types; ++type)
      out.write(on_any_rank(rank_->network, rank_->in_key_order(type)));
    return content;
  }

  void restore_summary(const manifest& stored) {
    reader in{stored.summary};
    core_->status = {in.read<time>(),          in.read<time>(),
                     in.read<std::uint64_t>(), in.read<std::uint64_t>(),
                     in.read<std::uint64_t>(), std::chrono::duration<double>{in.read<double>()}};
    for (const auto count : stored_counts) {
      const auto total = in.read<std::uint64_t>();
      rank_->counts.*count = rank_->network.rank() == 0 ? total : 0;
    }
    if (format() > 1) {
      rank_->latest_committed = in.read<time>();
      for (std::size_t type = 0; type < Model::process_types; ++type) {
        if (in.read<std::uint8_t>() != 0) rank_->keep_in_key_order(type);
      }
    }
    file_prefixes outputs = stored.outputs;
    while (format() == 1 && !in.done()) {
      file_prefix& prefix = outputs[in.read<std::string>()];
      prefix.length = in.read<std::uint64_t>();
    }
    files_of(*core_).resume(store_->current_folder(), std::move(outputs));
  }

  /// The format of the checkpoint that is being loaded.
  std::uint32_t format() const { return store_->current().format; }

  void begin_item(kind of) { item_.assign(1, static_cast<char>(of)); }

  checkpoint_item finish_item(process_id owner, const auto& value) {
    store(value, item_);
    return {static_cast<std::uint64_t>(owner), item_};
  }

  void write_key(const key<time>& at) {
    writer out{item_};
    out.write(at.time);
    out.write(at.tie.depth());
    out.write(std::int32_t{at.tie.priority()});
    out.write(at.order);
  }

  static key<time> read_key(reader& in) {
    return {in.read<time>(), {in.read<std::uint32_t>(), in.read<std::int32_t>()}, in.read<std::uint64_t>()};
  }

  void write_ties(const tie_state<Model>& ties) {
    writer out{item_};
    out.write(ties.sends);
    out.write(Model::wakes);
    if constexpr (Model::wakes) {
      for (const latest_instant<time>& each : {ties.wakeups.in_order, ties.wakeups.woken}) {
        out.write(each.time);
        out.write(each.next_depth);
        out.write(each.events);
      }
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

  void add_event(const event<Model>& pending, const checkpoint_store::item_consumer& add) {
    if (pending.event_type == Model::wakeup_type) return;
    begin_item(kind::event);
    write_key(pending.key());
    writer out{item_};
    out.write(pending.id);
    out.write(pending.sender);
    out.write(pending.event_type);
    const process_id receiver = rank_->processes.id_of_receiver(pending);
    payloads<Model>::visit(pending, [&](const auto& value) { add(finish_item(receiver, value)); });
  }

  /// Calls `use(group, index)` for a process id.
  auto with_process(std::uint64_t process, auto&& use) {
    if (process >= rank_->out.processes.size())
      fail("the checkpoint is corrupted: it names the unknown process ", process);
    const address found = rank_->out.processes.find(static_cast<process_id>(process));
    return with_type<typename Model::processes>(found.type, [&]<class Process>(std::type_identity<Process>) {
      return use(rank_->processes.template of<Process>(), found.index);
    });
  }

  template <class T>
  T read_value(reader& in) const {
    auto value = blank<T>();
    detail::load(value, in.rest(), store_->current().archive_version);
    return value;
  }

  void accept(const checkpoint_item& item) {
    const auto id = static_cast<process_id>(item.key);
    reader in{item.content};
    const auto of = in.read<kind>();
    with_process(item.key, [&](auto& group, std::uint32_t index) {
      const std::uint32_t slot = group.where.slot(index);
      auto& owner = group.slots[slot];
      if (of == kind::state) {
        if (format() > 1) owner.past.ties = read_ties(in);
        detail::load(owner.state, in.rest(), store_->current().archive_version);
        rank_->rearm(owner, id, slot);
      } else if (of == kind::event) {
        accept_event(in, index, Model::template process_index<decltype(owner.state)>);
      } else {
        rank_->out.records.push_back({read_key(in), id, 0, read_value<typename Model::record>(in)});
      }
    });
  }

  void accept_event(reader& in, std::uint32_t receiver, std::size_t process_type) {
    const key<time> at = read_key(in);
    event<Model> pending{};
    pending.time = at.time;
    pending.tie = at.tie;
    pending.order = at.order;
    pending.id = format() == 1 ? at.order : in.read<std::uint64_t>();
    pending.target = receiver;
    pending.sender = in.read<process_id>();
    pending.process_type = static_cast<std::uint8_t>(process_type);
    if constexpr (Model::windowed) pending.lookback = at.time;
    const auto type = in.read<std::uint8_t>();
    if (type >= Model::event_types || !(at.time >= 0))
      fail("the checkpoint is corrupted: it holds an impossible event");
    with_type<typename Model::events>(type, [&]<class Value>(std::type_identity<Value>) {
      rank_->out.values.put(pending, read_value<Value>(in));
    });
    rank_->route(pending);
  }

  engine<Model>* core_;
  kernel<Model>* rank_;
  checkpoint_store* store_;
  bytes item_;
};

}  // namespace lookback::detail
