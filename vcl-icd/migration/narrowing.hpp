#pragma once

#include "vcl-icd/merge/kernel_record.hpp"
#include "vcl-icd/objects/distributor.hpp"

namespace vcl::migration {

/// A kernel ordinarily counts as writing all of each buffer that it could. While a context has this
/// as its Distributor, the launches of one binding write only what their analysis finds, so the
/// rest of what was copied ahead stays current.
class Narrowing final : public icd::Distributor {
 public:
  /// Blocks for as long as a build would wait for the analyses. Slower ones are done without.
  explicit Narrowing(icd::Binding& binding);

  bool distribute(const icd::Request& request, icd::Submission& submission) override;
  void follow_binding() override {}

 private:
  struct Analysed {
    std::shared_ptr<icd::ProgramAnalysis> analysis;
    std::map<std::uint32_t, std::shared_ptr<merge::KernelRecord>> kernels;
  };

  std::map<std::shared_ptr<icd::Executable>, Analysed> programs_;
};

}  // namespace vcl::migration
