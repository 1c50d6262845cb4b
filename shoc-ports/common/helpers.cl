// Kernels that move data and compute nothing. The host defines REAL as float or double.

// When this has run, its argument is on the device: that ends the timing of an upload.
kernel void arrive(global const REAL* data) {}

// A work-group for each `length` values.
kernel void copy(global const REAL* restrict source, global REAL* restrict target, int length) {
  const size_t first = get_group_id(0) * length;
  for (size_t i = get_local_id(0); i < length; i += get_local_size(0)) {
    target[first + i] = source[first + i];
  }
}
