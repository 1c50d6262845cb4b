// The memory that a part of a launch takes on its member.
#pragma once

#include "vcl-icd/merge/kernel_record.hpp"

namespace vcl::merge {

struct Windows {
  /// These two are by the footprint's objects. Objects whose bytes meet have the same ranges.
  std::vector<Range> needed;
  std::vector<Range> held;

  /// If they do not fit: the largest object, and the bytes that all would take.
  std::optional<std::size_t> misfit;
  std::uint64_t total = 0;
};

/// `needed` has the bytes of its store that each object must have side by side. `copies` is how
/// many of each object the device needs. It keeps what the device already holds if that fits.
Windows choose_windows(const icd::Footprint& footprint, const icd::PhysicalDevice& device,
                       std::vector<Range> needed, const std::vector<unsigned>& copies);

/// Those for one of a division's parts.
Windows windows_of(const icd::LaunchRequest& request, const Division& division, std::size_t part,
                   const icd::PhysicalDevice& device);

/// The place among the arguments of each of the footprint's objects.
std::vector<std::uint32_t> parameters_of_objects(const icd::LaunchRequest& request);

}  // namespace vcl::merge
