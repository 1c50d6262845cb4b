// cl_vcl_trace, and the wrappers that time API calls. They stand in the dispatch table only while a
// run is recorded, so otherwise they cost nothing.
#include <CL/cl_vcl.h>

#include <atomic>

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {
namespace {

// Calls that only look up, set or count something are most of a program's, and take less time than
// recording them would. So after the first of each, only the long ones are kept.
constexpr unsigned bookkeeping_kept = 1000;
constexpr std::uint64_t long_bookkeeping = 20'000;  // nanoseconds

bool is_bookkeeping(std::string_view call) {
  return call.starts_with("clGet") || call.starts_with("clSet") || call.starts_with("clRetain") ||
         call.starts_with("clRelease");
}

template <auto Slot, class Signature = decltype(Slot)>
struct Timed;

template <auto Slot, class Result, class... Arguments>
struct Timed<Slot, Result (*cl_icd_dispatch::*)(Arguments...)> {
  static void wrap(cl_icd_dispatch& table, const char* known_as) {
    name = known_as;
    thins_out = is_bookkeeping(name);
    inner = std::exchange(table.*Slot, call);
  }

  static Result CL_API_CALL call(Arguments... arguments) {
    const bool is_common = calls >= bookkeeping_kept;
    if (thins_out && !is_common) ++calls;
    const trace::Call timed(name, is_common ? long_bookkeeping : 0);
    return inner(arguments...);
  }

  static inline const char* name = nullptr;
  static inline bool thins_out = false;
  static inline std::atomic<unsigned> calls = 0;
  static inline Result (*inner)(Arguments...) = nullptr;
};

void enter_task(cl_ulong task, const char* name, cl_uint count, const cl_ulong* after) {
  if (task == 0) return trace::enter_task(0, {}, {});
  require(name != nullptr, CL_INVALID_VALUE);
  trace::enter_task(task, name, optional_list(count, after));
}

}  // namespace

void add_trace_calls(Extensions& calls) {
  calls.add<clEnterTaskVCL_fn>("clEnterTaskVCL", entry<enter_task>);
}

void time_calls(cl_icd_dispatch& table) {
#define VCL_TRACE_CALL(name) Timed<&cl_icd_dispatch::name>::wrap(table, #name)
  VCL_TRACE_CALL(clBuildProgram);
  VCL_TRACE_CALL(clCloneKernel);
  VCL_TRACE_CALL(clCompileProgram);
  VCL_TRACE_CALL(clCreateBuffer);
  VCL_TRACE_CALL(clCreateBufferWithProperties);
  VCL_TRACE_CALL(clCreateCommandQueue);
  VCL_TRACE_CALL(clCreateCommandQueueWithProperties);
  VCL_TRACE_CALL(clCreateContext);
  VCL_TRACE_CALL(clCreateContextFromType);
  VCL_TRACE_CALL(clCreateImage);
  VCL_TRACE_CALL(clCreateImage2D);
  VCL_TRACE_CALL(clCreateImage3D);
  VCL_TRACE_CALL(clCreateImageWithProperties);
  VCL_TRACE_CALL(clCreateKernel);
  VCL_TRACE_CALL(clCreateKernelsInProgram);
  VCL_TRACE_CALL(clCreateProgramWithBinary);
  VCL_TRACE_CALL(clCreateProgramWithBuiltInKernels);
  VCL_TRACE_CALL(clCreateProgramWithIL);
  VCL_TRACE_CALL(clCreateProgramWithSource);
  VCL_TRACE_CALL(clCreateSampler);
  VCL_TRACE_CALL(clCreateSamplerWithProperties);
  VCL_TRACE_CALL(clCreateSubBuffer);
  VCL_TRACE_CALL(clCreateSubDevices);
  VCL_TRACE_CALL(clCreateUserEvent);
  VCL_TRACE_CALL(clEnqueueBarrier);
  VCL_TRACE_CALL(clEnqueueBarrierWithWaitList);
  VCL_TRACE_CALL(clEnqueueCopyBuffer);
  VCL_TRACE_CALL(clEnqueueCopyBufferRect);
  VCL_TRACE_CALL(clEnqueueCopyBufferToImage);
  VCL_TRACE_CALL(clEnqueueCopyImage);
  VCL_TRACE_CALL(clEnqueueCopyImageToBuffer);
  VCL_TRACE_CALL(clEnqueueFillBuffer);
  VCL_TRACE_CALL(clEnqueueFillImage);
  VCL_TRACE_CALL(clEnqueueMapBuffer);
  VCL_TRACE_CALL(clEnqueueMapImage);
  VCL_TRACE_CALL(clEnqueueMarker);
  VCL_TRACE_CALL(clEnqueueMarkerWithWaitList);
  VCL_TRACE_CALL(clEnqueueMigrateMemObjects);
  VCL_TRACE_CALL(clEnqueueNDRangeKernel);
  VCL_TRACE_CALL(clEnqueueReadBuffer);
  VCL_TRACE_CALL(clEnqueueReadBufferRect);
  VCL_TRACE_CALL(clEnqueueReadImage);
  VCL_TRACE_CALL(clEnqueueTask);
  VCL_TRACE_CALL(clEnqueueUnmapMemObject);
  VCL_TRACE_CALL(clEnqueueWaitForEvents);
  VCL_TRACE_CALL(clEnqueueWriteBuffer);
  VCL_TRACE_CALL(clEnqueueWriteBufferRect);
  VCL_TRACE_CALL(clEnqueueWriteImage);
  VCL_TRACE_CALL(clFinish);
  VCL_TRACE_CALL(clFlush);
  VCL_TRACE_CALL(clGetCommandQueueInfo);
  VCL_TRACE_CALL(clGetContextInfo);
  VCL_TRACE_CALL(clGetDeviceIDs);
  VCL_TRACE_CALL(clGetDeviceInfo);
  VCL_TRACE_CALL(clGetEventInfo);
  VCL_TRACE_CALL(clGetEventProfilingInfo);
  VCL_TRACE_CALL(clGetImageInfo);
  VCL_TRACE_CALL(clGetKernelArgInfo);
  VCL_TRACE_CALL(clGetKernelInfo);
  VCL_TRACE_CALL(clGetKernelSubGroupInfo);
  VCL_TRACE_CALL(clGetKernelWorkGroupInfo);
  VCL_TRACE_CALL(clGetMemObjectInfo);
  VCL_TRACE_CALL(clGetPlatformIDs);
  VCL_TRACE_CALL(clGetPlatformInfo);
  VCL_TRACE_CALL(clGetProgramBuildInfo);
  VCL_TRACE_CALL(clGetProgramInfo);
  VCL_TRACE_CALL(clGetSamplerInfo);
  VCL_TRACE_CALL(clGetSupportedImageFormats);
  VCL_TRACE_CALL(clLinkProgram);
  VCL_TRACE_CALL(clReleaseCommandQueue);
  VCL_TRACE_CALL(clReleaseContext);
  VCL_TRACE_CALL(clReleaseDevice);
  VCL_TRACE_CALL(clReleaseEvent);
  VCL_TRACE_CALL(clReleaseKernel);
  VCL_TRACE_CALL(clReleaseMemObject);
  VCL_TRACE_CALL(clReleaseProgram);
  VCL_TRACE_CALL(clReleaseSampler);
  VCL_TRACE_CALL(clRetainCommandQueue);
  VCL_TRACE_CALL(clRetainContext);
  VCL_TRACE_CALL(clRetainDevice);
  VCL_TRACE_CALL(clRetainEvent);
  VCL_TRACE_CALL(clRetainKernel);
  VCL_TRACE_CALL(clRetainMemObject);
  VCL_TRACE_CALL(clRetainProgram);
  VCL_TRACE_CALL(clRetainSampler);
  VCL_TRACE_CALL(clSetCommandQueueProperty);
  VCL_TRACE_CALL(clSetContextDestructorCallback);
  VCL_TRACE_CALL(clSetEventCallback);
  VCL_TRACE_CALL(clSetKernelArg);
  VCL_TRACE_CALL(clSetKernelExecInfo);
  VCL_TRACE_CALL(clSetMemObjectDestructorCallback);
  VCL_TRACE_CALL(clSetProgramSpecializationConstant);
  VCL_TRACE_CALL(clSetUserEventStatus);
  VCL_TRACE_CALL(clUnloadPlatformCompiler);
  VCL_TRACE_CALL(clWaitForEvents);
#undef VCL_TRACE_CALL
}

}  // namespace vcl::icd
