#include "tests/support/link.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <thread>

#include "tests/support/opencl.hpp"
#include "tests/support/socket.hpp"

namespace vcl::test {
namespace {

using namespace std::chrono_literals;

class ALink : public testing::Test {
 protected:
  ALink() {
    link.forward_to(endpoint_of(listener));
    connect();
  }

  void connect() {
    caller = dial(link.endpoint());
    callee = accept_from(listener);
  }

  void ask_and_answer() const {
    send_all(caller, "ping?");
    EXPECT_EQ(receive(callee, 5), "ping?");
    send_all(callee, "yes");
    EXPECT_EQ(receive(caller, 3), "yes");
  }

  Descriptor listener = listen_on_loopback();
  Link link;
  Descriptor caller;
  Descriptor callee;
};

TEST_F(ALink, CountsBytesAndRoundTrips) {
  for (int i = 0; i < 7; ++i) ask_and_answer();
  const Traffic traffic = link.traffic();
  EXPECT_EQ(traffic.bytes_up, 35);
  EXPECT_EQ(traffic.bytes_down, 21);
  EXPECT_EQ(traffic.round_trips, 7);
  EXPECT_EQ(traffic.connections, 1);
}

TEST_F(ALink, DelaysEachWay) {
  link.reshape({.delay = 20ms});
  const auto start = std::chrono::steady_clock::now();
  ask_and_answer();
  EXPECT_GE(std::chrono::steady_clock::now() - start, 40ms);
}

TEST_F(ALink, CarriesMuchUnchangedAndNoFasterThanItsBandwidth) {
  link.reshape({.delay = 1ms, .bytes_per_second = 200e6});
  const auto random = random_bytes(20'000'000);
  const std::string sent(reinterpret_cast<const char*>(random.data()), random.size());
  const auto start = std::chrono::steady_clock::now();
  const std::jthread sender([&] {
    send_all(caller, sent);
    caller = {};
  });
  EXPECT_TRUE(receive(callee, sent.size() + 1) == sent);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 100ms);
}

TEST_F(ALink, CutsOnceAfterExactlySoManyBytes) {
  link.cut_after(4);
  send_all(caller, "0123456789");
  EXPECT_EQ(receive(callee, 10), "0123");
  EXPECT_EQ(receive(caller, 1), "");
  connect();
  ask_and_answer();
}

TEST_F(ALink, LosesNothingWhileSilent) {
  link.go_silent();
  send_all(caller, "held");
  pollfd arrival{callee.get(), POLLIN, 0};
  EXPECT_EQ(::poll(&arrival, 1, 50), 0);
  link.restore();
  EXPECT_EQ(receive(callee, 4), "held");
}

TEST_F(ALink, RefusesNewConnectionsAndKeepsOldOnes) {
  link.refuse();
  EXPECT_EQ(dial(link.endpoint()).get(), -1);
  ask_and_answer();
  link.restore();
  connect();
  ask_and_answer();
}

}  // namespace
}  // namespace vcl::test
