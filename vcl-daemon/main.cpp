#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <cmath>

#include "vcl-daemon/listener/launched.hpp"
#include "vcl-daemon/listener/listener.hpp"
#include "vcl-daemon/listener/worker_process.hpp"
#include "vcl-daemon/worker/main.hpp"
#include "vcl-wire/config/codecs.hpp"
#include "vcl-wire/config/handover.hpp"
#include "vcl-wire/config/seconds_check.hpp"
#include "vcl-wire/config/settings.hpp"

namespace {

constexpr const char* examples = R"(Examples:
  vcld                                        serve this user on this machine
  vcld --listen 0.0.0.0 --key-file ~/vcl.key  serve everybody who has that key
  vcld --listen 0.0.0.0 --user vcl            as root: run programs' kernels under another account
  vcld --max-temperature 85 --metrics 9433    shed work when hot, and serve metrics on loopback
  vcld --withhold-devices 01:00.0             keep the display's GPU to itself

SIGHUP rereads the keys and their limits; see 'vcl keygen --help'.
Whoever has a key can run any code under the workers' account.)";

vcl::Endpoint metrics_address(const std::string& given) {
  const std::string typed(vcl::text::trim(given));
  const vcl::Endpoint address =
      vcl::parse_endpoint(vcl::text::to_unsigned(typed) ? "127.0.0.1:" + typed : typed);
  if (!typed.ends_with(std::to_string(address.port))) {
    throw vcl::ConfigError("--metrics needs a port, as in 9433 or 0.0.0.0:9433");
  }
  return address;
}

void add_node_options(CLI::App& app, vcl::daemon::NodeOptions& node) {
  node.version = VCL_VERSION;
  app.add_option("--max-load", node.max_load, "The CPU load above which new work goes elsewhere")
      ->type_name("PERCENT")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->capture_default_str();
  app.add_option("--max-temperature", node.max_temperature,
                 "From this many degrees Celsius, work is asked to leave until 5 below")
      ->type_name("DEGREES")
      ->check(CLI::Range(1, 126).description(""));
  app.add_flag("--no-turns", node.no_turns,
               "Leave it to the drivers to share devices: weights do nothing, leases still hold");
  app.add_option("--turn-limit", node.turn_limit,
                 "How long others wait for a program's running kernels, before theirs start too")
      ->type_name("SECONDS")
      ->check(vcl::check_seconds)
      ->capture_default_str();
  app.add_option("--sensors", node.sensors,
                 "Where to find proc/ and sys/, for load, memory and temperature")
      ->type_name("DIR")
      ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--metrics", [&node](const std::string& given) { node.metrics = metrics_address(given); },
         "Serve Prometheus metrics there, to anybody; a port alone means loopback")
      ->type_name("[HOST:]PORT");
}

/// The two lists are settings too, and the flags win by setting their variables.
void add_device_options(CLI::App& app, bool& lists_devices) {
  const auto add = [&](const std::string& flag, const char* variable, const char* help) {
    const auto set = [=](const std::vector<std::string>& given) {
      const std::string list = vcl::text::join(given, ",");
      if (vcl::text::split(list, ",").empty()) throw vcl::ConfigError(flag + ": the list is empty");
      ::setenv(variable, list.c_str(), 1);
    };
    app.add_option_function<std::vector<std::string>>(flag, set, help)->type_name("DEVICE,...");
  };
  add("--serve-devices", "VCL_SERVE_DEVICES",
      "Serve only these: numbers, types, PCI addresses or parts of names");
  add("--withhold-devices", "VCL_WITHHOLD_DEVICES", "Do not serve these");
  app.add_flag("--list-devices", lists_devices,
               "Show this machine's devices and which are served, then end");
}

