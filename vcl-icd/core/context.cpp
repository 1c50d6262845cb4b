#include "vcl-icd/core/context.hpp"

#include "vcl-icd/core/store.hpp"
#include "vcl-icd/link/runtime.hpp"

namespace vcl::icd {

Context& Context::open(DeviceList devices, std::vector<cl_context_properties> properties,
                       Notify notify) {
  std::vector<Node*> nodes;
  for (const auto& device : devices) nodes.push_back(&device->node());
  open_sessions(nodes);

  Context& context = create(std::move(devices), std::move(properties), std::move(notify));
  std::set<Link*> links;
  for (const auto& memory : context.memories_) links.insert(&memory->link());
  for (Link* link : links) link->add_observer(context.share());
  return context;
}

Context::Context(DeviceList devices, std::vector<cl_context_properties> properties, Notify notify)
    : devices_(std::move(devices)), properties_(std::move(properties)), notify_(std::move(notify)) {
  for (const auto& device : devices_) memories_.push_back(device->memory());
}

Context::~Context() {
  for (; !destructors_.empty(); destructors_.pop_back()) {
    runtime().call_back(std::move(destructors_.back()));
  }
}

Device& Context::device(cl_device_id handle) const {
  Device& device = Device::from(handle);
  std::ignore = memory(device);
  return device;
}

const std::shared_ptr<DeviceMemory>& Context::memory(const Device& device) const {
  const auto found = std::ranges::find(devices_, &device, &std::shared_ptr<Device>::get);
  require(found != devices_.end(), CL_INVALID_DEVICE);
  return memories_[static_cast<std::size_t>(found - devices_.begin())];
}

void Context::on_fault(const std::string& text) {
  if (notify_) call_back_with(share(), [this, text] { notify_(text.c_str()); });
}

}  // namespace vcl::icd
