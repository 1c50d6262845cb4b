#pragma once

#include <mgl/argument.hpp>
#include <mgl/export.hpp>
#include <mgl/scatter_handler.hpp>
#include <mgl/task.hpp>

#include <vector>

namespace MGL {

/// A task that runs as several sub-tasks (parts), spread over the devices. Handlers say which
/// share of each buffer a part gets; a buffer without one goes whole to every part, and can only
/// be read. A device holds just its parts' shares, and keeps them for the next task.
class MGL_API ScatterTask : public Task {
 public:
  /// As for Task, with a handler, or null, for each of the `count` buffers. The handlers give each
  /// part's global sizes; `global` serves only if none does, and may be null.
  ScatterTask(detail::Text source, detail::Text options, detail::Text name, Buffer* const* buffers,
              const ScatterHandler* const* handlers, int count, int dimensions = 0,
              const int* global = nullptr, const int* local = nullptr);

  /// The same, with the handlers after the parameters of Task.
  ScatterTask(detail::Text source, detail::Text options, detail::Text name, Buffer* const* buffers,
              int count, int dimensions, const int* global, const int* local,
              const ScatterHandler* const* handlers)
      : ScatterTask(source, options, name, buffers, handlers, count, dimensions, global, local) {}

  /// `ScatterTask(blur, {in(source, tiles), out(target, tiles), tiles.Pitch()})`. The work-group
  /// size may be given as `Grid().Local(16, 16)`.
  ScatterTask(const Kernel& kernel, std::vector<Argument> arguments, const Grid& grid = {});

  /// With no handlers: `ScatterTask(blur, {width, height}, {source, target})`. The kernel sees the
  /// whole grid and whole buffers, and MGL finds from its source what each part needs. One that
  /// cannot be split runs on one device. A buffer with no stated access gets the kernel's.
  ScatterTask(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments);

  /// Has each part receive, as soon as they are written, the boundaries of the buffers that the
  /// task writes. Does not block. A task that finds its boundaries out of date fetches them by
  /// itself, so this call changes when they travel, never the result.
  void Exchange() const;

  /// Waits for all parts and brings what they wrote to the host. Throws if the task failed.
  void Gather() const;
};

}  // namespace MGL
