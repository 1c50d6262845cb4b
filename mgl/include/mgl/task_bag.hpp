#pragma once

#include <mgl/buffer.hpp>
#include <mgl/error.hpp>
#include <mgl/export.hpp>
#include <mgl/task.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

namespace MGL {

/// Independent tasks, whose outcomes are taken as they come. One that fails stops no other.
///
///   for (auto& image : images) bag.Add(Task(blur, image.size(), {inout(image)}), {image});
///   while (auto done = bag.Next()) if (!done->error) save(images[done->index]);
///
/// A bag is for one thread, which is not that of a host task. Ending it neither stops its tasks nor
/// waits for them.
class MGL_API TaskBag {
 public:
  /// What became of one task.
  struct Outcome {
    std::size_t index = 0;  ///< What Add() returned.
    Task task;
    std::optional<Error> error{};  ///< Empty if it succeeded.
  };

  TaskBag();
  TaskBag(TaskBag&&) noexcept;
  TaskBag& operator=(TaskBag&&) noexcept;
  ~TaskBag();

  /// Enqueues `task`, and returns its number, counted from 0. It is over once its `results` have
  /// come to the host too. A mistake that Run() would throw becomes its outcome.
  std::size_t Add(Task task, const std::vector<Buffer>& results = {});

  /// How many tasks have been added whose outcomes have not been taken.
  [[nodiscard]] std::size_t GetPending() const;

  /// Waits for any task to be over, and takes its outcome. Empty if none is pending.
  std::optional<Outcome> Next();

  /// Takes all outcomes, and returns the failures, in the order of adding.
  std::vector<Outcome> Finish();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace MGL
