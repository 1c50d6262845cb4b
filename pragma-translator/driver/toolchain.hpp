#pragma once

#include "pragma-translator/driver/command_line.hpp"

#include <filesystem>

namespace mglc {

/// The system's compiler, and the flags that give it OpenMP and this mglc's own MGL.
class Toolchain {
 public:
  /// With no `compiler`, the environment names one, or else it is `c++`.
  explicit Toolchain(Words compiler);

  /// The flags of `line` that the translator reads with, and ours.
  [[nodiscard]] Words parse_flags(const CommandLine& line) const;

  /// The compiler with the arguments of `line` that have these roles, and our flags.
  [[nodiscard]] Words command(const CommandLine& line, std::initializer_list<Role> roles,
                              bool compiles) const;

  /// To go after all that is linked.
  [[nodiscard]] Words link_flags() const;

  [[nodiscard]] const Words& compiler() const { return compiler_; }

 private:
  [[nodiscard]] Words with_our_flags(const Words& users) const;
  [[nodiscard]] bool is_clang() const;

  Words compiler_;
  std::filesystem::path headers_;
  std::filesystem::path libraries_;
};

/// Appends `more`.
inline Words& operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

}  // namespace mglc
