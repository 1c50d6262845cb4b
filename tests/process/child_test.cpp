#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/descriptor.hpp"
#include "common/process/child.hpp"

namespace vcl::process {
namespace {

using namespace std::chrono_literals;

int status_of(Child& child) { return child.wait_until(std::chrono::steady_clock::now() + 60s); }

TEST(Child, GetsDescriptorsThatSwapTheirNumbers) {
  const DescriptorPair first = make_pipe();
  const DescriptorPair second = make_pipe();
  const int a = first.second.get();
  const int b = second.second.get();
  Child child({{{a, b}, {b, a}}}, [&] { return int(::write(a, "a", 1) + ::write(b, "b", 1)); });
  EXPECT_EQ(shell_status(status_of(child)), 2);
  EXPECT_EQ(read_within(first.first.get(), 0s), "b");
  EXPECT_EQ(read_within(second.first.get(), 0s), "a");
}

TEST(Child, IsKilledAtItsDeadline) {
  Child child({}, [] { return ::pause(); });
  EXPECT_EQ(shell_status(child.wait_until({})), 128 + SIGKILL);
}

TEST(Child, LeavesAnotherChildsSignalPending) {
  const sigset_t ended = signal_set({SIGCHLD});
  const SignalsBlocked blocked(ended);
  Child first({}, [] { return 0; });
  ASSERT_EQ(status_of(first), 0);
  const Child second({}, [] { return ::pause(); });
  const timespec now{};
  EXPECT_EQ(::sigtimedwait(&ended, nullptr, &now), SIGCHLD);
}

TEST(Child, HasAStatusThoughItsSignalWasIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  Command command({"sh", "-c", "exit $CODE"}, {{"CODE", "7"}, {"PATH", "/bin"}});
  Child child({}, [&] { return command.exec(); });
  EXPECT_EQ(shell_status(status_of(child)), 7);
}

}  // namespace
}  // namespace vcl::process