std::chrono::milliseconds duration_of(double seconds, const std::string& flag) {
  if (std::isnan(seconds)) throw vcl::ConfigError(flag + ": that is not a number of seconds");
  return duration_cast<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

int serve(int argc, const char* const* argv) {
  vcl::daemon::ListenerOptions options;
  std::string listen = "127.0.0.1";
  std::string key_file;
  std::string peer_address;
  std::string max_memory = "0";
  bool lists_devices = false;
  double grace = 2;
  double move_grace = 80;  // within the 90 s that systemd allows

  CLI::App app("Serves this machine's OpenCL devices to VCL programs.", "vcld");
  app.footer(examples);
  app.set_version_flag("--version", "vcld " VCL_VERSION);
  app.add_option("--listen", listen, "Where to listen; port 7433 by default, 0 for any free one")
      ->type_name("HOST[:PORT]")
      ->capture_default_str();
  app.add_option("--key-file", key_file,
                 "The main key, with users' keys in FILE.d; by default the key_file setting, made "
                 "if it is missing")
      ->type_name("FILE");
  app.add_option("--limits", options.limits_file,
                 "What each key may take; by default FILE.limits beside the key, if it is there")
      ->type_name("FILE");
  app.add_flag("--announce", options.announces,
               "Publish this node through Avahi, for clients with nodes = \"auto\"");
  add_device_options(app, lists_devices);
  app.add_option("--user", options.account, "The account that workers run under; needs root")
      ->type_name("ACCOUNT");
  app.add_flag("--trust-users", options.trust_users,
               "Serve users' keys even on a kernel with no Landlock, which cannot keep them apart");
  app.add_option("--peer-address", peer_address,
                 "Where other nodes are to dial this one, if not where the client does")
      ->type_name("HOST[:PORT]");
  app.add_option("--max-clients", options.max_clients, "Programs to serve at once")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--max-objects", options.limits.objects,
                 "Queues, memory objects and programs that one program may hold here")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--max-memory", max_memory,
                 "Memory that one program may hold on each device, such as 4G; by default all")
      ->type_name("SIZE");
  add_node_options(app, options.node);
  app.add_option("--grace", grace, "Seconds that running programs get after SIGTERM")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->capture_default_str();
  app.add_option("--move-grace", move_grace,
                 "Seconds more for those that are moving to other nodes")
      ->check(CLI::Range(0.0, 1e6).description(""))
      ->capture_default_str();
  app.add_option("--ready-fd", options.ready_descriptor,
                 "Write HOST:PORT to this descriptor and close it, once serving")
      ->check(CLI::NonNegativeNumber);
  CLI11_PARSE(app, argc, argv);

  // A script's unset variable must not leave workers as root, or the daemon with another key.
  for (const char* flag : {"--user", "--key-file", "--limits"}) {
    if (app.count(flag) > 0 && app.get_option(flag)->results().back().empty()) {
      throw vcl::ConfigError(std::string(flag) + ": the name is empty");
    }
  }
  options.grace = duration_of(grace, "--grace");
  options.move_grace = duration_of(move_grace, "--move-grace");
  // Later, one of the daemon's own may have that number.
  if (options.ready_descriptor >= 0 && ::fcntl(options.ready_descriptor, F_GETFD) < 0) {
    throw vcl::ConfigError("--ready-fd: that descriptor is not open");
  }

  const vcl::Settings& settings = vcl::settings();
  if (lists_devices) {
    vcl::daemon::print_devices();
    return 0;
  }
  options.address = vcl::parse_endpoint(listen);
  options.key_file = key_file.empty() ? settings.key_file : key_file;
  options.key = key_file.empty() ? vcl::load_or_create_key_file(settings.key_file)
                                 : vcl::load_key_file(key_file);
  if (!options.account.empty()) vcl::daemon::check_account(options.account);
  try {
    options.limits.device_memory = vcl::codec::Bytes::read(vcl::text::trim(max_memory));
  } catch (const vcl::ConfigError& error) {
    throw vcl::ConfigError(std::string("--max-memory: ") + error.what());
  }
  options.limits.memory_rule = "vcld --max-memory";
  if (!peer_address.empty()) options.peer_address = vcl::parse_endpoint(peer_address);

  vcl::daemon::run_listener(options);
  return 0;
}

int serve_one_run() {
  const std::vector<std::string> words = vcl::daemon::accept_handover();
  std::vector<const char*> argv(words.size());
  std::ranges::transform(words, argv.begin(), [](const std::string& word) { return word.c_str(); });
  return serve(static_cast<int>(argv.size()), argv.data());
}

[[noreturn]] void work(const vcl::daemon::WorkerSetup& setup) {
  vcl::adopt_settings_quietly();  // the listener's files may soon be out of reach
  if (setup.is_primer) {
    vcl::daemon::change_account(setup.confinement.account);
    vcl::daemon::run_primer();
  }
  vcl::daemon::run_worker(vcl::daemon::confine(setup.confinement, setup.folder), setup.described);
}

}  // namespace

int main(int argc, char** argv) {
  vcl::log::set_program("vcld");
  try {
    if (const auto setup = vcl::daemon::WorkerSetup::from_arguments({argv, argv + argc}))
      work(*setup);
    return argc == 2 && argv[1] == vcl::launched_flag ? serve_one_run() : serve(argc, argv);
  } catch (const std::exception& error) {
    vcl::log::error("{}", error.what());
    return 1;
  }
}
