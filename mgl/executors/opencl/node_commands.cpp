#include "mgl/executors/opencl/node_commands.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "common/process/child.hpp"
#include "mgl/core/failure.hpp"

namespace MGL::detail {
namespace {

// The argument is the shell's $1, so it is never parsed. The program's stdout stays its own.
pid_t spawn_shell(std::string_view what, const std::string& command,
                  const std::string& argument) try {
  return vcl::process::Command({"/bin/sh", "-c", command, "/bin/sh", argument})
      .spawn({{STDIN_FILENO, vcl::process::null_device}, {STDOUT_FILENO, STDERR_FILENO}});
} catch (const std::system_error& error) {
  report(fmt::format("cannot run {}: {}", what, error.what()));
  return 0;
}

// Returns nothing while the child runs, then an error text, which is empty on success.
std::optional<std::string> outcome_of(pid_t child) {
  if (child == 0) return "did not start";
  int status = 0;
  const pid_t found = waitpid(child, &status, WNOHANG);
  if (found == 0) return std::nullopt;
  if (found < 0 || status == 0) return "";  // the program may have collected it
  return WIFEXITED(status) ? fmt::format("ended with status {}", WEXITSTATUS(status))
                           : fmt::format("was ended by signal {}", WTERMSIG(status));
}

}  // namespace

NodeCommands::Retirements NodeCommands::update(const Nodes& nodes, double backlog) {
  Retirements retirements;
  auto usable = std::ranges::count_if(nodes, [](const auto& each) { return each.second.usable; });
  for (const auto& [name, node] : nodes) {
    update(name, node, usable > 1, retirements);
    if (retirements.contains(name) && retirements[name] && node.usable) --usable;
  }
  start_if_due(backlog, retirements);
  return retirements;
}

// A chain of tasks has few ready at a time, so a backlog that never empties also counts as long.
void NodeCommands::start_if_due(double backlog, Retirements& retirements) {
  if (start_command_ != 0) {
    const auto fault = outcome_of(start_command_);
    if (!fault) return;
    start_command_ = 0;
    if (!fault->empty() && !std::exchange(start_has_failed_, true)) {
      report("the start command " + *fault);
    }
  }
  if (backlog <= 0 || shutting_down_ || options_.start_command.empty()) {
    backlog_since_.reset();
    return;
  }
  if (!backlog_since_) backlog_since_ = Clock::now();
  const double long_one = options_.start_backlog;
  if (std::max(backlog, seconds_since(*backlog_since_)) < long_one) return;
  if (last_start_ && seconds_since(*last_start_) < long_one) return;

  // The command may bring back a node that still runs, such as by `vcl resume`.
  std::erase_if(known_, [&](const auto& each) {
    if (each.second.phase == Phase::stopped) retirements[each.first] = false;
    return each.second.phase == Phase::stopped;
  });
  last_start_ = Clock::now();
  start_command_ = spawn_shell("the start command", options_.start_command,
                               fmt::format("{:.0f}", std::ceil(backlog)));
}

void NodeCommands::update(const std::string& name, const Node& node, bool has_others,
                          Retirements& retirements) {
  const bool is_ours = has_started() && !options_.stop_command.empty();
  if (node.usable)
    known_.try_emplace(name, is_ours ? Phase::started : Phase::resident, Clock::now());
  const auto found = known_.find(name);
  if (found == known_.end()) return;
  auto& [phase, last_active, command] = found->second;
  if (node.active) last_active = Clock::now();

  // The last node stays until the end, since tasks fail at once where there is none.
  if (phase == Phase::started &&
      (shutting_down_ || (has_others && seconds_since(last_active) >= options_.stop_idle))) {
    phase = Phase::leaving;
    retirements[name] = true;
  } else if (phase == Phase::leaving && (node.empty || (shutting_down_ && node.stranded))) {
    phase = Phase::stopping;
    command = spawn_shell("the stop command", options_.stop_command, name);
  } else if (phase == Phase::stopping) {
    const auto fault = outcome_of(command);
    if (!fault) return;
    phase = fault->empty() ? Phase::stopped : Phase::resident;
    if (fault->empty()) return;
    report(fmt::format("the stop command for node {} {}", name, *fault));
    retirements[name] = false;
  }
}

bool NodeCommands::has_work_left() const {
  return std::ranges::any_of(known_, [](const auto& each) {
    return each.second.phase != Phase::resident && each.second.phase != Phase::stopped;
  });
}

}  // namespace MGL::detail
