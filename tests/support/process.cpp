#include "tests/support/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "common/text.hpp"
#include "tests/support/scratch.hpp"

namespace vcl::test {
namespace {

/// Unlike a pipe, it never fills up, and so needs no thread to drain it.
Descriptor memory_file(std::string_view content = {}) {
  Descriptor file(checked(::memfd_create("stream", MFD_CLOEXEC), "memfd_create"));
  if (!content.empty()) checked(::pwrite(file.get(), content.data(), content.size(), 0), "pwrite");
  checked(::fcntl(file.get(), F_SETFL, O_APPEND), "fcntl");
  return file;
}

std::string content_of(const Descriptor& file) {
  std::string content;
  std::array<char, 16384> block{};
  while (const ssize_t size = checked(
             ::pread(file.get(), block.data(), block.size(), std::ssize(content)), "pread")) {
    content.append(block.data(), static_cast<std::size_t>(size));
  }
  return content;
}

std::vector<std::string> full_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

/// Each wrapper ends in exec, so the process id stays that of the command.
std::vector<std::string> full_argv(const Command& command) {
  std::vector<std::string> argv;
  if (!command.hidden_folders.empty()) {
    std::string script;
    for (const std::string& folder : command.hidden_folders) {
      script += "mount -t tmpfs hidden " + text::shell_word(folder) + " && ";
    }
    argv = {"unshare", "--mount", "sh", "-c", script + "exec \"$@\"", "sh"};
    if (::geteuid() != 0) argv.insert(argv.begin() + 1, "--map-root-user");
  }
  argv.insert(argv.end(), command.argv.begin(), command.argv.end());
  return argv;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

/// The parent of a process, or 0 if it is dead.
pid_t living_parent_of(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  char state = 'X';
  pid_t parent = 0;
  fields >> state >> parent;
  return state == 'Z' || state == 'X' ? 0 : parent;
}

}  // namespace

Environment merged(const Environment& base, Environment changes) {
  changes.insert(base.begin(), base.end());
  return changes;
}

void export_environment(const Environment& changes) {
  for (const auto& [name, value] : changes) {
    checked(value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str()), "setenv");
  }
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << "\n--- stdout\n"
                << outcome.out << "--- stderr\n"
                << outcome.err;
}

Process::Process(const Command& command)
    : name_(text::join(command.argv, " ")), out_(memory_file()), err_(memory_file()) {
  const Descriptor in = memory_file(command.input);
  std::vector<std::string> argv = full_argv(command);
  std::vector<std::string> environment = full_environment(command.environment);
  const std::vector<char*> argv_pointers = pointers_to(argv);
  const std::vector<char*> environment_pointers = pointers_to(environment);
  const std::string complaint = "cannot start " + name_ + "\n";

  pid_ = checked(::fork(), "fork");
  if (pid_ != 0) return;

  // This process may have threads, so from here on nothing allocates.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int number = 1; number < SIGSYS; ++number) std::signal(number, SIG_DFL);
  ::dup2(in.get(), STDIN_FILENO);
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  if (command.descriptor_3 >= 0) ::fcntl(::dup2(command.descriptor_3, 3), F_SETFD, 0);
  if (command.folder.empty() || ::chdir(command.folder.c_str()) == 0) {
    ::execvpe(argv_pointers[0], argv_pointers.data(), environment_pointers.data());
  }
  std::ignore = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  ::_exit(127);
}

Process::~Process() {
  if (wait_status_) return;
  ::kill(pid_, SIGKILL);
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool Process::running() {
  int status = 0;
  if (!wait_status_ && checked(::waitpid(pid_, &status, WNOHANG), "waitpid") == pid_) {
    wait_status_ = status;
  }
  return !wait_status_;
}

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

std::string Process::out() const { return content_of(out_); }
std::string Process::err() const { return content_of(err_); }

Outcome Process::wait(std::chrono::milliseconds deadline) {
  if (!eventually([this] { return !running(); }, deadline)) give_up("did not end in time");
  const int status = wait_status_.value_or(0);
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return {signal != 0 ? 128 + signal : WEXITSTATUS(status), signal, out(), err()};
}

void Process::wait_for_output(std::string_view text, std::chrono::milliseconds deadline) {
  const auto seen = [&] { return (out() + err()).find(text) != std::string::npos; };
  if (!eventually([&] { return seen() || !running(); }, deadline) || !seen()) {
    give_up(fmt::format("did not write '{}'", text));
  }
}

void Process::give_up(std::string_view what) const {
  throw std::runtime_error(
      fmt::format("{} {}\n--- stdout\n{}--- stderr\n{}", name_, what, out(), err()));
}

Outcome run(const Command& command, std::chrono::milliseconds deadline) {
  return Process(command).wait(deadline);
}

bool can_hide_folders() {
  static const bool can = [] {
    const Scratch scratch;
    return run({.argv = {"true"}, .hidden_folders = {scratch.path()}}).status == 0;
  }();
  return can;
}

bool is_alive(pid_t pid) { return living_parent_of(pid) != 0; }

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (const auto number = text::to_unsigned(entry.path().filename().native())) {
      const auto pid = static_cast<pid_t>(*number);
      children.emplace(living_parent_of(pid), pid);
    }
  }
  std::vector<pid_t> found{ancestor};
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  found.erase(found.begin());
  return found;
}

}  // namespace vcl::test
