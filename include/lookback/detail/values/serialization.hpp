#pragma once

#include <algorithm>
#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <streambuf>
#include <utility>

#include "lookback/detail/support/fail.hpp"
#include "lookback/detail/values/bytes.hpp"
#include "lookback/detail/values/class_version_check.hpp"
#include "lookback/detail/values/transferable.hpp"

// Turns a model's values into bytes and back, for messages and checkpoints. What can be copied as memory is;
// all else goes through Boost.Serialization, whose archives are compiled only for the types that need them.
namespace lookback::detail {

/// A header would be larger than most values, and a locale costs more to set up than they do to write.
inline constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

/// The version of Boost's archive format. Archives have no header here, so a checkpoint stores it once.
inline unsigned current_archive_version() {
  const auto version = boost::archive::BOOST_ARCHIVE_VERSION();
  return version;
}

/// Appends values to a buffer: trivially copyable ones and flat sequences as they are, others through one
/// archive that is made on first use. Boost tracks some objects by address, so these must outlive the writer.
class writer {
 public:
  explicit writer(bytes& buffer) : buffer_{&buffer} {}

  void write_bytes(byte_view part) { append_bytes(*buffer_, part); }

  /// A length and that many bytes.
  void write_sized(byte_view part) {
    write(std::uint64_t{part.size()});
    write_bytes(part);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (raw_copyable<T>) {
      write_bytes(bytes_of_value(value));
    } else if constexpr (flat_sequence<T>) {
      write_sized(bytes_of(std::span{value}));
    } else {
      serialize(value);
    }
  }

  /// Uses the archive, even for a type that `write` would copy as memory.
  template <class T>
  void serialize(const T& value) {
    if (!stream_) stream_ = std::make_unique<stream>(buffer_);
    static_cast<stream&>(*stream_).archive << value;
  }

 private:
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
  explicit reader(byte_view buffer, unsigned archive_version = current_archive_version())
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

  template <class T>
  T read() {
    if constexpr (raw_copyable<T>) {
      return from_bytes<T>(read_bytes(sizeof(T)).data());
    } else if constexpr (flat_sequence<T>) {
      const byte_view block = read_sized();
      T value;
      value.resize(block.size() / sizeof(typename T::value_type));
      if (block.size() % sizeof(typename T::value_type) != 0) refuse();
      std::copy_n(block.data(), block.size(), reinterpret_cast<char*>(value.data()));
      return value;
    } else {
      T value{};
      deserialize(value);
      return value;
    }
  }

  /// Reads what `serialize` wrote, over an existing value.
  template <class T>
  void deserialize(T& value) {
    if (!stream_) stream_ = std::make_unique<stream>(this);
    static_cast<stream&>(*stream_).archive >> value;
  }

 private:
  [[noreturn, gnu::cold]] static void refuse() {
    fail("a value reads more than it wrote: make its save and load agree");
  }

  struct stream : std::streambuf {
    explicit stream(reader* source) : owner{source} {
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
  std::unique_ptr<std::streambuf> stream_;  // a `stream`; held by its base, so that only its users compile it
};

template <class T>
bytes to_bytes(const T& value) {
  bytes buffer;
  writer{buffer}.write(value);
  return buffer;
}

}  // namespace lookback::detail
