// Upgrading node by node: ends of different versions, and restarts under a running program.
#include <sys/socket.h>

#include <cstring>
#include <list>
#include <thread>

#include "tests/lab/support.hpp"
#include "tests/support/socket.hpp"
#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/flow/frame.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::test {
namespace {

template <class Fixed>
Fixed fixed_from(const std::string& bytes) {
  Fixed value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// Stands between a real client and a real daemon under tcp, and rewrites each message, so that
/// each end meets another version.
class Translator {
 public:
  using Rewrite = std::function<std::string(Message)>;

  Translator(const Endpoint& daemon, Rewrite rewrite) : rewrite_(std::move(rewrite)) {
    acceptor_ = std::jthread([this, daemon] {
      while (Descriptor caller{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        const auto ends = std::make_shared<DescriptorPair>(std::move(caller), dial(daemon));
        carriers_.emplace_back([this, ends] { carry(ends->first, ends->second, true); });
        carriers_.emplace_back([this, ends] { carry(ends->second, ends->first, false); });
      }
    });
  }
  ~Translator() { ::shutdown(listener_.get(), SHUT_RDWR); }

  [[nodiscard]] Environment for_client() const {
    return {{"VCL_NODES", to_string(endpoint_of(listener_))}, {"VCL_TRANSPORT", "tcp"}};
  }

  std::array<std::atomic<int>, 2> rewritten{};  ///< from the daemon, and from the client

 private:
  void carry(const Descriptor& from, const Descriptor& to, bool is_up) {
    const auto take = [&](std::size_t size) {
      std::string bytes = size > 0 ? receive(from, size) : "";
      if (bytes.size() < size) throw std::runtime_error("closed");
      return bytes;
    };
    try {
      send_all(to, take(is_up ? sizeof(Proof) : sizeof(Challenge)));
      const std::string verdict = take(is_up ? 0 : sizeof(Verdict));
      send_all(to, verdict + take(fixed_from<Verdict>(verdict).size));
      while (true) {
        std::string head = take(FrameHeader::short_length);
        head += take(fixed_from<FrameHeader>(head).length() - head.size());
        auto header = fixed_from<FrameHeader>(head);
        std::string payload = take(header.size);
        if (header.kind == FrameKind::batch) {
          const std::string original = std::exchange(payload, "");
          for (std::string_view rest = original; !rest.empty(); ++rewritten.at(is_up ? 1 : 0)) {
            payload += rewrite_(take_message(rest));
          }
        }
        header.size = payload.size();
        send_all(to, std::string(bytes_of(header).substr(0, head.size())) + payload);
      }
    } catch (const std::runtime_error&) {
      ::shutdown(to.get(), SHUT_RDWR);
    }
  }

  const Rewrite rewrite_;
  const Descriptor listener_ = listen_on_loopback();
  std::list<std::jthread> carriers_;
  std::jthread acceptor_;
};

/// The message's fields, changed by `edit`, under their new length.
std::string with_fields(const Message& message, const std::function<void(std::string&)>& edit) {
  const std::string whole = encode(message);
  std::size_t start = 1;
  while ((whole[start++] & 0x80) != 0) {
  }
  std::string fields = whole.substr(start);
  edit(fields);
  std::string bytes(1, whole.front());
  std::size_t length = fields.size();
  for (; length >= 0x80; length >>= 7) bytes += static_cast<char>(length | 0x80);
  return bytes + static_cast<char>(length) + fields;
}

void expect_right_results_through(const Translator::Rewrite& rewrite) {
  Cluster cluster(1);
  const Translator translator(cluster.node(0).endpoint(), rewrite);
  Working program(cluster, "churn", merged(translator.for_client(), leasing));
  EXPECT_TRUE(
      eventually([&] { return translator.rewritten[0] > 30 && translator.rewritten[1] > 30; }));
  EXPECT_EQ(node_status(cluster)["clients"][0]["name"], "safety-client");
  EXPECT_GT(expect_unharmed(program), 1);
}

TEST(Upgrade, EachEndWorksWithOneThatHasAnAddedFieldAndAnAddedMessage) {
  expect_right_results_through([](const Message& message) {
    return std::string("\xc8\x05") + "novel" +
           with_fields(message, [](std::string& fields) { fields += "added"; });
  });
}

TEST(Upgrade, EachEndWorksWithOneThatLacksAField) {
  expect_right_results_through([](const Message& message) {
    std::size_t last_field = 0;
    if (std::holds_alternative<Progress>(message)) last_field = sizeof(Progress::echo);
    if (std::holds_alternative<Lease>(message)) last_field = sizeof(Lease::patience);
    if (std::holds_alternative<NodeState>(message)) last_field = sizeof(NodeState::closed);
    return with_fields(message,
                       [&](std::string& fields) { fields.resize(fields.size() - last_field); });
  });
}

TEST(Upgrade, AnActionOrAQuestionThatANodeDoesNotKnowFailsByName) {
  Cluster cluster(1);
  const Translator translator(cluster.node(0).endpoint(), [](Message message) {
    auto* operation = std::get_if<Operation>(&message);
    if (operation != nullptr && std::holds_alternative<Launch>(operation->action))
      operation->action = Unknown{};
    auto* question = std::get_if<Question>(&message);
    if (question != nullptr && std::holds_alternative<GetBinary>(question->subject))
      question->subject = Unknown{};
    return encode(message);
  });
  const Outcome launching = run(kernels(cluster, 1, 1, 1, translator.for_client()));
  EXPECT_EQ(launching.out, "");
  EXPECT_THAT(launching.err, HasSubstr("its vcld is too old for this call"));

  const Scratch scratch;
  const Environment caching{{"BINARY_CACHE", scratch / "binary"},
                            {"XDG_CACHE_HOME", scratch.path()}};
  EXPECT_THAT(run(client(cluster, "cached", merged(translator.for_client(), caching))).out,
              HasSubstr("CL_INVALID_OPERATION"));
}

TEST(Upgrade, AnOrderIsNotSentToANodeThatLacksItsFeature) {
  const Descriptor listener = listen_on_loopback();
  const Key key = random_key();
  const std::jthread old_daemon([&] {
    const Descriptor caller = accept_from(listener);
    const Challenge challenge = Challenge::fresh();
    send_all(caller, bytes_of(challenge));
    const Transcript transcript(key, challenge, fixed_from<Proof>(receive(caller, sizeof(Proof))));
    send_all(caller, transcript.reply(encode(Welcome{.features = {"drain", "teleport"}})));
    EXPECT_EQ(receive(caller, 1), "");
  });
  const Call call = order_call(endpoint_of(listener), key, order::Kill{1});
  EXPECT_EQ(vcl::dial({&call, 1}, patience).front().error,
            "its vcld lacks the feature 'kill'; upgrade it");
}

TEST(Upgrade, ThreeNodesAreRestartedOneByOneUnderARunningProgram) {
  Cluster cluster(3);
  Working program(cluster, "churn");
  const auto kernels_so_far = [&] {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < 3; ++i) sum += cluster.node(i).status().devices[0].kernels;
    return sum;
  };
  // Twice, so that it also leaves and enters nodes that have been restarted already.
  for (std::size_t round = 0; round < 6; ++round) {
    const std::string name = name_of(cluster, round % 3);
    const Outcome drained = run(vcl_command(cluster, {"drain", "--wait", name}));
    ASSERT_EQ(drained.status, 0) << drained;
    cluster.node(round % 3).shut_down();
    cluster.node(round % 3).restart();
    ASSERT_EQ(run(vcl_command(cluster, {"resume", name})).status, 0);
    const std::uint64_t before = kernels_so_far();
    ASSERT_TRUE(eventually([&] { return kernels_so_far() > before; }));
  }
  expect_unharmed(program);
  const std::string sessions = run(vcl_command(cluster, {"usage", "--by", "session"})).out;
  const auto has_moved = [](const std::string& line) { return line.find(" moved ") != line.npos; };
  EXPECT_GE(std::ranges::count_if(lines_of(sessions), has_moved), 3) << sessions;
}

}  // namespace
}  // namespace vcl::test
