#include <CL/cl_vcl.h>

#include <limits>

#include "common/text.hpp"
#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/objects/khr_command_buffer.hpp"
#include "vcl-icd/objects/platform.hpp"

namespace vcl::icd {
namespace {

cl_node_load_vcl node_load(Node* node) {
  refresh_load({&node, 1});
  require(!node->silent, CL_OUT_OF_RESOURCES);
  return {node->state.clients, node->state.cpu_load};
}

cl_node_state_vcl node_state(const Device& device) {
  const NodeState& state = device.node().state;
  return {device.flags(),
          state.memory_total,
          state.memory_available,
          state.clients,
          state.users,
          state.cpu_load,
          state.temperature.value_or(std::numeric_limits<float>::quiet_NaN())};
}

std::string relayed_nodes(const Node& node) {
  std::string lines;
  for (const auto& [name, cause] : node.relayed)
    lines += name + ' ' + text::printable(cause) + '\n';
  return lines;
}

cl_node_traffic_vcl node_traffic(const Node& node) {
  const Traffic traffic = node.traffic();
  return {traffic.round_trips, traffic.bytes_sent, traffic.bytes_received};
}

/// Of strings that lie end to end.
std::vector<const char*> starts_of(const std::string& strings) {
  std::vector<const char*> starts;
  for (std::size_t at = 0; at < strings.size(); at += std::strlen(&strings[at]) + 1) {
    starts.push_back(&strings[at]);
  }
  return starts;
}

Device& at_work(Device& device) {
  const std::shared_ptr<Device> stand_in = device.stand_in.lock();
  return stand_in ? *stand_in : device;
}

Info get_device_info(cl_device_id handle, cl_device_info name) {
  Device& device = Device::from(handle);
  Device* parent = device.parent();
  Node& node = device.lead().node();
  switch (name) {
    case CL_DEVICE_PLATFORM:
      return Platform::of(device).handle();
    case CL_DEVICE_NAME:
      return device.shown_name();
    case CL_DEVICE_PARENT_DEVICE:
      return parent != nullptr ? parent->handle() : nullptr;
    case CL_DEVICE_REFERENCE_COUNT:
      return parent != nullptr ? device.references() : cl_uint{1};
    case CL_DEVICE_AVAILABLE:  // not from its node's loss until a new context reaches it again
      return device.is_available() || at_work(device).is_available() ? device.fact<cl_bool>(name)
                                                                     : cl_bool{CL_FALSE};
    case CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR:
      return cl_bitfield{CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR |
                         CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR};
    case CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR:
      return cl_bitfield{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE};
    case CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR:
      return cl_bitfield{0};
    case CL_DEVICE_NODE_NAME_VCL:
      return node.name;
    case CL_DEVICE_NODE_INDEX_VCL:
      return cl_uint{node.index};
    case CL_DEVICE_NODE_LOAD_VCL:
      return node_load(&node);
    case CL_DEVICE_NODE_TRAFFIC_VCL:
      return node_traffic(node);
    case CL_DEVICE_NODE_ROUND_TRIP_VCL:
      return static_cast<cl_ulong>(node.round_trip.get());
    case CL_DEVICE_NODE_STATE_VCL:
      return node_state(device.lead());
    case CL_DEVICE_NODE_RELAYED_VCL:
      return relayed_nodes(node);
    default:
      const std::string* bytes = device.facts().find(name);
      require(bytes != nullptr, CL_INVALID_VALUE);
      if (name == spirv_instruction_sets || name == spirv_extensions) return starts_of(*bytes);
      return name == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD
                 ? Info::bytes(at_work(device).lead().ask(name))
                 : Info::bytes(*bytes);
  }
}

std::vector<std::int64_t> read_partition(const Device& device,
                                         const cl_device_partition_property* list) {
  require(list != nullptr && list[0] != 0, CL_INVALID_VALUE);
  const auto known =
      device.facts().list<cl_device_partition_property>(CL_DEVICE_PARTITION_PROPERTIES);
  require(std::ranges::count(known, list[0]) > 0, CL_INVALID_VALUE);
  std::vector<std::int64_t> properties;
  if (list[0] == CL_DEVICE_PARTITION_BY_NAMES_INTEL) {
    do {
      properties.push_back(*list);
    } while (*list++ != CL_PARTITION_BY_NAMES_LIST_END_INTEL);
    return properties;
  }
  if (list[0] != CL_DEVICE_PARTITION_BY_COUNTS) {
    require(list[1] > 0, CL_INVALID_VALUE);
    return {list[0], list[1]};
  }
  for (; *list != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END; ++list) {
    require(*list > 0, CL_INVALID_DEVICE_PARTITION_COUNT);
    properties.push_back(*list);
  }
  return properties;
}

void create_sub_devices(cl_device_id handle, const cl_device_partition_property* properties,
                        cl_uint room, cl_device_id* devices, cl_uint* count) {
  const std::shared_ptr<Device> device = Device::from(handle).share();
  DeviceList parts;
  const std::size_t needed =
      device->partition(read_partition(*device, properties), devices != nullptr ? room : 0, parts);
  require(devices == nullptr || needed <= room, CL_INVALID_VALUE);
  for (const auto& part : parts) part->retain();
  give_list(handles_of(parts), room, devices, nullptr);
  if (count != nullptr) *count = static_cast<cl_uint>(needed);
}

void get_host_timer(cl_device_id device, cl_ulong* host_time) {
  Device::from(device);
  require(host_time != nullptr, CL_INVALID_VALUE);
  *host_time = clock_now();
}

/// Profiling times are on the client's clock, so that is every device's timer too.
void get_device_and_host_timer(cl_device_id device, cl_ulong* device_time, cl_ulong* host_time) {
  get_host_timer(device, host_time);
  require(device_time != nullptr, CL_INVALID_VALUE);
  *device_time = *host_time;
}

/// A root device has no count.
template <void (*Change)(cl_device_id)>
void if_sub_device(cl_device_id handle) {
  const Device* device = Device::find(handle);
  if (device == nullptr || device->parent() != nullptr) Change(handle);
}

}  // namespace

void add_device_calls(cl_icd_dispatch& table) {
  table.clGetDeviceInfo = entry<get_device_info>;
  table.clGetHostTimer = entry<get_host_timer>;
  table.clGetDeviceAndHostTimer = entry<get_device_and_host_timer>;
  table.clCreateSubDevices = entry<create_sub_devices>;
  table.clRetainDevice = table.clRetainDeviceEXT = entry<if_sub_device<retain<Device>>>;
  table.clReleaseDevice = table.clReleaseDeviceEXT = entry<if_sub_device<release<Device>>>;
}

}  // namespace vcl::icd
