// The opening of every connection: Challenge, Proof, Verdict. Each is a fixed run of bytes, so
// nothing is parsed or allocated for a caller that has not proved its key. There is no I/O here.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "vcl-wire/auth/derived_keys.hpp"
#include "vcl-wire/protocol/ticket.hpp"

namespace vcl {

inline constexpr std::uint16_t protocol_version = 2;

/// Beyond this many unproven callers, a daemon drops the oldest of the host that has the most.
inline constexpr std::size_t max_pending_handshakes = 256;
inline constexpr std::chrono::seconds handshake_time{10};

/// `what()` completes the sentence "node NAME: ...".
class HandshakeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Digest = std::array<std::uint8_t, 32>;

/// The first 8 bytes each way. Their meaning is the same in every version of the protocol.
struct Preamble {
  std::array<char, 4> magic;
  std::array<std::uint8_t, 2> version;  ///< high byte first
  std::uint8_t little_endian;
  std::uint8_t word_size;

  static Preamble ours();

  /// Throws HandshakeError unless the other end can talk to this one.
  void check() const;
};

struct Challenge {
  Preamble preamble;
  Digest nonce;

  static Challenge fresh();
};

struct Proof {
  Preamble preamble;
  Role role;
  TransportChoice transport;
  SubflowId subflow;
  SiteId from;
  SiteId to;
  SessionId session;
  Digest nonce;
  Digest mac;

  [[nodiscard]] Claim claim() const { return {role, transport, session, from, to, subflow}; }
};

/// `size` bytes follow it: the Welcome, sealed.
struct Verdict {
  /// All but the first are unsigned. The last two come unasked, to a caller that is dropped.
  enum class Kind : std::uint32_t { proven, wrong_key, no_session, crowded, late };
  static constexpr std::uint32_t max_size = 16 << 20;

  Kind kind;
  std::uint32_t size;
  Digest mac;  ///< of the transcript and `size`, checked before the Welcome is read

  /// Whether calling again would get the same no.
  [[nodiscard]] bool is_final() const {
    return kind == Kind::wrong_key || kind == Kind::no_session;
  }
};

/// What follows the Verdict. The last two, each after its size, come only for Role::order.
enum class Sealed : std::uint8_t { welcome, order, receipt };

/// One handshake as one end sees it, under one key.
class Transcript {
 public:
  /// The caller's: it answers `challenge`.
  Transcript(const Key& key, const Challenge& challenge, const Claim& claim);

  /// The listener's. Nothing else may be called unless `caller_is_proven()`.
  Transcript(const Key& key, const Challenge& challenge, const Proof& proof);

  [[nodiscard]] const Proof& proof() const { return proof_; }
  [[nodiscard]] bool caller_is_proven() const;

  /// The Verdict and the sealed Welcome.
  [[nodiscard]] std::string reply(std::string_view welcome) const;
  /// Encrypts and signs. It is for one call for each part, whose key is used with one nonce.
  [[nodiscard]] std::string seal(Sealed part, std::string_view text) const;

  /// These throw HandshakeError.
  void check(const Verdict& verdict) const;
  [[nodiscard]] std::string unseal(Sealed part, std::string_view sealed) const;

  /// Keys this connection's TLS.
  [[nodiscard]] Key link_key() const;

  /// Of the session that this handshake opens.
  [[nodiscard]] Key session_key() const;

 private:
  [[nodiscard]] Digest sign(std::string_view purpose, std::string_view more = {}) const;

  Key key_;
  Challenge challenge_;
  Proof proof_;
};

}  // namespace vcl
