// Transport tls: TLS 1.3 with the handshake's link key as a pre-shared key, and no certificates.
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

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

int find_key(SSL* ssl, const unsigned char* /*identity*/, std::size_t /*size*/,
             SSL_SESSION** session) {
  constexpr std::array<unsigned char, 2> aes_128_gcm_sha256{0x13, 0x01};
  const Key& key = *static_cast<const Key*>(SSL_get_app_data(ssl));
  *session = SSL_SESSION_new();
  return static_cast<int>(
      *session != nullptr &&
      SSL_SESSION_set1_master_key(*session, key.bytes.data(), key.bytes.size()) == 1 &&
      SSL_SESSION_set_cipher(*session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256.data())) == 1 &&
      SSL_SESSION_set_protocol_version(*session, TLS1_3_VERSION) == 1);
}

int offer_key(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** identity, std::size_t* size,
              SSL_SESSION** session) {
  static constexpr std::array<unsigned char, 3> name{'v', 'c', 'l'};
  *identity = name.data();
  *size = name.size();
  return find_key(ssl, *identity, *size, session);
}

SSL_CTX* shared_context() {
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

/// The encrypted bytes on their way to and from OpenSSL, which sees this as a BIO. They pass the
/// socket many records to a system call: that copy costs less than a call for each record, and
/// raises no SIGPIPE.
struct Records {
  std::string_view input;
  bool starved = false;  ///< OpenSSL has asked for more input than there was
  std::string output;

  BIO* make_bio() {
    static BIO_METHOD* const method = [] {
      BIO_METHOD* made = tls_checked(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "vcl"));
      BIO_meth_set_read_ex(made, give_input);
      BIO_meth_set_write_ex(made, take_output);
      BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
        return command == BIO_CTRL_FLUSH ? 1 : 0;
      });
      return made;
    }();
    BIO* bio = tls_checked(BIO_new(method));
    BIO_set_data(bio, this);
    return bio;
  }

 private:
  static int give_input(BIO* bio, char* into, std::size_t most, std::size_t* size) {
    Records& records = *static_cast<Records*>(BIO_get_data(bio));
    *size = records.input.copy(into, most);
    records.input.remove_prefix(*size);
    records.starved = *size == 0;
    if (records.starved) BIO_set_retry_read(bio);
    return records.starved ? 0 : 1;
  }

  static int take_output(BIO* bio, const char* bytes, std::size_t size, std::size_t* taken) try {
    static_cast<Records*>(BIO_get_data(bio))->output.append(bytes, *taken = size);
    return 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }
};

/// The reader and the writer share only the SSL object, which neither holds during a system call.
/// Every call into OpenSSL shows in a round trip's time, so a record takes just one at each end.
class TlsTransport final : public Transport {
 public:
  TlsTransport(Side side, Descriptor socket, const Key& key, std::uint64_t key_lifetime)
      : Transport(std::move(socket)), key_(key), key_lifetime_(key_lifetime) {
    auto tls = state_.lock();
    tls->ssl.reset(tls_checked(SSL_new(shared_context())));
    BIO* bio = tls->records.make_bio();
    SSL_set_bio(tls->ssl.get(), bio, bio);
    SSL_set_app_data(tls->ssl.get(), &key_);
    (side == Side::caller ? SSL_set_connect_state : SSL_set_accept_state)(tls->ssl.get());
    handshake(tls);
  }

