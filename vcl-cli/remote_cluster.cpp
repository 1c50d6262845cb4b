#include "vcl-cli/remote_cluster.hpp"

#include <poll.h>

#include <algorithm>

namespace vcl::cli {

RemoteCluster::~RemoteCluster() {
  background_.reset();
  for (const Launcher& launcher : launchers_) launcher.stop_daemons();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (!std::ranges::all_of(launchers_, [](Launcher& each) {
    return each.status().has_value();
  }) && std::chrono::steady_clock::now() < deadline) {
    poll(std::chrono::milliseconds(2));
  }
}

Launcher& RemoteCluster::launch(Launcher::Kind kind, std::string label,
                                std::vector<std::string> command, const Variables& environment) {
  return launchers_.emplace_back(kind, std::move(label), std::move(command), environment, setup_);
}

void RemoteCluster::poll(std::chrono::milliseconds longest) {
  std::vector<pollfd> entries;
  entries.reserve(launchers_.size());
  for (const Launcher& launcher : launchers_) entries.push_back({launcher.descriptor(), POLLIN, 0});
  ::poll(entries.data(), entries.size(), static_cast<int>(longest.count()));

  // Twice as often as it must, so that jitter is not taken for a missed heartbeat.
  const auto now = std::chrono::steady_clock::now();
  const bool due = now >= next_heartbeat_;
  if (due) next_heartbeat_ = now + std::chrono::milliseconds(heartbeat_interval) / 2;
  auto entry = entries.begin();
  for (Launcher& launcher : launchers_) {
    if (entry++->revents != 0) launcher.read();
    if (due) launcher.send_heartbeat();
  }
}

void RemoteCluster::poll_in_background() {
  const SignalsBlocked inherited;
  background_.emplace(process::Setup{}, [this]() -> int {
    while (true) poll(std::chrono::milliseconds(heartbeat_interval) / 2);
  });
}

}  // namespace vcl::cli
