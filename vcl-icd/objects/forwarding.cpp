#include "vcl-icd/objects/forwarding.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "common/descriptor.hpp"
#include "common/text.hpp"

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
  // Of the two families, these have queries that no node answers.
  if (extension == "cl_khr_spirv_queries" || extension == "cl_khr_subgroup_named_barrier") {
    return false;
  }
  return std::ranges::count(names, extension) > 0 || extension.starts_with("cl_khr_spirv_") ||
         extension.starts_with("cl_khr_subgroup");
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

/// OpenCL 2.x and OpenCL C 2.0 make SVM, pipes and device queues mandatory.
void lower_version_2(DeviceFacts& facts) {
  const auto lower_text = [&](cl_device_info name, const std::string& lead) {
    if (!facts.text(name).starts_with(lead + "2.")) return;
    amend(facts, name, [&](std::string bytes) { return bytes.replace(lead.size(), 3, "1.2"); });
  };
  lower_text(CL_DEVICE_VERSION, "OpenCL ");
  lower_text(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C ");

  if (CL_VERSION_MAJOR(facts.value<cl_version>(CL_DEVICE_NUMERIC_VERSION)) == 2) {
    const cl_version lowered = CL_MAKE_VERSION(1, 2, 0);
    amend(facts, CL_DEVICE_NUMERIC_VERSION, [&](auto&) { return std::string(bytes_of(lowered)); });
  }
  std::string languages;
  for (const cl_name_version& entry :
       facts.list<cl_name_version>(CL_DEVICE_OPENCL_C_ALL_VERSIONS)) {
    if (CL_VERSION_MAJOR(entry.version) != 2) languages += bytes_of(entry);
  }
  amend(facts, CL_DEVICE_OPENCL_C_ALL_VERSIONS, [&](auto&) { return languages; });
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

std::string names_of(std::span<const cl_name_version> list) {
  return text::join(list, " ", &cl_name_version::name);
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
  lower_version_2(facts);
  // Video and depth-stencil formats belong to extensions that are not forwarded.
  for (ImageFormats& list : facts.image_formats) {
    std::erase_if(list.formats, [](const ImageFormat& format) { return pixel_size(format) == 0; });
  }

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

}  // namespace vcl::icd
