#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "common/descriptor.hpp"
#include "vcl-cli/environment.hpp"

namespace vcl::cli {

/// Work in a process of its own, since the loader reads its environment only once, and a driver
/// may crash or hang.
class Probe {
 public:
  /// `work` runs with exactly `environment`, and calls `report`.
  Probe(const Variables& environment, const std::function<void()>& work);

  /// `name` is one word.
  static void report(const std::string& name, const std::string& value);

  struct Result {
    std::multimap<std::string, std::string> facts;
    std::string failure;  ///< empty if the work came to its end
    std::string logged;   ///< the last error that VCL logged

    /// Empty if it was not reported.
    [[nodiscard]] std::string fact(const std::string& name) const;
  };

  /// Gives up once it has printed nothing for `patience`.
  Result finish(std::chrono::milliseconds patience);

 private:
  Descriptor output_;
  std::optional<process::Child> child_;
};

}  // namespace vcl::cli
