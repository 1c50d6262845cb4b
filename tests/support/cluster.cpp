#include "tests/support/cluster.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>

#include "common/text.hpp"
#include "tests/support/socket.hpp"
#include "tests/support/wait.hpp"
#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/config/key.hpp"
#include "vcl-wire/config/settings_list.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl::test {
namespace {

Welcome call_daemon(const Call& call) {
  Dialed dialed = std::move(vcl::dial({&call, 1}, patience).front());
  if (!dialed.error.empty()) throw std::runtime_error("a node " + dialed.error);
  return std::move(dialed.welcome);
}

bool contains(std::string_view line, std::string_view text) {
  return line.find(text) != std::string_view::npos;
}

bool is_sanitizer_report(std::string_view line) {
  return contains(line, "Sanitizer") || contains(line, ": runtime error: ");
}

/// Drivers write their compilers' warnings to stderr too, but those are not the daemon's.
bool is_complaint(std::string_view line) {
  return line.starts_with("vcl") && (contains(line, ": warning: ") || contains(line, ": error: "));
}

}  // namespace

Environment driver_environment(const std::vector<std::string>& drivers, const Scratch& scratch) {
  static std::atomic<int> folders = 0;
  const std::string folder = fmt::format("vendors-{}", ++folders);
  for (std::size_t i = 0; i < drivers.size(); ++i) {
    scratch.write(fmt::format("{}/{}.icd", folder, i), drivers[i] + "\n");
  }
  Environment environment{{"OCL_ICD_VENDORS", scratch.folder(folder)},
                          {"OCL_ICD_FILENAMES", std::nullopt},
                          {"MGL_SPEEDS", "off"},
                          {"POCL_CACHE_DIR", build_path("tests/pocl-cache")},
                          {"VCL_SETTINGS_FILE", "/dev/null"}};
  for (const Setting& setting : setting_list()) {
    if (setting.name != "log") environment[setting.variable()] = std::nullopt;
  }
  environment["VCL_COMPRESSION"] = "off";  // so that counts of bytes do not depend on the load
  environment["VCL_CACHE_FOLDER"] = scratch / "builds";
  environment["VCL_USAGE_FOLDER"] = scratch / "usage";
  return environment;
}

NodeSpec gpu_node(const Environment& changes) {
  const Environment usual{{"PACED_NS_PER_ITEM", "0"},
                          {"PACED_GPU", "nvidia"},
                          {"PACED_QUIRKS", "all"},
                          {"PACED_COPY_NS_PER_CALL", "10000"},
                          {"PACED_COPY_NS_PER_BYTE", "0.1"}};
  return {.drivers = {paced_driver()}, .environment = merged(usual, changes)};
}

Node::Node(const NodeSpec& spec, const ClusterSpec& cluster, const std::string& key_file)
    : key_file_(key_file),
      command_{.argv = {build_path("bin/vcld"), "--key-file", key_file, "--ready-fd", "3"},
               .environment = merged(driver_environment(spec.drivers, folder_), spec.environment),
               .folder = folder_.folder("work"),
               .hidden_folders = spec.hidden_folders},
      endpoint_{spec.host, 0} {
  auto& argv = command_.argv;
  argv.insert(argv.begin(), spec.launcher.begin(), spec.launcher.end());
  argv.insert(argv.end(), spec.arguments.begin(), spec.arguments.end());
  if (std::ranges::count(argv, "--grace") == 0) argv.insert(argv.end(), {"--grace", "0"});
  if (std::ranges::count(argv, "--sensors") == 0) {  // this machine's load is no part of a test
    argv.insert(argv.end(), {"--sensors", folder_.folder("no-sensors")});
  }
  if (cluster.client_links || cluster.peer_links) {
    client_link_.emplace(cluster.client_links.value_or(LinkShape{}));
    peer_link_.emplace(cluster.peer_links.value_or(LinkShape{}));
    argv.insert(argv.end(), {"--peer-address", to_string(peer_link_->endpoint())});
  }
  launch();
}

Endpoint Node::client_endpoint() const {
  return client_link_ ? client_link_->endpoint() : endpoint_;
}

void Node::launch() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe2");
  ready_ = Descriptor(ends[0]);
  const Descriptor write_end(ends[1]);
  Command command = command_;
  command.argv.insert(command.argv.end(), {"--listen", to_string(endpoint_)});
  command.descriptor_3 = write_end.get();
  daemon_ = std::make_unique<Process>(command);
}

