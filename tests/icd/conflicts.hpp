#pragma once

#include <CL/cl.h>

#include <utility>
#include <vector>

namespace vcl::test {

/// Has each of a model's commands wait for exactly those that it conflicts with.
class Conflicts {
 public:
  struct Use {
    std::size_t begin;
    std::size_t end;
    bool writes;
    cl_event event;
  };
  using History = std::vector<Use>;  ///< Of one array.

  /// Adds a use to the command that is being made.
  void use(History& history, std::size_t offset, std::size_t size, bool writes) {
    for (const Use& earlier : history) {
      if ((writes || earlier.writes) && offset < earlier.end && earlier.begin < offset + size) {
        wait_for(earlier.event);
      }
    }
    uses_.emplace_back(&history, Use{offset, offset + size, writes, nullptr});
  }
  void wait_for(cl_event event) { wait_list_.push_back(event); }

  [[nodiscard]] std::size_t count() const { return wait_list_.size(); }
  [[nodiscard]] const cl_event* wait_list() const {
    return wait_list_.empty() ? nullptr : wait_list_.data();
  }

  /// Ends the command, and has later ones follow its event.
  void record(cl_event event) {
    for (auto [history, use] : uses_) {
      use.event = event;
      history->push_back(use);
    }
    discard();
  }
  /// Ends one that will not run.
  void discard() {
    wait_list_.clear();
    uses_.clear();
  }

 private:
  std::vector<cl_event> wait_list_;
  std::vector<std::pair<History*, Use>> uses_;
};

}  // namespace vcl::test
