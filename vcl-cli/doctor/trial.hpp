#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>

#include "vcl-cli/environment.hpp"
#include "vcl-wire/io/descriptor.hpp"

namespace vcl::cli {

/// Work in a process of its own, since the loader reads its environment only once, and a driver
/// may crash or hang.
class Trial {
 public:
  /// `work` runs with exactly `environment`, and calls `tell`.
  Trial(const Variables& environment, const std::function<void()>& work);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// `name` is one word.
  static void tell(const std::string& name, const std::string& value);

  struct Result {
    std::multimap<std::string, std::string> facts;
    std::string mishap;  ///< empty if the work came to its end
    std::string logged;  ///< the last error that VCL logged

    /// Empty if it was not told.
    [[nodiscard]] std::string fact(const std::string& name) const;
  };

  /// Gives up once it has told nothing for `patience`.
  Result finish(std::chrono::milliseconds patience);

 private:
  pid_t pid_ = 0;
  Descriptor output_;
};

}  // namespace vcl::cli
