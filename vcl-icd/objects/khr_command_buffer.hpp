// The names of cl_khr_command_buffer 0.9.8. Old OpenCL headers have those of an earlier revision,
// and new ones show them only under CL_ENABLE_BETA_EXTENSIONS, which the build defines.
#pragma once

#include <CL/cl_ext.h>

#ifndef CL_COMMAND_BUFFER_CONTEXT_KHR
#define CL_COMMAND_BUFFER_CONTEXT_KHR 0x1299
#endif

#ifndef CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR
#define CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR 0x129A
#endif
