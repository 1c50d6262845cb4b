#include "vcl-wire/flow/mailbox.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// A site whose frames stay with it until the test carries them.
struct MailSite : FrameSink {
  explicit MailSite(std::uint32_t own) : member(own), all(SiteId{own + 1}, *this) {}
  void send(Frame frame) override { sent.push_back(std::move(frame)); }

  Mailbox& open() {
    const Membership pair{GroupId{1}, member, {{1 - member, SiteId{2 - member}}}};
    return box.emplace(all, Sequence{.membership = pair});
  }
  void carry_to(MailSite& other) {
    for (Frame& frame : std::exchange(sent, {})) other.all.accept(std::move(frame));
  }

  std::uint32_t member;
  std::vector<Frame> sent;
  Mailboxes all;
  std::optional<Mailbox> box;
};

TEST(Mailbox, TakesEachMessageOnceAndInOrderHoweverItsFramesCome) {
  MailSite sender(0);
  MailSite receiver(1);
  const auto size_of = [](std::size_t message) { return 1 + message * chunk_size / 2; };
  sender.open();
  for (std::size_t message = 0; message < 6; ++message) {
    const Payload bytes = Payload::allocate(size_of(message));
    std::ranges::fill(bytes.bytes, static_cast<std::byte>(message));
    sender.box->send(1, bytes);
  }
  sender.box->close();
  const std::vector<Frame> frames = sender.sent;
  std::ranges::shuffle(sender.sent, std::mt19937(1));
  sender.carry_to(receiver);

  receiver.open();
  for (std::size_t message = 0; message < 6; ++message) {
    std::size_t right = 0;
    for (const Payload& piece : receiver.box->take(0, size_of(message))) {
      right += std::ranges::count(piece.bytes, static_cast<std::byte>(message));
    }
    EXPECT_EQ(right, size_of(message));
    sender.sent = frames;
    sender.carry_to(receiver);
  }
  EXPECT_THROW(receiver.box->take(0, 1), ClError);
}

TEST(Mailbox, FindsNoDeadlockWhileAMessageIsOnItsWay) {
  MailSite first(0);
  MailSite second(1);
  first.open().send(1, Payload::allocate(1));
  const std::vector<Frame> delayed = std::exchange(first.sent, {});
  int wakes = 0;
  const auto wake = [&] { ++wakes; };
  const auto probe = [&] {
    for (int round = 0; round < 3; ++round) {
      first.all.probe();
      first.carry_to(second);
      second.carry_to(first);
    }
  };
  ASSERT_TRUE(first.box->take(1, 1, wake).empty());
  ASSERT_TRUE(second.open().take(0, 1, wake).empty());
  probe();
  EXPECT_EQ(wakes, 0);

  second.all.accept(delayed.front());
  ASSERT_FALSE(second.box->take(0, 1).empty());
  ASSERT_TRUE(second.box->take(0, 1, wake).empty());
  probe();
  EXPECT_EQ(wakes, 2);
  EXPECT_THROW(first.box->check(), ClError);
}

TEST(Mailbox, StopsWaitingForAPeerWhoseSiteIsLost) {
  MailSite site(0);
  bool woken = false;
  ASSERT_TRUE(site.open().take(1, 1, [&] { woken = true; }).empty());
  site.all.lose(SiteId{2});
  EXPECT_TRUE(woken);
  EXPECT_THROW(site.box->take(1, 1), ClError);
}

}  // namespace
}  // namespace vcl
