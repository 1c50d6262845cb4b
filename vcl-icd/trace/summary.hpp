#pragma once

#include <map>
#include <vector>

#include "vcl-icd/trace/span.hpp"

namespace vcl::trace {

/// As in "1.5 MiB".
std::string size_text(std::uint64_t bytes);

/// Totals over a run. Not thread-safe.
class Summary {
 public:
  /// `name` must be a literal. `waited` is the part of the call for which it was blocked.
  void add_call(const char* name, std::uint64_t waited);
  void add(const Span& span);
  void add(const Sharing& launch);
  void add_round_trips(const std::string& node, std::uint64_t count) {
    round_trips_[node] += count;
  }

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

  struct Launches {
    std::uint64_t count = 0;
    std::uint64_t from_client = 0;
    std::uint64_t between_nodes = 0;
  };

  void add_kernel_lines(std::vector<std::string>& lines) const;

  using Pair = std::pair<std::string, std::string>;

  std::map<Pair, Use> devices_;                       // by node and device
  std::map<Pair, std::uint64_t> links_;               // by sender and receiver
  std::map<std::string, std::uint64_t> round_trips_;  // by node
  std::map<const char*, Waits> calls_;
  std::vector<std::string> migrations_;
  std::map<std::string, std::map<std::string, Launches>> kernels_;  // by name, and by how they ran
};

}  // namespace vcl::trace
