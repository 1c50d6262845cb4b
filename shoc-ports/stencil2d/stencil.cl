// One step of the 9-point stencil on all of a tile but its outermost ring, a cell for each
// work-item. The host defines REAL as float or double.

// Every device, and the host, then rounds alike: the result does not depend on where a part ran.
#pragma OPENCL FP_CONTRACT OFF

kernel void stencil(global const REAL* restrict source, global REAL* restrict target, int width,
                    int height, REAL center, REAL cardinal, REAL diagonal) {
  // A row's last work-group is moved back to end at the ring, and computes a few cells again. With
  // no test for each cell, CPUs use their vector units, and run this three times as fast.
  const size_t span = get_local_size(0);
  const size_t x = 1 + min(get_group_id(0) * span, width - 2 - span) + get_local_id(0);
  const size_t cell = (1 + get_global_id(1)) * width + x;

  global const REAL* here = source + cell;
  global const REAL* above = here - width;
  global const REAL* below = here + width;
  target[cell] = center * here[0] + cardinal * (above[0] + below[0] + here[1] + here[-1]) +
                 diagonal * (above[1] + below[1] + above[-1] + below[-1]);
}
