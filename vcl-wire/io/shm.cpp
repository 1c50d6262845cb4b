// Transport shm: a ring in shared memory each way. The socket carries only wake-ups, and its end
// tells of the other process's death.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "vcl-wire/io/transport.hpp"

namespace vcl {
namespace {

struct Ring {
  static constexpr std::size_t capacity = std::size_t{2} << 20;
  static constexpr std::size_t stride = std::size_t{384} << 10;  // so that both ends copy at once

  // Each side says that it is going to sleep and then looks once more. The other publishes and
  // then looks for a sleeper. With sequentially consistent order, one of them sees the other.
  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> taken;
  alignas(64) std::atomic<bool> reader_is_awake;
  std::atomic<bool> writer_needs_room;
  alignas(64) std::array<char, capacity> bytes;
};

using Rings = std::array<Ring, 2>;  // by the Side that writes

class ShmTransport final : public Transport {
 public:
  ShmTransport(Side side, Descriptor socket, const Descriptor& memory)
      : Transport(std::move(socket)),
        rings_(map(memory)),
        out_((*rings_)[side == Side::caller ? 0 : 1]),
        in_((*rings_)[side == Side::caller ? 1 : 0]) {}
  ~ShmTransport() override { ::munmap(rings_, sizeof(Rings)); }

  Read read(std::span<const iovec> parts) override {
    const std::size_t size = move(
        parts, in_.taken, [&] { return in_.written - in_.taken; },
        [&](char* part, std::size_t at, std::size_t count) {
          std::memcpy(part, &in_.bytes[at], count);
        },
        [&] { offer_room(); });
    if (in_.written != in_.taken) return {size, false};

    try {
      std::array<char, 64> wake_ups{};
      const iovec part{wake_ups.data(), wake_ups.size()};
      read_socket({&part, 1});
    } catch (const Disconnected&) {
      if (size == 0 && in_.written == in_.taken) throw;
    }
    in_.reader_is_awake = false;
    return {size, in_.written == in_.taken};
  }

  Written write(std::span<const iovec> parts) override {
    const auto room = [&] { return Ring::capacity - (out_.written - out_.taken); };
    if (room() == 0) out_.writer_needs_room = true;
    const std::size_t size = move(
        parts, out_.written, room,
        [&](const char* part, std::size_t at, std::size_t count) {
          std::memcpy(&out_.bytes[at], part, count);
        },
        [&] { offer_bytes(); });
    // A write of nothing must have asked for room before it last looked.
    return size == 0 && !parts.empty() && !out_.writer_needs_room ? write(parts)
                                                                  : Written{size, false};
  }

 private:
  static Rings* map(const Descriptor& memory) {
    struct stat status{};
    checked(::fstat(memory.get(), &status), "fstat");
    if (static_cast<std::size_t>(status.st_size) != sizeof(Rings)) {
      throw Disconnected("the shared memory has the wrong size", false);
    }
    void* address =
        ::mmap(nullptr, sizeof(Rings), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
    checked(address == MAP_FAILED ? -1 : 0, "mmap");
    ::madvise(address, sizeof(Rings), MADV_DONTFORK);
    return static_cast<Rings*>(address);
  }

  /// Copies between `parts` and a ring while `available()` allows, and publishes as it goes.
  static std::size_t move(std::span<const iovec> parts, std::atomic<std::uint64_t>& position,
                          auto available, auto copy, auto published) {
    const std::uint64_t start = position;
    std::uint64_t now = start;
    std::uint64_t shown = start;
    const auto publish = [&] {
      if (now == shown) return;
      position = shown = now;
      published();
    };
    for (const iovec& part : parts) {
      for (std::size_t done = 0; done < part.iov_len;) {
        const std::size_t at = now % Ring::capacity;
        const std::size_t count = std::min<std::uint64_t>(
            {part.iov_len - done, available() - (now - shown), Ring::capacity - at, Ring::stride});
        if (count == 0) {
          publish();
          return now - start;
        }
        copy(static_cast<char*>(part.iov_base) + done, at, count);
        done += count;
        now += count;
        if (now - shown >= Ring::stride) publish();
      }
    }
    publish();
    return now - start;
  }

  void offer_bytes() {
    if (!out_.reader_is_awake.exchange(true)) wake();
  }

  void offer_room() {
    const bool roomy = in_.written - in_.taken <= Ring::capacity / 2;
    if (roomy && in_.writer_needs_room && in_.writer_needs_room.exchange(false)) wake();
  }

  void wake() {
    char byte = 0;
    const iovec part{&byte, 1};
    write_socket({&part, 1});
  }

  Rings* rings_;
  Ring& out_;
  Ring& in_;
};

}  // namespace

std::unique_ptr<Transport> make_shm_transport(Side side, Descriptor socket) {
  constexpr std::uint32_t carrier = 0;  // a descriptor cannot be sent without bytes
  Descriptor memory;
  if (side == Side::caller) {
    memory = Descriptor(checked(::memfd_create("vcl-link", MFD_CLOEXEC), "memfd_create"));
    checked(::ftruncate(memory.get(), sizeof(Rings)), "ftruncate");
    checked(send_packet(socket.get(), bytes_of(carrier), memory.get()) ? 0 : -1, "sendmsg");
  } else if (auto packet =
                 receive_packet(socket.get(), settings().connect_timeout, sizeof carrier)) {
    memory = std::move(packet->descriptor);
  }
  if (!memory) throw Disconnected("the caller sent no shared memory", false);
  return std::make_unique<ShmTransport>(side, std::move(socket), memory);
}

}  // namespace vcl
