#include "vcl-daemon/policy/device_choice.hpp"

#include <CL/cl_ext.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

namespace vcl::daemon {
namespace {

/// Nothing unless `item` is BUS:DEVICE.FUNCTION, perhaps after a domain of any number of digits.
std::optional<std::string> typed_pci_address(std::string_view item) {
  std::vector<unsigned> numbers;
  for (const std::string_view part : text::split(item, ":.")) {
    const auto [end, error] = std::from_chars(part.begin(), part.end(), numbers.emplace_back(), 16);
    if (error != std::errc() || end != part.end()) return {};
  }
  if (numbers.size() == 3) numbers.insert(numbers.begin(), 0);
  if (numbers.size() != 4 || item.find(':') == std::string_view::npos) return {};
  return pci_address(numbers[0], numbers[1], numbers[2], numbers[3]);
}

}  // namespace

std::string type_name(const DeviceFacts& device) {
  const auto bits = device.value<cl_device_type>(CL_DEVICE_TYPE);
  if ((bits & CL_DEVICE_TYPE_CPU) != 0) return "cpu";
  if ((bits & CL_DEVICE_TYPE_GPU) != 0) return "gpu";
  return (bits & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? "accelerator" : "custom";
}

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

std::string pci_address(const DeviceFacts& device) {
  if (const auto khr = device.list<cl_uint>(CL_DEVICE_PCI_BUS_INFO_KHR); khr.size() == 4) {
    return pci_address(khr[0], khr[1], khr[2], khr[3]);
  }
  if (device.find(pci_bus_id_nv) != nullptr) {
    const auto slot = device.value<cl_uint>(pci_slot_id_nv);
    return pci_address(device.value<cl_uint>(pci_domain_id_nv),
                       device.value<cl_uint>(pci_bus_id_nv), slot >> 3U, slot & 7U);
  }
  const auto amd = device.list<std::uint8_t>(CL_DEVICE_TOPOLOGY_AMD);
  return amd.size() < 3 ? "" : pci_address(0, amd.end()[-3], amd.end()[-2], amd.end()[-1]);
}

bool names_device(std::string_view item, const DeviceFacts& device, std::size_t index) {
  const std::string word = text::lower(text::with_plain_spaces(item));
  if (word == "all") return true;
  // A longer number is a model's, such as 4090.
  if (const auto number = text::to_unsigned(word); number && word.size() <= 2) {
    return *number == index;
  }
  if (word == "cpu" || word == "gpu" || word == "accelerator" || word == "custom") {
    return word == type_name(device);
  }
  if (const auto address = typed_pci_address(word)) return *address == pci_address(device);
  return std::ranges::any_of(std::array{CL_DEVICE_NAME, CL_DEVICE_VENDOR}, [&](auto property) {
    return text::lower(device.text(property)).find(word) != std::string::npos;
  });
}

bool any_names_device(std::span<const std::string> items, const DeviceFacts& device,
                      std::size_t index) {
  return std::ranges::any_of(items,
                             [&](const auto& item) { return names_device(item, device, index); });
}

}  // namespace vcl::daemon
