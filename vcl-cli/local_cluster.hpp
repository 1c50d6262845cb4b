#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "vcl-cli/environment.hpp"

namespace vcl::cli {

/// Private daemons on loopback, with a key of their own. Nothing of it can outlive this process:
/// the kernel then tells the daemons to end, and the key is in memory, not in a file.
class LocalCluster {
 public:
  LocalCluster();
  LocalCluster(const LocalCluster&) = delete;
  LocalCluster& operator=(const LocalCluster&) = delete;
  ~LocalCluster();

  /// Starts `count` daemons at once, and returns their addresses when they all serve.
  std::vector<Endpoint> start(const std::string& vcld, unsigned count,
                              const Variables& environment);

  /// Any process of this user can open it.
  const std::string& key_file() const { return key_file_; }

 private:
  std::string key_file_;
  std::vector<pid_t> daemons_;
};

}  // namespace vcl::cli
