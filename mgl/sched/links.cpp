#include "mgl/sched/links.hpp"

#include <algorithm>
#include <utility>

namespace MGL::detail {
namespace {

// Until something has been measured: a fast network, and a bus.
constexpr double nominal_round_trip = 100e-6;
constexpr double nominal_local_round_trip = 30e-6;
constexpr double nominal_rate = 1e9;
constexpr double nominal_local_rate = 4e9;

constexpr double most_bytes_of_message = 4 << 10;  // whose time is all delay
constexpr double least_bytes_of_bulk = 64 << 10;
constexpr std::size_t eager_samples = 4;
constexpr double seconds_between_samples = 1;

double known_or(double measured, double fallback) { return measured != 0 ? measured : fallback; }

}  // namespace

void Links::Gauge::begin(double now) {
  if (pending++ != 0) return;
  began_at = now;
  bytes = best = 0;
}

void Links::Gauge::end(std::size_t count, double round_trip, double now) {
  --pending;
  bytes += static_cast<double>(count);
  const double seconds = std::max(now - began_at, 1e-6);
  const double sample = bytes / std::max(seconds - round_trip, seconds / 4);
  if (count == 0 || bytes < least_bytes_of_bulk || sample <= best) return;
  if (std::exchange(best, sample) == 0) {
    rates.add(sample);
  } else {
    rates.amend(sample);
  }
  sampled_at = now;
}

Links::Links(std::map<std::uint64_t, SavedSpeeds::Link> saved) : saved_(std::move(saved)) {}

Links::Gauge Links::gauge_called(std::string_view name, bool remote) const {
  Gauge gauge{.digest = digest_of({name}), .remote = remote};
  if (const auto found = saved_.find(gauge.digest); found != saved_.end()) {
    gauge.recalled = found->second;
  }
  return gauge;
}

void Links::add_device(const DeviceInfo& device) {
  const Gauge gauge = gauge_called(device.node, !device.node.empty());
  const auto found = std::ranges::find(nodes_, gauge.digest, &Gauge::digest);
  node_.push_back(static_cast<std::size_t>(found - nodes_.begin()));
  if (found != nodes_.end()) return;
  if (nodes_.empty()) host_ = gauge_called("all with " + device.node, gauge.remote);
  nodes_.push_back(gauge);
  peers_.push_back(gauge_called("peers of " + device.node, true));
  update_defaults();
}

Links::Gauge& Links::gauge_of(const Timed& transfer) {
  return (transfer.with_host ? nodes_ : peers_)[node_[transfer.device]];
}

bool Links::begin(const Timed& transfer, double now) {
  Gauge& gauge = gauge_of(transfer);
  gauge.begin(now);
  if (transfer.with_host) host_.begin(now);
  if (static_cast<double>(transfer.bytes) <= most_bytes_of_message) return false;
  return gauge.rates.count() < eager_samples || now - gauge.sampled_at > seconds_between_samples;
}

void Links::end(const Timed& transfer, bool succeeded, double now) {
  Gauge& gauge = gauge_of(transfer);
  const std::size_t bytes = succeeded ? transfer.bytes : 0;
  const double trip = round_trip(transfer.device);
  gauge.end(bytes, trip, now);
  if (!transfer.with_host) return;
  host_.end(bytes, trip, now);
  if (gauge.pending == 0 && gauge.bytes >= least_bytes_of_bulk) update_defaults();
}

void Links::set_round_trip(DeviceIndex device, double seconds) {
  if (seconds != 0 && std::exchange(nodes_[node_[device]].trip, seconds) != seconds)
    update_defaults();
}

void Links::update_defaults() {
  usual_round_trip_ = usual_rate_ = 0;
  for (const Gauge& node : nodes_) {
    usual_rate_ = std::max(usual_rate_, node.rate());
    if (node.delay() != 0 && (usual_round_trip_ == 0 || node.delay() < usual_round_trip_)) {
      usual_round_trip_ = node.delay();
    }
  }
}

double Links::round_trip(DeviceIndex device) const {
  const Gauge& node = nodes_[node_[device]];
  return known_or(known_or(node.delay(), usual_round_trip_),
                  node.remote ? nominal_round_trip : nominal_local_round_trip);
}

double Links::bandwidth(DeviceIndex device) const {
  const Gauge& node = nodes_[node_[device]];
  return known_or(known_or(node.rate(), usual_rate_),
                  node.remote ? nominal_rate : nominal_local_rate);
}

double Links::host_bandwidth() const {
  return known_or(std::max(host_.rate(), usual_rate_),
                  host_.remote ? nominal_rate : nominal_local_rate);
}

double Links::delay(DeviceIndex from, DeviceIndex to) const {
  if (same_node(from, to)) return nominal_local_round_trip;
  return std::max(round_trip(from), round_trip(to)) / 2;
}

double Links::bandwidth(DeviceIndex from, DeviceIndex to) const {
  if (same_node(from, to)) return nominal_local_rate;
  return known_or(peers_[node_[to]].rate(), std::min(bandwidth(from), bandwidth(to)));
}

void Links::write_to(SavedSpeeds& update, std::int64_t time) const {
  const auto write = [&](const Gauge& gauge) {
    if (gauge.rates.count() == 0 && gauge.trip == 0) return;
    update.links[gauge.digest] = {time, gauge.delay(), gauge.rate()};
  };
  std::ranges::for_each(nodes_, write);
  std::ranges::for_each(peers_, write);
  write(host_);
}

}  // namespace MGL::detail
