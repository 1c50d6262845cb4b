#pragma once

#include <set>

#include "vcl-icd/objects/command.hpp"
#include "vcl-wire/protocol/sequence.hpp"

namespace vcl::icd {

/// Sequences that exchange messages, each a command of its own queue. They wait for each other, so
/// none may come to depend on another. They are therefore planned at one moment, when nothing holds
/// any of them, and no member may touch what another writes.
class SequenceGroup {
 public:
  struct Member {
    Queue* queue;
    std::shared_ptr<const Recording> recording;
    CommandRef command;  ///< From when nothing holds it until it is planned.
  };

  /// Throws ClError unless they can run together.
  explicit SequenceGroup(std::vector<Member> members);

  /// Nothing holds `command` any more. The last such call plans all members, and gives the held
  /// followers of all to its command, or else postpones that one.
  void admit(std::size_t member, Command& command);

 private:
  void check_devices() const;
  void check_memory() const;
  void find_peers();
  StepRef plan();
  [[nodiscard]] Membership membership(GroupId group, std::uint32_t member) const;

  std::vector<Member> members_;
  std::vector<std::set<std::uint32_t>> peers_;  // of each: those that it names, or that name it
};

}  // namespace vcl::icd
