#pragma once

#include "kernel-analysis/spirv/self_contained.hpp"
#include "kernel-analysis/summary/summary.hpp"
#include "vcl-icd/objects/binary.hpp"
#include "vcl-icd/objects/context.hpp"

namespace vcl::merge {
class KernelRecord;
}

namespace vcl::icd {

class ProgramAnalysis;

/// All that it takes to build a program, now or on another device later.
struct BuildInputs {
  /// With no ids of its own yet. The objects must have been built there.
  [[nodiscard]] Build for_member(const Member& member) const;

  Build build;
  Binary given;  ///< If the program was made from binaries.
  std::vector<std::shared_ptr<Executable>> objects;
};

/// What one node has made of a program for one device.
class NodeProgram {
 public:
  NodeProgram(Link& link, ProgramId named, Built facts);
  ~NodeProgram() { link_.post(Release{id}); }
  NodeProgram(const NodeProgram&) = delete;
  NodeProgram& operator=(const NodeProgram&) = delete;

  struct Kernel {
    std::uint32_t index;  ///< In this build. Drivers list kernels in any order.
    /// Those that the node has, so that a launch carries only changes.
    std::vector<ArgumentValue> sent_arguments;
  };

  /// Finds each of `shown`, and returns false if one is missing or takes other arguments.
  bool match(const std::vector<KernelFacts>& shown);

  /// Gives a launch of one of those the names that the node knows.
  void address(Launch& launch) const {
    launch.program = id;
    launch.kernel = kernels[launch.kernel].index;
  }

  const ProgramId id;
  const Built built;
  std::vector<Kernel> kernels;  ///< In the order of those that it has matched.

 private:
  Link& link_;
};

/// A program as built for a logical device: a NodeProgram on each member that could build it.
class Executable : public std::enable_shared_from_this<Executable> {
 public:
  struct KernelState {
    std::size_t held_launches = 0;              ///< That are enqueued, and not yet planned.
    bool is_journalled = false;                 ///< Some launch of it has been.
    std::optional<bool> could_follow_pointers;  ///< To judge by the types of its parameters.
    std::optional<const analysis::KernelSummary*> summary;
    std::shared_ptr<merge::KernelRecord> record;
    std::shared_ptr<merge::KernelRecord> record_for_journal;
  };

  Executable(std::shared_ptr<Binding> owner, std::shared_ptr<const BuildInputs> from, Built facts);
  ~Executable() { binding->executables.erase(entry_); }
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  KernelState& kernel(std::uint32_t index) { return kernels_[index]; }
  [[nodiscard]] std::optional<std::uint32_t> find_kernel(std::string_view name) const;

  /// Of program scope. They live in the node's program, and cannot be listed or moved.
  [[nodiscard]] bool has_variables() const;

  /// Null if it has not been built there.
  [[nodiscard]] NodeProgram* on(const PhysicalDevice& device) const;
  /// `program` must have matched its kernels.
  void add(const Member& member, std::shared_ptr<NodeProgram> program);
  /// Drops what it has on devices that are not members, and what it has learnt of the members.
  void follow_binding();
  /// Builds it for a device that is to become a member. `done` runs under the lock, with the reason
  /// why it cannot run there as the program was told that it would, or with an empty text.
  void extend(const Member& member, std::function<void(std::string)> done);

  /// Null while there is none. It may rest on assumptions that the nodes have yet to confirm.
  const analysis::KernelSummary* summary(std::uint32_t kernel);
  /// Null until they have.
  const analysis::KernelSummary* trusted_summary(std::uint32_t kernel);

  /// Null unless it is made from SPIR-V that shows the kernel to be such a one.
  const analysis::SelfContained* self_contained(const std::string& kernel);

  /// What its kernels may do that makes a second run differ from the first.
  struct Traits {
    bool prints = false;
    bool depends_on_timing = false;
  };

  const std::shared_ptr<Binding> binding;
  const std::shared_ptr<const BuildInputs> inputs;
  Built built;                        ///< The home's, with limits that hold on all members.
  std::optional<std::string> binary;  ///< Fetched when it is first asked for.
  std::shared_ptr<ProgramAnalysis> analysis;
  bool has_run = false;
  std::optional<Traits> traits;  ///< Once a journal has needed them.

 private:
  const std::list<Executable*>::iterator entry_;
  std::vector<std::pair<std::shared_ptr<PhysicalDevice>, std::shared_ptr<NodeProgram>>> programs_;
  std::vector<KernelState> kernels_;
  std::optional<std::map<std::string, analysis::SelfContained>> self_contained_;  // once asked for
};

/// It is the first member that counts.
struct BuildResult {
  cl_int error = CL_SUCCESS;
  std::string log;
  std::shared_ptr<Executable> executable;  ///< Null after an error.
  std::optional<std::string> other_log;    ///< Of another member that has failed.
};

/// Asks all the members at once, and does not wait. `done` runs under the lock.
void build_on(const std::shared_ptr<Binding>& binding,
              const std::shared_ptr<const BuildInputs>& inputs,
              std::function<void(BuildResult)> done);

/// A program of VCL's own making, which is built in the background.
struct OwnProgram {
  static std::shared_ptr<const OwnProgram> start(const std::shared_ptr<Binding>& binding,
                                                 std::string source, std::string options = "");

  StepRef built = std::make_shared<Step>(SiteId::client);  ///< Ends when there is a result.
  BuildResult result;
};

}  // namespace vcl::icd
