#include <fmt/core.h>

#include <filesystem>

#include "common/error.hpp"
#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-wire/config/keyring.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl::cli {
namespace {

void tell_of_rereading(const std::string& main_file) {
  fmt::print("Make {}.d the same on every node, and send each vcld SIGHUP: pkill -HUP -x vcld\n",
             main_file);
}

void withdraw_key(const std::string& main_file, const std::string& name) {
  const std::string path = named_key_file(main_file, name);
  std::error_code error;
  if (std::filesystem::remove(path, error)) return fmt::print("Removed {}.\n", path);
  if (error) throw ConfigError(fmt::format("cannot remove {}: {}", path, error.message()));
  throw ConfigError(fmt::format("there is no key {}; 'vcl keygen --list {}' names them",
                                text::quote(name), text::shell_word(main_file)));
}

int list_keys(Keyring keys) {
  const std::vector<std::string> problems = keys.reread();
  for (const NamedKey& key : keys.keys()) fmt::print("{}\n", key.name);
  for (const std::string& problem : problems) log::line(problem);
  return problems.empty() ? 0 : 1;
}

}  // namespace

int keygen_command(const KeygenRequest& request) {
  const std::string file = request.file.empty() ? settings().key_file : request.file;
  if (!request.add && !request.withdraw && !request.list) {
    create_key_file(file);
    fmt::print("Wrote a new key to {}. Copy it to every node and client, and keep it secret.\n",
               file);
    return 0;
  }

  // Beside a mistyped name, a key would be added where no daemon looks.
  if (!std::filesystem::exists(file)) {
    throw ConfigError(fmt::format("there is no main key {}; 'vcl keygen {}' makes one", file,
                                  text::shell_word(file)));
  }
  if (request.list) return list_keys(Keyring(file, load_key_file(file)));
  if (request.add) {
    const std::string path = named_key_file(file, *request.add);
    create_key_file(path);
    fmt::print("Wrote a new key to {}. Give {} a copy of it, as their key_file.\n", path,
               *request.add);
  } else {
    withdraw_key(file, *request.withdraw);
  }
  tell_of_rereading(file);
  return 0;
}

}  // namespace vcl::cli
