#include <CLI/CLI.hpp>

#include "vcl-cli/commands.hpp"
#include "vcl-wire/config/seconds_check.hpp"

namespace vcl::cli {
namespace {

constexpr const char* status_help = R"(The exit status is 1 if a node is down.

Examples:
  vcl status
  vcl status 'gpu[01-04]'
  vcl status --json | jq '.nodes[] | select(.state != "ready") | .name')";

constexpr const char* top_help =
    R"(On a terminal, q quits, and j and k scroll. With --count, or into a file, pages follow each other.

Examples:
  vcl top
  vcl top --interval 10 --count 360 > hour.txt)";

constexpr const char* doctor_help =
    R"(It checks the settings, the key, each node's version and drivers, the loader and the ICD file,
runs a kernel on each device, and passes data between the nodes. Each failure comes with its
remedy. The exit status is 1 if there is one.

Examples:
  vcl doctor
  vcl doctor gpu1 gpu2:7500)";

constexpr const char* drain_help =
    R"(Running programs move off the node if another can take them, and new ones start elsewhere.
Nothing is ended. It lasts until 'vcl resume' or the daemon's end, and needs the main key.

Examples:
  vcl drain gpu3
  vcl drain 'gpu[01-04]:7500')";

constexpr const char* resume_help = R"(It needs the main key.

Examples:
  vcl resume gpu3)";

constexpr const char* move_help =
    R"(It returns when the program has left. The exit status is 1 if it stays, and the reason is given.
It needs the main key, or the program's own.

Examples:
  vcl move gpu3 17
  vcl move gpu3 17 --to gpu5)";

struct MoveArguments {
  std::string node;
  std::uint64_t client = 0;
  std::string to;
};

void add_move_command(CLI::App& app, std::function<int()>& chosen) {
  const auto given = std::make_shared<MoveArguments>();
  CLI::App* move = app.add_subcommand("move", "Move one running program off a node");
  move->add_option("NODE", given->node, "Where it runs now")->type_name("HOST[:PORT]")->required();
  move->add_option("ID", given->client, "Its number under CLIENT in 'vcl status'")
      ->type_name("N")
      ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{INT64_MAX}).description(""))
      ->required();
  move->add_option("--to", given->to, "Where it is to go; by default it chooses")
      ->type_name("HOST[:PORT]");
  move->footer(move_help)->callback([&chosen, given] {
    chosen = [given] { return move_program(given->node, given->client, given->to); };
  });
}

struct NodeArguments {
  std::vector<std::string> nodes;
  bool json = false;
  double interval = 1;
  unsigned count = 0;
  double patience = 60;
};

}  // namespace

void add_node_commands(CLI::App& app, std::function<int()>& chosen) {
  const auto given = std::make_shared<NodeArguments>();
  const auto add = [&](const char* name, const char* purpose, const char* help, bool needs_nodes,
                       const std::function<int()>& run) {
    CLI::App* command = app.add_subcommand(name, purpose);
    command
        ->add_option("NODE", given->nodes,
                     needs_nodes ? "Hosts, ranges or @FILE"
                                 : "Hosts, ranges or @FILE; by default the nodes setting")
        ->type_name("HOST[:PORT]")
        ->required(needs_nodes);
    command->footer(help)->callback([&chosen, run] { chosen = run; });
    return command;
  };

  add("status", "Show the nodes, their devices, load, users and leases", status_help, false,
      [given] { return show_status(given->nodes, given->json); })
      ->add_flag("--json", given->json, "Print an object whose 'nodes' has an entry for each node");

  CLI::App* top = add("top", "Show the same, live", top_help, false,
                      [given] { return show_top(given->nodes, given->interval, given->count); });
  top->add_option("--interval", given->interval, "Time between pages")
      ->type_name("SECONDS")
      ->check(check_seconds)
      ->capture_default_str();
  top->add_option("--count", given->count, "Stop after so many pages")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000'000).description(""));

  add("doctor", "Check everything that a program needs, and say how to mend it", doctor_help, false,
      [given] { return run_doctor(given->nodes, given->patience); })
      ->add_option("--timeout", given->patience, "How long a driver or a kernel may take")
      ->type_name("SECONDS")
      ->check(check_seconds)
      ->capture_default_str();

  add("drain", "Ask work to leave a node", drain_help, true,
      [given] { return set_drained(given->nodes, true); });
  add("resume", "Let work come back to a drained node", resume_help, true,
      [given] { return set_drained(given->nodes, false); });
  add_move_command(app, chosen);
}

}  // namespace vcl::cli
