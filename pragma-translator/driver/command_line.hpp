// A command line in the manner of GCC and Clang, sorted by who needs each part of it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace mglc {

using Words = std::vector<std::string>;

enum class Role : std::uint8_t {
  source,      ///< A C++ file.
  input,       ///< Any other file.
  meaning,     ///< Bears on what the source means, so the translator reads with it too.
  compiler,    ///< Any flag that has no other role.
  linker,      ///< Of no use with `-c`.
  dependency,  ///< `-MD` and its kin.
};

/// A flag with its value, or a file.
struct Argument {
  Role role = Role::compiler;
  Words words;
  std::string language;  ///< Of a file, if `-x` has set it.
};

enum class Mode : std::uint8_t {
  link,
  compile,
  assemble,
  check,
  preprocess,
  list_dependencies,
  translate,
  version,
  help,
};

struct DependencyOptions {
  bool is_wanted = false;
  bool has_system_headers = false;
  bool has_phony_rules = false;
  std::string file;
  Words targets;  ///< As make reads them.
};

struct CommandLine {
  Mode mode = Mode::link;  ///< The one that stops earliest, if several are asked for.
  std::vector<Argument> arguments;
  std::string output;
  Words compiler;  ///< Empty if none is named.
  std::string database;
  DependencyOptions dependencies;

  std::optional<bool> has_colour;
  unsigned error_limit = 20;
  bool warnings_are_errors = false;
  bool warnings_are_off = false;

  /// The words of the arguments that have one of these roles, in order.
  [[nodiscard]] Words words(std::initializer_list<Role> roles) const;

  /// The mode and the output, as a compiler takes them.
  [[nodiscard]] Words output_flags() const;
};

/// Throws std::runtime_error.
CommandLine parse_command_line(const Words& words);

/// Reads another tool's command: the compiler, then its arguments, with their paths relative to
/// `folder`.
CommandLine parse_recorded_command(const Words& words, const std::string& folder);

bool has_source_suffix(const std::string& path);

extern const char* const usage;

}  // namespace mglc
