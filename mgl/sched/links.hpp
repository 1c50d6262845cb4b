#pragma once

#include <mgl/device.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/sched/sample_window.hpp"
#include "mgl/sched/speeds_file.hpp"

namespace MGL::detail {

/// The latency and bandwidth of the link to each device, measured on ordinary transfers and
/// launches. Waiting only lengthens a sample, so the best of the latest ones counts. Not
/// thread-safe.
class Links {
 public:
  /// A transfer that waits for nothing but the link.
  struct Timed {
    DeviceIndex device = 0;
    bool with_host = true;  ///< Or else from another node.
    std::size_t bytes = 0;
  };

  explicit Links(std::map<std::uint64_t, SavedSpeeds::Link> saved = {});

  /// The next index.
  void add_device(const DeviceInfo& device);
  [[nodiscard]] std::size_t devices() const { return node_.size(); }
  [[nodiscard]] bool same_node(DeviceIndex a, DeviceIndex b) const { return node_[a] == node_[b]; }

  /// Returns whether it is worth a callback to learn promptly of its end.
  bool begin(const Timed& transfer, double now);
  /// Must follow each begin().
  void end(const Timed& transfer, bool succeeded, double now);
  /// As the platform has measured it. Zero means unknown.
  void set_round_trip(DeviceIndex device, double seconds);

  [[nodiscard]] bool is_measured() const { return usual_rate_ != 0; }
  [[nodiscard]] double round_trip(DeviceIndex device) const;
  /// Between the host and the device.
  [[nodiscard]] double bandwidth(DeviceIndex device) const;
  /// Between the host and all devices at once.
  [[nodiscard]] double host_bandwidth() const;
  [[nodiscard]] double delay(DeviceIndex from, DeviceIndex to) const;
  [[nodiscard]] double bandwidth(DeviceIndex from, DeviceIndex to) const;

  /// Adds what this run has measured.
  void write_to(SavedSpeeds& update, std::int64_t time) const;

 private:
  /// Transfers that overlap count together, as one burst.
  struct Gauge {
    void begin(double now);
    void end(std::size_t count, double round_trip, double now);
    [[nodiscard]] double rate() const {
      return rates.count() != 0 ? rates.most() : recalled.bytes_per_second;
    }
    [[nodiscard]] double delay() const { return trip != 0 ? trip : recalled.round_trip; }

    std::uint64_t digest = 0;
    bool remote = true;
    SavedSpeeds::Link recalled;
    SampleWindow rates;
    double trip = 0;
    std::size_t pending = 0;
    double began_at = 0;
    double bytes = 0;  // that the burst has delivered
    double best = 0;   // of its rates so far
    double sampled_at = 0;
  };

  [[nodiscard]] Gauge gauge_called(std::string_view name, bool remote) const;
  [[nodiscard]] Gauge& gauge_of(const Timed& transfer);
  void update_defaults();

  std::map<std::uint64_t, SavedSpeeds::Link> saved_;
  std::vector<Gauge> nodes_;
  std::vector<std::size_t> node_;  // by device
  Gauge host_;                     // all transfers with the host together
  std::vector<Gauge> peers_;       // into each node, from other nodes
  double usual_round_trip_ = 0;    // for links that have no samples; zero if none has
  double usual_rate_ = 0;
};

}  // namespace MGL::detail
