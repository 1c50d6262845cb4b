#pragma once

#include <filesystem>

#include "vcl-daemon/driver/build_cache.hpp"
#include "vcl-daemon/driver/executable.hpp"

namespace vcl::daemon {

struct BuildResult {
  Built built;
  std::shared_ptr<Executable> executable;  ///< null if it failed
};

/// Not for two threads at once: it makes `folder` the process's working folder while it runs.
BuildResult build_program(const Build& request, const std::shared_ptr<Device>& device,
                          std::span<const std::shared_ptr<Executable>> objects,
                          const std::filesystem::path& folder, const BuildCache& cache);

}  // namespace vcl::daemon
