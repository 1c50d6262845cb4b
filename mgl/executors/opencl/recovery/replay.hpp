#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "mgl/backend/opencl/lanes.hpp"
#include "mgl/recovery/record.hpp"
#include "mgl/recovery/rehearsal.hpp"

namespace MGL::detail {

/// One attempt to make again what is lost, and to run the kernels that were cut off. If it does
/// not succeed it changes neither the program's buffers nor the journal, so another can follow.
class Replay {
 public:
  /// What it needs of the backend. The waits let go of the hub's mutex.
  class Stage {
   public:
    /// Waits until the lanes are idle. Returns false if a device was lost, or the context ends.
    virtual bool settle() = 0;
    /// Sets `job.devices`, having waited for some if need be. Returns whether there are any.
    virtual bool place(Job& job) = 0;

   protected:
    ~Stage() = default;
  };

  /// What one attempt leaves to the next, and the last to the interrupted jobs.
  struct Findings {
    Journal::UnfinishedParts unfinished;
    std::map<Position, Error> refused;  ///< Tasks that are not to be tried again.
    // Of the latest attempt:
    std::map<Position, Error> hindered;                     ///< Tasks that could not run.
    std::map<Position, std::vector<Execution>> executions;  ///< Of the unfinished parts.
    std::map<Position, std::uint64_t> turns;
    // Of all:
    std::uint64_t tasks_run = 0;
    std::vector<std::string> buffers_lost;  ///< Their descriptions.
  };

  Replay(Stage& stage, Journal& journal, Planner& planner, Lanes& lanes, Findings& findings);

  /// The lanes must be idle, and are left so. Returns whether it came to its end.
  bool run();
  /// Instead of that: what is lost stays lost.
  void give_up();

 private:
  struct Running {
    const Redo* redo;
    Job job{Job::Kind::kernels};
  };

  bool fetch_survivors(Recipe& recipe);
  bool follow(const Recipe& recipe);
  void supply(const Value& value);
  [[nodiscard]] std::optional<Rehearsal::Health> hindrance(const Redo& redo);
  bool redo(const Redo& redo);
  bool settle();
  bool collect();
  void free(const std::shared_ptr<Storage>& stand_in);
  void install();
  void abandon(const Extent& extent);

  Stage& stage_;
  Journal& journal_;
  Planner& planner_;
  Lanes& lanes_;
  Findings& findings_;
  struct Loss {
    Extent real;
    std::shared_ptr<dataflow::Buffer> placeholder;  // null if the journal has none
  };
  std::vector<Loss> losses_;
  std::optional<Rehearsal> rehearsal_;
  std::deque<Running> running_;
  std::vector<std::shared_ptr<Storage>> spent_;  // stand-ins that only `running_` still needs
  Job transfers_{Job::Kind::fetch};
};

}  // namespace MGL::detail
