#include <fmt/core.h>

#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-wire/config/settings_list.hpp"

namespace vcl::cli {
namespace {

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x20 && byte != 0x7f && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : fmt::format("\\u{:04x}", byte);
  }
  return quoted + '"';
}

}  // namespace

/// The output is itself a settings file.
int show_config(bool describe) {
  const SettingSources sources = SettingSources::of_this_process();
  const LoadedSettings loaded = load_settings(sources);
  for (const std::string& problem : loaded.problems) log::warn("{}", problem);

  fmt::print("# The environment wins over these files, and a later file over an earlier:\n");
  for (const std::string& file : sources.files) fmt::print("#   {}\n", toml_string(file));
  fmt::print("version = 1\n");
  auto origin = loaded.origins.begin();
  for (const Setting& setting : setting_list()) {
    if (describe) {
      fmt::print("\n# {}\n# {}: {}\n", setting.help, setting.variable(), setting.syntax);
    }
    const std::string line = setting.name + " = " + toml_string(setting.show(loaded.values));
    fmt::print("{:<44} # {}\n", line, text::printable(*origin++));
  }
  return loaded.problems.empty() ? 0 : 1;
}

}  // namespace vcl::cli
