#pragma once

#include <algorithm>
#include <array>
#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <span>
#include <streambuf>
#include <utility>
#include <variant>
#include <vector>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/values/bytes.hpp"
#include "lookback/detail/values/class_version_check.hpp"
#include "lookback/detail/values/constant_table.hpp"
#include "lookback/detail/values/transferable.hpp"

// Turns a model's values into bytes and back, for messages and checkpoints. What can be copied as memory is.
// A type with a `serialize` goes through Boost.Serialization, and all else is written part by part.
// docs/checkpoints.md gives the form of each.
namespace lookback::detail {

/// A header would be larger than most values, and a locale costs more to set up than they do to write.
inline constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

/// The version of Boost's archive format. Archives have no header here, so a checkpoint stores it once.
inline unsigned current_archive_version() {
  const auto version = boost::archive::BOOST_ARCHIVE_VERSION();
  return version;
}

template <class T>
concept hashed_container =
    (form_of<T> == form::set || form_of<T> == form::map) && requires { typename T::hasher; };

/// Appends values to a buffer. Those with a `serialize` share one archive, which is made on first use. Boost
/// tracks some objects by address, so these must outlive the writer.
class writer {
 public:
  explicit writer(bytes& buffer) : buffer_{&buffer} {}

  void write_bytes(byte_view part) { append_bytes(*buffer_, part); }

  /// A length and that many bytes.
  void write_sized(byte_view part) {
    write(std::uint64_t{part.size()});
    write_bytes(part);
  }

  /// Writes several plain values, as `write` would one by one, but faster.
  template <raw_copyable... Fields>
  void write_fields(const Fields&... fields) {
    std::array<char, (sizeof(Fields) + ...)> packed;
    char* next = packed.data();
    ((std::memcpy(next, &fields, sizeof fields), next += sizeof fields), ...);
    write_bytes(packed);
  }

  /// For another rank of this run.
  template <class T>
  void write(const T& value) {
    if constexpr (travels_raw<T>) {
      write_bytes(bytes_of_value(value));
    } else {
      store(value);
    }
  }

  /// For a checkpoint: in a form that does not depend on the standard library, and by `serialize` if there is
  /// one.
  template <class T>
  void store(const T& value) {
    constexpr form is = form_of<T>;
    if constexpr (archived<T>) {
      serialize(value);
    } else if constexpr (flat<T>) {
      write(value);
    } else if constexpr (flat_sequence<T>) {
      write_sized({reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]});
    } else if constexpr (is == form::constant) {
      write(constant_table::number_of(value));
    } else if constexpr (is == form::array) {
      for (const auto& each : value) store(each);
    } else if constexpr (is == form::sequence || is == form::set || is == form::map) {
      write(static_cast<std::uint64_t>(std::distance(value.begin(), value.end())));
      if constexpr (hashed_container<T>) {
        write(std::uint64_t{value.bucket_count()});
        write(value.max_load_factor());
      }
      for (const typename T::value_type& each : value) {
        if constexpr (is == form::map) {
          store(each.first), store(each.second);
        } else {
          store(each);
        }
      }
    } else if constexpr (is == form::adaptor) {
      store(adapted(value));
    } else if constexpr (is == form::optional || is == form::owner) {
      write(static_cast<bool>(value));
      if (value) store(*value);
    } else if constexpr (is == form::variant) {
      write(static_cast<std::uint32_t>(value.index()));
      std::visit([&](const auto& held) { store(held); }, value);
    } else if constexpr (is == form::tuple || is == form::aggregate) {
      with_parts(value, [&](const auto&... each) { (store(each), ...); });
    } else {
      static_assert(transferable<T>, "lookback: a value " LOOKBACK_CANNOT_TRAVEL);
    }
  }

 private:
  template <class T>
  void serialize(const T& value) {
    if (!stream_) stream_ = std::make_unique<stream>(buffer_);
    static_cast<stream&>(*stream_).archive << value;
  }

  struct stream : std::streambuf {
    explicit stream(bytes* target) : buffer{target} {}
    std::streamsize xsputn(const char* data, std::streamsize count) override {
      append_bytes(*buffer, {data, static_cast<std::size_t>(count)});
      return count;
    }

    bytes* buffer;
    boost::archive::binary_oarchive archive{*this, archive_flags};
  };

  bytes* buffer_;
  std::unique_ptr<std::streambuf> stream_;  // a `stream`; held by its base, so that only its users compile it
};

/// Reads back, in order, what one writer wrote.
class reader {
 public:
  /// An archive version of 0 stands for that of this Boost.
  explicit reader(byte_view buffer, unsigned archive_version = 0)
      : rest_{buffer}, archive_version_{archive_version} {}
  reader(const reader&) = delete;
  reader& operator=(const reader&) = delete;

  bool done() const { return rest_.empty(); }
  byte_view rest() const { return rest_; }

