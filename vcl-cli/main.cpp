#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/screen.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl::cli {
namespace {

constexpr int status_usage = 2;

constexpr const char* examples = R"(Examples:
  vcl run --local 2 -- clinfo -l            try VCL on two private nodes
  vcl run --ssh gpu1,gpu2 -- ./solver       start nodes through ssh, for one run
  vcl keygen ~/.config/vcl/key              make a key, to be copied to each node
  VCL_NODES=gpu1,gpu2 vcl run -- ./solver   run a program on two machines' devices
  vcl status                                see the nodes, their devices and their users
  vcl doctor                                find out why something does not work
  vcl config                                show the settings in force)";

constexpr const char* keygen_help =
    R"(A daemon takes the main key in FILE, and users' keys in FILE.d/NAME.key. It rereads them on
SIGHUP, and then ends the programs whose key is gone.

Examples:
  vcl keygen cluster.key
  vcl keygen --add physics /etc/vcl/key
  vcl keygen --withdraw physics /etc/vcl/key)";

/// CLI11 only says that a subcommand is required, which does not help one who mistyped it.
std::string explain(const CLI::App& app, const CLI::ParseError& error, const char* first_word) {
  if (!app.get_subcommands().empty()) {
    return fmt::format("{}; see 'vcl {} --help'", error.what(),
                       app.get_subcommands()[0]->get_name());
  }
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto meant = text::nearest(first_word, names);
  return fmt::format("{} is not a command; {}", text::quote(first_word),
                     meant ? "did you mean " + *meant + "?" : "see 'vcl --help'");
}

int dispatch(int argc, char** argv) {
  CLI::App app("Runs OpenCL programs on the devices of a cluster.", "vcl");
  app.set_version_flag("--version", "vcl " VCL_CLI_VERSION);
  app.require_subcommand(1);
  app.footer(examples);

  RunOptions run_options;
  CLI::App* run = app.add_subcommand("run", "Run a command with VCL as its only OpenCL platform");
  add_run_options(*run, run_options);

  std::function<int()> node_command;
  add_node_commands(app, node_command);

  KeygenRequest keys;
  CLI::App* keygen = app.add_subcommand("keygen", "Make a key, or withdraw one; never overwrites");
  keygen->add_option("FILE", keys.file, "The main key's file (default: the key_file setting)")
      ->type_name("FILE");
  auto* add = keygen->add_option("--add", keys.add, "Make a user's key")->type_name("NAME");
  auto* withdraw = keygen->add_option("--withdraw", keys.withdraw, "Remove a user's key");
  withdraw->type_name("NAME")->excludes(add);
  keygen->add_flag("--list", keys.list, "Name the keys that a daemon would take")
      ->excludes(add, withdraw);
  keygen->footer(keygen_help);

  bool describe = false;
  CLI::App* config = app.add_subcommand("config", "Show the settings, and where each comes from");
  config->add_flag("--describe", describe, "Also say what each setting means");
  config->footer(
      "The exit status is 1 if something in the settings had to be ignored.\n\n"
      "Examples:\n  vcl config\n  VCL_NODES=@hostfile vcl config --describe");

  if (argc < 2) {
    fmt::print(stderr, "{}", app.help());
    return status_usage;
  }

  // What follows "run ... --" is the user's command, and CLI11 must not see its flags.
  char** const end = argv + argc;
  char** const dashes =
      argv[1] == run->get_name() ? std::find(argv, end, std::string_view("--")) : end;
  std::vector<std::string> command;
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
    if (run->parsed()) {
      command = run->remaining();
      if (!command.empty() && command[0].starts_with('-')) throw CLI::ExtrasError({command[0]});
      command.insert(command.end(), command.empty() && dashes != end ? dashes + 1 : dashes, end);
      if (command.empty()) throw CLI::RequiredError("A command to run");
    }
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    log::line(explain(app, error, argv[1]));
    return run->parsed() ? status_run_failed : status_usage;
  }

  try {
    if (run->parsed()) return run_command(run_options, command);
    if (node_command) return node_command();
    const int status = keygen->parsed() ? keygen_command(keys) : show_config(describe);
    write_out("");  // what they printed may yet fail to be written
    return status;
  } catch (const std::exception& error) {
    log::line(error.what());
    return run->parsed() ? status_run_failed : 1;
  }
}

}  // namespace
}  // namespace vcl::cli

int main(int argc, char** argv) { return vcl::cli::dispatch(argc, argv); }
