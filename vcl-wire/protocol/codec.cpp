#include "vcl-wire/protocol/codec.hpp"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <limits>
#include <streambuf>

#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/node_status.hpp"
#include "vcl-wire/protocol/status.hpp"
#include "vcl-wire/protocol/turns.hpp"

namespace vcl {
namespace {

constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// Boost's own containers trust a received count, so these two classes lay containers out
/// themselves and leave the scalars and byte runs to the archive.
class Writer : std::streambuf {
 public:
  Writer() : archive_(static_cast<std::streambuf&>(*this), archive_flags) {}

  template <class T>
  void write(const T& value, std::string& output) {
    output_ = &output;
    put(value);
  }

  void operator()(const auto&... fields) { (put(fields), ...); }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    output_->append(bytes, static_cast<std::size_t>(size));
    return size;
  }

  void put_count(std::size_t count) {
    if (count > std::numeric_limits<std::uint32_t>::max()) throw ClError(CL_OUT_OF_RESOURCES);
    put(static_cast<std::uint32_t>(count));
  }

  template <class T>
  void put(const T& value) {
    if constexpr (Scalar<T>) {
      archive_.save_binary(&value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      // One `serialize` serves both update, so it cannot be const. This one only reads.
      const_cast<T&>(value).serialize(*this);  // NOLINT(*-const-cast)
    }
  }

  template <Scalar T, std::size_t Size>
  void put(const std::array<T, Size>& values) {
    archive_.save_binary(values.data(), sizeof values);
  }

  void put(const std::string& text) {
    put_count(text.size());
    archive_.save_binary(text.data(), text.size());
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
    std::visit([this](const auto& chosen) { this->put(chosen); }, value);
  }

  void put(const Key& key) { put(key.bytes); }
  void put(const Endpoint& endpoint) { (*this)(endpoint.host, endpoint.port); }

  std::string* output_ = nullptr;
  boost::archive::binary_oarchive archive_;
};

class Reader : std::streambuf {
 public:
  Reader() : archive_(static_cast<std::streambuf&>(*this), archive_flags) {}

  template <class T>
  T read(std::string_view& input) {
    input_ = &input;
    T value;
    get(value);
    return value;
  }

  void operator()(auto&... fields) { (get(fields), ...); }

 private:
  std::streamsize xsgetn(char* bytes, std::streamsize size) override {
    const auto count = static_cast<std::size_t>(size);
    if (count > input_->size()) throw ProtocolError("a message is cut short");
    input_->remove_prefix(input_->copy(bytes, count));
    return size;
  }

  std::size_t get_count() {
    std::uint32_t count = 0;
    get(count);
    if (count > input_->size()) throw ProtocolError("a message counts more than it holds");
    return count;
  }

  std::size_t get_choice(std::size_t choices) {
    std::uint8_t choice = 0;
    get(choice);
    if (choice >= choices) throw ProtocolError("a message is of no known kind");
    return choice;
  }

  template <class T>
  void get(T& value) {
    if constexpr (Scalar<T>) {
      archive_.load_binary(&value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      value.serialize(*this);
    }
  }

  void get(bool& value) { value = get_choice(2) == 1; }

  template <Scalar T, std::size_t Size>
  void get(std::array<T, Size>& values) {
    archive_.load_binary(values.data(), sizeof values);
  }

  void get(std::string& text) {
    text.resize(get_count());
    archive_.load_binary(text.data(), text.size());
  }

  template <class T>
  void get(std::vector<T>& values) {
    for (std::size_t left = get_count(); left > 0; --left) get(values.emplace_back());
  }

  template <class T>
  void get(std::optional<T>& value) {
    if (get_choice(2) == 1) get(value.emplace());
  }

  template <class... T>
  void get(std::variant<T...>& value) {
    std::size_t skip = get_choice(sizeof...(T));
    ((skip-- == 0 ? get(value.template emplace<T>()) : void()), ...);
  }

  void get(Key& key) { get(key.bytes); }
  void get(Endpoint& endpoint) { (*this)(endpoint.host, endpoint.port); }

  std::string_view* input_ = nullptr;
  boost::archive::binary_iarchive archive_;
};

}  // namespace

struct Encoder::State : Writer {};

Encoder::Encoder() : state_(std::make_unique<State>()) {}
Encoder::~Encoder() = default;

void Encoder::append(const Message& message, std::string& batch) { state_->write(message, batch); }

struct Decoder::State : Reader {};

Decoder::Decoder() : state_(std::make_unique<State>()) {}
Decoder::~Decoder() = default;

Message Decoder::take(std::string_view& batch) { return state_->read<Message>(batch); }

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  Writer().write(value, bytes);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value = Reader().read<T>(bytes);
  if (!bytes.empty()) throw ProtocolError("a message has bytes after its end");
  return value;
}

template std::string encode(const Build&);
template std::string encode(const Built&);
template Built decode(std::string_view);
template std::string encode(const Welcome&);
template Welcome decode(std::string_view);
template std::string encode(const DriverReport&);
template DriverReport decode(std::string_view);
template std::string encode(const NodeStatus&);
template NodeStatus decode(std::string_view);
template std::string encode(const Usage&);
template Usage decode(std::string_view);
template std::string encode(const WorkerUpdate&);
template WorkerUpdate decode(std::string_view);
template std::string encode(const Admission&);
template Admission decode(std::string_view);
template std::string encode(const std::vector<KernelFacts>&);
template std::vector<KernelFacts> decode(std::string_view);

}  // namespace vcl
