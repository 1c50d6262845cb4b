#pragma once

#include <boost/thread/synchronized_value.hpp>
#include <mgl/error.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "mgl/analysis/kernel_analysis.hpp"
#include "mgl/core/kernel_source.hpp"
#include "mgl/executors/opencl/driver/cl.hpp"
#include "mgl/executors/opencl/driver/platform.hpp"
#include "mgl/executors/opencl/driver/signature.hpp"

namespace MGL::detail {

/// A kernel that has been built for at least one device. It never changes: when devices join, a
/// newer one takes its place.
struct BuiltKernel {
  struct OnDevice {
    cl_kernel kernel = nullptr;  ///< Null if it does not build there.
    std::size_t max_work_group_size = 0;
    std::uint64_t local_memory = 0;  ///< Declared in the kernel.
  };

  std::vector<OnDevice> devices;
  std::vector<Parameter> parameters;
  std::shared_ptr<const KernelAnalysis> analysis;    ///< Null if there is none.
  std::array<std::size_t, 3> required_work_group{};  ///< Zeros if it names none.
  std::size_t members = 0;  ///< The number of devices ever added, at build time.
};

/// Builds each program once for each device, and remembers failures too. Thread-safe; a build
/// holds up only those who need the same program.
class Programs {
 public:
  /// If every device is lost, a first build waits up to Options::node_wait for a new one.
  Programs(cl_context context, const Platform& platform, const Options& options);

  /// Builds if need be. Throws ERROR_BUILD, ERROR_KERNEL_NAME or ERROR_DEVICE. The result lives as
  /// long as this.
  const BuiltKernel& get(const KernelSource& source) { return get(source, true); }
  /// The same for a source that MGL has made, which is neither probed nor analysed.
  const BuiltKernel& get_rewritten(const KernelSource& source) { return get(source, false); }

  /// Registers devices that were added to the context, and builds every known program for them.
  void add(std::span<const Member> members);

  [[nodiscard]] std::uint64_t builds() const { return builds_; }

 private:
  /// One build for each device model, so that a model that lacks a feature does not fail the
  /// others.
  struct Build {
    cl::Program program;  // null if it failed
    std::vector<const Member*> members;
  };
  struct Versions {
    std::deque<BuiltKernel> made;  // the newest is last
    std::size_t builds = 0;        // the number of builds that the newest covers
  };
  struct BuiltProgram {
    std::vector<Build> builds;
    std::size_t members = 0;     // the number of devices that `builds` covers
    std::optional<Error> error;  // the first
    std::map<const KernelSource*, Versions> kernels;
    std::vector<cl::Kernel> handles;
    std::future<ProgramAnalysis> analysing;  // beside its first build
    std::shared_ptr<const ProgramAnalysis> analysis;
  };
  using LockedProgram = boost::synchronized_value<BuiltProgram, std::mutex>;

  const BuiltKernel& get(const KernelSource& source, bool is_examined);
  std::vector<const Member*> members_from(std::size_t first, bool needs_one);
  [[nodiscard]] std::vector<const Member*> members_between(std::size_t first,
                                                           std::size_t end) const;
  void catch_up(const ProgramSource& source, BuiltProgram& program);
  void build(const ProgramSource& source, BuiltProgram& program, Build build);
  [[nodiscard]] cl::Program compile(const ProgramSource& source,
                                    std::span<const Member* const> members) const;
  void renew(const KernelSource& source, BuiltProgram& program, Versions& versions) const;
  void probe(const ProgramSource& source, BuiltKernel& kernel) const;
  void add_analysis(const KernelSource& source, BuiltProgram& program, BuiltKernel& kernel) const;

  cl_context context_;
  const std::chrono::duration<double> node_wait_;
  const bool checks_bounds_;
  std::atomic<std::uint64_t> builds_ = 0;
  std::atomic<std::size_t> member_count_ = 0;
  mutable std::mutex mutex_;  // taken after a program's
  std::condition_variable added_;
  std::deque<Member> members_;
  std::map<const ProgramSource*, LockedProgram> programs_;
};

}  // namespace MGL::detail
