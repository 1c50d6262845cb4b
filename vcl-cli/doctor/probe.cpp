#include "vcl-cli/doctor/probe.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <cstring>

#include "common/text.hpp"

namespace vcl::cli {
namespace {

constexpr std::string_view report_mark = "vcl-probe ";
constexpr std::string_view error_mark = "vcl: error: ";
constexpr std::size_t most_probe_output = std::size_t{16} << 20;

}  // namespace

Probe::Probe(const Variables& environment, const std::function<void()>& work) {
  auto [reader, writer] = make_pipe();
  output_ = std::move(reader);
  child_.emplace(process::Setup{{{1, writer.get()}, {2, writer.get()}}}, [&] {
    ::clearenv();
    for (const auto& [name, value] : environment) ::setenv(name.c_str(), value.c_str(), 1);
    try {
      work();
    } catch (const std::exception& error) {
      report("failure", error.what());
    }
    return 0;
  });
}

void Probe::report(const std::string& name, const std::string& value) {
  fmt::print(stderr, "\n{}{} {}\n", report_mark, name, text::printable(value));
}

std::string Probe::Result::fact(const std::string& name) const {
  const auto found = facts.find(name);
  return found != facts.end() ? found->second : "";
}

Probe::Result Probe::finish(std::chrono::milliseconds patience) {
  Result result;
  std::string output;
  while (output.size() < most_probe_output) {
    const std::optional<std::string> more = read_within(output_.get(), patience);
    if (!more) {
      result.failure =
          fmt::format("it did not end within {} s", static_cast<double>(patience.count()) / 1e3);
    }
    if (!more || more->empty()) break;
    output += *more;
  }
  for (std::string_view line : text::split(output, "\n")) {
    if (line.starts_with(error_mark)) result.logged = line.substr(error_mark.size());
    if (!line.starts_with(report_mark)) continue;
    line.remove_prefix(report_mark.size());
    const std::size_t space = std::min(line.find(' '), line.size());
    result.facts.emplace(line.substr(0, space), text::trim(line.substr(space)));
  }
  if (!result.failure.empty()) return result;

  const int status = child_->wait_until({});  // its output has ended, so a kill changes no status
  result.failure = WIFSIGNALED(status)
                       ? fmt::format("it crashed: {}", ::strsignal(WTERMSIG(status)))
                       : result.fact("failure");
  return result;
}

}  // namespace vcl::cli