void Node::await_ready() {
  const std::string address = receive(ready_, 1024);
  if (address.empty()) throw std::runtime_error("vcld did not start:\n" + daemon_->wait().err);
  endpoint_ = parse_endpoint(address);
  if (client_link_) client_link_->forward_to(endpoint_);
  if (peer_link_) peer_link_->forward_to(endpoint_);
}

void Node::kill() {
  const std::vector<pid_t> orphans = workers();
  killed_ = true;
  daemon_->signal(SIGKILL);
  daemon_->wait();
  // One that was frozen just as it was forked has not yet asked to die with its parent.
  for (const pid_t orphan : orphans) ::kill(orphan, SIGCONT);
  if (!eventually([&] { return std::ranges::none_of(orphans, is_alive); })) {
    throw std::runtime_error("a worker outlived its daemon");
  }
}

void Node::restart() {
  earlier_log_ = log();
  killed_ = false;
  launch();
  await_ready();
}

// The signal stops one thread first, and the others may serve a command meanwhile.
void Node::stop() {
  signal_all(SIGSTOP);
  const auto is_stopped = [](pid_t process) {
    std::error_code gone;
    const std::filesystem::directory_iterator threads(fmt::format("/proc/{}/task", process), gone);
    return std::ranges::none_of(threads, [](const auto& thread) {
      const std::string status = read_file(thread.path() / "status");
      return contains(status, "State:\tR") || contains(status, "State:\tS");
    });
  };
  EXPECT_TRUE(eventually([&] { return std::ranges::all_of(workers(), is_stopped); }));
}
void Node::resume() { signal_all(SIGCONT); }

void Node::set_drained(bool drained) const {
  call_daemon(order_call(endpoint_, load_key_file(key_file_), order::Drain{drained}));
}

NodeStatus Node::status() const {
  return decode<NodeStatus>(
      call_daemon(short_call(endpoint_, load_key_file(key_file_), Role::status)).status);
}

bool Node::becomes_empty() const {
  return eventually([&] { return status().clients.empty(); });
}

void Node::signal_all(int number) {
  if (!daemon_->running()) return;
  daemon_->signal(number);
  for (const pid_t worker : workers()) ::kill(worker, number);
}

Cluster::Cluster(std::size_t pocl_nodes)
    : Cluster(ClusterSpec{.nodes = std::vector<NodeSpec>(pocl_nodes)}) {}

Cluster::Cluster(const ClusterSpec& spec) {
  create_key_file(key_file_);
  for (const NodeSpec& node : spec.nodes) {
    nodes_.push_back(std::make_unique<Node>(node, spec, key_file_));
  }
  std::vector<Endpoint> endpoints;
  for (const auto& node : nodes_) {
    node->await_ready();
    endpoints.push_back(node->client_endpoint());
  }
  client_environment_ = merged(driver_environment({build_path("lib/libvcl.so")}, scratch_),
                               {{"VCL_NODES", to_string(endpoints)},
                                {"VCL_KEY_FILE", key_file_},
                                {"VCL_DEVICE_ORDER", "configured"},
                                {"XDG_CACHE_HOME", build_path("tests/cache")}});
  if (spec.client_links || spec.peer_links) client_environment_["VCL_TRANSPORT"] = "tcp";
}

Cluster::~Cluster() {
  // All logs are read first: once one node is gone, the others may rightly complain.
  for (const auto& node : nodes_) {
    const std::string log = node->log();
    for (const std::string_view line : text::split(log, "\n")) {
      const auto allows = [&](const std::string& text) { return contains(line, text); };
      if (is_complaint(line) && std::ranges::none_of(allowed_, allows)) {
        ADD_FAILURE() << "node " << to_string(node->endpoint()) << " logged: " << line;
      }
    }
  }
  for (const auto& node : nodes_) {
    try {
      node->shut_down();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

void Node::shut_down() {
  resume();
  daemon_->signal(SIGTERM);
  const int status = daemon_->wait().status;
  if ((status != 0 && !killed_) || is_sanitizer_report(log())) {
    throw std::runtime_error(fmt::format("node {} ended with status {}, and logged:\n{}",
                                         to_string(endpoint_), status, log()));
  }
  if (testing::Test::HasFailure() && !log().empty()) {
    fmt::print(stderr, "--- the log of node {}\n{}", to_string(endpoint_), log());
  }
}

Environment Cluster::client_environment(const Environment& changes) const {
  return merged(client_environment_, changes);
}

}  // namespace vcl::test
