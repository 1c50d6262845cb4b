// Keeping a daemon to the GPUs that a batch system has given to its job.
#pragma once

#include <CL/cl.h>

#include <vector>

namespace vcl::daemon {

/// The job's GPUs by their numbers on the node, between commas. Not set: the job may use all.
inline constexpr const char* job_gpus_variable = "VCL_JOB_GPUS";

/// Removes other jobs' GPUs from one driver's devices.
void keep_job_gpus(std::vector<cl_device_id>& devices);

}  // namespace vcl::daemon
