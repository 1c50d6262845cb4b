// Callers, servers and wires that do not have the key, or not the session's.
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/safety/raw_session.hpp"
#include "tests/safety/support.hpp"
#include "tests/support/socket.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/auth/local_socket.hpp"

namespace vcl::test {
namespace {

const Environment under_tls{{"VCL_TRANSPORT", "tls"}};

TEST(Intruders, WithAWrongKeyAreRefusedUnderTls) {
  const Cluster cluster(1);
  const Scratch scratch;
  create_key_file(scratch / "key");
  const Outcome outcome =
      run(client(cluster, "count", merged(under_tls, {{"VCL_KEY_FILE", scratch / "key"}})));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("wrong key"));
}

TEST(Intruders, WhoReplayAHandshakeAreRefused) {
  Cluster cluster(counted(1));
  Node& node = cluster.node(0);
  std::string said;
  node.client_link().tap([&](Direction way, std::span<char> bytes) {
    if (way == Direction::up) said.append(bytes.data(), bytes.size());
  });
  Call call = call_to(node, cluster.key_file());
  call.ticket.address = node.client_endpoint();
  call.ticket.transport = TransportChoice::tls;
  ASSERT_EQ(dial_once(call).error, "");
  node.client_link().tap(nullptr);
  ASSERT_EQ(said.size(), sizeof(Proof));

  const Descriptor socket = dial(node.endpoint());
  send_all(socket, said);
  EXPECT_EQ(receive(socket, 4096).substr(sizeof(Challenge)),
            bytes_of(Verdict{Verdict::Kind::wrong_key}));
}

TEST(Intruders, AServerWithoutTheKeyIsToldNothing) {
  const Cluster cluster(0);
  const Descriptor listener = listen_on_loopback();
  Process program(client(cluster, "count",
                         merged(under_tls, {{"VCL_NODES", to_string(endpoint_of(listener))}})));
  const Descriptor caller = accept_from(listener);
  const Challenge challenge = Challenge::fresh();
  send_all(caller, bytes_of(challenge));
  Proof proof{};
  receive(caller, sizeof proof).copy(reinterpret_cast<char*>(&proof), sizeof proof);
  send_all(caller, Transcript(random_key(), challenge, proof).reply("").substr(0, sizeof(Verdict)));
  EXPECT_EQ(receive(caller, 1), "");
  EXPECT_THAT(program.wait().err, HasSubstr("it could not prove that it has ours"));
}

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

TEST(Intruders, ATlsServerThatShowsACertificateInsteadIsRefused) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), nullptr);
  const Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  ASSERT_EQ(SSL_CTX_use_certificate(context.get(), certificate.get()), 1);
  ASSERT_EQ(SSL_CTX_use_PrivateKey(context.get(), key.get()), 1);

  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
  const Descriptor theirs(ends[0]);
  const auto transport = make_tls_transport(Side::caller, Descriptor(ends[1]), random_key());
  const Owned<SSL> server(SSL_new(context.get()), SSL_free);
  SSL_set_fd(server.get(), theirs.get());
  SSL_accept(server.get());
  char byte = 0;
  const iovec room{&byte, 1};
  EXPECT_THAT([&] { transport->read({&room, 1}); },
              testing::ThrowsMessage<Disconnected>(HasSubstr("did not use the key")));
}

TEST(Intruders, AFlippedBitUnderTlsCostsTheConnectionAndNoData) {
  Rig rig(counted(2), under_tls);
  std::vector<std::uint8_t> bytes = random_bytes(2 * mebibyte);
  bytes[0] = 0;
  const Memory buffer = make_buffer(rig.context, bytes.size());
  const auto expect_mended = [&](Link& link, Direction direction, const auto& transfer) {
    const auto left = std::make_shared<std::atomic<std::int64_t>>(mebibyte);
    link.tap([=](Direction way, std::span<char> run) {
      if (way != direction || *left < 0) return;
      *left -= std::ssize(run);
      if (*left < 0) run[0] ^= 1;
    });
    transfer();
    rig.finish();
    EXPECT_LT(*left, 0);
  };
  ok(clWaitForEvents(1, rig.hop(rig.counter(), 3).list()));  // every link is now up

  Cluster& cluster = rig.cluster;
  expect_mended(cluster.node(0).client_link(), Direction::up,
                [&] { write(rig.queues[0], buffer, bytes), rig.add(0, buffer); });
  expect_mended(cluster.node(1).peer_link(), Direction::up, [&] { rig.add(1, buffer); });
  bytes[0] = 2;
  expect_mended(cluster.node(1).client_link(), Direction::down,
                [&] { EXPECT_TRUE(read<std::uint8_t>(rig.queues[1], buffer) == bytes); });
  EXPECT_EQ(rig.faults(), "");
}

TEST(Intruders, WithTheDaemonsKeyCannotEnterASessionWhoseNameTheyKnow) {
  Cluster cluster(1);
  RawSession victim(cluster.node(0), cluster.key_file());
  Call call = victim.opening;
  EXPECT_EQ(dial_once(call).error, "that session exists already");

  const Key own_session = dial_once(call_to(cluster.node(0), cluster.key_file())).session_key;
  for (const Key& key : {victim.opening.ticket.key, own_session, peer_key(own_session), Key{}}) {
    for (const Role role : {Role::resume, Role::peer}) {
      call.ticket.key = key;
      call.role = role;
      EXPECT_THAT(dial_once(call).error, HasSubstr("wrong key"));
    }
  }
  EXPECT_TRUE(victim.build({.content = "kernel void k() {}"}));
}

TEST(Intruders, WhoSpeakOfASubflowOutOfTurnLoseOnlyTheirSession) {
  Cluster cluster(1);
  cluster.allow_in_log("a subflow is spoken of by the wrong end");
  cluster.allow_in_log("exited with status 1");
  using Kind = SubflowSignal::Kind;
  RawSession polite(cluster.node(0), cluster.key_file());
  polite.send(SubflowSignal{Kind::close, SubflowId{1}});
  polite.send(SubflowSignal{Kind::closed, SubflowId{2}, 99});
  for (const auto& [kind, id] : {std::pair(Kind::open, 1), {Kind::close, 2}, {Kind::closed, 1}}) {
    RawSession rude(cluster.node(0), cluster.key_file());
    rude.send(SubflowSignal{kind, static_cast<SubflowId>(id)});
    EXPECT_TRUE(rude.is_ended_by_worker());
  }
  EXPECT_TRUE(polite.build({.content = "kernel void k() {}"}));
}

TEST(Intruders, WhoHoldTheNameOfAnotherHostsLocalSocketAreNotCalled) {
  Cluster cluster(1);
  std::string name = fresh_local_socket();
  ASSERT_TRUE(is_local_socket_here(name));
  name[8] = name[8] == '0' ? '1' : '0';
  sockaddr_un address{AF_UNIX, {}};
  name.copy(&address.sun_path[1], name.size());
  const Descriptor trap(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  checked(::bind(trap.get(), reinterpret_cast<sockaddr*>(&address),
                 offsetof(sockaddr_un, sun_path) + 1 + name.size()),
          "bind");
  checked(::listen(trap.get(), 1), "listen");

  Call call = call_to(cluster.node(0), cluster.key_file());
  call.ticket.local_socket = name;
  call.ticket.transport = TransportChoice::automatic;
  EXPECT_EQ(dial_once(call).transport, TransportChoice::tls);
  pollfd caller{trap.get(), POLLIN, 0};
  EXPECT_EQ(::poll(&caller, 1, 0), 0);
}

}  // namespace
}  // namespace vcl::test
