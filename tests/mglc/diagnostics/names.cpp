#include "kernels.hpp"

namespace inner {
#pragma mgl kernel target(opencl) implements(hidden)  // note: 'hidden' is defined here
kernel void hidden() {}
}

void calls(float* x) {
#pragma mgl task inout(x) global(1)
  scael(x, 2);  // error: unknown kernel 'scael'; did you mean 'scale'?
#pragma mgl task inout(x) global(1)
  calls(x);  // error: unknown kernel 'calls'
#pragma mgl task global(1)
  hidden();  // error: kernel 'hidden' is not in scope here
#pragma mgl task global(1)
  later();  // error: kernel 'later' is used before its definition
#pragma mgl taskwait
  scale(x, 2);  // error: 'scale' is a kernel; call it under '#pragma mgl task'
  inner::hidden();  // error: 'hidden' is a kernel; call it under
}

#pragma mgl kernel target(opencl) implements(later)  // note: 'later' is defined here
kernel void later() {}

#pragma mgl kernel target(opencl) implements(twice)  // note: previous definition is here
kernel void twice() {}
#pragma mgl kernel target(opencl) implements(twice)  // error: redefinition of kernel 'twice'
kernel void twice() {}

template <class T>
void dependent() {
#pragma mgl task global(1)
  T::member();  // error: which kernel a task calls cannot depend on a template's parameters
}

int plain_cpp = "is checked too";  // error: cannot initialize a variable of type 'int'
