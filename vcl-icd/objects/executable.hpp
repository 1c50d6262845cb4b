#pragma once

#include "kernel-analysis/summary/summary.hpp"
#include "vcl-icd/objects/context.hpp"

namespace vcl::merge {
class KernelRecord;
}

namespace vcl::icd {

class ProgramAnalysis;

/// What a node has made of a program for one device. For the merged device it is that of the first
/// member, and has the others'.
class Executable : public std::enable_shared_from_this<Executable> {
 public:
  struct KernelState {
    /// Those that the node has, so that a launch carries only changes.
    std::vector<ArgumentValue> sent_arguments;
    std::size_t held_launches = 0;  ///< That are enqueued, and not yet planned.
    std::optional<const analysis::KernelSummary*> summary;
    std::shared_ptr<merge::KernelRecord> record;
  };

  Executable(Link& on, ProgramId named, Built facts);
  ~Executable() { link.post(Release{id}); }
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  KernelState& kernel(std::uint32_t index) { return kernels_[index]; }
  [[nodiscard]] std::optional<std::uint32_t> find_kernel(std::string_view name) const;

  /// Null for a member that could not build it.
  std::shared_ptr<Executable> on(std::size_t member) {
    return member == 0 ? shared_from_this() : others[member - 1];
  }

  /// Null while there is none. It may rest on assumptions that the nodes have yet to confirm.
  const analysis::KernelSummary* summary(std::uint32_t kernel);
  /// Null until they have.
  const analysis::KernelSummary* trusted_summary(std::uint32_t kernel);

  Link& link;
  const ProgramId id;
  Built built;                        ///< Its kernels' limits hold on all members.
  std::optional<std::string> binary;  ///< Fetched when it is first asked for.
  std::vector<std::shared_ptr<Executable>> others;
  std::shared_ptr<ProgramAnalysis> analysis;

 private:
  std::vector<KernelState> kernels_;
};

/// It is the first member that counts.
struct BuildResult {
  cl_int error = CL_SUCCESS;
  std::string log;
  std::shared_ptr<Executable> executable;  ///< Null after an error.
  std::optional<std::string> other_log;    ///< Of another member that has failed.
};

/// Asks all the members at once, and does not wait. It fills in the ids of each
/// `build_for(member)`. `done` runs under the lock.
void build_on(const std::vector<Member>& members,
              const std::function<Build(std::size_t)>& build_for,
              std::function<void(BuildResult)> done);

/// A program of VCL's own making, which is built in the background.
struct OwnProgram {
  static std::shared_ptr<const OwnProgram> start(const std::vector<Member>& members,
                                                 std::string source, std::string options = "");

  StepRef built = std::make_shared<Step>(SiteId::client);  ///< Ends when there is a result.
  BuildResult result;
};

}  // namespace vcl::icd
