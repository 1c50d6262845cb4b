namespace n {
#pragma mgl declare target(opencl)  // fatal error: this block has no '#pragma mgl end declare'
float twice(float x) { return 2 * x; }
}
