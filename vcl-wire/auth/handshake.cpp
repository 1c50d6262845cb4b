#include "vcl-wire/auth/handshake.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <bit>
#include <cstddef>
#include <memory>
#include <span>

#include "common/descriptor.hpp"

namespace vcl {
namespace {

constexpr std::array<char, 4> handshake_magic{'V', 'C', 'L', '\x1a'};

static_assert(std::has_unique_object_representations_v<Challenge> &&
              std::has_unique_object_representations_v<Proof> &&
              std::has_unique_object_representations_v<Verdict>);

Digest hmac(const Key& key, std::string_view text) {
  // A program may call OpenCL from a static destructor, after OpenSSL's own clean-up would have
  // run.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  Digest digest{};
  if (HMAC(EVP_sha256(), key.bytes.data(), static_cast<int>(key.bytes.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    throw HandshakeError("OpenSSL could not compute HMAC-SHA-256");
  }
  return digest;
}

bool same_digest(const Digest& a, const Digest& b) {
  return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

constexpr std::size_t seal_tag_size = 16;

/// Its key is derived from this, so it is part of the protocol.
const char* name_of(Sealed part) {
  return std::array{"greeting", "order", "receipt"}.at(raw(part));
}

/// AES-256-GCM in place, under a key that is used once. `tag` is written when encrypting and read
/// otherwise. Returns whether all went well.
bool apply_cipher(const Digest& key, bool encrypt, std::span<char> text, char* tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(EVP_CIPHER_CTX_new(),
                                                                         EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* cipher = owner.get();
  constexpr std::array<unsigned char, 12> nonce{};
  auto* bytes = reinterpret_cast<unsigned char*>(text.data());
  int size = 0;
  return cipher != nullptr &&
         EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), nullptr, key.data(), nonce.data(),
                           encrypt ? 1 : 0) == 1 &&
         EVP_CipherUpdate(cipher, bytes, &size, bytes, static_cast<int>(text.size())) == 1 &&
         (encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, seal_tag_size, tag) == 1) &&
         EVP_CipherFinal_ex(cipher, bytes, &size) == 1 &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, seal_tag_size, tag) == 1);
}

}  // namespace

Key derive_key(const Key& key, std::string_view purpose) { return {hmac(key, purpose)}; }

Key masked(const Key& key, const Key& session_key, SiteId site) {
  Key result = derive_key(session_key, fmt::format("mask {}", raw(site)));
  for (std::size_t i = 0; i < result.bytes.size(); ++i) result.bytes[i] ^= key.bytes[i];
  return result;
}

Preamble Preamble::ours() {
  return {handshake_magic,
          {protocol_version >> 8, protocol_version & 0xff},
          std::endian::native == std::endian::little,
          sizeof(std::size_t)};
}

void Preamble::check() const {
  const Preamble own = ours();
  if (magic != own.magic) throw HandshakeError("it is not a vcld: it speaks another protocol");
  if (version != own.version) {
    const int theirs = version[0] << 8 | version[1];
    throw HandshakeError(
        fmt::format("it speaks protocol version {}, and this end version {}: upgrade {}", theirs,
                    protocol_version, theirs < protocol_version ? "it" : "this end"));
  }
  if (little_endian != own.little_endian || word_size != own.word_size) {
    throw HandshakeError("its byte order or word size differs from this machine's");
  }
}

Challenge Challenge::fresh() { return {Preamble::ours(), random_key().bytes}; }

Transcript::Transcript(const Key& key, const Challenge& challenge, const Claim& claim)
    : Transcript(key, challenge,
                 Proof{Preamble::ours(), claim.role, claim.transport, claim.subflow, claim.from,
                       claim.to, claim.session, random_key().bytes, Digest{}}) {
  proof_.mac = sign("caller");
}

Transcript::Transcript(const Key& key, const Challenge& challenge, const Proof& proof)
    : key_(key), challenge_(challenge), proof_(proof) {}

bool Transcript::caller_is_proven() const { return same_digest(proof_.mac, sign("caller")); }

std::string Transcript::seal(Sealed part, std::string_view text) const {
  std::string sealed = std::string(text) + std::string(seal_tag_size, '\0');
  if (!apply_cipher(sign(name_of(part)), true, {sealed.data(), text.size()},
                    &sealed[text.size()])) {
    throw HandshakeError(fmt::format("OpenSSL could not encrypt the {}", name_of(part)));
  }
  return sealed;
}

std::string Transcript::reply(std::string_view welcome) const {
  const std::string sealed = seal(Sealed::welcome, welcome);
  const auto size = static_cast<std::uint32_t>(sealed.size());
  const Verdict verdict{Verdict::Kind::proven, size, sign("listener", bytes_of(size))};
  return std::string(bytes_of(verdict)) + sealed;
}

void Transcript::check(const Verdict& verdict) const {
  if (verdict.kind == Verdict::Kind::wrong_key) {
    throw HandshakeError("wrong key: it does not accept ours (see the key_file setting)");
  }
  if (verdict.kind == Verdict::Kind::no_session) throw HandshakeError("the session has ended");
  if (verdict.kind == Verdict::Kind::crowded) {
    throw HandshakeError(fmt::format("it has its limit of {} callers that have yet to prove a key",
                                     max_pending_handshakes));
  }
  if (verdict.kind == Verdict::Kind::late) {
    throw HandshakeError(
        fmt::format("it gives a caller {} s to prove its key", handshake_time.count()));
  }
  if (verdict.kind != Verdict::Kind::proven ||
      !same_digest(verdict.mac, sign("listener", bytes_of(verdict.size)))) {
    throw HandshakeError("wrong key: it could not prove that it has ours");
  }
  if (verdict.size > Verdict::max_size) throw HandshakeError("its greeting is too long");
}

std::string Transcript::unseal(Sealed part, std::string_view sealed) const {
  std::string text(sealed);
  const std::size_t size = text.size() - seal_tag_size;
  if (text.size() < seal_tag_size ||
      !apply_cipher(sign(name_of(part)), false, {text.data(), size}, &text[size])) {
    throw HandshakeError(fmt::format("its {} was changed on the way", name_of(part)));
  }
  text.resize(size);
  return text;
}

Key Transcript::link_key() const { return {sign("link")}; }

Key Transcript::session_key() const { return {sign("session")}; }

Digest Transcript::sign(std::string_view purpose, std::string_view more) const {
  std::string text(purpose);
  text += '\0';
  text += bytes_of(challenge_);
  text += bytes_of(proof_).substr(0, offsetof(Proof, mac));
  text += more;
  return hmac(key_, text);
}

}  // namespace vcl
