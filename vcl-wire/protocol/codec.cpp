#include "vcl-wire/protocol/codec.hpp"

#include <bit>
#include <limits>

#include "common/descriptor.hpp"
#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/node_status.hpp"
#include "vcl-wire/protocol/orders.hpp"
#include "vcl-wire/protocol/status.hpp"
#include "vcl-wire/protocol/turns.hpp"

namespace vcl {
namespace {

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

struct AnyArchive {
  void operator()(const auto&... /*fields*/) const {}
};

template <class T>
concept HasFields = requires(T value, AnyArchive archive) { value.serialize(archive); };

/// A type that files hold too has no length, so it cannot grow.
template <class T>
concept Frozen = T::is_frozen;

template <class T>
concept Extensible = (HasFields<T> || std::is_empty_v<T>) && !Frozen<T>;

// A length takes 7 bits of each byte, lowest first. The eighth is set in all but the last.
constexpr unsigned length_bits = 7;
constexpr unsigned length_goes_on = 1U << length_bits;

class Writer {
 public:
  explicit Writer(std::string& output) : output_(output) {}

  void operator()(const auto&... fields) { (put(fields), ...); }

 private:
  void put_count(std::size_t count) {
    if (count > std::numeric_limits<std::uint32_t>::max()) throw ClError(CL_OUT_OF_RESOURCES);
    put(static_cast<std::uint32_t>(count));
  }

  template <class T>
  void put_fields(const T& value) {
    // One `serialize` serves both directions, so it cannot be const. This one only reads.
    if constexpr (!std::is_empty_v<T>) const_cast<T&>(value).serialize(*this);  // NOLINT(*-cast)
  }

  /// Most lengths fit in the one byte that is set aside for them.
  void put_with_length(const auto& put_body) {
    std::size_t place = output_.size();
    output_ += '\0';
    put_body();
    std::size_t length = output_.size() - place - 1;
    if (length >= length_goes_on)
      output_.insert(place, (std::bit_width(length) - 1) / length_bits, 0);
    for (; length >= length_goes_on; length >>= length_bits) {
      output_[place++] = static_cast<char>(length | length_goes_on);
    }
    output_[place] = static_cast<char>(length);
  }

  void put(const Scalar auto& value) { output_ += bytes_of(value); }
  void put(const Frozen auto& value) { put_fields(value); }
  void put(const Extensible auto& value) {
    put_with_length([&] { put_fields(value); });
  }

  template <Scalar T, std::size_t Size>
  void put(const std::array<T, Size>& values) {
    output_ += bytes_of(values);
  }

  void put(const std::string& text) {
    put_count(text.size());
    output_ += text;
  }

  template <class T>
  void put(const std::vector<T>& values) {
    put_count(values.size());
    for (const T& value : values) put(value);
  }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }

  template <class... T>
  void put(const std::variant<T...>& value) {
    put(static_cast<std::uint8_t>(value.index()));
    std::visit([this](const auto& chosen) { this->put_alternative(chosen); }, value);
  }

  void put_alternative(const Extensible auto& value) { put(value); }
  void put_alternative(const auto& value) {
    put_with_length([&] { put(value); });
  }

  void put(const Key& key) { put(key.bytes); }
  void put(const Endpoint& endpoint) { (*this)(endpoint.host, endpoint.port); }

  std::string& output_;
};

class Reader {
 public:
  explicit Reader(std::string_view& input) : input_(input) {}

  void operator()(auto&... fields) { (get(fields), ...); }

 private:
  std::string_view take(std::size_t size) {
    if (size > input_.size()) throw ProtocolError("a message is cut short");
    const std::string_view taken = input_.substr(0, size);
    input_.remove_prefix(size);
    return taken;
  }

  std::uint8_t take_byte() { return take(1).front(); }

  std::string_view take_with_length() {
    std::size_t length = 0;
    for (unsigned shift = 0; shift < 32; shift += length_bits) {
      const std::size_t byte = take_byte();
      length |= (byte % length_goes_on) << shift;
      if (byte < length_goes_on) return take(length);
    }
    throw ProtocolError("a message's length is too long");
  }

  std::size_t take_count() {
    std::uint32_t count = 0;
    get(count);
    if (count > input_.size()) throw ProtocolError("a message counts more than it holds");
    return count;
  }

  bool take_flag() {
    const std::uint8_t byte = take_byte();
    if (byte > 1) throw ProtocolError("a message has a flag that is neither 0 nor 1");
    return byte == 1;
  }

  void get_bytes(auto& value) {
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }

  void get(bool& value) { value = take_flag(); }
  void get(Scalar auto& value) { get_bytes(value); }
  void get(Frozen auto& value) { value.serialize(*this); }

  template <Extensible T>
  void get(T& value) {
    std::string_view body = take_with_length();
    if constexpr (!std::is_empty_v<T>) {
      Reader reader(body);
      auto get_those_sent = [&](auto&... fields) {
        ((body.empty() ? void() : reader.get(fields)), ...);
      };
      value.serialize(get_those_sent);
    }
  }

  template <Scalar T, std::size_t Size>
  void get(std::array<T, Size>& values) {
    get_bytes(values);
  }

  void get(std::string& text) { text = take(take_count()); }

  template <class T>
  void get(std::vector<T>& values) {
    for (std::size_t left = take_count(); left > 0; --left) get(values.emplace_back());
  }

  template <class T>
  void get(std::optional<T>& value) {
    if (take_flag()) get(value.emplace());
  }

  template <class... T>
  void get(std::variant<T...>& value) {
    std::size_t index = take_byte();
    if (index < sizeof...(T)) {
      ((index-- == 0 ? get_alternative(value.template emplace<T>()) : void()), ...);
    } else if constexpr ((std::is_same_v<T, Unknown> || ...)) {
      get(value.template emplace<Unknown>());
    } else {
      throw ProtocolError("a message holds a value of no known kind");
    }
  }

  void get_alternative(Extensible auto& value) { get(value); }
  void get_alternative(auto& value) {
    std::string_view body = take_with_length();
    Reader(body).get(value);
  }

  void get(Key& key) { get(key.bytes); }
  void get(Endpoint& endpoint) { (*this)(endpoint.host, endpoint.port); }

  std::string_view& input_;
};

}  // namespace

void append_message(const Message& message, std::string& batch) { Writer{batch}(message); }

Message take_message(std::string_view& batch) {
  Message message;
  Reader{batch}(message);
  return message;
}

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  Writer{bytes}(value);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value;
  Reader{bytes}(value);
  if (!bytes.empty()) throw ProtocolError("a message has bytes after its end");
  return value;
}

// NOLINTNEXTLINE(*-macro-usage): only a macro can instantiate both.
#define VCL_TRAVELS_ALONE(T)             \
  template std::string encode(const T&); \
  template T decode(std::string_view)

// Between machines.
VCL_TRAVELS_ALONE(Message);
VCL_TRAVELS_ALONE(Welcome);
VCL_TRAVELS_ALONE(NodeStatus);
VCL_TRAVELS_ALONE(Order);
VCL_TRAVELS_ALONE(Receipt);
// Between a listener and its workers.
VCL_TRAVELS_ALONE(Admission);
VCL_TRAVELS_ALONE(DriverReport);
VCL_TRAVELS_ALONE(Usage);
VCL_TRAVELS_ALONE(WorkerUpdate);
VCL_TRAVELS_ALONE(Reservation);
// In files.
VCL_TRAVELS_ALONE(Build);
VCL_TRAVELS_ALONE(Built);
VCL_TRAVELS_ALONE(std::vector<KernelFacts>);

}  // namespace vcl
