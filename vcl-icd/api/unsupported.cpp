// What is not forwarded. Each call reports its absence as OpenCL 3.0's appendix H prescribes.
#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/objects/kernel.hpp"
#include "vcl-icd/objects/queue.hpp"

namespace vcl::icd {
namespace {

/// Fills a slot with a function that checks its first argument as a `T`, and fails with `Status`.
template <class T, cl_int Status = CL_INVALID_OPERATION, class Result, class... Rest>
void refuse(Result(CL_API_CALL*& slot)(typename T::Handle, Rest...)) {
  slot = [](typename T::Handle handle, [[maybe_unused]] Rest... rest) -> Result {
    const cl_int status = guarded([&] {
      T::from(handle);
      throw ClError(Status);
    });
    if constexpr (std::is_same_v<Result, cl_int>) {
      return status;
    } else {
      cl_int* errcode_ret = std::get<sizeof...(Rest) - 1>(std::tie(rest...));
      if (errcode_ret != nullptr) *errcode_ret = status;
      return nullptr;
    }
  };
}

/// Direct3D's slots have no type on this system, and no loader here calls them.
cl_int CL_API_CALL refuse_untyped() { return CL_INVALID_OPERATION; }

void add_graphics_calls(cl_icd_dispatch& table) {
  refuse<Context, CL_INVALID_CONTEXT>(table.clCreateFromGLBuffer);
  refuse<Context, CL_INVALID_CONTEXT>(table.clCreateFromGLTexture);
  refuse<Context, CL_INVALID_CONTEXT>(table.clCreateFromGLTexture2D);
  refuse<Context, CL_INVALID_CONTEXT>(table.clCreateFromGLTexture3D);
  refuse<Context, CL_INVALID_CONTEXT>(table.clCreateFromGLRenderbuffer);
  refuse<Context, CL_INVALID_CONTEXT>(table.clCreateEventFromGLsyncKHR);
  refuse<Memory, CL_INVALID_GL_OBJECT>(table.clGetGLObjectInfo);
  refuse<Memory, CL_INVALID_GL_OBJECT>(table.clGetGLTextureInfo);
  refuse<Queue, CL_INVALID_CONTEXT>(table.clEnqueueAcquireGLObjects);
  refuse<Queue, CL_INVALID_CONTEXT>(table.clEnqueueReleaseGLObjects);
  table.clGetGLContextInfoKHR = [](auto...) { return CL_INVALID_OPERATION; };
  refuse<Context>(table.clCreateFromEGLImageKHR);
  refuse<Context>(table.clCreateEventFromEGLSyncKHR);
  refuse<Queue>(table.clEnqueueAcquireEGLObjectsKHR);
  refuse<Queue>(table.clEnqueueReleaseEGLObjectsKHR);

  for (void** slot :
       {&table.clGetDeviceIDsFromD3D10KHR, &table.clCreateFromD3D10BufferKHR,
        &table.clCreateFromD3D10Texture2DKHR, &table.clCreateFromD3D10Texture3DKHR,
        &table.clEnqueueAcquireD3D10ObjectsKHR, &table.clEnqueueReleaseD3D10ObjectsKHR,
        &table.clGetDeviceIDsFromD3D11KHR, &table.clCreateFromD3D11BufferKHR,
        &table.clCreateFromD3D11Texture2DKHR, &table.clCreateFromD3D11Texture3DKHR,
        &table.clEnqueueAcquireD3D11ObjectsKHR, &table.clEnqueueReleaseD3D11ObjectsKHR,
        &table.clGetDeviceIDsFromDX9MediaAdapterKHR, &table.clCreateFromDX9MediaSurfaceKHR,
        &table.clEnqueueAcquireDX9MediaSurfacesKHR, &table.clEnqueueReleaseDX9MediaSurfacesKHR}) {
    *slot = reinterpret_cast<void*>(refuse_untyped);
  }
}

}  // namespace

void add_unsupported_calls(cl_icd_dispatch& table) {
  refuse<Context>(table.clCreatePipe);
  refuse<Memory, CL_INVALID_MEM_OBJECT>(table.clGetPipeInfo);
  refuse<Context>(table.clSetDefaultDeviceCommandQueue);
  refuse<Queue>(table.clEnqueueNativeKernel);
  refuse<Device, CL_INVALID_VALUE>(table.clCreateSubDevicesEXT);
  refuse<Program>(table.clSetProgramReleaseCallback);
  add_graphics_calls(table);
}

}  // namespace vcl::icd
