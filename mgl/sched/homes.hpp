// Keeps the tasks of an iterative job where they have run before.
#pragma once

#include <optional>

#include "mgl/core/job.hpp"

namespace MGL::detail {

/// A task's *home* is the device on which its largest output was last written. Queues differ from
/// moment to moment, but a move drags all the task's data along, and its neighbours' after it. So a
/// task leaves home for a large gain, or for a small one that comes time after time.
struct Attachment {
  DeviceIndex home = 0;
  double weight = 0;  ///< Leaving costs so many transfers of all its data.
};

/// Nothing unless the task's output has been written several times.
std::optional<Attachment> attachment_of(const Work& work);

/// A job of one part starts on `device`.
void note_residence(const Job& job, DeviceIndex device);

}  // namespace MGL::detail
