#pragma once

#include <cerrno>
#include <chrono>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace vcl {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int value) : value_(value) {}
  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return value_; }
  explicit operator bool() const { return value_ >= 0; }

 private:
  int value_ = -1;
};

/// Passes on a system call's result, or throws its errno.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

/// Repeats a system call for as long as signals interrupt it.
template <class SystemCall>
auto uninterrupted(SystemCall call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

template <class T>
std::string_view bytes_of(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof(T)};  // NOLINT(*-sizeof-expression)
}

/// Bytes and perhaps a descriptor, passed over a local stream socket.
struct Packet {
  std::string bytes;
  Descriptor descriptor;
};

/// These two wait up to `deadline` for each step, and throw std::system_error.
void send_packet(int socket, std::string_view bytes, int descriptor,
                 std::chrono::milliseconds deadline);
Packet receive_packet(int socket, std::size_t max_size, std::chrono::milliseconds deadline);

}  // namespace vcl
