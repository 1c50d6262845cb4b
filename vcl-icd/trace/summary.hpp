#pragma once

#include <map>
#include <vector>

#include "vcl-icd/trace/span.hpp"

namespace vcl::trace {

/// Totals over a run. Not thread-safe.
class Summary {
 public:
  /// `name` must be a literal. `waited` is the part of the call for which it was blocked.
  void add_call(const char* name, std::uint64_t waited);
  void add(const Span& span);

  /// For a run of `duration` nanoseconds.
  [[nodiscard]] std::vector<std::string> lines(std::uint64_t duration) const;

 private:
  struct Use {
    std::uint64_t commands = 0;
    std::uint64_t busy = 0;
    std::uint64_t until = 0;
  };

  struct Waits {
    std::uint64_t count = 0;
    std::uint64_t total = 0;
    std::uint64_t longest = 0;
  };

  using Pair = std::pair<std::string, std::string>;

  std::map<Pair, Use> devices_;          // by node and device
  std::map<Pair, std::uint64_t> links_;  // by sender and receiver
  std::map<const char*, Waits> calls_;
};

}  // namespace vcl::trace
