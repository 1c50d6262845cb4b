#include <CLI/CLI.hpp>

#include "common/error.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/usage/times.hpp"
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
With --wait, the exit status is 1 unless the node has become empty.

Examples:
  vcl drain gpu3
  vcl drain --wait gpu3 && ssh gpu3 systemctl restart vcld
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

constexpr const char* kill_help =
    R"(The program loses that node, is told why, and does not come back to it. Its process is not
signalled. It needs the main key.

Examples:
  vcl kill gpu3 17
  vcl kill gpu3 17 --reason 'the node is needed for a course')";

constexpr const char* break_lease_help =
    R"(The program goes on, shares the device again, and is told why. It needs the main key.

Examples:
  vcl break-lease gpu3
  vcl break-lease gpu3 17 --reason 'others are waiting')";

constexpr const char* usage_help =
    R"(A user's key sees only its own sessions. The exit status is 1 if a node does not answer.

Examples:
  vcl usage
  vcl usage --since 7d --by user
  vcl usage --since 2027-01-01 --by session --csv > january.csv)";

/// Those that name one program on one node, and have one more option.
void add_client_commands(CLI::App& app, std::function<int()>& chosen) {
  using Run = int (*)(const ClientChoice&, const std::string&);
  const auto program = std::make_shared<ClientChoice>();
  const auto more = std::make_shared<std::string>();
  const auto add = [&](const char* name, const char* purpose, const char* help, Run run) {
    CLI::App* command = app.add_subcommand(name, purpose);
    command->add_option("NODE", program->node, "Where it runs")
        ->type_name("HOST[:PORT]")
        ->required();
    command->add_option("ID", program->client, "Its number under CLIENT in 'vcl status'")
        ->type_name("N")
        ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{INT64_MAX}).description(""))
        ->required(run != break_leases);
    command->footer(help)->callback(
        [&chosen, run, program, more] { chosen = [=] { return run(*program, *more); }; });
    return command;
  };
  add("move", "Move one running program off a node", move_help, move_program)
      ->add_option("--to", *more, "Where it is to go; by default it chooses")
      ->type_name("HOST[:PORT]");
  for (CLI::App* command :
       {add("kill", "End one program's work on a node", kill_help, kill_program),
        add("break-lease", "Take a program's leases away, or all on a node", break_lease_help,
            break_leases)}) {
    command->add_option("--reason", *more, "What the program's user is told")
        ->type_name("TEXT")
        ->check([](const std::string& given) {
          return given.size() > 256 ? "it is longer than 256 bytes" : "";
        });
  }
}

void add_usage_options(CLI::App& usage, UsageRequest& request) {
  usage.add_option("--by", request.by, "What each line is for: key, user, device or session")
      ->type_name("WHAT")
      ->check(CLI::IsMember({"key", "user", "device", "session"}, CLI::ignore_case).description(""))
      ->capture_default_str();
  const auto set_since = [&request](const std::string& typed) {
    try {
      request.since = read_since(typed, wall_time_now());
    } catch (const ConfigError& error) {
      throw CLI::ValidationError(error.what());
    }
  };
  usage
      .add_option_function<std::string>("--since", set_since,
                                        "A date, 'today', or a time ago such as 12h or 7d")
      ->type_name("WHEN");
  CLI::Option* json = usage.add_flag("--json", request.json, "Print an object with 'rows'");
  usage.add_flag("--csv", request.csv, "Print a line of heads, and then the rows")->excludes(json);
}

struct NodeArguments {
  std::vector<std::string> nodes;
  bool json = false;
  double interval = 1;
  unsigned count = 0;
  double patience = 60;
  bool waits = false;
  std::optional<double> longest_wait;
  UsageRequest usage;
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

  add_usage_options(*add("usage", "Sum up who has used the devices", usage_help, false,
                         [given] { return show_usage(given->nodes, given->usage); }),
                    given->usage);

  CLI::App* drain = add("drain", "Ask work to leave a node", drain_help, true, [given] {
    return given->waits ? empty_nodes(given->nodes, given->longest_wait)
                        : set_drained(given->nodes, true);
  });
  CLI::Option* waits = drain->add_flag("--wait", given->waits,
                                       "Also refuse new programs, and return when there is none");
  drain->add_option("--timeout", given->longest_wait, "How long to wait; by default for ever")
      ->type_name("SECONDS")
      ->check(check_seconds)
      ->needs(waits);
  add("resume", "Let work come back to a drained node", resume_help, true,
      [given] { return set_drained(given->nodes, false); });
  add_client_commands(app, chosen);
}

}  // namespace vcl::cli
