#include "vcl-cli/doctor/trial.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "vcl-wire/config/printable.hpp"
#include "vcl-wire/config/text.hpp"

namespace vcl::cli {
namespace {

constexpr std::string_view told_mark = "vcl-trial ";
constexpr std::string_view error_mark = "vcl: error: ";
constexpr std::size_t most_trial_output = std::size_t{16} << 20;

[[noreturn]] void be_trial(int output, const Variables& environment,
                           const std::function<void()>& work) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  adopt_environment(environment);
  try {
    work();
  } catch (const std::exception& error) {
    Trial::tell("mishap", error.what());
  }
  std::_Exit(0);
}

}  // namespace

Trial::Trial(const Variables& environment, const std::function<void()>& work) {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  output_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  pid_ = checked(::fork(), "fork");
  if (pid_ == 0) be_trial(theirs.get(), environment, work);
}

Trial::~Trial() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  uninterrupted([this] { return ::waitpid(pid_, nullptr, 0); });
}

void Trial::tell(const std::string& name, const std::string& value) {
  fmt::print(stderr, "\n{}{} {}\n", told_mark, name, text::printable(value));
}

std::string Trial::Result::fact(const std::string& name) const {
  const auto found = facts.find(name);
  return found != facts.end() ? found->second : "";
}

Trial::Result Trial::finish(std::chrono::milliseconds patience) {
  Result result;
  std::string output;
  std::array<char, 4096> bytes{};
  for (ssize_t size = 1; size > 0 && output.size() < most_trial_output;) {
    pollfd readable{output_.get(), POLLIN, 0};
    if (uninterrupted([&] { return ::poll(&readable, 1, static_cast<int>(patience.count())); }) ==
        0) {
      result.mishap =
          fmt::format("it did not end within {} s", static_cast<double>(patience.count()) / 1e3);
      break;
    }
    size = ::read(output_.get(), bytes.data(), bytes.size());
    if (size > 0) output.append(bytes.data(), static_cast<std::size_t>(size));
  }
  for (std::string_view line : text::split(output, "\n")) {
    if (line.starts_with(error_mark)) result.logged = line.substr(error_mark.size());
    if (!line.starts_with(told_mark)) continue;
    line.remove_prefix(told_mark.size());
    const std::size_t space = std::min(line.find(' '), line.size());
    result.facts.emplace(line.substr(0, space), text::trim(line.substr(space)));
  }
  if (!result.mishap.empty()) return result;

  int status = 0;
  ::kill(pid_, SIGKILL);  // it has closed its output, so this changes no status
  uninterrupted([&] { return ::waitpid(pid_, &status, 0); });
  pid_ = 0;
  result.mishap = WIFSIGNALED(status) ? fmt::format("it crashed: {}", ::strsignal(WTERMSIG(status)))
                                      : result.fact("mishap");
  return result;
}

}  // namespace vcl::cli
