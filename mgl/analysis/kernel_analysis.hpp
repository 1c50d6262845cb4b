#pragma once

#include <boost/thread/synchronized_value.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "kernel-analysis/ranges/invocation.hpp"
#include "kernel-analysis/summary/summary.hpp"
#include "mgl/analysis/inspection.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

namespace analysis = vcl::analysis;

/// How a stage is to run.
struct Mode {
  enum class Kind : std::uint8_t {
    as_given,  ///< By its handlers, or whole, on memory of its own.
    windowed,  ///< In slabs of its grid, on windows of its buffers.
  };

  Kind kind = Kind::as_given;
  std::size_t parts = 1;
  bool may_recut = false;  ///< MGL may size the parts by speed, and change their number.
  std::optional<std::uint8_t> along;
};

struct ProgramAnalysis {
  analysis::Analysis result;
  std::string options;  ///< For its rewritten source.
  bool checks_bounds = false;
};

/// One kernel's summary, and what follows from it for the launches that a program makes. It keeps
/// recent answers, so a task that repeats costs a look-up. Thread-safe.
class KernelAnalysis {
 public:
  /// What holds for a parameter in every launch.
  struct Facts {
    bool is_read = false;
    bool is_written = false;
    bool follows_data = false;
    bool steers = false;  ///< Its value decides which bytes are touched.
    std::size_t alignment = 1;
    /// If nothing but atomics of one kind and size touch it, and their results are unused.
    const analysis::Access* atomic = nullptr;
    bool has_plain_accesses = false;
  };

  KernelAnalysis(std::shared_ptr<const ProgramAnalysis> program,
                 const analysis::KernelSummary& kernel);

  /// The stage's numbers must have their parameters' types.
  [[nodiscard]] std::shared_ptr<const Inspection> inspect(const Stage& stage,
                                                          const Mode& mode) const;

  /// One part's launch, with each buffer at `origin`. Nothing if its ranges cannot be evaluated.
  [[nodiscard]] std::optional<analysis::Invocation> invocation_of(const Stage& stage,
                                                                  std::size_t part,
                                                                  std::uint64_t origin = 0) const;

  /// A kernel of the program as rewritten for parts, with more source before and after it.
  [[nodiscard]] const KernelSource& rewritten(const std::string& name,
                                              const std::string& before = {},
                                              const std::string& after = {}) const;
  [[nodiscard]] bool checks_bounds() const { return program_->checks_bounds; }
  [[nodiscard]] bool is_opaque() const { return !summary.opacity.empty(); }
  /// As in "argument 1 (y) of kernel saxpy".
  [[nodiscard]] std::string describe(std::size_t parameter) const;

  const analysis::KernelSummary& summary;
  std::vector<Facts> facts;  ///< By parameter.

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };
  using Known =
      std::unordered_map<std::string, std::shared_ptr<const Inspection>, Hash, std::equal_to<>>;

  std::shared_ptr<const ProgramAnalysis> program_;
  mutable boost::synchronized_value<Known, std::mutex> known_;
};

/// Whether two arguments overlap without being the same, and one of them is written.
bool has_partial_overlap(const Stage& stage);

}  // namespace MGL::detail
