#include "vcl-daemon/driver/device_facts.hpp"

#include <CL/cl_ext.h>

#include <array>

#include "vcl-wire/config/log.hpp"

namespace vcl::daemon {
namespace {

// Names that Debian's headers lack.
constexpr cl_device_info first_attribute_amd = 0x4030;
constexpr cl_device_info kernel_clock_capabilities = 0x1076;
constexpr cl_device_info spirv_capabilities = 0x12BB;
constexpr cl_device_info half_atomic_capabilities = 0x4233;

/// The core's names, and those of the extensions that the client passes on.
constexpr auto property_names = std::to_array<std::pair<cl_device_info, cl_device_info>>({
    {CL_DEVICE_TYPE, kernel_clock_capabilities},
    {spirv_instruction_sets, spirv_capabilities},
    {CL_DEVICE_MAX_NAMED_BARRIER_COUNT_KHR, CL_DEVICE_MAX_NAMED_BARRIER_COUNT_KHR},
    {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, pci_domain_id_nv},
    {first_attribute_amd, CL_DEVICE_LOCAL_MEM_BANKS_AMD + 4},
    {CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM, CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM},
    {CL_DEVICE_SPIR_VERSIONS, CL_DEVICE_SPIR_VERSIONS},
    {CL_DEVICE_SUB_GROUP_SIZES_INTEL, CL_DEVICE_SUB_GROUP_SIZES_INTEL},
    {CL_DEVICE_AVC_ME_VERSION_INTEL, CL_DEVICE_AVC_ME_SUPPORTS_PREEMPTION_INTEL},
    {CL_DEVICE_PCI_BUS_INFO_KHR, CL_DEVICE_PCI_BUS_INFO_KHR},
    {CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT, half_atomic_capabilities},
    {CL_DEVICE_IP_VERSION_INTEL, CL_DEVICE_FEATURE_CAPABILITIES_INTEL},
});

std::string strings_behind(const std::string& pointers) {
  std::string all;
  for (std::size_t at = 0; at + sizeof(char*) <= pointers.size(); at += sizeof(char*)) {
    const char* text = nullptr;
    std::memcpy(static_cast<void*>(&text), &pointers[at], sizeof text);
    (all += text) += '\0';
  }
  return all;
}

/// The client sizes pixels as the specification does, where the "x" of CL_Rx and its kin takes up a
/// channel. Oclgrind gives it no room, so there such images would be read and written wrongly.
bool has_other_pixel_size(Driver& driver, cl_context context, const cl_image_format& format) {
  const auto [order, type] = format;
  const bool packed = type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
  if (packed || (order != CL_Rx && order != CL_RGx && order != CL_RGBx)) return false;
  const auto size_with = [&](cl_channel_order channels) {
    const cl_image_format probed{channels, format.image_channel_data_type};
    const cl_image_desc one_pixel{CL_MEM_OBJECT_IMAGE2D, 1, 1};
    const auto image = driver.own(clCreateImage(context, 0, &probed, &one_pixel, nullptr, nullptr));
    return query<std::size_t>(clGetImageInfo, image.get(), CL_IMAGE_ELEMENT_SIZE);
  };
  return size_with(order) != size_with(CL_R) * (2 + order - CL_Rx);
}

std::vector<ImageFormat> supported_formats(Driver& driver, cl_context context, cl_mem_flags access,
                                           cl_mem_object_type type) {
  std::vector<ImageFormat> formats;
  for (auto format :
       query_list<cl_image_format>(clGetSupportedImageFormats, context, access, type)) {
    if (has_other_pixel_size(driver, context, format)) continue;
    formats.push_back({format.image_channel_order, format.image_channel_data_type});
  }
  return formats;
}

}  // namespace

std::string bus_address(cl_device_id device) {
  std::string address;
  for (const cl_device_info name : std::array<cl_device_info, 4>{
           CL_DEVICE_PCI_BUS_INFO_KHR, pci_domain_id_nv, pci_bus_id_nv, pci_slot_id_nv}) {
    address += query_bytes(clGetDeviceInfo, device, name).value_or("");
  }
  // Only its last three bytes are set: the bus, the device and the function.
  const std::string topology =
      query_bytes(clGetDeviceInfo, device, CL_DEVICE_TOPOLOGY_AMD).value_or("");
  return topology.size() < 3 ? address : address + topology.substr(topology.size() - 3);
}

DeviceFacts describe_device(const Device& device) {
  const auto guard = device.driver().guard();
  DeviceFacts facts{.platform = device.driver().platform, .addressing = device.addressing()};
  for (const auto& [first, last] : property_names) {
    for (cl_device_info name = first; name <= last; ++name) {
      if (auto bytes = query_bytes(clGetDeviceInfo, device.id(), name)) {
        const bool has_pointers = name == spirv_instruction_sets || name == spirv_extensions;
        facts.properties.push_back({name, has_pointers ? strings_behind(*bytes) : *bytes});
      }
    }
  }
  return facts;
}

std::vector<ImageFormats> image_formats_of(Device& device) {
  Driver& driver = device.driver();
  const auto guard = driver.guard();
  if (query<cl_bool>(clGetDeviceInfo, device.id(), CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE) return {};
  Native<cl_context> brief;
  if (const Outcome made = attempt([&] { brief = device.closed()->context(); }); made.failed()) {
    log::info("{}", made.cause);
    return {};
  }

  std::vector<ImageFormats> lists;
  for (const cl_mem_flags access :
       {CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY, CL_MEM_KERNEL_READ_AND_WRITE}) {
    for (cl_mem_object_type type = CL_MEM_OBJECT_IMAGE2D; type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
         ++type) {
      lists.push_back({access, type, supported_formats(driver, brief.get(), access, type)});
    }
  }
  return lists;
}

}  // namespace vcl::daemon