  Read read(std::span<const iovec> parts) override {
    auto tls = state_.lock();
    std::size_t size = 0;
    bool drained = false;
    for (const iovec& part : parts) {
      for (std::span room(static_cast<char*>(part.iov_base), part.iov_len); !room.empty();) {
        if (!tls->records.input.empty() || tls->may_hold_text) {
          const std::size_t count = tls->established || handshake(tls) ? decrypt(tls, room) : 0;
          room = room.subspan(count);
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
    auto tls = state_.lock();
    if (!push(tls)) return {0, true};
    if (!tls->established) return {0, false};
    if (tls->encrypted >= key_lifetime_) {
      tls_checked(SSL_key_update(tls->ssl.get(), SSL_KEY_UPDATE_NOT_REQUESTED));
      tls->encrypted = 0;
    }

    constexpr std::size_t small = 8 << 10;  // such parts share a record
    std::size_t size = 0;
    for (const iovec& part : parts) {
      const std::string_view bytes(static_cast<char*>(part.iov_base),
                                   std::min(part.iov_len, stride - size));
      size += bytes.size();
      if (bytes.size() <= small) {
        tls->gathered += bytes;
      } else {
        encrypt_gathered(tls);
        encrypt(tls, bytes);
      }
    }
    encrypt_gathered(tls);
    return {size, !push(tls)};
  }

 private:
  /// The bytes of one system call. They stay in the processor's cache on their way through.
  static constexpr std::size_t stride = std::size_t{208} << 10;

  struct State {
    Records records;
    std::unique_ptr<SSL, FreeWith<SSL_free>> ssl;
    bool established = false;
    bool may_hold_text = false;  // OpenSSL may have decrypted more than it has handed over
    std::string gathered;
    std::uint64_t encrypted = 0;  // bytes, under the present key
    bool sending = false;         // `sending_` has bytes left
  };
  using Lock = Locked<State>;

  struct Sending {
    std::string bytes;
    std::size_t sent = 0;
  };

  /// False if OpenSSL needs more bytes first.
  static bool succeeded(const Lock& tls, int result) {
    if (result != 1 && !std::exchange(tls->records.starved, false)) throw_tls_error();
    return result == 1;
  }

  bool handshake(Lock& tls) {
    const bool done = succeeded(tls, SSL_do_handshake(tls->ssl.get()));
    // OpenSSL's client would also settle for a server with any certificate and no key.
    if (done && SSL_session_reused(tls->ssl.get()) != 1) {
      throw Disconnected("TLS: the other end did not use the key", false);
    }
    tls->established = done;
    push(tls);
    return done;
  }

  static std::size_t decrypt(const Lock& tls, std::span<char> room) {
    std::size_t count = 0;
    const int result = SSL_read_ex(tls->ssl.get(), room.data(), room.size(), &count);
    if (!succeeded(tls, result)) count = 0;
    tls->may_hold_text = count == room.size();
    return count;
  }

  static void encrypt(const Lock& tls, std::string_view bytes) {
    if (bytes.empty()) return;
    std::size_t count = 0;
    tls_checked(SSL_write_ex(tls->ssl.get(), bytes.data(), bytes.size(), &count));
    tls->encrypted += count;
  }

  static void encrypt_gathered(const Lock& tls) {
    encrypt(tls, tls->gathered);
    tls->gathered.clear();
  }

  /// From the socket to OpenSSL. Returns whether the socket is drained.
  bool pull(Lock& tls) {
    const iovec part{received_->data(), received_->size()};
    tls.unlock();
    const auto [size, drained] = read_socket({&part, 1});
    tls.lock();
    tls->records.input = {received_->data(), size};
    return drained;
  }

  /// From OpenSSL to the socket. Returns whether all of it went.
  bool push(Lock& tls) {
    if (!tls->sending && tls->records.output.empty()) return true;
    tls.unlock();
    const auto out = sending_.lock();
    tls.lock();
    while (tls->sending || !tls->records.output.empty()) {
      if (!std::exchange(tls->sending, true)) {
        out->bytes.swap(tls->records.output);
        out->sent = 0;
      }
      const iovec part{&out->bytes[out->sent], out->bytes.size() - out->sent};
      tls.unlock();
      const auto [size, backlog] = write_socket({&part, 1});
      tls.lock();
      out->sent += size;
      if (backlog) return false;
      tls->sending = false;
      out->bytes.clear();
      if (tls->records.output.empty()) out->bytes.swap(tls->records.output);  // it is in the cache
    }
    return true;
  }

  Key key_;
  const std::uint64_t key_lifetime_;
  const std::unique_ptr<std::array<char, stride>> received_ =
      std::make_unique_for_overwrite<std::array<char, stride>>();
  Guarded<Sending> sending_;  // the reader sends too, in the handshake; locked before the next
  Guarded<State> state_;
};

}  // namespace

std::unique_ptr<Transport> make_tls_transport(Side side, Descriptor socket, const Key& link_key,
                                              std::uint64_t key_lifetime) {
  return std::make_unique<TlsTransport>(side, std::move(socket), link_key, key_lifetime);
}

void prepare_tls() {
  std::array<int, 2> sockets{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()), "socketpair");
  const Key key = random_key();
  const auto caller = make_tls_transport(Side::caller, Descriptor(sockets[0]), key);
  const auto listener = make_tls_transport(Side::listener, Descriptor(sockets[1]), key);
  char byte = 0;
  const iovec part{&byte, 1};
  for (Transport* end : {listener.get(), caller.get(), listener.get()}) end->read({&part, 1});
}

}  // namespace vcl
