// What a node tells the client once, so that later calls are checked and answered without it.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace vcl {

struct NamedText {
  std::string name;
  std::string text;
  bool operator==(const NamedText&) const = default;
  void serialize(auto& archive) { archive(name, text); }
};

/// A driver's answer to one clGetDeviceInfo query.
struct DeviceProperty {
  cl_device_info name = 0;
  std::string bytes;
  void serialize(auto& archive) { archive(name, bytes); }
};

struct ImageFormat {
  cl_channel_order order = 0;
  cl_channel_type type = 0;
  friend bool operator==(const ImageFormat&, const ImageFormat&) = default;
  void serialize(auto& archive) { archive(order, type); }
};

/// 0 for a format that core OpenCL does not define.
std::uint64_t pixel_size(const ImageFormat& format);

struct ImageFormats {
  cl_mem_flags access = 0;
  cl_mem_object_type type = 0;
  std::vector<ImageFormat> formats;
  void serialize(auto& archive) { archive(access, type, formats); }
};

struct PlatformFacts {
  std::string name;
  std::string vendor;
  std::string version;

  friend bool operator==(const PlatformFacts&, const PlatformFacts&) = default;
  void serialize(auto& archive) { archive(name, vendor, version); }
};

/// Tells a node's devices apart, in every process and whatever others come or go.
enum class DeviceIdentity : std::uint64_t { none = 0 };

/// At which addresses a device's kernels can see memory.
enum class Addressing : std::uint8_t {
  none,    ///< At none that a program could know.
  driver,  ///< At those that its driver hands out, with clSVMAlloc.
  worker,  ///< At any that its worker maps.
};

// The queries of cl_khr_spirv_queries that give lists of pointers to strings. Among a device's
// properties they have the strings themselves, each with its NUL.
inline constexpr cl_device_info spirv_instruction_sets = 0x12B9;
inline constexpr cl_device_info spirv_extensions = 0x12BA;

// Names that Debian's headers lack.
inline constexpr cl_device_info pci_bus_id_nv = 0x4008;
inline constexpr cl_device_info pci_slot_id_nv = 0x4009;
inline constexpr cl_device_info pci_domain_id_nv = 0x400A;

struct DeviceFacts {
  std::vector<DeviceProperty> properties;  ///< only those that the driver answered
  std::vector<ImageFormats> image_formats;
  PlatformFacts platform;
  DeviceIdentity identity{};
  Addressing addressing = Addressing::none;

  [[nodiscard]] const std::string* find(cl_device_info name) const {
    for (const DeviceProperty& property : properties) {
      if (property.name == name) return &property.bytes;
    }
    return nullptr;
  }

  /// Empty if the driver did not answer.
  template <class T>
  [[nodiscard]] std::vector<T> list(cl_device_info name) const {
    const std::string* bytes = find(name);
    std::vector<T> values(bytes != nullptr ? bytes->size() / sizeof(T) : 0);
    if (!values.empty()) std::memcpy(values.data(), bytes->data(), values.size() * sizeof(T));
    return values;
  }

  /// Zero if the driver did not answer.
  template <class T>
  [[nodiscard]] T value(cl_device_info name) const {
    const std::vector<T> values = list<T>(name);
    return values.empty() ? T{} : values.front();
  }

  [[nodiscard]] std::string text(cl_device_info name) const {
    const std::string* bytes = find(name);
    return bytes != nullptr ? bytes->substr(0, bytes->find('\0')) : "";
  }

  [[nodiscard]] bool has_extension(const std::string& name) const {
    return (' ' + text(CL_DEVICE_EXTENSIONS) + ' ').find(' ' + name + ' ') != std::string::npos;
  }

  /// Some simulators say that they are of every type.
  [[nodiscard]] bool is_cpu() const {
    return (value<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  }

  void serialize(auto& archive) {
    archive(properties, image_formats, platform, identity, addressing);
  }
};

// Version 1 of the program binary holds the facts below, so their layout must stay.

enum class ParameterKind : std::uint8_t { unknown, value, buffer, image, sampler, local };

struct ParameterFacts {
  static constexpr bool is_frozen = true;

  ParameterKind kind = ParameterKind::unknown;  ///< unknown: the driver described nothing
  std::uint64_t size = 0;                       ///< of a value; 0 if it could not be found
  cl_kernel_arg_address_qualifier address = 0;
  cl_kernel_arg_access_qualifier access = 0;
  cl_kernel_arg_type_qualifier qualifiers = 0;
  std::string type;
  std::string name;
  void serialize(auto& archive) { archive(kind, size, address, access, qualifiers, type, name); }
};

/// One kernel, as built for one device.
struct KernelFacts {
  static constexpr bool is_frozen = true;

  std::string name;
  std::string attributes;
  std::vector<ParameterFacts> parameters;
  std::uint64_t work_group_size = 0;
  std::uint64_t preferred_multiple = 0;
  std::uint64_t local_memory = 0;  ///< without its local arguments
  std::uint64_t private_memory = 0;
  std::array<std::uint64_t, 3> required_size{};
  std::array<std::uint64_t, 3> global_size{};  ///< zeros unless it is a built-in kernel

  void serialize(auto& archive) {
    archive(name, attributes, parameters, work_group_size, preferred_multiple, local_memory,
            private_memory, required_size, global_size);
  }
};

}  // namespace vcl
