#include "vcl-icd/objects/device.hpp"

#include <algorithm>

#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/objects/forwarding.hpp"
#include "vcl-icd/objects/merged_facts.hpp"

namespace vcl::icd {
namespace {

Device::Limits limits_of(const DeviceFacts& facts) {
  const bool narrow = facts.value<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 32;
  const std::string version = facts.text(CL_DEVICE_VERSION);
  // A 2.x device has uneven groups, and one of 2.0 may have sub-groups, with no query to say so.
  const bool is_of_2 = version.starts_with("OpenCL 2.");
  // NVIDIA's driver reports 256 for kernels that run in larger groups, and programs rely on that.
  const bool is_nvidia = facts.text(CL_DEVICE_VENDOR).starts_with("NVIDIA");
  return {is_of_2,
          version >= "OpenCL 2",
          is_of_2 || facts.value<cl_bool>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) == CL_TRUE,
          facts.value<cl_uint>(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0 ||
              facts.has_extension("cl_khr_subgroups") || facts.has_extension("cl_intel_subgroups"),
          facts.is_cpu() || facts.value<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE,
          is_nvidia ? facts.value<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE) : 0,
          facts.value<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
          std::max(facts.value<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U),
          narrow ? CL_UINT_MAX : CL_ULONG_MAX,
          facts.list<std::size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES)};
}

Device::Limits common_limits(const DeviceList& members) {
  Device::Limits all = members.front()->limits();
  for (const auto& member : members) {
    const Device::Limits& own = member->limits();
    all.allows_empty_launch &= own.allows_empty_launch;
    all.allows_uneven_groups &= own.allows_uneven_groups;
    all.has_sub_groups &= own.has_sub_groups;
    all.shares_host_memory |= own.shares_host_memory;
    all.unreported_group_size = std::min(all.unreported_group_size, own.unreported_group_size);
    all.local_memory = std::min(all.local_memory, own.local_memory);
    all.sub_buffer_alignment = std::max(all.sub_buffer_alignment, own.sub_buffer_alignment);
    all.work_item_sizes.resize(std::min(all.work_item_sizes.size(), own.work_item_sizes.size()));
    for (std::size_t axis = 0; std::size_t& size : all.work_item_sizes) {
      size = std::min(size, own.work_item_sizes[axis++]);
    }
  }
  return all;
}

DeviceFacts facts_of_all(const DeviceList& members) {
  std::vector<DeviceFacts> facts;
  facts.reserve(members.size());
  for (const auto& member : members) facts.push_back(member->facts());
  return merged_facts(facts, settings().device_memory_limit);
}

}  // namespace

DeviceList real_devices(const DeviceList& devices) {
  DeviceList real;
  for (const auto& device : devices) {
    std::ranges::copy(device->is_merged() ? device->members : DeviceList{device},
                      std::back_inserter(real));
  }
  return real;
}

DeviceList distinct_devices(std::span<const cl_device_id> handles) {
  DeviceList devices;
  for (cl_device_id handle : handles) {
    auto device = Device::from(handle).share();
    if (std::ranges::count(devices, device) == 0) devices.push_back(std::move(device));
  }
  return devices;
}

Device::Device(Node& node, DeviceFacts facts, std::shared_ptr<Device> parent, DeviceId id)
    : node_(node),
      sub_device_id_(id),
      limits_(limits_of(facts)),
      facts_(forwarded_part(std::move(facts))),
      parent_(std::move(parent)) {
  if (parent_) attach(parent_->physical_->link());
}

Device::Device(DeviceList all)
    : members(std::move(all)),
      node_(members.front()->node()),
      sub_device_id_{},
      limits_(common_limits(members)),
      facts_(facts_of_all(members)) {}

std::string Device::model() const {
  return fmt::format("{}, {}, {} units", facts_.text(CL_DEVICE_NAME),
                     facts_.text(CL_DRIVER_VERSION), fact<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
}

std::string Device::shown_name() const {
  if (parent_) return parent_->shown_name();
  std::string name = facts_.text(CL_DEVICE_NAME);
  if (!settings().node_in_names || is_merged()) return name;
  return fmt::format("{} [{} #{}]", name, node_.name, raw(id()));
}

void Device::attach(Link& link) {
  const std::string label = fmt::format("device {}: {}", raw(id()), facts_.text(CL_DEVICE_NAME));
  physical_ = std::make_shared<PhysicalDevice>(link, id(), facts_, label);
}

Device::~Device() {
  if (parent_) physical_->link().post(Release{sub_device_id_});
}

DeviceId Device::id() const { return parent_ ? sub_device_id_ : node_.id_of(facts_.identity); }

bool Device::is_gone() const { return !parent_ && raw(id()) == node_.welcome.numbering.size(); }

bool Device::is_available() const {
  if (is_merged()) return std::ranges::any_of(members, &Device::is_available);
  return (node_.link == nullptr || node_.connected()) && !is_gone();
}

bool Device::has_context() const { return physical_ && !physical_->native_context.expired(); }

std::string Device::describe() const {
  return fmt::format("{} on node {}", facts_.text(CL_DEVICE_NAME), node_.name);
}

cl_node_flags_vcl Device::flags() const {
  if (parent_) return parent_->flags() | (physical_->link().lost() ? CL_NODE_LOST_VCL : 0);
  const NodeState& state = node_.state;
  const DeviceStanding standing = state.standing(id());
  return (node_.lost() || is_gone() ? CL_NODE_LOST_VCL : 0) |
         (state.drained ? CL_NODE_DRAINED_VCL : 0) | (state.closed ? CL_NODE_CLOSED_VCL : 0) |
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

std::shared_ptr<PhysicalDevice> Device::physical() {
  if (is_gone()) {
    const std::string text = fmt::format(
        "node {} no longer has its {}{}", node_.name, facts_.text(CL_DEVICE_NAME),
        node_.welcome.withheld.empty() ? "" : ", or withholds it by " + node_.welcome.withheld);
    log::error("{}", text);
    throw ClError(CL_DEVICE_NOT_AVAILABLE, text);
  }
  if (!parent_ && node_.connected() && (!physical_ || &physical_->link() != node_.link)) {
    attach(*node_.link);
  }
  require(physical_ && !physical_->link().lost(), CL_DEVICE_NOT_AVAILABLE);
  return physical_;
}

Link& Device::open_link() {
  Node* const node = &node_;
  open_sessions({&node, 1});
  return physical()->link();
}

std::string Device::ask(cl_device_info name) {
  Link& link = open_link();
  return std::get<std::string>(link.ask(GetDeviceInfo{id(), name}));
}

std::size_t Device::partition(const std::vector<std::int64_t>& properties, std::size_t room,
                              DeviceList& parts) {
  Link& link = open_link();
  const auto ask = [&](std::optional<DeviceId> first) {
    return std::get<std::vector<DeviceFacts>>(link.ask(Partition{id(), properties, first}));
  };
  const std::size_t count = ask(std::nullopt).size();
  if (count > room) return count;

  DeviceId next = link.reserve_devices(static_cast<std::uint32_t>(count));
  for (DeviceFacts& facts : ask(next)) {
    parts.push_back(std::make_shared<Device>(node_, std::move(facts), share(), next));
    next = following(next);
  }
  return parts.size();
}

}  // namespace vcl::icd
