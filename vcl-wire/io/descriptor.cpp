#include "vcl-wire/io/descriptor.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace vcl {
namespace {

void await_socket(int socket, short events, std::chrono::milliseconds deadline) {
  pollfd wanted{socket, events, 0};
  const int timeout = static_cast<int>(deadline.count());
  if (checked(uninterrupted([&] { return ::poll(&wanted, 1, timeout); }), "poll") == 0) {
    throw std::system_error(ETIMEDOUT, std::generic_category());
  }
}

/// One run of bytes, with room for one descriptor.
struct Envelope {
  Envelope(char* bytes, std::size_t size) : part{bytes, size} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec part;
  msghdr header{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
};

void receive_exactly(int socket, char* bytes, std::size_t size, Descriptor& passed,
                     std::chrono::milliseconds deadline) {
  while (size > 0) {
    await_socket(socket, POLLIN, deadline);
    Envelope envelope(bytes, size);
    const auto got = static_cast<std::size_t>(
        checked(::recvmsg(socket, &envelope.header, MSG_CMSG_CLOEXEC | MSG_DONTWAIT), "recvmsg"));
    if (got == 0) throw std::system_error(ECONNRESET, std::generic_category());
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
      passed = Descriptor(descriptor);
    }
    bytes += got;
    size -= got;
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (value_ >= 0) ::close(value_);
}

void send_packet(int socket, std::string_view bytes, int descriptor,
                 std::chrono::milliseconds deadline) {
  std::string whole(bytes_of(static_cast<std::uint32_t>(bytes.size())));
  whole += bytes;
  for (std::size_t sent = 0; sent < whole.size();) {
    await_socket(socket, POLLOUT, deadline);
    Envelope envelope(&whole[sent], whole.size() - sent);
    if (descriptor >= 0 && sent == 0) {
      cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
      rights->cmsg_len = CMSG_LEN(sizeof descriptor);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    } else {
      envelope.header.msg_controllen = 0;
    }
    sent += static_cast<std::size_t>(
        checked(::sendmsg(socket, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT), "sendmsg"));
  }
}

Packet receive_packet(int socket, std::size_t max_size, std::chrono::milliseconds deadline) {
  Packet packet;
  std::uint32_t size = 0;
  receive_exactly(socket, reinterpret_cast<char*>(&size), sizeof size, packet.descriptor, deadline);
  if (size > max_size) throw std::system_error(EMSGSIZE, std::generic_category());
  packet.bytes.resize(size);
  receive_exactly(socket, packet.bytes.data(), size, packet.descriptor, deadline);
  return packet;
}

}  // namespace vcl
