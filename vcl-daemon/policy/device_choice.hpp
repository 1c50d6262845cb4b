// Naming some of a node's devices, in the daemon's flags and in the limits of a key.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl::daemon {

/// cpu, gpu, accelerator or custom.
std::string type_name(const DeviceFacts& device);

/// As `lspci -D` writes it. Empty if the driver does not tell.
std::string pci_address(const DeviceFacts& device);
std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function);

/// `item` is "all", a number of up to two digits for the device at `index`, a type, a PCI address,
/// or else a part of the name or the vendor. Case does not matter.
bool names_device(std::string_view item, const DeviceFacts& device, std::size_t index);
bool any_names_device(std::span<const std::string> items, const DeviceFacts& device,
                      std::size_t index);

}  // namespace vcl::daemon
