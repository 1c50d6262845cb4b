#pragma once

#include <list>
#include <string>
#include <vector>

#include "vcl-cli/environment.hpp"

namespace vcl::cli {

/// Private daemons on loopback. They cannot outlive this process: the kernel then tells them to
/// end.
class LocalCluster {
 public:
  ~LocalCluster();

  /// Starts `count` daemons at once, and returns their addresses when they all serve.
  std::vector<Endpoint> start(const std::string& vcld, unsigned count, const std::string& key_file,
                              const Variables& environment);

 private:
  std::list<process::Child> daemons_;
};

}  // namespace vcl::cli
