// Lines on stderr. There is no lock and nothing to construct or destroy, so any thread may log at
// any time: after a fork and from static destructors too. Logging keeps errno, raises no SIGPIPE
// and throws nothing.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

namespace vcl::log {

enum class Level : std::uint8_t { off, error, warn, info, debug };

/// `settings()` calls this with the `log` setting. Until then the level is `warn`.
void set_level(Level level) noexcept;
bool enabled(Level level) noexcept;

/// The word that starts each line, "vcl" at first. `name` must outlive all logging.
void set_program(const char* name) noexcept;

/// Writes "PROGRAM: TEXT" as one line, whatever the level. It is made `text::printable`, so
/// text from a user or a peer can neither forge a line nor drive the terminal.
void line(std::string_view text) noexcept;

/// Writes "PROGRAM: LEVEL: TEXT" in the same way, if `level` is enabled.
void write(Level level, fmt::string_view format, fmt::format_args args) noexcept;

template <Level Of>
struct Writer {
  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const noexcept {
    write(Of, format, fmt::make_format_args(args...));
  }
};

inline constexpr Writer<Level::error> error;
inline constexpr Writer<Level::warn> warn;
inline constexpr Writer<Level::info> info;
inline constexpr Writer<Level::debug> debug;

}  // namespace vcl::log
