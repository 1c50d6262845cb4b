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

ClientRecord::ClientRecord(Poller& poller, WorkerSockets worker, SessionRecord& session,
                           Handlers handlers)
    : worker_(std::move(worker)),
      session_(session),
      handlers_(std::move(handlers)),
      reports_(poller, worker_.sharing.get(), handlers_.readable),
      reservations_(poller, worker_.reservations.get(), [this] { answer_reservation(); }),
      cpu_seconds_(cpu_seconds_of(worker_.pid).value_or(0)) {
  reports_.arm();
  reservations_.arm();
}

void ClientRecord::count_devices(std::size_t devices) {
  ran_at_.resize(devices);
  reserved_.resize(devices);
  usage_.devices.resize(devices);
  sent_.grants.resize(devices);
}

ClientRecord::Heard ClientRecord::receive(std::span<const DeviceStatus> devices) {
  const std::optional<Packet> packet = receive_packet(worker_.sharing.get(), {});
  reports_.arm();
  if (!packet) return Heard::nothing;
  Usage heard;
  try {
    heard = decode<Usage>(packet->bytes);
  } catch (const ProtocolError&) {
    return Heard::end;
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
  update_session(devices);
  silent_ticks_ = 0;
  return Heard::usage;
}

void ClientRecord::update_session(std::span<const DeviceStatus> devices) {
  const ClientFacts& client = usage_.client;
  session_.user = client.user;
  session_.host = client.host;
  session_.program = client.name;
  session_.pid = client.pid;
  session_.bytes_received = usage_.bytes_received;
  session_.bytes_sent = usage_.bytes_sent;
  if (usage_.has_left)
    session_.ending = client.departure.is_under_way ? Ending::moved : Ending::finished;
  session_.devices.clear();
  for (std::uint32_t i = 0; i < devices.size(); ++i) {
    const DeviceUsage& used = usage_.devices[i];
    if (used.busy_time == 0 && used.peak_memory == 0) continue;
    session_.devices.push_back(
        {i, devices[i].name, used.busy_time, used.kernels, used.peak_memory});
  }
}

/// A worker that has gone or sends garbage gets no more answers.
void ClientRecord::answer_reservation() {
  if (const std::optional<Packet> packet = receive_packet(worker_.reservations.get(), {})) {
    Reservation wanted;
    try {
      wanted = decode<Reservation>(packet->bytes);
    } catch (const ProtocolError&) {
      return;
    }
    const bool is_known = raw(wanted.device) < reserved_.size();
    wanted.refusal = is_known ? handlers_.judge(wanted) : "it has no such device";
    if (wanted.refusal.empty()) reserved_[raw(wanted.device)] = wanted.bytes;
    send_packet(worker_.reservations.get(), encode(wanted));
  }
  reservations_.arm();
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
  if (unsent_) unsent_ = !send_packet(worker_.sharing.get(), encode(sent_));
}

/// The load decays as the kernel's average over a minute does.
void ClientRecord::tick(std::uint64_t now) {
  ++silent_ticks_;
  const double seconds = static_cast<double>(now - ticked_) / 1e9;
  if (seconds <= 0) return;
  const double used = cpu_seconds_of(worker_.pid).value_or(cpu_seconds_);
  const double recent = (used - std::exchange(cpu_seconds_, used)) / seconds / processors();
  load_ = recent + (load_ - recent) * std::exp(-seconds / 60);
  ticked_ = now;
}

bool ClientRecord::ran_lately(std::size_t device, std::uint64_t now) const {
  return ran_at_[device] != 0 && now < ran_at_[device] + 3 * Usage::interval;
}

}  // namespace vcl::daemon
