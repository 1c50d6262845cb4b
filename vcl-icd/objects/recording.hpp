#pragma once

#include <map>
#include <set>

#include "vcl-icd/objects/request.hpp"

namespace vcl::icd {

/// The instructions of a sequence or a command buffer, and all that they may touch. An `add` that
/// throws has added nothing.
class Recording {
 public:
  void add(const LaunchRequest& request, std::vector<instruction::Increment> steps = {});
  void add(const CopyRequest& request);
  void add(const DriverRequest& request);

  /// Lets any of its launches do all this too.
  void add_reach(const Footprint& reach);

  void begin_loop(std::uint64_t turns);
  void end_loop(const std::optional<Portion>& count);
  void swap(const std::shared_ptr<Memory>& first, const std::shared_ptr<Memory>& second);
  void exit_if(const Portion& number, Comparison comparison, Number value);
  void send(std::uint32_t peer, const Portion& source);
  void receive(std::uint32_t peer, const Portion& target);

  [[nodiscard]] std::size_t open_loops() const { return open_loops_; }
  [[nodiscard]] const std::vector<Instruction>& instructions() const { return instructions_; }
  /// The members of its group that its messages name.
  [[nodiscard]] const std::set<std::uint32_t>& peers() const { return peers_; }

  /// As if it were one launch.
  [[nodiscard]] const Footprint& footprint() const { return footprint_; }
  /// Those of all its launches.
  [[nodiscard]] VirtualMemory::Kinds reached_kinds() const { return reached_kinds_; }
  /// One for each launch among the instructions.
  [[nodiscard]] const auto& executables() const { return executables_; }

  /// With the names that the kernels have on `device`.
  [[nodiscard]] std::vector<Instruction> instructions_for(const PhysicalDevice& device) const;
  /// A copy that only runs, with `replace(memory)` in place of each memory object.
  [[nodiscard]] Recording on_other_memory(
      const std::function<std::shared_ptr<Memory>(Memory&)>& replace) const;

 private:
  void require_room(std::size_t more = 1) const;
  std::uint32_t name(const std::shared_ptr<Memory>& memory);
  instruction::Part use(const Portion& portion, bool reads, bool writes);
  void note(Footprint::Access access);

  std::vector<Instruction> instructions_;
  Footprint footprint_;
  std::map<const Memory*, std::uint32_t> names_;
  std::vector<std::shared_ptr<Executable>> executables_;
  std::map<std::pair<std::size_t, Box>, std::size_t> noted_;  // places among the accesses
  std::set<std::uint32_t> peers_;
  VirtualMemory::Kinds reached_kinds_;
  std::size_t open_loops_ = 0;
  bool certain_ = true;  // that the next instruction will run, on the objects that it names
};

}  // namespace vcl::icd
