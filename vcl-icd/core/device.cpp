#include "vcl-icd/core/device.hpp"

#include <algorithm>
#include <cstdio>

#include "vcl-icd/core/store.hpp"
#include "vcl-wire/config/text.hpp"

namespace vcl::icd {
namespace {

/// Extensions that need nothing of the platform, or only what it forwards.
bool is_forwarded(std::string_view extension) {
  constexpr std::array<std::string_view, 39> names{"cl_khr_3d_image_writes",
                                                   "cl_khr_async_work_group_copy_fence",
                                                   "cl_khr_byte_addressable_store",
                                                   "cl_khr_create_command_queue",
                                                   "cl_khr_depth_images",
                                                   "cl_khr_device_uuid",
                                                   "cl_khr_expect_assume",
                                                   "cl_khr_extended_async_copies",
                                                   "cl_khr_extended_bit_ops",
                                                   "cl_khr_fp16",
                                                   "cl_khr_fp64",
                                                   "cl_khr_global_int32_base_atomics",
                                                   "cl_khr_global_int32_extended_atomics",
                                                   "cl_khr_il_program",
                                                   "cl_khr_int64_base_atomics",
                                                   "cl_khr_int64_extended_atomics",
                                                   "cl_khr_integer_dot_product",
                                                   "cl_khr_local_int32_base_atomics",
                                                   "cl_khr_local_int32_extended_atomics",
                                                   "cl_khr_pci_bus_info",
                                                   "cl_khr_select_fprounding_mode",
                                                   "cl_khr_spir",
                                                   "cl_khr_srgb_image_writes",
                                                   "cl_khr_work_group_uniform_arithmetic",
                                                   "cles_khr_int64",
                                                   "cl_amd_device_attribute_query",
                                                   "cl_amd_fp64",
                                                   "cl_amd_media_ops",
                                                   "cl_amd_media_ops2",
                                                   "cl_amd_popcnt",
                                                   "cl_amd_printf",
                                                   "cl_amd_vec3",
                                                   "cl_nv_compiler_options",
                                                   "cl_nv_device_attribute_query",
                                                   "cl_nv_pragma_unroll",
                                                   "cl_intel_subgroups",
                                                   "cl_intel_subgroups_char",
                                                   "cl_intel_subgroups_long",
                                                   "cl_intel_subgroups_short"};
  return std::ranges::count(names, extension) > 0 || extension.starts_with("cl_khr_spirv_") ||
         (extension.starts_with("cl_khr_subgroup") && extension != "cl_khr_subgroup_named_barrier");
}

/// Changes a property, if the driver has it.
void amend(DeviceFacts& facts, cl_device_info name, auto change) {
  const auto found = std::ranges::find(facts.properties, name, &DeviceProperty::name);
  if (found != facts.properties.end()) found->bytes = change(found->bytes);
}

void amend_bits(DeviceFacts& facts, cl_device_info name, cl_bitfield keep, cl_bitfield add) {
  const cl_bitfield bits = (facts.value<cl_bitfield>(name) & keep) | add;
  amend(facts, name, [&](auto&) { return std::string(bytes_of(bits)); });
}

void amend_list(DeviceFacts& facts, cl_device_info name, auto keep,
                std::span<const cl_name_version> more) {
  std::string bytes;
  for (const cl_name_version& entry : facts.list<cl_name_version>(name)) {
    if (keep(std::string_view(entry.name, ::strnlen(entry.name, sizeof entry.name)))) {
      bytes += bytes_of(entry);
    }
  }
  for (const cl_name_version& entry : more) bytes += bytes_of(entry);
  amend(facts, name, [&](auto&) { return bytes; });
}

DeviceFacts forwarded_part(DeviceFacts facts) {
  for (const cl_device_info absent :
       {CL_DEVICE_HOST_UNIFIED_MEMORY, CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_MAX_PIPE_ARGS,
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, CL_DEVICE_PIPE_MAX_PACKET_SIZE,
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
        CL_DEVICE_MAX_ON_DEVICE_QUEUES, CL_DEVICE_MAX_ON_DEVICE_EVENTS,
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT}) {
    amend(facts, absent, [](auto&) { return std::string(bytes_of(cl_uint{0})); });
  }
  for (const cl_device_info absent :
       {CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES}) {
    amend_bits(facts, absent, 0, 0);
  }
  amend_bits(facts, CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_KERNEL, 0);
  amend_bits(facts, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, 0,
             CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);

  // OpenCL 2.x makes SVM, pipes and device queues mandatory.
  amend(facts, CL_DEVICE_VERSION, [](std::string text) {
    return text.starts_with("OpenCL 2.") ? text.replace(7, 3, "1.2") : text;
  });

  const auto own = platform_extensions().subspan(1);  // all but cl_khr_icd
  std::string extensions;
  const std::string drivers = facts.text(CL_DEVICE_EXTENSIONS);
  for (const std::string_view name : text::split(drivers, " ")) {
    if (is_forwarded(name)) (extensions += name) += ' ';
  }
  amend(facts, CL_DEVICE_EXTENSIONS, [&](auto&) { return extensions + names_of(own) + '\0'; });
  amend_list(facts, CL_DEVICE_EXTENSIONS_WITH_VERSION, is_forwarded, own);
  amend_list(facts, CL_DEVICE_OPENCL_C_FEATURES,
             [](std::string_view name) {
               return name != "__opencl_c_pipes" && name != "__opencl_c_device_enqueue";
             },
             {});
  return facts;
}

Device::Limits limits_of(const DeviceFacts& facts) {
  const bool narrow = facts.value<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 32;
  return {!facts.text(CL_DEVICE_VERSION).starts_with("OpenCL 1."),
          facts.value<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
          std::max(facts.value<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U),
          narrow ? CL_UINT_MAX : CL_ULONG_MAX,
          facts.list<std::size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES)};
}

}  // namespace

std::span<const cl_name_version> platform_extensions() {
  static constexpr std::array<cl_name_version, 8> extensions{{
      {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_node_info"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_node_state"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_sharing"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_arg_access"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_sequence"},
      {CL_MAKE_VERSION(1, 0, 0), "cl_vcl_trace"},
      {CL_MAKE_VERSION(0, 9, 8), "cl_khr_command_buffer"},
  }};
  return extensions;
}

DeviceList distinct_devices(std::span<const cl_device_id> handles) {
  DeviceList devices;
  for (cl_device_id handle : handles) {
    auto device = Device::from(handle).share();
    if (std::ranges::count(devices, device) == 0) devices.push_back(std::move(device));
  }
  return devices;
}

std::string names_of(std::span<const cl_name_version> list) {
  std::string names;
  for (const cl_name_version& entry : list) (names += names.empty() ? "" : " ") += entry.name;
  return names;
}

Device::Device(Node& node, DeviceId id, DeviceFacts facts, std::shared_ptr<Device> parent)
    : node_(node),
      id_(id),
      facts_(forwarded_part(std::move(facts))),
      limits_(limits_of(facts_)),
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
