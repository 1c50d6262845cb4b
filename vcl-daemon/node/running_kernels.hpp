#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/descriptor.hpp"

namespace vcl::daemon {

/// The names of the kernels that a worker's drivers have. They are kept in a file that it shares
/// with its listener, which can so tell what was running however the worker died.
class RunningKernels {
 public:
  struct Entry {
    std::atomic<std::uint32_t> launches;
    std::array<char, 124> name;
  };

  struct CountDown {
    void operator()(Entry* entry) const { --entry->launches; }
  };
  /// Counts one launch as running for as long as it lives.
  using Mark = std::unique_ptr<Entry, CountDown>;

  // ---- For the listener ----
  static Descriptor make_file();
  static std::vector<std::string> read(const Descriptor& file);

  // ---- For the worker; thread-safe ----
  static void attach(const Descriptor& file);
  /// Null if there is no room for another name.
  static Entry* entry_for(std::string_view name);
  static Mark mark(Entry* entry) {
    if (entry != nullptr) ++entry->launches;
    return Mark(entry);
  }
};

}  // namespace vcl::daemon
