#include "pragma-translator/driver/command_line.hpp"

#include "common/text.hpp"
#include "pragma-translator/driver/dependencies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string_view>

namespace mglc {

const char* const usage = R"(Compiles C++ programs that have `#pragma mgl` directives.
Usage: mglc [OPTION]... FILE...

It translates the directives, compiles the sources with OpenMP, and links them with MGL. Any option
of GCC or Clang may be given, such as -o, -c, -I, -D, -O2, -g and -MD.

Options:
  --translate          Only write the translated source, to the file of -o or to stdout
  --cxx=COMPILER       Compile with this GCC or Clang; the default is $MGLC_CXX, $CXX or c++
  -p PATH              Take each source's flags from the compile_commands.json at PATH
  --launch COMMAND...  Act as a launcher: COMMAND is a compiler and its arguments
  --version            Print the version, and the compiler's
  --help               Print this help

Examples:
  mglc -O2 saxpy.cpp -o saxpy
  mglc --translate saxpy.cpp | less
  make CXX=mglc
)";

namespace {

enum class Form : std::uint8_t {
  exact,
  prefix,
  value,     ///< Joined to the flag, or the next word.
  path,      ///< Likewise.
  separate,  ///< The next word.
};

struct FlagRule {
  std::string_view name;
  Form form;
  Role role;
};

/// The first that matches counts.
constexpr auto flag_rules = [] {
  using enum Form;
  using enum Role;
  return std::to_array<FlagRule>({
      {"-D", value, meaning},
      {"-U", value, meaning},
      {"-I", path, meaning},
      {"-isystem", path, meaning},
      {"-iquote", path, meaning},
      {"-idirafter", path, meaning},
      {"-isysroot", path, meaning},
      {"--sysroot=", prefix, meaning},
      {"--sysroot", separate, meaning},
      {"-include-pch", separate, compiler},
      {"-include", path, meaning},
      {"-imacros", path, meaning},
      {"-std=", prefix, meaning},
      {"--std=", prefix, meaning},
      {"-stdlib=", prefix, meaning},
      {"-nostdinc", prefix, meaning},
      {"--target=", prefix, meaning},
      {"-target", separate, meaning},
      {"-O", prefix, meaning},
      {"-pthread", exact, meaning},
      {"-Wp,-D", prefix, meaning},
      {"-Wp,-U", prefix, meaning},
      {"-mllvm", separate, compiler},
      {"-mtune=", prefix, compiler},
      {"-mfpmath=", prefix, compiler},
      {"-m", prefix, meaning},

      {"-Xclang", separate, compiler},
      {"-Xpreprocessor", separate, compiler},
      {"-Xassembler", separate, compiler},
      {"--param", separate, compiler},
      {"-B", value, compiler},
      {"-MJ", value, compiler},
      {"-dumpdir", separate, compiler},
      {"-dumpbase", separate, compiler},

      {"-l", value, linker},
      {"-L", path, linker},
      {"-Wl,", prefix, linker},
      {"-Xlinker", separate, linker},
      {"-T", value, linker},
      {"-u", separate, linker},
      {"-z", separate, linker},
      {"-shared", prefix, linker},
      {"-static", prefix, linker},
      {"-rdynamic", exact, linker},
      {"-pie", exact, linker},
      {"-no-pie", exact, linker},
      {"-s", exact, linker},
      {"-fuse-ld=", prefix, linker},

      {"-MD", exact, dependency},
      {"-MMD", exact, dependency},
      {"-MP", exact, dependency},
      {"-MF", value, dependency},
      {"-MT", value, dependency},
      {"-MQ", value, dependency},
      {"-M", exact, dependency},
      {"-MM", exact, dependency},
  });
}();

/// What may follow `-f` or `-fno-` to change the language. The rest of that family changes only
/// the code, and differs between compilers.
constexpr auto language_features = std::to_array<std::string_view>({"openmp",
                                                                    "openmp-simd",
                                                                    "exceptions",
                                                                    "rtti",
                                                                    "signed-char",
                                                                    "unsigned-char",
                                                                    "char8_t",
                                                                    "short-enums",
                                                                    "short-wchar",
                                                                    "pack-struct",
                                                                    "fast-math",
                                                                    "ms-extensions",
                                                                    "coroutines",
                                                                    "access-control",
                                                                    "operator-names",
                                                                    "PIC",
                                                                    "pic",
                                                                    "PIE",
                                                                    "pie",
                                                                    "template-depth",
                                                                    "constexpr-depth",
                                                                    "constexpr-steps"});

constexpr auto modes =
    std::to_array<std::pair<std::string_view, Mode>>({{"-c", Mode::compile},
                                                      {"-S", Mode::assemble},
                                                      {"-fsyntax-only", Mode::check},
                                                      {"-E", Mode::preprocess},
                                                      {"--translate", Mode::translate},
                                                      {"--version", Mode::version},
                                                      {"--help", Mode::help},
                                                      {"-h", Mode::help}});

bool is_language_feature(std::string_view word) {
  if (!word.starts_with("-f")) return false;
  word.remove_prefix(word.starts_with("-fno-") ? 5 : 2);
  return std::ranges::count(language_features, word.substr(0, word.find('='))) > 0;
}

bool is_flag(const std::string& word) { return word.size() > 1 && word.starts_with('-'); }

class CommandLineParser {
 public:
  CommandLineParser(const Words& words, std::string folder)
      : rest_(words), folder_(std::move(folder)) {}

