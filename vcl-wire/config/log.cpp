#include "vcl-wire/config/log.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <exception>
#include <string>

#include "common/process/signals.hpp"
#include "common/text.hpp"

namespace vcl::log {
namespace {

constinit std::atomic<Level> threshold = Level::warn;
constinit std::atomic<const char*> program = "vcl";

void write_to_stderr(std::string_view bytes) {
  const SignalsBlocked no_broken_pipe(signal_set({SIGPIPE}));
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDERR_FILENO, bytes.data(), bytes.size());
    if (written < 0 && errno == EPIPE) discard_broken_pipe();
    if (written < 0 && errno != EINTR) return;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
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
