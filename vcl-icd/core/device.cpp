#include "vcl-icd/core/device.hpp"

#include <algorithm>

#include "vcl-icd/core/forwarding.hpp"
#include "vcl-icd/core/store.hpp"

namespace vcl::icd {
namespace {

Device::Limits limits_of(const DeviceFacts& facts) {
  const bool narrow = facts.value<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 32;
  return {!facts.text(CL_DEVICE_VERSION).starts_with("OpenCL 1."),
          facts.value<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
          std::max(facts.value<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U),
          narrow ? CL_UINT_MAX : CL_ULONG_MAX,
          facts.list<std::size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES)};
}

}  // namespace

DeviceList distinct_devices(std::span<const cl_device_id> handles) {
  DeviceList devices;
  for (cl_device_id handle : handles) {
    auto device = Device::from(handle).share();
    if (std::ranges::count(devices, device) == 0) devices.push_back(std::move(device));
  }
  return devices;
}

Device::Device(Node& node, DeviceId id, DeviceFacts facts, std::shared_ptr<Device> parent)
    : node_(node),
      id_(id),
      facts_(forwarded_part(std::move(facts))),
      limits_(limits_of(facts_)),
      label_("device " + std::to_string(raw(id)) + ": " + facts_.text(CL_DEVICE_NAME)),
      parent_(std::move(parent)) {
  if (parent_) memory_ = std::make_shared<DeviceMemory>(parent_->memory_->link(), *this);
}

Device::~Device() {
  if (parent_) memory_->link().post(Release{id_});
}

cl_node_flags_vcl Device::flags() const {
  if (parent_) return parent_->flags() | (memory_->link().lost() ? CL_NODE_LOST_VCL : 0);
  const NodeState& state = node_.state;
  const DeviceStanding standing = state.standing(id_);
  return (node_.lost() ? CL_NODE_LOST_VCL : 0) | (state.drained ? CL_NODE_DRAINED_VCL : 0) |
         (state.overheated ? CL_NODE_OVERHEATED_VCL : 0) |
         (state.stopping ? CL_NODE_STOPPING_VCL : 0) |
         (node_.machine->overloaded() ? CL_NODE_OVERLOADED_VCL : 0) |
         (standing.leased ? CL_NODE_DEVICE_LEASED_VCL : 0) |
         (standing.shared ? CL_NODE_DEVICE_SHARED_VCL : 0);
}

std::span<const ImageFormat> Device::image_formats(cl_mem_flags access,
                                                   cl_mem_object_type type) const {
  for (const ImageFormats& list : facts_.image_formats) {
    if (list.access == access && list.type == type) return list.formats;
  }
  return {};
}

std::shared_ptr<DeviceMemory> Device::memory() {
  if (!parent_ && node_.connected() && (!memory_ || &memory_->link() != node_.link)) {
    memory_ = std::make_shared<DeviceMemory>(*node_.link, *this);
  }
  require(memory_ && !memory_->link().lost(), CL_DEVICE_NOT_AVAILABLE);
  return memory_;
}

std::size_t Device::partition(const std::vector<std::int64_t>& properties, std::size_t room,
                              DeviceList& parts) {
  Node* const node = &node_;
  open_sessions({&node, 1});
  Link& link = memory()->link();
  const auto ask = [&](std::optional<DeviceId> first) {
    return std::get<std::vector<DeviceFacts>>(link.ask(Partition{id_, properties, first}));
  };
  const std::size_t count = ask(std::nullopt).size();
  if (count > room) return count;

  DeviceId next = link.reserve_devices(static_cast<std::uint32_t>(count));
  for (DeviceFacts& facts : ask(next)) {
    parts.push_back(std::make_shared<Device>(node_, next, std::move(facts), share()));
    next = following(next);
  }
  return parts.size();
}

}  // namespace vcl::icd
