// Turns steps into the trace's spans, once they have ended.
#pragma once

#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {

/// These two are for a run that is being traced.
void trace_work(const StepRef& step, const PhysicalDevice& device, std::string_view name,
                trace::TaskId task);
void trace_transfer(const StepRef& sender, const StepRef& receiver, std::uint64_t bytes,
                    trace::TaskId task);

/// A move or a recovery, or a part of one, that has lasted from `start` until now.
void trace_migration(std::string name, std::uint64_t start, std::uint64_t bytes = 0);

/// For the end of the process. Takes the runtime's lock.
void record_last_spans();

}  // namespace vcl::icd
