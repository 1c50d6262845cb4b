#pragma once

#include <map>

#include "vcl-icd/objects/device.hpp"

namespace vcl::icd {

/// The nodes, and those of their devices that the settings show.
class Cluster {
 public:
  static Cluster& get();

  /// In the order that the settings ask for. The first call asks the nodes.
  const DeviceList& devices();

  /// Puts `devices` in the order in which this process should take one, so that programs that start
  /// together land on different nodes.
  static void spread(DeviceList& devices);

  /// The best of `devices` for a new context, as the nodes stand now. May release the lock.
  static DeviceList allocate(DeviceList devices);

  /// Takes up nodes that are new or have come back, and returns how many devices they show. May
  /// release the lock.
  std::size_t find_more();

  /// Calls the nodes that have no session and that `is_wanted`, for their state. Releases the lock.
  void survey(const std::function<bool(const Node&)>& is_wanted);
  /// Takes up nodes that are new in the node list, but does not show their devices. Releases the
  /// lock.
  void find_unknown();

  /// Those of all nodes, whether they are shown or not.
  [[nodiscard]] const DeviceList& all_devices() const { return all_; }
  [[nodiscard]] const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }

  /// If the settings ask for it. For the end of the process, and so it takes no lock.
  static void print_statistics();

 private:
  void discover();
  void merge_devices();
  void take_up(std::unique_ptr<Node> node);
  DeviceList shown_devices(Node& node);

  bool discovered_ = false;
  std::vector<std::unique_ptr<Node>> nodes_;
  DeviceList devices_;
  DeviceList all_;       // which keeps the handles of replaced ones valid
  DeviceList unlisted_;  // that pass the filters, and that the next `find_more` shows
  std::map<std::uint32_t, std::uint32_t> first_devices_;  // by node index, for device_index
  std::uint32_t counted_devices_ = 0;
};

}  // namespace vcl::icd
