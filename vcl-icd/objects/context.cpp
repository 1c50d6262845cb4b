#include "vcl-icd/objects/context.hpp"

#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/objects/cluster.hpp"
#include "vcl-icd/objects/distributor.hpp"
#include "vcl-icd/objects/guardian.hpp"
#include "vcl-icd/objects/lease.hpp"
#include "vcl-icd/objects/substitutes.hpp"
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

/// Keeps sessions that have no observer yet from being closed.
struct Opening {
  Opening() { ++Context::opening; }
  ~Opening() { --Context::opening; }
  Opening(const Opening&) = delete;
  Opening& operator=(const Opening&) = delete;
};

/// The merged device does without members that cannot be reached, as long as one can.
DeviceList reach_members(const Device& merged) {
  DeviceList real = merged.members;
  if (const auto home = merged.stand_in.lock()) {
    std::erase_if(real, [](const auto& member) { return member->node().lost(); });
    if (std::ranges::count(real, home) == 0) real.push_back(home);
  }
  const Outcome outcome = attempt([&] { open_sessions_for(real); });
  std::erase_if(real, [](const auto& member) {
    return !member->node().connected() || !member->is_available();
  });
  require(!real.empty(), outcome.failed() ? outcome.status : CL_DEVICE_NOT_AVAILABLE);
  return real;
}

}  // namespace

/// Returns the real devices on which it is to start.
DeviceList Context::reach(const DeviceList& shown) const {
  if (shown.front()->is_merged()) return reach_members(*shown.front());
  DeviceList real = shown;
  for (auto& device : real) device = is_pinned_ ? device : start_for(device, false);
  open_sessions_for(real);
  for (std::size_t i = 0; i < real.size() && !is_pinned_; ++i) {
    if (real[i]->node().connected()) continue;
    const auto other = start_for(shown[i], true);
    if (std::exchange(real[i], other) != other) open_sessions_for({other});
  }
  return real;
}

Member Context::open_member(const std::shared_ptr<Device>& device, const Device& shown) {
  Node* const node = &device->node();
  open_sessions({&node, 1}, log::Level::info);
  Member member{device, device->physical()};
  if (settings().lease || !shown.acquired.empty())
    member.lease = acquire_leases({device}, 0).front();
  member.native = NativeContext::of(*device);
  runtime().wait_until([&] { return member.native->outcome.has_value(); });
  const Outcome& outcome = member.native->outcome.value();
  if (outcome.failed()) throw ClError(outcome.status, outcome.cause);
  return member;
}

Context::NativeContexts Context::open_on_nodes(const DeviceList& devices) {
  NativeContexts all;
  for (const auto& device : devices) all.push_back(NativeContext::of(*device));
  runtime().wait_until([&] {
    return std::ranges::all_of(all, [](const auto& native) { return native->outcome.has_value(); });
  });
  for (const auto& native : all) {
    if (native->refused()) log::error("{}", native->outcome.value().cause);
  }
  return all;
}

