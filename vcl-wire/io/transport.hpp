#pragma once

#include <sys/uio.h>

#include <memory>
#include <span>
#include <stdexcept>

#include "common/descriptor.hpp"
#include "vcl-wire/config/key.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl {

/// The connection has ended.
class Disconnected : public std::runtime_error {
 public:
  Disconnected(const std::string& cause, bool hung_up)
      : std::runtime_error(cause), hung_up_(hung_up) {}

  /// Whether the other end closed it, which is what the death of a process looks like.
  [[nodiscard]] bool hung_up() const { return hung_up_; }

 private:
  bool hung_up_;
};

/// A stream of bytes each way over a proven socket. No call blocks, and each may throw
/// Disconnected. One thread may read while another writes.
class Transport {
 public:
  struct Read {
    std::size_t size;
    bool drained;  ///< nothing more can come until the socket is readable
  };

  struct Written {
    std::size_t size;
    /// Write again, even nothing, once the socket is writable. If nothing was written and this is
    /// false, write again after the next read.
    bool backlog;
  };

  explicit Transport(Descriptor socket) : socket_(std::move(socket)) {}
  virtual ~Transport() = default;

  virtual Read read(std::span<const iovec> parts) = 0;
  virtual Written write(std::span<const iovec> parts) = 0;

  [[nodiscard]] int socket() const { return socket_.get(); }

 protected:
  Read read_socket(std::span<const iovec> parts) const;
  Written write_socket(std::span<const iovec> parts) const;

 private:
  Descriptor socket_;
};

enum class Side : std::uint8_t { caller, listener };

/// `kind` is the one that the handshake proved.
std::unique_ptr<Transport> make_transport(TransportChoice kind, Side side, Descriptor socket,
                                          const Key& link_key);

/// The traffic key is renewed after `key_lifetime` bytes. RFC 8446 allows AES-GCM about 360 GiB,
/// and OpenSSL does not count them.
std::unique_ptr<Transport> make_tls_transport(Side side, Descriptor socket, const Key& link_key,
                                              std::uint64_t key_lifetime = std::uint64_t{64} << 30);

/// Runs a handshake within the process. OpenSSL loads its algorithms at their first use, which
/// takes several milliseconds.
void prepare_tls();

/// The listener's side waits briefly for the caller's memory.
std::unique_ptr<Transport> make_shm_transport(Side side, Descriptor socket);

}  // namespace vcl
