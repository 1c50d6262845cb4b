#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "vcl-cli/environment.hpp"

namespace vcl::cli {

/// Private daemons on loopback. They cannot outlive this process: the kernel then tells them to
/// end.
class LocalCluster {
 public:
  LocalCluster() = default;
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  ~LocalCluster();

  /// Starts `count` daemons at once, and returns their addresses when they all serve.
  std::vector<Endpoint> start(const std::string& vcld, unsigned count, const std::string& key_file,
                              const Variables& environment);

 private:
  std::vector<pid_t> daemons_;
};

}  // namespace vcl::cli
