#pragma once

#pragma mgl kernel target(opencl) implements(scale)
kernel void scale(global float* x, float factor) { x[get_global_id(0)] *= factor; }

#pragma mgl kernel target(opencl) implements(copy)
kernel void copy(global const float* from, global float* to) { *to = *from; }
