#include "vcl-icd/objects/forwarding.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <cstring>

#include "common/descriptor.hpp"
#include "common/text.hpp"
#include "vcl-icd/objects/extensions.hpp"

namespace vcl::icd {
namespace {

using NameList = std::vector<cl_name_version>;

constexpr cl_version version_1 = CL_MAKE_VERSION(1, 0, 0);
constexpr cl_version version_3 = CL_MAKE_VERSION(3, 0, 0);

std::string encoded(const auto& value) { return std::string(bytes_of(value)); }
std::string encoded(const std::string& words) { return words + '\0'; }
std::string encoded(const NameList& list) {
  std::string bytes;
  for (const cl_name_version& entry : list) bytes += bytes_of(entry);
  return bytes;
}

/// Changes a property, if the driver has it.
void amend(DeviceFacts& facts, cl_device_info name, const auto& value) {
  const auto found = std::ranges::find(facts.properties, name, &DeviceProperty::name);
  if (found != facts.properties.end()) found->bytes = encoded(value);
}

/// Adds a property, unless the driver has it.
void supply(DeviceFacts& facts, cl_device_info name, const auto& value) {
  if (facts.find(name) == nullptr) facts.properties.push_back({name, encoded(value)});
}

cl_name_version named(std::string_view name, cl_version version) {
  cl_name_version entry{version};
  name.copy(entry.name, sizeof entry.name - 1);
  return entry;
}

std::string_view name_of(const cl_name_version& entry) {
  return {entry.name, ::strnlen(entry.name, sizeof entry.name)};
}

NameList filtered(const DeviceFacts& facts, cl_device_info name, const auto& is_dropped) {
  NameList list = facts.list<cl_name_version>(name);
  std::erase_if(list, is_dropped);
  return list;
}

/// From a list of words, each of which may end as "SPIR-V_1.2" does.
NameList with_versions(const std::string& words, cl_version otherwise) {
  NameList list;
  for (const std::string_view word : text::split(words, " ;")) {
    const std::string_view end = word.substr(word.size() - std::min<std::size_t>(4, word.size()));
    const bool has_version = end.size() == 4 && end[0] == '_' && end[2] == '.';
    list.push_back(has_version ? named(word.substr(0, word.size() - end.size()),
                                       CL_MAKE_VERSION(end[1] - '0', end[3] - '0', 0))
                               : named(word, otherwise));
  }
  return list;
}

NameList features_of_version_2(const DeviceFacts& facts, bool has_language) {
  const bool has_images = facts.value<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE;
  NameList features;
  const auto add_if = [&](bool is_there, const std::string& names) {
    if (!is_there) return;
    for (const std::string_view name : text::split(names, " ")) {
      features.push_back(named("__opencl_c_" + std::string(name), version_3));
    }
  };
  add_if(has_language,
         "atomic_order_acq_rel atomic_order_seq_cst atomic_scope_device generic_address_space "
         "program_scope_global_variables work_group_collective_functions");
  add_if(facts.text(CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE", "int64");
  add_if(facts.has_extension("cl_khr_fp64"), "fp64");
  add_if(facts.value<cl_uint>(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0, "subgroups");
  add_if(has_images, "images");
  add_if(has_images && has_language, "read_write_images");
  add_if(facts.has_extension("cl_khr_3d_image_writes"), "3d_image_writes");
  return features;
}

/// Answers the queries of 3.0 for a device of 2.x, which has their features and cannot say so.
void describe_as_version_3(DeviceFacts& facts) {
  const bool has_language = facts.text(CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 2";
  const auto group = facts.value<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const cl_uint wavefront = std::max(facts.value<cl_uint>(CL_DEVICE_WAVEFRONT_WIDTH_AMD), 1U);
  const bool has_sub_groups = facts.has_extension("cl_khr_subgroups");
  supply(facts, CL_DEVICE_MAX_NUM_SUB_GROUPS, cl_uint(has_sub_groups ? group / wavefront : 0));
  supply(facts, CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, cl_bool(has_sub_groups));
  supply(facts, CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, std::size_t{wavefront});
  supply(facts, CL_DEVICE_IL_VERSION, std::string());
  supply(facts, CL_DEVICE_NUMERIC_VERSION, version_3);
  supply(facts, CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, std::string("v0000-01-01-00"));
  supply(facts, CL_DEVICE_EXTENSIONS_WITH_VERSION,
         with_versions(facts.text(CL_DEVICE_EXTENSIONS), version_1));
  supply(facts, CL_DEVICE_ILS_WITH_VERSION, with_versions(facts.text(CL_DEVICE_IL_VERSION), 0));
  supply(facts, CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION,
         with_versions(facts.text(CL_DEVICE_BUILT_IN_KERNELS), version_1));
  supply(facts, CL_DEVICE_OPENCL_C_FEATURES, features_of_version_2(facts, has_language));
  supply(facts, CL_DEVICE_OPENCL_C_ALL_VERSIONS,
         NameList{named("OpenCL C", version_1), named("OpenCL C", CL_MAKE_VERSION(1, 1, 0)),
                  named("OpenCL C", CL_MAKE_VERSION(1, 2, 0)), named("OpenCL C", version_3)});

  constexpr cl_bitfield least = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
  const cl_bitfield atomics = has_language ? least | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
                                                 CL_DEVICE_ATOMIC_ORDER_SEQ_CST |
                                                 CL_DEVICE_ATOMIC_SCOPE_DEVICE
                                           : least;
  supply(facts, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, atomics);
  supply(facts, CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL);
  for (const cl_device_info feature :
       {CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT,
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT}) {
    supply(facts, feature, cl_bool(has_language));
  }
  supply(facts, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, cl_bitfield{0});
  supply(facts, CL_DEVICE_PIPE_SUPPORT, cl_bool{CL_FALSE});
}

/// OpenCL 2.x and OpenCL C 2.0 promise pipes and device queues, and 3.1 has calls that VCL lacks.
/// A build may still ask for any language that the driver takes.
void show_versions(DeviceFacts& facts) {
  const auto shown = [](std::string version, std::string_view lead, std::string_view number) {
    return version.starts_with(lead) ? version.replace(lead.size() - 2, 3, number) : version;
  };
  const auto as_3_0 = [&](const std::string& version) {
    return shown(shown(version, "OpenCL 2.", "3.0"), "OpenCL 3.", "3.0");
  };
  facts.platform.version = as_3_0(facts.platform.version);
  amend(facts, CL_DEVICE_VERSION, as_3_0(facts.text(CL_DEVICE_VERSION)));
  if (facts.text(CL_DEVICE_VERSION).starts_with("OpenCL 3."))
    amend(facts, CL_DEVICE_NUMERIC_VERSION, version_3);
  amend(facts, CL_DEVICE_OPENCL_C_VERSION,
        shown(facts.text(CL_DEVICE_OPENCL_C_VERSION), "OpenCL C 2.", "1.2"));
  amend(facts, CL_DEVICE_OPENCL_C_ALL_VERSIONS,
        filtered(facts, CL_DEVICE_OPENCL_C_ALL_VERSIONS,
                 [](const auto& entry) { return CL_VERSION_MAJOR(entry.version) == 2; }));
}

/// Neither kind has atomics that the host or another device sees while a kernel runs.
void show_pointers(DeviceFacts& facts) {
  constexpr cl_bitfield buffers =
      CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
  const bool has_any = facts.addressing != Addressing::none;
  amend(facts, CL_DEVICE_SVM_CAPABILITIES,
        facts.value<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES) & (has_any ? buffers : 0));
  if (!has_any) return;
  constexpr cl_bitfield access =
      CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
  supply(facts, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, access);
  supply(facts, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL, access);
  supply(facts, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, access);
  supply(facts, CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
         facts.addressing == Addressing::worker ? access : 0);
  supply(facts, CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL, cl_bitfield{0});
}

void show_extensions(DeviceFacts& facts) {
  const auto all_but_icd = platform_extensions().subspan(1);
  NameList own(all_but_icd.begin(), all_but_icd.end());
  if (facts.addressing != Addressing::none)
    own.push_back(named("cl_intel_unified_shared_memory", version_1));

  std::string names;
  const std::string drivers = facts.text(CL_DEVICE_EXTENSIONS);
  for (const std::string_view name : text::split(drivers, " ")) {
    if (is_forwarded(name)) (names += name) += ' ';
  }
  amend(facts, CL_DEVICE_EXTENSIONS, names + names_of(own));
  NameList list = filtered(facts, CL_DEVICE_EXTENSIONS_WITH_VERSION,
                           [](const auto& entry) { return !is_forwarded(name_of(entry)); });
  std::ranges::copy(own, std::back_inserter(list));
  amend(facts, CL_DEVICE_EXTENSIONS_WITH_VERSION, list);
}

void hide_the_rest(DeviceFacts& facts) {
  for (const cl_device_info absent :
       {CL_DEVICE_HOST_UNIFIED_MEMORY, CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_MAX_PIPE_ARGS,
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, CL_DEVICE_PIPE_MAX_PACKET_SIZE,
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
        CL_DEVICE_MAX_ON_DEVICE_QUEUES, CL_DEVICE_MAX_ON_DEVICE_EVENTS}) {
    amend(facts, absent, cl_uint{0});
  }
  if (!facts.has_extension("cl_khr_image2d_from_buffer")) {
    amend(facts, CL_DEVICE_IMAGE_PITCH_ALIGNMENT, cl_uint{0});
    amend(facts, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, cl_uint{0});
  }
  amend(facts, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, cl_bitfield{0});
  amend(facts, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, cl_bitfield{0});
  amend(facts, CL_DEVICE_EXECUTION_CAPABILITIES, cl_bitfield{CL_EXEC_KERNEL});
  amend(facts, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES,
        cl_bitfield{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE});
  amend(facts, CL_DEVICE_OPENCL_C_FEATURES,
        filtered(facts, CL_DEVICE_OPENCL_C_FEATURES, [](const auto& entry) {
          return name_of(entry) == "__opencl_c_pipes" ||
                 name_of(entry) == "__opencl_c_device_enqueue";
        }));
  // Video and depth-stencil formats belong to extensions that are not forwarded.
  for (ImageFormats& list : facts.image_formats) {
    std::erase_if(list.formats, [](const ImageFormat& format) { return pixel_size(format) == 0; });
  }
}

}  // namespace

DeviceFacts forwarded_part(DeviceFacts facts) {
  if (facts.text(CL_DEVICE_VERSION).starts_with("OpenCL 2.")) describe_as_version_3(facts);
  show_versions(facts);
  show_pointers(facts);
  show_extensions(facts);
  hide_the_rest(facts);
  return facts;
}

}  // namespace vcl::icd
