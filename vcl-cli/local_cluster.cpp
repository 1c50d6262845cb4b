#include "vcl-cli/local_cluster.hpp"

#include <unistd.h>

#include "common/descriptor.hpp"
#include "vcl-cli/child.hpp"

namespace vcl::cli {
namespace {

constexpr std::chrono::milliseconds time_to_start{60'000};
constexpr std::chrono::milliseconds time_to_stop{5'000};

/// Reads the line that a daemon writes when it serves.
Endpoint await_address(const Descriptor& ready) {
  std::string line;
  while (!line.ends_with('\n')) {
    const std::optional<std::string> more = read_within(ready.get(), time_to_start);
    if (!more) throw std::runtime_error("a local node did not start within a minute");
    if (more->empty()) throw std::runtime_error("a local node failed to start");
    line += *more;
  }
  return parse_endpoint(line);
}

}  // namespace

std::vector<Endpoint> LocalCluster::start(const std::string& vcld, unsigned count,
                                          const std::string& key_file,
                                          const Variables& environment) {
  std::vector<Descriptor> answers;
  for (unsigned i = 0; i < count; ++i) {
    auto [reader, writer] = make_pipe();
    answers.push_back(std::move(reader));
    const int ready = writer.get();
    const process::Setup setup{
        {{0, process::null_device}, {1, process::null_device}, {ready, ready}}, SIGTERM};
    daemons_.emplace_back(setup, [&] {
      ::setsid();  // so that Ctrl-C leaves the cluster running while the command cleans up
      std::signal(SIGTERM, SIG_DFL);  // our caller may ignore it
      return become({vcld, "--listen", "127.0.0.1:0", "--key-file", key_file, "--grace", "0",
                     "--ready-fd", std::to_string(ready)},
                    environment);
    });
  }
  std::vector<Endpoint> nodes(count);
  for (unsigned i = 0; i < count; ++i) nodes[i] = await_address(answers[i]);
  return nodes;
}

LocalCluster::~LocalCluster() {
  for (const process::Child& daemon : daemons_) daemon.signal(SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + time_to_stop;
  for (process::Child& daemon : daemons_) daemon.wait_until(deadline);
}

}  // namespace vcl::cli
