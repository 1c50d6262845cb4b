#include "vcl-icd/objects/context.hpp"

#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/objects/cluster.hpp"
#include "vcl-icd/objects/distributor.hpp"
#include "vcl-icd/objects/lease.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {

/// Keeps a GPU's context on its node. That takes memory there, and may keep other programs off the
/// device, so it lasts only while the program has a context on it.
class NativeContext {
 public:
  /// It is asked for if need be, and not waited for.
  static std::shared_ptr<NativeContext> of(Device& device) {
    const std::shared_ptr<PhysicalDevice> physical = device.physical();
    auto native = physical->native_context.lock();
    if (native && !native->refused()) return native;
    physical->native_context = native = std::make_shared<NativeContext>();
    // A CPU refuses none, so no round trip is spent on it.
    if (device.facts().is_cpu() || device.parent() != nullptr) return native;

    native->device_ = physical;
    native->outcome.reset();
    physical->link().ask(OpenDevice{device.id()}, [native, &node = device.node()](Answer&& answer) {
      native->outcome = {answer.status, fmt::format("node {}: {}", node.name, answer.cause)};
      if (native->refused()) log::error("{}", native->outcome->cause);
    });
    return native;
  }

  NativeContext() = default;
  NativeContext(const NativeContext&) = delete;
  NativeContext& operator=(const NativeContext&) = delete;
  ~NativeContext() {
    if (!device_ || !device_->native_context.expired()) return;
    device_->link().post(Release{device_->id()});
    runtime().flush_soon();
  }

  [[nodiscard]] bool refused() const { return outcome && outcome->failed(); }

  std::optional<Outcome> outcome = Outcome{};  ///< nothing until it has been answered

 private:
  std::shared_ptr<PhysicalDevice> device_;  // null if the node was not asked
};

namespace {

void open_sessions_for(const DeviceList& devices) {
  std::vector<Node*> nodes;
  for (const auto& device : devices) nodes.push_back(&device->node());
  open_sessions(nodes);
}

/// The merged device does without members that cannot be reached, as long as one can.
DeviceList reach(const DeviceList& devices) {
  DeviceList real = real_devices(devices);
  if (!devices.front()->is_merged()) {
    open_sessions_for(real);
    return real;
  }
  const Outcome outcome = attempt([&] { open_sessions_for(real); });
  std::erase_if(real, [](const auto& member) {
    return !member->node().connected() || !member->is_available();
  });
  require(!real.empty(), outcome.failed() ? outcome.status : CL_DEVICE_NOT_AVAILABLE);
  return real;
}

}  // namespace

Context::NativeContexts Context::open_on_nodes(const DeviceList& devices) {
  NativeContexts all;
  for (const auto& device : devices) all.push_back(NativeContext::of(*device));
  runtime().wait_until([&] {
    return std::ranges::all_of(all, [](const auto& native) { return native->outcome.has_value(); });
  });
  return all;
}

Context& Context::open_best(DeviceList candidates, std::vector<cl_context_properties> properties,
                            Notify notify) {
  while (true) {
    const DeviceList best = Cluster::allocate(candidates);
    if (settings().lease || best.front()->is_merged()) {
      return open(best, std::move(properties), std::move(notify));
    }
    open_sessions_for(best);
    const NativeContexts native = open_on_nodes(best);
    DeviceList willing;
    for (std::size_t i = 0; i < best.size(); ++i) {
      if (!native[i]->refused()) willing.push_back(best[i]);
      std::erase(candidates, best[i]);
    }
    if (!willing.empty()) return open(willing, std::move(properties), std::move(notify));
    require(!candidates.empty(), native.front()->outcome.value().status);
  }
}

Context& Context::open(const DeviceList& devices, std::vector<cl_context_properties> properties,
                       Notify notify) {
  const auto context = std::make_shared<Context>(std::move(properties), std::move(notify));
  context->add(devices);
  context->retain();
  return *context;
}

void Context::add(const DeviceList& shown) {
  const DeviceList devices = reach(shown);
  std::vector<std::shared_ptr<DeviceLease>> leases;
  if (settings().lease) {
    try {
      leases =
          acquire_leases(devices, static_cast<std::uint32_t>(settings().lease_timeout.count()));
    } catch (const ClError& error) {
      log::error("{} (the lease and lease_timeout settings)", error.what());
      throw;
    }
  }

  // All that can fail comes first.
  std::vector<std::shared_ptr<PhysicalDevice>> physical;
  physical.reserve(devices.size());
  for (const auto& device : devices) physical.push_back(device->physical());
  const NativeContexts native = open_on_nodes(devices);
  require(!std::ranges::all_of(native, &NativeContext::refused),
          native.front()->outcome.value().status);
  const DeviceList known = devices_;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const std::shared_ptr<Device>& logical =
        shown.front()->is_merged() ? shown.front() : devices[i];
    if (std::ranges::count(known, logical) > 0) continue;
    if (logical->is_merged() && native[i]->refused()) continue;
    if (Link& link = physical[i]->link(); !uses(link)) link.add_observer(share());
    if (devices_.empty() || devices_.back() != logical) {
      devices_.push_back(logical);
      members_.emplace_back();
    }
    members_.back().push_back({devices[i], physical[i]});
    native_.push_back(native[i]);
    if (!leases.empty()) leases_.push_back(leases[i]);
  }
  on_node_news();
}

bool Context::uses(const Link& link) const {
  return std::ranges::any_of(members_ | std::views::join, [&](const Member& member) {
    return &member.physical->link() == &link;
  });
}

Context::Context(std::vector<cl_context_properties> properties, Notify notify)
    : properties_(std::move(properties)), notify_(std::move(notify)) {}

Context::~Context() {
  for (; !destructors_.empty(); destructors_.pop_back()) {
    runtime().call_back(std::move(destructors_.back()));
  }
}

Device& Context::device(cl_device_id handle) const {
  Device& device = Device::from(handle);
  std::ignore = members(device);
  return device;
}

const std::vector<Member>& Context::members(const Device& device) const {
  const auto found = std::ranges::find(devices_, &device, &std::shared_ptr<Device>::get);
  require(found != devices_.end(), CL_INVALID_DEVICE);
  return members_[static_cast<std::size_t>(found - devices_.begin())];
}

void Context::on_fault(const std::string& text) {
  if (notify_) call_back_with(share(), [this, text] { notify_(text.c_str()); });
  on_node_news();
}

std::vector<cl_node_flags_vcl> Context::flags() const {
  std::vector<cl_node_flags_vcl> flags;
  flags.reserve(devices_.size());
  for (const auto& device : devices_) flags.push_back(device->lead().flags());
  return flags;
}

void Context::on_node_change(Job callback) {
  node_callback_ = std::move(callback);
  known_flags_ = flags();
  if (!std::exchange(watching_, true)) watch_nodes(share());
}

void Context::on_node_news() {
  if (!node_callback_ || inherited()) return;
  std::vector<cl_node_flags_vcl> now = flags();
  known_flags_.resize(now.size());
  if (std::exchange(known_flags_, now) == now) return;
  call_back_with(share(), [this] {
    const Job callback = [this] {
      const Runtime::Lock lock;
      return node_callback_;  // it may have been replaced by now
    }();
    if (callback) callback();
  });
}

}  // namespace vcl::icd
