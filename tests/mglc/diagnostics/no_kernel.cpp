#pragma mgl kernel target(opencl) implements(absent)  // fatal error: expected the definition of a kernel
int main() {}
