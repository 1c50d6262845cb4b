#include "vcl-daemon/node/client_record.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "vcl-daemon/node/node_monitor.hpp"
#include "vcl-daemon/node/sensors.hpp"
#include "vcl-wire/protocol/codec.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {
namespace {

std::optional<double> cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return {};
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

}  // namespace

ClientRecord::ClientRecord(Poller& poller, Descriptor socket, pid_t worker, std::string key_name,
                           std::size_t devices, Job readable)
    : socket_(std::move(socket)),
      watch_(poller, socket_.get(), std::move(readable)),
      worker_(worker),
      key_name_(std::move(key_name)),
      cpu_seconds_(cpu_seconds_of(worker).value_or(0)) {
  count_devices(devices);
  watch_.arm();
}

void ClientRecord::count_devices(std::size_t devices) {
  ran_at_.resize(devices);
  usage_.devices.resize(devices);
  sent_.grants.resize(devices);
}

bool ClientRecord::receive() {
  const std::optional<Packet> packet = receive_packet(socket_.get(), {});
  watch_.arm();
  if (!packet) return true;
  Usage heard;
  try {
    heard = decode<Usage>(packet->bytes);
  } catch (const ProtocolError&) {
    return false;
  }

  heard.client.cut_texts();
  heard.client.weight = std::clamp(heard.client.weight, 1U, ClientFacts::max_weight);
  heard.devices.resize(usage_.devices.size());  // it knows none that came after its start
  for (std::size_t i = 0; i < heard.devices.size(); ++i) {
    DeviceUsage& device = heard.devices[i];
    device.busy = device.busy > 0 ? std::min(device.busy, 1.F) : 0;
    if (device.running || device.kernels != usage_.devices[i].kernels) ran_at_[i] = clock_now();
  }
  usage_ = std::move(heard);
  *client_ = usage_.client;
  silent_ticks_ = 0;
  return true;
}

void ClientRecord::send_update(const std::vector<Grant>& grants, const NodeState& state,
                               bool with_readings) {
  if (is_worth_sending(sent_.state, state, with_readings)) {
    sent_.state = state;
    ++sent_.revision;
    unsent_ = true;
  }
  if (grants != sent_.grants) {
    sent_.grants = grants;
    unsent_ = true;
  }
  if (unsent_) unsent_ = !send_packet(socket_.get(), encode(sent_));
}

/// The load decays as the kernel's average over a minute does.
void ClientRecord::tick(std::uint64_t now) {
  ++silent_ticks_;
  const double seconds = static_cast<double>(now - ticked_) / 1e9;
  if (seconds <= 0) return;
  const double used = cpu_seconds_of(worker_).value_or(cpu_seconds_);
  const double recent = (used - std::exchange(cpu_seconds_, used)) / seconds / processors();
  load_ = recent + (load_ - recent) * std::exp(-seconds / 60);
  ticked_ = now;
}

bool ClientRecord::ran_lately(std::size_t device, std::uint64_t now) const {
  return ran_at_[device] != 0 && now < ran_at_[device] + 3 * Usage::interval;
}

}  // namespace vcl::daemon
