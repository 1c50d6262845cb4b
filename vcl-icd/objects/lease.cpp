#include "vcl-icd/objects/lease.hpp"

#include <algorithm>

#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

std::uint32_t last_lease_ticket = 0;

std::shared_ptr<DeviceLease> acquire_lease(Device& root, std::uint32_t patience) {
  std::shared_ptr<DeviceLease> lease = root.lease.lock();
  if (!lease || lease->is_void()) {
    root.lease = lease = std::make_shared<DeviceLease>(root, patience);
  }
  runtime().wait_until([&] { return lease->answered(); });
  if (!lease->is_void()) return lease;

  const Node& node = root.node();
  const std::string ending = node.state.standing(root.id()).lease_ending;
  if (node.connected() && !ending.empty()) {
    throw LeaseRefused(fmt::format("node {} gives no lease: {}", node.name, ending));
  }
  throw ClError(CL_DEVICE_NOT_AVAILABLE,
                fmt::format("node {}: {}", node.name,
                            node.connected() ? "another program still has the device's lease"
                                             : "it was lost before it gave a lease"));
}

}  // namespace

DeviceLease::DeviceLease(Device& root, std::uint32_t patience)
    : root_(root),
      link_(root.physical()->link()),
      request_{root.id(), ++last_lease_ticket, patience} {
  link_.post(request_);
}

DeviceLease::~DeviceLease() {
  if (link_.lost() || !root_.lease.expired()) return;  // a newer one has taken its place
  link_.post(Lease{request_.device, 0});
  runtime().flush_soon();
}

bool DeviceLease::answered() const {
  return link_.lost() ||
         link_.node().state.standing(request_.device).answered_lease >= request_.ticket;
}

bool DeviceLease::is_void() const {
  const DeviceStanding standing = link_.node().state.standing(request_.device);
  return link_.lost() || standing.answered_lease > request_.ticket ||
         (standing.answered_lease == request_.ticket && standing.refused_lease);
}

std::vector<std::shared_ptr<DeviceLease>> acquire_leases(const DeviceList& devices,
                                                         std::uint32_t patience) {
  std::vector<Node*> nodes;
  nodes.reserve(devices.size());
  for (const auto& device : devices) nodes.push_back(&device->node());
  open_sessions(nodes);

  // Every client takes leases in this order, so that no two wait for each other. A daemon's local
  // socket names it alike for all of them, as its address need not.
  std::multimap<std::pair<std::string, DeviceId>, std::size_t> order;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    order.emplace(std::pair(nodes[i]->welcome.local_socket, devices[i]->root().id()), i);
  }
  const std::uint64_t start = clock_now();
  while (true) {
    std::vector<std::shared_ptr<DeviceLease>> leases(devices.size());
    for (const auto& [place, i] : order) {
      const std::uint64_t spent =
          patience == Lease::for_ever ? 0 : (clock_now() - start) / 1'000'000;
      const auto left =
          static_cast<std::uint32_t>(patience - std::min<std::uint64_t>(patience, spent));
      leases[i] = acquire_lease(devices[i]->root(), left);
    }
    // A node may have ended one as idle, while a later one was awaited.
    if (std::ranges::none_of(leases, &DeviceLease::is_void)) return leases;
  }
}

}  // namespace vcl::icd