  /// Takes the words before the first flag, which may be a launcher and its settings too.
  void read_compiler() {
    line_.compiler.clear();
    while (!rest_.empty() && !is_flag(rest_.front()) && !has_source_suffix(rest_.front())) {
      line_.compiler.push_back(take());
    }
    if (line_.compiler.empty()) throw std::runtime_error("a compiler must come first in a command");
  }

  CommandLine read_arguments() && {
    while (!rest_.empty()) {
      const std::string word = take();
      if (!is_flag(word)) {
        read_file(word);
      } else if (!read_own_flag(word)) {
        read_flag(word);
      }
    }
    return std::move(line_);
  }

 private:
  std::string take() {
    const std::string& word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  /// `word` is the flag `name`, with its value or without.
  std::string value_of(const std::string& word, std::string_view name) {
    std::string value = word.substr(name.size());
    if (value.empty() && !name.ends_with('=') && !rest_.empty()) value = take();
    if (value.empty()) throw std::runtime_error(fmt::format("'{}' needs a value", name));
    return value;
  }

  void read_file(const std::string& path) {
    const bool is_source = language_.empty() ? has_source_suffix(path) : language_ == "c++";
    line_.arguments.push_back(
        {is_source && path != "-" ? Role::source : Role::input, {path}, language_});
  }

  bool read_own_flag(const std::string& word) {
    const auto* mode = std::ranges::find(modes, word, &decltype(modes)::value_type::first);
    if (mode != modes.end()) {
      line_.mode = std::max(line_.mode, mode->second);
    } else if (word == "--cxx" || word.starts_with("--cxx=")) {
      line_.compiler = {value_of(word, word == "--cxx" ? "--cxx" : "--cxx=")};
    } else if (word == "--launch") {
      read_compiler();
    } else if (word == "-p" || word.starts_with("-p=")) {
      line_.database = value_of(word, word == "-p" ? "-p" : "-p=");
    } else if (word.starts_with("-o")) {
      line_.output = value_of(word, "-o");
    } else if (word.starts_with("-x")) {
      language_ = value_of(word, "-x");
      if (language_ == "none") language_.clear();
    } else {
      return false;
    }
    return true;
  }

  void read_flag(const std::string& word) {
    const auto* rule = std::ranges::find_if(flag_rules, [&](const FlagRule& candidate) {
      const bool is_whole = candidate.form == Form::exact || candidate.form == Form::separate;
      return is_whole ? word == candidate.name : word.starts_with(candidate.name);
    });
    if (rule == flag_rules.end()) {
      note_diagnostic_flag(word);
      line_.arguments.push_back(
          {is_language_feature(word) ? Role::meaning : Role::compiler, {word}});
      return;
    }
    Words words{word};
    if (rule->form >= Form::value) words = {std::string(rule->name), value_of(word, rule->name)};
    if (rule->form == Form::path && !folder_.empty()) words[1] = locate(words[0], words[1]);
    if (rule->role == Role::dependency) note_dependency_flag(words);
    line_.arguments.push_back({rule->role, std::move(words)});
  }

  /// A header that is not in the folder is one for the compiler to look for.
  [[nodiscard]] std::string locate(std::string_view flag, const std::string& path) const {
    const std::filesystem::path full = std::filesystem::path(folder_) / path;
    return (flag == "-include" || flag == "-imacros") && !exists(full) ? path : full.string();
  }

  void note_dependency_flag(const Words& words) {
    DependencyOptions& options = line_.dependencies;
    const std::string& flag = words.front();
    if (flag == "-MF") options.file = words.back();
    if (flag == "-MT") options.targets.push_back(words.back());
    if (flag == "-MQ") options.targets.push_back(escape_for_make(words.back()));
    if (flag == "-M" || flag == "-MM") line_.mode = std::max(line_.mode, Mode::list_dependencies);
    options.is_wanted |= flag == "-MD" || flag == "-MMD";
    options.has_system_headers |= flag == "-MD" || flag == "-M";
    options.has_phony_rules |= flag == "-MP";
  }

  void note_diagnostic_flag(std::string_view word) {
    if (word == "-w") line_.warnings_are_off = true;
    if (word == "-Werror" || word == "-Wno-error") line_.warnings_are_errors = word == "-Werror";
    if (word == "-fdiagnostics-color" || word == "-fdiagnostics-color=always" ||
        word == "-fcolor-diagnostics") {
      line_.has_colour = true;
    } else if (word == "-fno-diagnostics-color" || word == "-fdiagnostics-color=never" ||
               word == "-fno-color-diagnostics") {
      line_.has_colour = false;
    } else if (word.starts_with("-fmax-errors=") || word.starts_with("-ferror-limit=")) {
      const auto limit = vcl::text::to_number<unsigned>(word.substr(word.find('=') + 1));
      if (!limit) throw std::runtime_error(fmt::format("'{}' needs a number", word));
      line_.error_limit = *limit;
    }
  }

  std::span<const std::string> rest_;
  std::string folder_;
  std::string language_;
  CommandLine line_;
};

}  // namespace

Words CommandLine::words(std::initializer_list<Role> roles) const {
  Words result;
  for (const Argument& argument : arguments) {
    if (std::ranges::count(roles, argument.role) == 0) continue;
    if (!argument.language.empty()) result.insert(result.end(), {"-x", argument.language});
    result.insert(result.end(), argument.words.begin(), argument.words.end());
    if (!argument.language.empty()) result.insert(result.end(), {"-x", "none"});
  }
  return result;
}

Words CommandLine::output_flags() const {
  Words flags;
  for (const auto& [flag, meaning] : modes) {
    if (meaning == mode && mode <= Mode::preprocess) flags.emplace_back(flag);
  }
  if (!output.empty()) flags.insert(flags.end(), {"-o", output});
  return flags;
}

CommandLine parse_command_line(const Words& words) {
  return CommandLineParser(words, "").read_arguments();
}

CommandLine parse_recorded_command(const Words& words, const std::string& folder) {
  CommandLineParser parser(words, folder);
  parser.read_compiler();
  return std::move(parser).read_arguments();
}

bool has_source_suffix(const std::string& path) {
  static constexpr auto suffixes =
      std::to_array<std::string_view>({".cpp", ".cc", ".cxx", ".c++", ".cp", ".C", ".CPP"});
  return std::ranges::any_of(suffixes, [&](std::string_view end) { return path.ends_with(end); });
}

}  // namespace mglc
