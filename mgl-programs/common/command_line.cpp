#include "mgl-programs/common/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <stdexcept>

#include "common/text.hpp"
#include "mgl-programs/common/exit.hpp"

namespace app {
namespace {

/// CLI11 reads an operand such as "[2024]" as a list. This byte, which no argument can hold, is put
/// after a closing bracket until the word has been parsed.
constexpr char shield = '\0';

CLI::callback_t callback_for(const std::string& names, const CommandLine::Take& take) {
  return [names, take](const CLI::results_t& words) {
    for (std::string word : words) {
      if (word.ends_with(shield)) word.pop_back();
      try {
        take(word);
      } catch (const std::invalid_argument& expected) {
        throw CLI::ValidationError(names, fmt::format("expected {}, not '{}'", expected.what(),
                                                      vcl::text::printable(word, "\t")));
      }
    }
    return true;
  };
}

/// Prints the help, the version or what is wrong.
[[noreturn]] void leave(const CLI::App& parser, const CLI::Error& error) {
  throw Exit{parser.exit(error) == 0 ? 0 : cannot_run};
}

}  // namespace

CommandLine::CommandLine(const std::string& program, const std::string& description,
                         const std::vector<std::string>& examples)
    : app_(std::make_unique<CLI::App>(description, program)) {
  app_->set_version_flag("--version", program + " " PROJECT_VERSION);
  app_->footer("Examples:\n  " + vcl::text::join(examples, "\n  "));
}

CommandLine::~CommandLine() = default;

void CommandLine::operands(const std::string& name, const std::string& help, bool several,
                           const Take& take) {
  operands_ = name;
  CLI::Option* added = app_->add_option(name, callback_for(name, take), help)->type_name("FILE");
  if (several) added->expected(0, 1 << 20)->take_all()->allow_extra_args();
}

void CommandLine::option(const std::string& names, const std::string& type, const std::string& help,
                         const Take& take) {
  app_->add_option(names, callback_for(names, take), help)->type_name(type)->take_all();
}

void CommandLine::file(const std::string& names, const std::string& help, const Take& take) {
  option(names, "FILE", help, [take](const std::string& name) {
    if (name.empty()) throw std::invalid_argument("a file's name");
    take(name);
  });
}

void CommandLine::output(const std::string& help, std::filesystem::path& target) {
  file("-o,--output", help, [&target](const std::string& name) {
    target = name == "-" || name == "/dev/fd/1" ? "/dev/stdout" : name;
  });
}

void CommandLine::choice(const std::string& names, const std::vector<std::string>& words,
                         const std::string& help, const std::function<void(std::size_t)>& take) {
  const std::string listed = fmt::format("{}", fmt::join(words, "|"));
  option(names, listed, help, [words, listed, take](const std::string& text) {
    const auto found = std::ranges::find(words, CLI::detail::to_lower(text));
    if (found == words.end()) throw std::invalid_argument("one of " + listed);
    take(static_cast<std::size_t>(found - words.begin()));
  });
}

void CommandLine::flag(const std::string& names, const std::string& help,
                       const std::function<void()>& set) {
  app_->add_flag_callback(names, set, help);
}

template <class T>
void CommandLine::number(const std::string& names, const std::string& help, T& target,
                         std::type_identity_t<T> least, std::type_identity_t<T> most) {
  constexpr bool whole = std::is_integral_v<T>;
  const bool has_default = target >= least && target <= most;
  option(names, whole ? "N" : "X",
         has_default ? fmt::format("{}; {} by default", help, target) : help,
         [&target, least, most](const std::string& text) {
           const std::optional<T> value = vcl::text::to_number<T>(text);
           if (!value || *value < least || *value > most) {
             throw std::invalid_argument(
                 fmt::format("a {}number from {} to {}", whole ? "whole " : "", least, most));
           }
           target = *value;
         });
}

template void CommandLine::number(const std::string&, const std::string&, int&, int, int);
template void CommandLine::number(const std::string&, const std::string&, std::size_t&, std::size_t,
                                  std::size_t);
template void CommandLine::number(const std::string&, const std::string&, double&, double, double);

void CommandLine::needs(const std::string& name, const std::string& other) {
  app_->get_option(name)->needs(app_->get_option(other));
}

void CommandLine::excludes(const std::string& name, const std::string& other) {
  app_->get_option(name)->excludes(app_->get_option(other));
}

void CommandLine::parse(int argc, const char* const* argv) {
  std::vector<std::string> last_first;
  for (int at = argc - 1; at > 0; --at) {
    std::string& word = last_first.emplace_back(argv[at]);
    if (word.starts_with('[') && word.ends_with(']')) word += shield;
  }
  try {
    app_->parse(last_first);
  } catch (const CLI::ParseError& error) {
    leave(*app_, error);
  }
}

CommonFlags CommandLine::parse_with_common_flags(int argc, const char* const* argv) {
  static constexpr std::array kinds{MGL::DEVICE_ANY, MGL::DEVICE_CPU, MGL::DEVICE_GPU};
  CommonFlags flags;
  choice("--devices", {"all", "cpu", "gpu"}, "The kind of device to use",
         [&](std::size_t at) { flags.devices = kinds.at(at); });
  app_->add_flag("-q,--quiet", flags.quiet, "Show no progress and no notes");
  app_->add_flag("--check", flags.check, "Run on generated data, and compare with the host");
  parse(argc, argv);
  if (!flags.check && !given(operands_)) leave(*app_, CLI::RequiredError(operands_));
  if (flags.check && given(operands_)) leave(*app_, CLI::ExcludesError("--check", operands_));
  return flags;
}

bool CommandLine::given(const std::string& name) const { return app_->count(name) != 0; }

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    pieces.push_back(CLI::detail::trim_copy(text.substr(start, end - start)));
  }
  return pieces;
}

}  // namespace app
