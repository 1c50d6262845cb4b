#pragma once

#include <cerrno>
#include <chrono>
#include <optional>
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
  int release() { return std::exchange(value_, -1); }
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

/// The two ends of a pipe or a socket pair. Both close on exec, and neither has the number of a
/// standard stream, even if the program was started with those closed.
using DescriptorPair = std::pair<Descriptor, Descriptor>;
DescriptorPair make_pipe();  ///< the first end reads
DescriptorPair make_socket_pair(int type);

/// All of a regular file, whatever its offset.
std::string read_whole(const Descriptor& file);

/// Reads once. Returns no value if nothing came in time, and an empty string at end of file.
std::optional<std::string> read_within(int descriptor, std::chrono::milliseconds time);

/// One message on a local socket: 1 byte to 64 KiB, and perhaps a descriptor.
struct Packet {
  static constexpr std::size_t max_size = std::size_t{64} << 10;

  std::string bytes;  ///< empty if the other end has gone
  Descriptor descriptor;
};

/// Never waits. Returns false if there is no room for it now, or the other end has gone.
bool send_packet(int socket, std::string_view bytes, int descriptor = -1);

/// Returns no value if none came in time. A stream socket needs the packet's exact `size`.
std::optional<Packet> receive_packet(int socket, std::chrono::milliseconds time,
                                     std::size_t size = Packet::max_size);

}  // namespace vcl
