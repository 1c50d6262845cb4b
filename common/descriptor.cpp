#include "common/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <memory>

namespace vcl {
namespace {

bool becomes_readable(int descriptor, std::chrono::milliseconds time) {
  pollfd wanted{descriptor, POLLIN, 0};
  const int timeout = static_cast<int>(time.count());
  return checked(uninterrupted([&] { return ::poll(&wanted, 1, timeout); }), "poll") > 0;
}

Descriptor above_standard_streams(int end) {
  Descriptor own(end);
  if (end > STDERR_FILENO) return own;
  return Descriptor(checked(::fcntl(end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "fcntl"));
}

/// A msghdr for one buffer, with room for one descriptor.
struct SocketMessage {
  SocketMessage(char* bytes, std::size_t size) : part{bytes, size} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(sizeof(int));
  }

  iovec part;
  msghdr header{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
};

}  // namespace

Descriptor::~Descriptor() {
  if (value_ >= 0) ::close(value_);
}

DescriptorPair make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {above_standard_streams(ends[0]), above_standard_streams(ends[1])};
}

DescriptorPair make_socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket");
  return {above_standard_streams(ends[0]), above_standard_streams(ends[1])};
}

std::string read_whole(const Descriptor& file) {
  std::string bytes(checked(::lseek(file.get(), 0, SEEK_END), "cannot read a file"), '\0');
  checked(::pread(file.get(), bytes.data(), bytes.size(), 0), "cannot read a file");
  return bytes;
}

std::optional<std::string> read_within(int descriptor, std::chrono::milliseconds time) {
  if (!becomes_readable(descriptor, time)) return std::nullopt;
  std::array<char, 4096> block{};
  const ssize_t size = uninterrupted([&] { return ::read(descriptor, &block, block.size()); });
  return std::string(block.data(), size > 0 ? size : 0);
}

bool send_packet(int socket, std::string_view bytes, int descriptor) {
  SocketMessage message(const_cast<char*>(bytes.data()),
                        bytes.size());  // NOLINT(*-stringview-data-usage)
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  *rights = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  if (descriptor < 0) message.header.msg_controllen = 0;
  return ::sendmsg(socket, &message.header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

std::optional<Packet> receive_packet(int socket, std::chrono::milliseconds time, std::size_t size) {
  if (!becomes_readable(socket, time)) return std::nullopt;
  const auto buffer = std::make_unique_for_overwrite<char[]>(size);  // NOLINT(*-c-arrays)
  SocketMessage message(buffer.get(), size);
  const auto read = [&] {
    return ::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  };
  ssize_t got = read();
  // A reset is reported once, ahead of the packets that were sent before it.
  if (got < 0 && errno == ECONNRESET) got = read();
  if (got <= 0) return Packet{};
  int descriptor = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) {
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  }
  return Packet{std::string(buffer.get(), static_cast<std::size_t>(got)), Descriptor(descriptor)};
}

}  // namespace vcl
