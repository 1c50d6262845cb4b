#include "pragma-translator/driver/toolchain.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace mglc {
namespace {

namespace fs = std::filesystem;

/// `make CXX=mglc` leaves this name in the environment, and a compilation database may record it.
bool names_a_compiler(const Words& command) {
  return !command.empty() && std::ranges::none_of(command, [](const std::string& word) {
    return fs::path(word).filename() == "mglc";
  });
}

Words choose_compiler(Words named) {
  for (const char* variable : {"MGLC_CXX", "CXX"}) {
    if (names_a_compiler(named)) return named;
    const char* value = std::getenv(variable);
    std::istringstream words(value != nullptr ? value : "");
    named.assign(std::istream_iterator<std::string>(words), {});
  }
  return names_a_compiler(named) ? named : Words{"c++"};
}

}  // namespace

Toolchain::Toolchain(Words compiler) : compiler_(choose_compiler(std::move(compiler))) {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  headers_ = (programs / MGLC_INSTALLED_HEADERS).lexically_normal();
  libraries_ = (programs / MGLC_INSTALLED_LIBRARIES).lexically_normal();
  if (!exists(headers_ / "mgl/directives.hpp")) {  // so this is a build tree
    headers_ = MGLC_SOURCE_HEADERS;
    libraries_ = programs.parent_path() / "lib";
  }
}

/// Ours come first where the last flag wins, and last where the first does.
Words Toolchain::with_our_flags(const Words& users) const {
  Words flags{"-std=gnu++20", "-fopenmp"};
  flags += users;
  return flags += {"-I", headers_};
}

Words Toolchain::parse_flags(const CommandLine& line) const {
  return with_our_flags(line.words({Role::meaning}));
}

Words Toolchain::command(const CommandLine& line, std::initializer_list<Role> roles,
                         bool compiles) const {
  Words words = compiler_;
  if (!compiles) return (words += {"-fopenmp"}) += line.words(roles);
  words += with_our_flags(line.words(roles));
  if (is_clang()) words += {"-idirafter", MGLC_CLANG_RESOURCES "/include"};
  return words;
}

Words Toolchain::link_flags() const {
  Words flags{"-L", libraries_, "-lmgl", "-Xlinker", "-rpath", "-Xlinker", libraries_};
  if (is_clang()) flags += {"-L", MGLC_LLVM_LIBRARIES};
  return flags;
}

/// Debian lets only one version of Clang's OpenMP be installed. It is then the translator's, and
/// other versions of Clang are shown where to find it.
bool Toolchain::is_clang() const {
  return std::ranges::any_of(compiler_, [](const std::string& word) {
    return fs::path(word).filename().string().starts_with("clang");
  });
}

}  // namespace mglc
