#include "vcl-wire/config/log.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <exception>
#include <string>

#include "vcl-wire/config/printable.hpp"

namespace vcl::log {
namespace {

constinit std::atomic<Level> threshold = Level::warn;
constinit std::atomic<const char*> program = "vcl";

/// SIGPIPE is blocked meanwhile, and one that the write raises is taken back.
void write_to_stderr(std::string_view bytes) {
  sigset_t broken_pipe;
  sigset_t mask;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &mask);
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR) {
      const timespec at_once{};
      if (errno == EPIPE) ::sigtimedwait(&broken_pipe, nullptr, &at_once);
      break;
    }
  }
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

void emit(std::string_view label, fmt::string_view format, fmt::format_args args) noexcept {
  const int saved_errno = errno;
  try {
    const std::string shown = text::printable(fmt::vformat(format, args));
    write_to_stderr(fmt::format("{}: {}{}\n", program.load(), label, shown));
  } catch (const std::exception&) {
    write_to_stderr("vcl: error: a message could not be formatted\n");
  }
  errno = saved_errno;
}

}  // namespace

void set_level(Level level) noexcept { threshold.store(level, std::memory_order_relaxed); }

bool enabled(Level level) noexcept { return level <= threshold.load(std::memory_order_relaxed); }

void set_program(const char* name) noexcept { program = name; }

void line(std::string_view text) noexcept { emit("", "{}", fmt::make_format_args(text)); }

void write(Level level, fmt::string_view format, fmt::format_args args) noexcept {
  constexpr std::array labels{"", "error: ", "warning: ", "info: ", "debug: "};
  if (enabled(level)) emit(labels[static_cast<std::size_t>(level)], format, args);
}

}  // namespace vcl::log
