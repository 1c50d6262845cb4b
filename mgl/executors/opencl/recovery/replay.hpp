#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "mgl/executors/opencl/driver/lanes.hpp"
#include "mgl/executors/opencl/recovery/scratch_buffers.hpp"
#include "mgl/executors/opencl/recovery/task_entry.hpp"

namespace MGL::detail {

class Recovery;

/// One attempt to recompute lost data and rerun the interrupted kernels. A failed attempt changes
/// neither the program's buffers nor the journal, so another can follow.
class Replay {
 public:
  /// State that passes from each attempt to the next, and finally to the interrupted jobs.
  struct Findings {
    Journal::UnfinishedParts unfinished;
    std::map<Position, Error> refused;  ///< Tasks that are not to be tried again.
    // Of the latest attempt:
    std::map<Position, Error> blocked;                      ///< Tasks that could not run.
    std::map<Position, std::vector<Execution>> executions;  ///< Of the unfinished parts.
    std::map<Position, std::uint64_t> iterations;
    // Of all attempts:
    std::uint64_t tasks_run = 0;
    std::vector<std::string> buffers_lost;  ///< Their descriptions.
  };

  Replay(Recovery& stage, Journal& journal, Planner& planner, Lanes& lanes, Findings& findings);

  /// The lanes must be idle, and are left idle. Returns whether it succeeded.
  bool run();
  /// Instead of run(): marks the data as lost for good.
  void give_up();

 private:
  struct Running {
    const Redo* redo;
    Job job{Job::Kind::kernels};
  };

  bool fetch_survivors(Recipe& recipe);
  bool follow(const Recipe& recipe);
  void supply(const Value& value);
  [[nodiscard]] std::optional<ScratchBuffers::Validity> skip_reason(const Redo& redo);
  bool redo(const Redo& redo);
  bool wait_idle();
  bool collect();
  void free(const std::shared_ptr<Storage>& scratch);
  void install();
  void abandon(const Extent& extent);

  Recovery& recovery_;
  Journal& journal_;
  Planner& planner_;
  Lanes& lanes_;
  Findings& findings_;
  struct Loss {
    Extent real;
    std::shared_ptr<dataflow::Buffer> placeholder;  // null if the journal has none
  };
  std::vector<Loss> losses_;
  std::optional<ScratchBuffers> scratch_;
  std::deque<Running> running_;
  std::vector<std::shared_ptr<Storage>>
      unneeded_;  // scratch buffers that only `running_` still uses
  Job transfers_{Job::Kind::fetch};
};

}  // namespace MGL::detail
