#include "vcl-daemon/worker/reporter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {

Descriptor capture_stdout() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  const Descriptor writer(ends[1]);
  checked(::dup2(writer.get(), STDOUT_FILENO), "dup2");
  checked(::fcntl(ends[0], F_SETFL, O_NONBLOCK), "fcntl");
  // Text that a driver prints through stdio must be in the pipe when its kernel ends.
  std::ignore = std::setvbuf(stdout, nullptr, _IONBF, 0);
  return Descriptor(ends[0]);
}

Reporter::Reporter(Poller& poller, Channel& client, Descriptor captured_stdout)
    : client_(client), stdout_(std::move(captured_stdout)), printed_(poller, stdout_.get(), [this] {
        const std::lock_guard lock(mutex_);
        forward_output();
        printed_.arm();
      }) {
  printed_.arm();
}

void Reporter::ended(OpId op, Outcome outcome, const std::optional<Times>& times) {
  constexpr std::size_t many = 1024;
  const std::lock_guard lock(mutex_);
  std::vector<OpRun>& runs = progress_.ended;
  if (runs.empty() || raw(runs.back().first) + runs.back().count != raw(op))
    runs.push_back({op, 0});
  ++runs.back().count;
  if (times) progress_.times.push_back(*times);
  if (++count_ >= many || outcome.failed()) report_soon();
  if (outcome.failed())
    progress_.failures.push_back({op, outcome.status, std::move(outcome.cause)});
}

void Reporter::note(const Report& report) {
  const std::lock_guard lock(mutex_);
  progress_.echo = report.asked;
  noted_at_ = clock_now();
}

void Reporter::report_if_due() {
  if (!due_ || !due_.exchange(false)) return;
  const std::lock_guard lock(mutex_);
  forward_output();
  progress_.clock = clock_now();
  const std::uint64_t held = progress_.clock - noted_at_;
  if (progress_.echo != 0) progress_.echo += held - most_drift(held);
  client_.post(std::exchange(progress_, {}));
  count_ = 0;
}

/// One read empties a pipe, whose capacity is this buffer's.
void Reporter::forward_output() {
  static std::array<char, std::size_t{64} << 10> text;
  const ssize_t size =
      uninterrupted([&] { return ::read(stdout_.get(), text.data(), text.size()); });
  if (size > 0) client_.post(Output{{text.data(), static_cast<std::size_t>(size)}});
}

}  // namespace vcl::daemon
