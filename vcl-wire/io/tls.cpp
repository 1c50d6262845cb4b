// Transport tls: TLS 1.3 with the handshake's link key as a pre-shared key, and no certificates.
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

#include "vcl-wire/io/transport.hpp"

#include "vcl-wire/io/guarded.hpp"

namespace vcl {
namespace {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

[[noreturn]] void throw_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw Disconnected(std::string("TLS: ") + (reason != nullptr ? reason : "it failed"), false);
}

template <class T>
T tls_checked(T result) {
  if (!result) throw_tls_error();
  return result;
}

/// OpenSSL works on a pair of memory buffers, and this class moves them through the socket: many
/// records to a system call, and never a SIGPIPE.
class TlsTransport final : public Transport {
 public:
  TlsTransport(Side side, Descriptor socket, const Key& key)
      : Transport(std::move(socket)), key_(key) {
    const auto tls = state_.lock();
    tls->ssl.reset(tls_checked(SSL_new(shared_context())));
    constexpr std::size_t buffer_size = std::size_t{256} << 10;
    BIO* inner = nullptr;
    BIO* outer = nullptr;
    tls_checked(BIO_new_bio_pair(&inner, buffer_size, &outer, buffer_size));
    tls->network.reset(outer);
    SSL_set_bio(tls->ssl.get(), inner, inner);
    SSL_set_app_data(tls->ssl.get(), this);
    (side == Side::caller ? SSL_set_connect_state : SSL_set_accept_state)(tls->ssl.get());
    handshake(tls);
  }

  Read read(std::span<const iovec> parts) override {
    const auto tls = state_.lock();
    std::size_t size = 0;
    bool drained = false;
    for (const iovec& part : parts) {
      for (std::size_t done = 0; done < part.iov_len;) {
        std::size_t count = 0;
        char* into = static_cast<char*>(part.iov_base) + done;
        if (has_input(tls) && handshake(tls) &&
            succeeded(tls, SSL_read_ex(tls->ssl.get(), into, part.iov_len - done, &count))) {
          done += count;
          size += count;
        } else if (drained) {
          return {size, true};
        } else {
          drained = pull(tls);
        }
      }
    }
    return {size, false};
  }

  Written write(std::span<const iovec> parts) override {
    const auto tls = state_.lock();
    if (!push(tls)) return {0, true};
    if (!tls->established) return {0, false};

    // Small parts share a record. The buffer is empty here, so all that is offered fits.
    constexpr std::size_t most = std::size_t{224} << 10;
    constexpr std::size_t small = 8 << 10;
    std::size_t size = 0;
    tls->gathered.clear();
    for (const iovec& part : parts) {
      const std::string_view bytes(static_cast<char*>(part.iov_base),
                                   std::min(part.iov_len, most - size));
      size += bytes.size();
      if (bytes.size() <= small) {
        tls->gathered += bytes;
      } else {
        encrypt(tls, std::exchange(tls->gathered, {}));
        encrypt(tls, bytes);
      }
    }
    encrypt(tls, tls->gathered);
    return {size, !push(tls)};
  }

 private:
  struct State {
    std::unique_ptr<SSL, FreeWith<SSL_free>> ssl;
    std::unique_ptr<BIO, FreeWith<BIO_free>> network;
    std::string gathered;
    bool established = false;
  };
  using Lock = Locked<State>;

  static SSL_CTX* shared_context() {
    static SSL_CTX* const context = [] {
      SSL_CTX* made = tls_checked(SSL_CTX_new(TLS_method()));
      tls_checked(SSL_CTX_set_min_proto_version(made, TLS1_3_VERSION));
      tls_checked(SSL_CTX_set_ciphersuites(made, "TLS_AES_128_GCM_SHA256"));
      SSL_CTX_set_num_tickets(made, 0);
      SSL_CTX_set_psk_use_session_callback(made, offer_key);
      SSL_CTX_set_psk_find_session_callback(made, find_key);
      return made;
    }();
    return context;
  }

  static int find_key(SSL* ssl, const unsigned char* /*identity*/, std::size_t /*size*/,
                      SSL_SESSION** session) {
    constexpr std::array<unsigned char, 2> aes_128_gcm_sha256{0x13, 0x01};
    const Key& key = static_cast<TlsTransport*>(SSL_get_app_data(ssl))->key_;
    *session = SSL_SESSION_new();
    return static_cast<int>(
        *session != nullptr &&
        SSL_SESSION_set1_master_key(*session, key.bytes.data(), key.bytes.size()) == 1 &&
        SSL_SESSION_set_cipher(*session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256.data())) == 1 &&
        SSL_SESSION_set_protocol_version(*session, TLS1_3_VERSION) == 1);
  }

  static int offer_key(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** identity,
                       std::size_t* size, SSL_SESSION** session) {
    static constexpr std::array<unsigned char, 3> name{'v', 'c', 'l'};
    *identity = name.data();
    *size = name.size();
    return find_key(ssl, *identity, *size, session);
  }

  /// False if OpenSSL needs more bytes first.
  static bool succeeded(const Lock& tls, int result) {
    if (result == 1) return true;
    if (SSL_want_read(tls->ssl.get()) && ERR_peek_last_error() == 0) return false;
    throw_tls_error();
  }

  /// Asking this costs much less than a read that fails.
  static bool has_input(const Lock& tls) {
    return SSL_has_pending(tls->ssl.get()) == 1 ||
           BIO_ctrl_pending(SSL_get_rbio(tls->ssl.get())) > 0;
  }

  bool handshake(const Lock& tls) {
    if (ERR_peek_error() != 0) ERR_clear_error();  // the thread may be the program's, with its own
    if (tls->established) return true;
    tls->established = succeeded(tls, SSL_do_handshake(tls->ssl.get()));
    // OpenSSL's client would also settle for a server with any certificate and no key.
    if (tls->established && SSL_session_reused(tls->ssl.get()) != 1) {
      throw Disconnected("TLS: the other end did not use the key", false);
    }
    push(tls);
    return tls->established;
  }

  static void encrypt(const Lock& tls, std::string_view bytes) {
    std::size_t count = 0;
    if (!bytes.empty())
      tls_checked(SSL_write_ex(tls->ssl.get(), bytes.data(), bytes.size(), &count));
  }

  /// From the socket to OpenSSL. Returns whether the socket is drained.
  bool pull(const Lock& tls) {
    char* room = nullptr;
    const int size = BIO_nwrite0(tls->network.get(), &room);
    tls_checked(size > 0);
    const iovec part{room, static_cast<std::size_t>(size)};
    const Read result = read_socket({&part, 1});
    BIO_nwrite(tls->network.get(), &room, static_cast<int>(result.size));
    return result.drained;
  }

  /// From OpenSSL to the socket. Returns whether all of it went.
  bool push(const Lock& tls) {
    while (BIO_ctrl_pending(tls->network.get()) > 0) {
      char* bytes = nullptr;
      const int size = BIO_nread0(tls->network.get(), &bytes);
      const iovec part{bytes, static_cast<std::size_t>(size)};
      const Written result = write_socket({&part, 1});
      BIO_nread(tls->network.get(), &bytes, static_cast<int>(result.size));
      if (result.backlog) return false;
    }
    return true;
  }

  const Key key_;
  Guarded<State> state_;  // an SSL object is for one thread at a time; nothing blocks under this
};

}  // namespace

std::unique_ptr<Transport> make_tls_transport(Side side, Descriptor socket, const Key& link_key) {
  return std::make_unique<TlsTransport>(side, std::move(socket), link_key);
}

}  // namespace vcl
