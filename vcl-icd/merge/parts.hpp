#pragma once

#include "vcl-icd/merge/merged_context.hpp"
#include "vcl-icd/merge/windows.hpp"

namespace vcl::merge {

/// A launch as ordinary requests on the members: a launch for each part and, where parts contend
/// for bytes, the copies that they work on and the kernels that reconcile those.
class Parts {
 public:
  Parts(MergedContext& merged, const LaunchRequest& request, const KernelRecord& record,
        DivisionRef division);

  [[nodiscard]] const Division& division() const { return *division_; }

  /// The first part whose memory does not fit its member, if there is one.
  [[nodiscard]] std::optional<std::size_t> misfit() const;
  [[nodiscard]] const Windows& windows(std::size_t part) const { return windows_[part]; }

  /// Whether it needs a program besides the user's.
  [[nodiscard]] bool needs_programs() const { return needs_rewriting_ || is_contended(); }
  /// Starts to build those. Returns a step to wait for, or null once all are there.
  [[nodiscard]] StepRef build_programs() const;
  /// After that: why they cannot be used, or nothing.
  [[nodiscard]] std::string why_unbuilt() const;

  /// For a rehearsal, which has one part: leaves out groups in the other dimensions too, as far as
  /// the kernel cannot tell, until about `wanted` are left. Returns how many are.
  std::uint64_t narrow(std::uint64_t wanted);

  struct Outcome {
    std::vector<StepRef> launches;  ///< By part.
    std::vector<icd::Crossing> crossings;
  };

  /// In a *rehearsal* all writes go to copies, which are then dropped. It must write no image.
  Outcome run(Submission& submission, bool is_timed, bool is_rehearsal = false);

 private:
  using Copies = std::map<std::size_t, std::shared_ptr<icd::Memory>>;  // by buffer

  [[nodiscard]] bool is_contended() const { return !division_->split.contentions.empty(); }
  [[nodiscard]] const std::shared_ptr<icd::Memory>& memory(std::size_t object) const {
    return request_.footprint.objects[object].memory;
  }
  [[nodiscard]] std::size_t buffer_of(std::size_t object) const {
    return division_->invocation.arguments[parameters_[object]].object->buffer;
  }
  /// The user's, or the rewritten one. That is null if it could not be built.
  [[nodiscard]] const std::shared_ptr<icd::Executable>& executable() const;
  StepRef delegate(std::size_t member, const icd::Request& request, bool is_timed = false);

  // parts.cpp
  [[nodiscard]] LaunchRequest launch_of(std::size_t part) const;
  [[nodiscard]] Footprint::Object object_of(std::size_t part, std::size_t object) const;
  void add_part_arguments(std::size_t part, LaunchRequest& launch) const;

  // reconciliation.cpp
  void define_old_bytes(const analysis::Contention& contention) const;
  void make_copies(std::size_t part, bool is_rehearsal);
  void reconcile(const analysis::Contention& contention);
  void reconcile_on(std::size_t owner, const analysis::Contention& contention, Range bytes,
                    const std::vector<std::size_t>& parts);

  MergedContext& merged_;
  const LaunchRequest& request_;
  const DivisionRef division_;
  const std::vector<std::uint32_t> parameters_;  // by object
  std::vector<Windows> windows_;                 // by part
  const std::uint8_t grid_queries_;              // the summary's
  std::array<std::uint64_t, 3> global_size_;     // less than the launch's, once it is narrowed
  bool needs_rewriting_ = false;

  Submission* submission_ = nullptr;  // these three while it runs
  Outcome outcome_;
  std::vector<Copies> copies_;  // by part
};

}  // namespace vcl::merge