  byte_view read_bytes(std::size_t count) {
    if (count > rest_.size()) refuse();
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  /// Reads what `write_sized` wrote.
  byte_view read_sized() { return read_bytes(read<std::uint64_t>()); }

  /// Says which simulation's constants the values refer to.
  void use_constants(const constant_table& table) { constants_ = &table; }

  /// Reads what `write` wrote.
  template <class T>
  T read() {
    if constexpr (travels_raw<T>) {
      return from_bytes<T>(read_bytes(sizeof(T)).data());
    } else {
      return loaded<T>();
    }
  }

  /// As `read`, into a blank value, which may be too large for the stack.
  template <class T>
  void read_over(T& value) {
    if constexpr (travels_raw<T>) {
      std::memcpy(static_cast<void*>(&value), read_bytes(sizeof(T)).data(), sizeof(T));
    } else {
      load(value);
    }
  }

  /// Reads what `store` wrote, over an existing value. What a `serialize` leaves out keeps its value.
  template <class T>
  void load(T& value) {
    constexpr form is = form_of<T>;
    if constexpr (archived<T>) {
      deserialize(value);
    } else if constexpr (flat<T>) {
      std::memcpy(static_cast<void*>(&value), read_bytes(sizeof(T)).data(), sizeof(T));
    } else if constexpr (flat_sequence<T>) {
      const byte_view block = read_sized();
      if (block.size() % sizeof value[0] != 0) refuse();
      value.resize(block.size() / sizeof value[0]);
      if (!block.empty()) std::memcpy(static_cast<void*>(value.data()), block.data(), block.size());
    } else if constexpr (is == form::constant) {
      load_constant(value);
    } else if constexpr (is == form::array) {
      for (auto& each : value) load(each);
    } else if constexpr (is == form::sequence) {
      load_sequence(value);
    } else if constexpr (is == form::set || is == form::map) {
      load_keyed(value);
    } else if constexpr (is == form::adaptor) {
      load(adapted(value));
    } else if constexpr (is == form::optional || is == form::owner) {
      load_nullable(value);
    } else if constexpr (is == form::variant) {
      const auto index = read<std::uint32_t>();
      if (index >= std::variant_size_v<T>) refuse();
      mp::mp_with_index<std::variant_size_v<T>>(index, [&](auto at) {
        if (value.index() != at) value.template emplace<at>(blank<std::variant_alternative_t<at, T>>());
        load(std::get<at>(value));
      });
    } else if constexpr (is == form::tuple || is == form::aggregate) {
      with_parts(value, [&](auto&... each) { (load(each), ...); });
    }
  }

  /// Reads from the archive, over an existing value.
  template <class T>
  void deserialize(T& value) {
    if (!stream_) stream_ = std::make_unique<stream>(this);
    static_cast<stream&>(*stream_).archive >> value;
  }

 private:
  [[noreturn, gnu::cold]] static void refuse() {
    fail("a value reads more than it wrote: make its save and load agree");
  }

  template <class T>
  T loaded() {
    T value = blank<T>();
    load(value);
    return value;
  }

  /// Every element takes a byte at least, so a corrupted count cannot ask for much memory.
  std::size_t read_count() {
    const auto count = read<std::uint64_t>();
    if (count > rest_.size()) refuse();
    return count;
  }

  template <class T>
  void load_constant(constant<T>& handle) {
    if (constants_ == nullptr) fail("a constant can travel only within an event or a process");
    handle = constants_->template find<T>(read<std::uint32_t>());
  }

  /// Elements that are there are loaded over, like members.
  template <class T>
  void load_sequence(T& all) {
    using element = typename T::value_type;
    const std::size_t count = read_count();
    if constexpr (std::default_initializable<element>) {
      all.resize(count);
    } else {
      all.assign(count, blank<element>());
    }
    for (auto&& each : all) {
      if constexpr (std::same_as<element, bool>) {
        each = read<bool>();  // a `vector<bool>` has no references
      } else {
        load(each);
      }
    }
  }

  template <class T>
  auto load_entry() {
    if constexpr (form_of<T> == form::map) {
      return std::pair{loaded<typename T::key_type>(), loaded<typename T::mapped_type>()};
    } else {
      return loaded<typename T::key_type>();
    }
  }

  template <class T>
  void load_keyed(T& all) {
    const std::size_t count = read_count();
    all = T{};
    if constexpr (hashed_container<T>) {
      // A hash table must be iterated in its old order, or results would depend on what has travelled. A new
      // entry goes to the front of its bucket, and a new bucket to the front of all. So the same buckets are
      // filled backwards.
      const auto buckets = read<std::uint64_t>();
      all.max_load_factor(read<float>());
      if (buckets > all.bucket_count()) all.rehash(buckets);
      std::vector<decltype(load_entry<T>())> entries;
      for (std::size_t left = count; left > 0; --left) entries.push_back(load_entry<T>());
      for (auto at = entries.rbegin(); at != entries.rend(); ++at) all.insert(std::move(*at));
    } else {
      for (std::size_t left = count; left > 0; --left) all.insert(all.end(), load_entry<T>());
    }
  }

  template <class T>
  void load_nullable(T& value) {
    using target = mp::mp_front<parts_of<T>>;
    if (!read<bool>()) return value.reset();
    if constexpr (form_of<T> == form::optional) {
      load(value ? *value : value.emplace(blank<target>()));
    } else if constexpr (std::is_const_v<typename T::element_type>) {
      value = std::make_unique<target>(loaded<target>());
    } else {
      if (!value) value = std::make_unique<target>(blank<target>());
      load(*value);
    }
  }

  struct stream : std::streambuf {
    explicit stream(reader* source) : owner{source} {
      if (owner->archive_version_ != 0)
        archive.set_library_version(decltype(archive.get_library_version()){owner->archive_version_});
    }
    std::streamsize xsgetn(char* data, std::streamsize count) override {
      std::copy_n(owner->read_bytes(static_cast<std::size_t>(count)).data(), count, data);
      return count;
    }

    reader* owner;
    boost::archive::binary_iarchive archive{*this, archive_flags | checks_class_versions};
  };

  byte_view rest_;
  unsigned archive_version_;
  const constant_table* constants_ = nullptr;
  std::unique_ptr<std::streambuf> stream_;  // a `stream`; held by its base, so that only its users compile it
};

template <class T>
bytes to_bytes(const T& value) {
  bytes buffer;
  writer{buffer}.write(value);
  return buffer;
}

}  // namespace lookback::detail
