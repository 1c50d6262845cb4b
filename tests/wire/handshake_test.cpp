#include "vcl-wire/auth/handshake.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include "vcl-wire/io/transport.hpp"

namespace vcl {
namespace {

struct Handshake : testing::Test {
  Key key = random_key();
  Challenge challenge = Challenge::fresh();
  Transcript caller{key, challenge, Claim{Role::open, TransportChoice::tls}};
};

Verdict verdict_in(const std::string& reply) {
  Verdict verdict{};
  reply.copy(reinterpret_cast<char*>(&verdict), sizeof verdict);
  return verdict;
}

TEST_F(Handshake, BothEndsProveTheKeyAndAgreeOnNewOnes) {
  const Transcript listener(key, challenge, caller.proof());
  ASSERT_TRUE(listener.caller_is_proven());
  const std::string reply = listener.reply("hello");
  EXPECT_NO_THROW(caller.check(verdict_in(reply)));
  EXPECT_EQ(caller.unseal(Sealed::welcome, reply.substr(sizeof(Verdict))), "hello");
  EXPECT_EQ(reply.find("hello"), std::string::npos);
  EXPECT_EQ(caller.link_key(), listener.link_key());
  EXPECT_NE(caller.link_key(), caller.session_key());
}

TEST_F(Handshake, AWrongKeyOrAReplayProvesNothing) {
  EXPECT_FALSE(Transcript(random_key(), challenge, caller.proof()).caller_is_proven());
  EXPECT_FALSE(Transcript(key, Challenge::fresh(), caller.proof()).caller_is_proven());
}

TEST_F(Handshake, EveryByteOfTheProofIsBound) {
  for (std::size_t i = 0; i < sizeof(Proof); ++i) {
    Proof changed = caller.proof();
    reinterpret_cast<std::uint8_t*>(&changed)[i] ^= 1;
    EXPECT_FALSE(Transcript(key, challenge, changed).caller_is_proven()) << "byte " << i;
  }
}

TEST_F(Handshake, AListenerWithoutTheKeyOrAChangedGreetingIsRefused) {
  const Transcript keyless(random_key(), challenge, caller.proof());
  EXPECT_THROW(caller.check(verdict_in(keyless.reply("hello"))), HandshakeError);
  const Transcript listener(key, challenge, caller.proof());
  const std::string sealed = listener.reply("hello").substr(sizeof(Verdict));
  for (std::size_t i = 0; i < sealed.size(); ++i) {
    std::string changed = sealed;
    changed[i] ^= 1;
    EXPECT_THROW(std::ignore = caller.unseal(Sealed::welcome, changed), HandshakeError)
        << "byte " << i;
    EXPECT_THROW(std::ignore = caller.unseal(Sealed::welcome, sealed.substr(0, i)), HandshakeError)
        << i << " bytes";
  }
}

/// Two TLS ends, with this test as the wire between them.
class TlsPair {
 public:
  TlsPair(const Key& callers, const Key& listeners, std::uint64_t key_lifetime = 1 << 20) {
    for (const Side side : {Side::caller, Side::listener}) {
      std::array<int, 2> ends{};
      checked(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
      taps_.emplace_back(ends[0]);
      ends_.push_back(make_tls_transport(side, Descriptor(ends[1]),
                                         side == Side::caller ? callers : listeners, key_lifetime));
    }
    for (int flight = 0; flight < 3; ++flight) {
      carry(0);
      carry(1);
    }
  }

  /// Returns what the listener reads.
  std::string send(std::string text, bool flip_a_bit = false) {
    const iovec part{text.data(), text.size()};
    EXPECT_EQ(ends_[0]->write({&part, 1}).size, text.size());
    return carry(0, flip_a_bit);
  }

  std::string captured;

 private:
  std::string carry(std::size_t from, bool flip_a_bit = false) {
    std::string bytes(1 << 16, '\0');
    const ssize_t size = ::recv(taps_[from].get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (size > 0) {
      if (flip_a_bit) bytes[size / 2] ^= 1;
      captured.append(bytes, 0, size);
      ::send(taps_[1 - from].get(), bytes.data(), size, MSG_NOSIGNAL);
    }
    const iovec room{bytes.data(), bytes.size()};
    return bytes.substr(0, ends_[1 - from]->read({&room, 1}).size);
  }

  std::vector<Descriptor> taps_;
  std::vector<std::unique_ptr<Transport>> ends_;
};

TEST_F(Handshake, TlsHidesWhatItCarriesAndNoticesAFlippedBit) {
  TlsPair pair(key, key);
  EXPECT_EQ(pair.send("kernel void secret() {}"), "kernel void secret() {}");
  EXPECT_EQ(pair.captured.find("secret"), std::string::npos);
  EXPECT_THROW(pair.send("more of the same", true), Disconnected);
}

TEST_F(Handshake, TlsRenewsItsKeyWhenThatHasBeenUsedEnough) {
  TlsPair pair(key, key, 250);
  const std::string text(100, 'x');
  std::vector<std::size_t> sizes;
  for (int i = 0; i < 7; ++i) {
    pair.captured.clear();
    EXPECT_EQ(pair.send(text), text);
    sizes.push_back(pair.captured.size());
  }
  // A record adds 22 bytes, and a KeyUpdate is a record of 5.
  EXPECT_EQ(sizes, (std::vector<std::size_t>{122, 122, 122, 149, 122, 122, 149}));
}

TEST_F(Handshake, TlsWithAnotherKeyFails) {
  EXPECT_THROW(TlsPair(key, random_key()), Disconnected);
}

}  // namespace
}  // namespace vcl
