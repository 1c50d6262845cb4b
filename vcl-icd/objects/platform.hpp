#pragma once

#include <optional>

#include "vcl-icd/objects/cluster.hpp"

namespace vcl::icd {

/// A view of the cluster: all its devices, or those of one of the nodes' own platforms.
class Platform final : public ApiObject<Platform, cl_platform_id, CL_INVALID_PLATFORM> {
 public:
  explicit Platform(std::optional<PlatformFacts> native) : native_(std::move(native)) {}

  /// False with no node configured, and inside a worker.
  static bool is_offered();
  /// Those that the `platforms` setting shows. There is at least one.
  static std::vector<cl_platform_id> all();
  static Platform& of(const Device& device);
  /// Null stands for the first.
  static Platform& from_or_default(cl_platform_id handle) {
    return from(handle != nullptr ? handle : all().front());
  }

  [[nodiscard]] bool inherited() const override { return false; }

  /// For the whole cluster, these are VCL's and then the nodes' own in brackets, since programs
  /// look for a vendor's name in them.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string vendor() const;
  [[nodiscard]] std::string version() const;

  /// Its devices of `type`, in order. Throws if there is none.
  DeviceList devices(cl_device_type type);

 private:
  static Platform& showing(const std::optional<PlatformFacts>& native);

  const std::optional<PlatformFacts> native_;
  std::shared_ptr<Device> default_;
};

}  // namespace vcl::icd
