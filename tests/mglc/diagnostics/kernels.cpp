#include <vector>

#pragma mgl kernel target(opencl) implements(misspelt)
kernel void misspelt(global float* x) {
  x[get_globl_id(0)] = 1;  // error: use of undeclared identifier 'get_globl_id'
}

#pragma mgl kernel target(opencl) implements(not_c)
kernel void not_c(float* x) {  // error: pointer arguments to kernel functions must reside in
  float& y = *x;  // error: expected identifier or '('
}

#pragma mgl kernel target(opencl) implements(returns)
kernel int returns() { return 1; }  // error: kernel must have void return type

#pragma mgl kernel target(cuda) implements(other)  // error: unknown target 'cuda'; expected 'opencl'
__global__ void other() {}

#pragma mgl kernel target(opencl)  // error: 'kernel' needs the clause 'implements'
kernel void nameless() {}

#pragma mgl kernel target(opencl) implements(wanted)
kernel void given() {}  // error: this kernel is called 'given', but its directive implements 'wanted'

#pragma mgl kernel target(opencl) implements(plain)
void plain() {}  // error: 'plain' needs the qualifier 'kernel'

#pragma mgl kernel target(opencl) implements(picture)
kernel void picture(read_only image2d_array_t image) {}  // error: a task cannot pass 'image'

#pragma mgl kernel target(opencl) implements(newer) options("-cl-std=CL9")  // error: '-cl-std=CL9' are not OpenCL build options
kernel void newer() {}

int variable = 1;  // note: the host's 'variable' is not a constant; pass it as an argument
#pragma mgl kernel target(opencl) implements(greedy)
kernel void greedy(global int* x) { *x = variable; }  // error: use of undeclared identifier 'variable'

struct Owner { std::vector<int> items; };  // note: the host's 'Owner' is not a plain type or function
#pragma mgl kernel target(opencl) implements(owning)
kernel void owning(global Owner* x) {}  // error: unknown type name 'Owner'

int rounded(float x) {  // note: this function is compiled as OpenCL C, as a kernel calls it
  return int(x);  // error: expected expression
}
#pragma mgl kernel target(opencl) implements(caller)
kernel void caller(global int* x) { *x = rounded(1); }

#pragma mgl declare target(opencl)
float broken(float x) { return x +; }  // error: expected expression
#pragma mgl end declare

// Neither this nor the tasks below repeat what has been said.
#pragma mgl kernel target(opencl) implements(user)
kernel void user(global float* x) { *x = broken(1); }

void tasks(float* x) {
#pragma mgl task inout(x) global(1)
  misspelt(x);
#pragma mgl task inout(x) global(1)
  user(x);
}
