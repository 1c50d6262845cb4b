// Times what pointers cost beside buffers, on the loader's first device. Prints a name and its
// seconds on each line, and checks every result.
#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "tests/support/opencl.hpp"
#include "tests/support/wait.hpp"

namespace vcl::test {
namespace {

void expect(bool holds) {
  if (!holds) throw std::runtime_error("a result is wrong");
}

class Timings {
 public:
  /// The two kinds take turns, so that the machine's moods fall on both alike.
  void launches() const {
    constexpr int rounds = 41;
    constexpr int each = 1000;
    const std::array buffers{make_buffer<cl_uint>(context_, {0}),
                             make_buffer<cl_uint>(context_, {1}),
                             make_buffer<cl_uint>(context_, {2})};
    const std::array pointers{allocate<cl_uint>(0), allocate<cl_uint>(1), allocate<cl_uint>(2)};
    const std::array kernels{make_kernel(program_, "sum"), make_kernel(program_, "sum")};
    const auto set = [&](bool by_pointer, cl_uint index) {
      return by_pointer ? clSetKernelArgSVMPointer(kernels[1], index, pointers[index])
                        : clSetKernelArg(kernels[0], index, sizeof(cl_mem), buffers[index].list());
    };
    std::array<std::vector<double>, 2> times;
    for (int round = 0; round < 2 * rounds; ++round) {
      const int kind = round % 2;
      times[kind].push_back(seconds_for([&] {
        for (int i = 0; i < each; ++i) {
          for (const cl_uint index : {0, 1, 2}) ok(set(kind == 1, index));
          ok(clEnqueueTask(queue_, kernels[kind], 0, nullptr, nullptr));
        }
        ok(clFinish(queue_));
      }));
    }
    expect(read<cl_uint>(queue_, buffers[0])[0] == 3 * rounds * each);
    expect(value_at(pointers[0]) == 3 * rounds * each);
    for (auto& list : times) std::ranges::sort(list);
    fmt::print("buffers {}\npointers {}\n", times[0][rounds / 2] / each,
               times[1][rounds / 2] / each);
    for (cl_uint* pointer : pointers) clSVMFree(context_, pointer);
  }

  /// Each node is an allocation of its own.
  void list(cl_uint length, cl_svm_mem_flags flags, const char* name) const {
    struct Node {
      Node* next;
      cl_uint value;
    };
    std::vector<Node*> nodes{nullptr};
    const Kernel walk = make_kernel(program_, "walk");
    const Memory sum = make_buffer<cl_uint>(context_, {0});
    const double time = seconds_for([&] {
      for (cl_uint i = 0; i < length; ++i) nodes.push_back(allocate(Node{nodes.back(), 1}, flags));
      ok(clSetKernelArgSVMPointer(walk, 0, nodes.back()));
      ok(clSetKernelArg(walk, 1, sizeof(cl_mem), sum.list()));
      ok(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_SVM_PTRS, length * sizeof(void*),
                             static_cast<const void*>(&nodes[1])));
      launch(queue_, walk, {1});
      expect(read<cl_uint>(queue_, sum)[0] == length);
      for (Node* node : nodes) clSVMFree(context_, node);
    });
    if (name != nullptr) fmt::print("{}_{} {}\n", name, length, time);
  }

 private:
  template <class T>
  T* allocate(const T& value, cl_svm_mem_flags flags = 0) const {
    auto* memory = static_cast<T*>(clSVMAlloc(context_, flags, sizeof value, 0));
    expect(memory != nullptr);
    if (flags == 0) {
      ok(clEnqueueSVMMemcpy(queue_, CL_TRUE, memory, &value, sizeof value, 0, nullptr, nullptr));
    } else {
      *memory = value;
    }
    return memory;
  }

  cl_uint value_at(const cl_uint* pointer) const {
    cl_uint value = 0;
    ok(clEnqueueSVMMemcpy(queue_, CL_TRUE, &value, pointer, sizeof value, 0, nullptr, nullptr));
    return value;
  }

  const Context context_ = make_context({devices().front()});
  const Queue queue_ = make_queue(context_, devices().front());
  const Program program_ = build_program(context_, R"(
      typedef struct Node { global struct Node* next; uint value; } Node;
      kernel void sum(global uint* a, global const uint* b, global const uint* c) { *a += *b + *c; }
      kernel void walk(global Node* node, global uint* sum) {
        for (; node != 0; node = node->next) *sum += node->value;
      })");
};

}  // namespace
}  // namespace vcl::test

int main() {
  const vcl::test::Timings timings;
  timings.launches();
  timings.list(1, 0, nullptr);  // which has the kernel compiled
  for (const cl_uint length : {1000, 10'000}) {
    timings.list(length, 0, "coarse");
    timings.list(length, CL_MEM_SVM_FINE_GRAIN_BUFFER, "fine");
  }
}
