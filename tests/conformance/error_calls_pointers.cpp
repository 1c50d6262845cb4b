#include "tests/conformance/error_calls.hpp"

namespace vcl::test {

void ErrorCalls::call_pointers() {
  constexpr std::size_t size = 256;
  char* svm = static_cast<char*>(clSVMAlloc(context_, 0, size, 0));
  void* foreign = clSVMAlloc(foreign_context_, 0, size, 0);
  void* freed = clSVMAlloc(context_, 0, size, 0);
  clSVMFree(context_, freed);
  void* outside = host_.data();
  const cl_bool yes = CL_TRUE;
  const cl_uint pattern = 0;

  call(ENTRY(clSetKernelArgSVMPointer), {{"kernel", kernel_}, {"index", 0}, {"pointer", svm + 4}})
      .gives(CL_INVALID_ARG_INDEX, {{"index", 5}})
      .gives(CL_INVALID_ARG_VALUE, {{"index", 1}})
      .gives(CL_INVALID_ARG_VALUE, {{"pointer", outside}})
      .gives(CL_INVALID_ARG_VALUE, {{"pointer", foreign}})
      .gives(CL_INVALID_ARG_VALUE, {{"pointer", freed}})
      .gives(CL_INVALID_ARG_VALUE, {{"pointer", svm + size + 1}});
  call(ENTRY(clSetKernelExecInfo),
       {{"kernel", kernel_}, {"name", CL_KERNEL_EXEC_INFO_SVM_PTRS}, {"size", 8}, {"value", &svm}})
      .gives(CL_INVALID_VALUE, {{"name", 0}})
      .gives(CL_INVALID_VALUE, {{"size", 7}})
      .gives(CL_INVALID_VALUE, {{"value", nullptr}})
      .gives(CL_INVALID_VALUE, {{"value", &outside}})
      .gives(CL_INVALID_OPERATION,
             {{"name", CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM}, {"size", 4}, {"value", &yes}});

  call(ENTRY(clEnqueueSVMMemcpy),
       {{"queue", queue_}, {"blocking", CL_TRUE}, {"to", svm}, {"from", outside}, {"size", 8}})
      .gives(CL_INVALID_VALUE, {{"to", nullptr}})
      .gives(CL_INVALID_VALUE, {{"from", nullptr}})
      .gives(CL_INVALID_VALUE, {{"size", size + 1}})
      .gives(CL_INVALID_VALUE, {{"to", freed}})
      .gives(CL_MEM_COPY_OVERLAP, {{"from", svm + 4}});
  call(ENTRY(clEnqueueSVMMemFill),
       {{"queue", queue_}, {"to", svm}, {"pattern", &pattern}, {"pattern_size", 4}, {"size", 8}})
      .gives(CL_INVALID_VALUE, {{"to", outside}})
      .gives(CL_INVALID_VALUE, {{"to", svm + 2}})
      .gives(CL_INVALID_VALUE, {{"pattern", nullptr}})
      .gives(CL_INVALID_VALUE, {{"pattern_size", 3}})
      .gives(CL_INVALID_VALUE, {{"size", 6}})
      .gives(CL_INVALID_VALUE, {{"size", size + 4}});

  const auto map = [&] { ok(clEnqueueSVMMap(queue_, CL_TRUE, 0, svm, 4, 0, nullptr, nullptr)); };
  call(ENTRY(clEnqueueSVMMap), {{"queue", queue_},
                                {"blocking", CL_TRUE},
                                {"flags", CL_MAP_READ},
                                {"pointer", svm},
                                {"size", 4}})
      .gives(CL_INVALID_VALUE, {{"pointer", outside}})
      .gives(CL_INVALID_VALUE, {{"size", 0}})
      .gives(CL_INVALID_VALUE, {{"size", size + 1}})
      .gives(CL_INVALID_VALUE, {{"flags", CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION}});
  map();
  map();
  call(ENTRY(clEnqueueSVMUnmap), {{"queue", queue_}, {"pointer", svm}})
      .gives(CL_INVALID_VALUE, {{"pointer", nullptr}})
      .gives(CL_INVALID_VALUE, {{"pointer", svm + 8}});

  const std::size_t too_much = size + 1;
  call(ENTRY(clEnqueueSVMMigrateMem),
       {{"queue", queue_}, {"count", 1}, {"pointers", &svm}, {"sizes", nullptr}, {"flags", 0}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"pointers", &outside}})
      .gives(CL_INVALID_VALUE, {{"sizes", &too_much}})
      .gives(CL_INVALID_VALUE, {{"flags", 4}});

  void* none = nullptr;
  char* inside = svm + 4;
  const std::array<void*, 2> twice{svm, svm};
  call(ENTRY(clEnqueueSVMFree), {{"queue", queue_},
                                 {"count", 1},
                                 {"pointers", &none},
                                 {"callback", nullptr},
                                 {"user_data", nullptr}})
      .gives(CL_INVALID_VALUE, {{"count", 0}})
      .gives(CL_INVALID_VALUE, {{"pointers", nullptr}})
      .gives(CL_INVALID_VALUE, {{"pointers", &freed}})
      .gives(CL_INVALID_VALUE, {{"pointers", &inside}})
      .gives(CL_INVALID_VALUE, {{"count", 2}, {"pointers", twice.data()}});
  clSVMFree(context_, svm);
  clSVMFree(foreign_context_, foreign);
}

}  // namespace vcl::test
