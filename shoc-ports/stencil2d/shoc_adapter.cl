// Follows the text of SHOC's stencil2d.cl, and lets its kernel work on a tile of any size.
//
// StencilKernel computes LROWS rows by a work-group's width, and needs the matrix to be a whole
// number of those. Here dimension 2 counts the work-groups along a row, and the last in each
// direction is moved back to end at the ring. The kernel sees a matrix one work-group wide, whose
// rows are padded to `width`.
kernel void stencil(global const REAL* source, global REAL* target, int width, int height,
                    REAL center, REAL cardinal, REAL diagonal) {
  local REAL staged[(LROWS + 2) * (MAX_SPAN + 2)];
  const long span = get_local_size(1), top = get_group_id(0) * LROWS;
  const long row = min(top, (long)height - 2 - LROWS);
  const long col = min((long)get_group_id(2) * span, width - 2 - span);

  // A work-group of one would stage its left neighbours, and forget those on its right.
  if (span == 1) {
    for (int i = 0; i < LROWS + 2; ++i) staged[3 * i + 2] = source[(row + i) * width + col + 2];
  }
  const long shift = (row - top) * width + col;
  StencilKernel((global REAL*)source + shift, target + shift, width, center, cardinal, diagonal,
                staged);
}
