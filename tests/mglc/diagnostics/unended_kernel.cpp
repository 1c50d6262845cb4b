#pragma mgl kernel target(opencl) implements(open)
kernel void open(global float* x) {  // fatal error: kernel 'open' has no end; expected '}'
  if (*x > 0) {
    *x = 0;
}

int main() {
#pragma mgl taskwait
}