Context& Context::open_best(DeviceList candidates, std::vector<cl_context_properties> properties,
                            Notify notify) {
  const Opening counted;
  while (true) {
    const DeviceList best = Cluster::allocate(candidates);
    if (settings().lease || best.front()->is_merged() ||
        best.front()->node().state.asks_to_leave()) {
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
  const Opening counted;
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
    const std::shared_ptr<Device>& logical = shown.front()->is_merged() ? shown.front() : shown[i];
    if (std::ranges::count(known, logical) > 0) continue;
    if (logical->is_merged() && native[i]->refused()) continue;
    physical[i]->link().add_observer(share());
    if (devices_.empty() || devices_.back() != logical) {
      devices_.push_back(logical);
      bindings_.push_back(std::make_shared<Binding>(logical));
    }
    bindings_.back()->members.push_back(
        {devices[i], physical[i], leases.empty() ? nullptr : leases[i], native[i]});
  }
  on_node_news();
}

void Context::leave_node_of(const Device& device) const {
  require(is_pinned_ && !device.is_merged(), CL_INVALID_OPERATION);
  Link& link = binding(device)->members.front().link();
  if (link.lost()) return;
  require(opening == 0 && link.observers().size() == 1, CL_INVALID_OPERATION);
  link.announce_departure();
  link.hang_up();
  tell_node_observers();
}

void Context::rebind(Binding& changed, std::vector<Member> members) {
  for (const Member& member : members) member.link().add_observer(share());
  changed.rebind(std::move(members));
  if (distributor) distributor->follow_binding();
}

bool Context::uses(const Link& link) const {
  return std::ranges::any_of(bindings_, [&](const auto& binding) {
    return std::ranges::any_of(binding->members,
                               [&](const Member& member) { return &member.link() == &link; });
  });
}

bool Context::uses(const PhysicalDevice& device) const {
  return std::ranges::any_of(bindings_, [&](const auto& binding) {
    return std::ranges::any_of(
        binding->members, [&](const Member& member) { return member.physical.get() == &device; });
  });
}

void Context::throttle() {
  constexpr std::size_t most_held = 4096;
  if (!obstacle_ || ++behind_obstacle_ < most_held) return;
  // Each obstacle lets some commands through, and the next may then be met.
  while (obstacle_ && obstacle_->pending()) StepRef(obstacle_)->await();
  obstacle_ = nullptr;
  behind_obstacle_ = 0;
}

Context::Context(std::vector<cl_context_properties> properties, Notify notify)
    : properties_(std::move(properties)), notify_(std::move(notify)) {
  for (std::size_t i = 0; i + 1 < properties_.size(); i += 2) {
    is_pinned_ |= properties_[i] == CL_CONTEXT_PINNED_VCL && properties_[i + 1] == CL_TRUE;
  }
}

Context::~Context() {
  // An analysis that is still running keeps the bindings.
  for (const auto& binding : bindings_) {
    for (Member& member : binding->members) member.native = nullptr;
    for (Member& member : binding->members) member.lease = nullptr;
  }
  for (; !destructors_.empty(); destructors_.pop_back()) {
    runtime().call_back(std::move(destructors_.back()));
  }
  // A node that is being emptied waits for a session to end, which it now may.
  const auto is_on_closed_node = [](const auto& binding) {
    return std::ranges::any_of(
        binding->members, [](const Member& member) { return member.device->node().state.closed; });
  };
  if (std::ranges::any_of(bindings_, is_on_closed_node)) tell_node_observers();
}

Device& Context::device(cl_device_id handle) const {
  Device& device = Device::from(handle);
  std::ignore = binding(device);
  return device;
}

const std::shared_ptr<Binding>& Context::binding(const Device& device) const {
  const auto found = std::ranges::find(devices_, &device, &std::shared_ptr<Device>::get);
  require(found != devices_.end(), CL_INVALID_DEVICE);
  return bindings_[static_cast<std::size_t>(found - devices_.begin())];
}

void Context::on_fault(const std::string& text) {
  // A program that has released the context may have freed the callback's data.
  const auto tell = [this, text] {
    if (const Runtime::Lock lock; references() == 0) return;
    notify_(text.c_str());
  };
  if (notify_) call_back_with(share(), tell);
  on_node_news();
}

void Context::refuse_size(std::uint64_t size) const {
  for (const auto& device : real_devices(devices_)) {
    const SessionLimits& limits = device->node().welcome.limits;
    if (limits.device_memory == 0 || size <= limits.device_memory) continue;
    log::error("node {}: {} bytes pass the {} that a program may hold on a device ({})",
               device->node().name, size, limits.device_memory, limits.memory_rule);
    break;
  }
  throw ClError(CL_INVALID_BUFFER_SIZE);
}

bool Context::on_loss(const std::string& text) {
  if (!guardian) {
    on_fault(text);
    return false;
  }
  guardian->interrupt(text);
  return true;
}

std::vector<cl_node_flags_vcl> Context::flags() const {
  std::vector<cl_node_flags_vcl> flags;
  flags.reserve(devices_.size());
  for (const auto& device : devices_) flags.push_back(device->lead().flags());
  return flags;
}

void Context::on_node_change(Job callback) {
  if (callback && !(pause && pause->pending())) {
    is_pinned_ = true;
    guardian = nullptr;
  }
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
