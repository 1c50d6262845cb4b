#pragma once

#include <vector>

#include "../kernels.hpp"
#include "size.hpp"

namespace library {

#pragma mgl kernel target(opencl) implements(fill)
kernel void fill(global float* x, float value) { x[get_global_id(0)] = 2 * value; }

class Solver {
 public:
  void fill() {
#pragma mgl task output(state_) global(length)
    fill(state_, 1);
#pragma mgl task inout(state_) global(length)
    add(this->state_, 4);
  }

  float result() const {
#pragma mgl taskwait on(state_)
    return state_[length - 1];
  }

 private:
  std::vector<float> state_ = std::vector<float>(length);
};

inline const char* const file = __FILE__;
inline constexpr int line = __LINE__;

}  // namespace library
