#include "vcl-daemon/worker/reporter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "vcl-wire/io/thread.hpp"

namespace vcl::daemon {

Descriptor capture_stdout() {
  auto [reader, writer] = make_pipe();
  checked(::dup2(writer.get(), STDOUT_FILENO), "dup2");
  checked(::fcntl(reader.get(), F_SETFL, O_NONBLOCK), "fcntl");
  // Text that a driver prints through stdio must be in the pipe when its kernel ends.
  std::ignore = std::setvbuf(stdout, nullptr, _IONBF, 0);
  return std::move(reader);
}

Reporter::Reporter(Poller& poller, Channel& client, Descriptor captured_stdout)
    : client_(client), stdout_(std::move(captured_stdout)), printed_(poller, stdout_.get(), [this] {
        forward_output(unsent_.lock());
        printed_.arm();
      }) {
  printed_.arm();
}

void Reporter::ended(OpId op, Outcome outcome, const std::optional<Times>& times) {
  constexpr std::size_t many = 1024;
  const auto unsent = unsent_.lock();
  std::vector<OpRun>& runs = unsent->progress.ended;
  if (runs.empty() || raw(runs.back().first) + runs.back().count != raw(op))
    runs.push_back({op, 0});
  ++runs.back().count;
  if (times) unsent->progress.times.push_back(*times);
  if (++unsent->count >= many || outcome.failed()) report_soon();
  if (outcome.failed())
    unsent->progress.failures.push_back({op, outcome.status, std::move(outcome.cause)});
}

void Reporter::note(const Report& report) {
  const auto unsent = unsent_.lock();
  unsent->progress.echo = report.asked;
  unsent->noted_at = clock_now();
}

void Reporter::report_if_due() {
  if (!due_ || !due_.exchange(false)) return;
  const auto unsent = unsent_.lock();
  forward_output(unsent);
  unsent->progress.clock = clock_now();
  const std::uint64_t held = unsent->progress.clock - unsent->noted_at;
  if (unsent->progress.echo != 0) unsent->progress.echo += held - most_drift(held);
  client_.post(std::exchange(unsent->progress, {}));
  unsent->count = 0;
}

/// The lock keeps text ahead of the Progress that follows it. One read empties the pipe.
void Reporter::forward_output(const Locked<Unsent>& /*order*/) {
  static std::array<char, std::size_t{64} << 10> text;
  const ssize_t size =
      uninterrupted([&] { return ::read(stdout_.get(), text.data(), text.size()); });
  if (size > 0) client_.post(Output{{text.data(), static_cast<std::size_t>(size)}});
}

}  // namespace vcl::daemon
