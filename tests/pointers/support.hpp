#pragma once

#include <numeric>
#include <set>

#include "tests/icd/pointers.hpp"

namespace vcl::test {

using testing::Each;
using testing::ElementsAre;
using Words = std::vector<cl_uint>;

struct ListNode {
  ListNode* next;
  cl_uint value;
};

/// A Rig with kernels that take pointers. It frees what it has allocated.
class PointerRig : public Rig {
 public:
  using Rig::Rig;
  PointerRig(const PointerRig&) = delete;
  PointerRig& operator=(const PointerRig&) = delete;
  ~PointerRig() {
    for (void* each : allocated_) clSVMFree(context, each);
  }

  template <class T = cl_uint>
  T* allocate(std::size_t count, PointerKind kind = PointerKind::coarse, std::size_t device = 0) {
    T* memory = try_allocate<T>(context, all[device], kind, count);
    if (memory == nullptr) throw std::runtime_error("an allocation is refused: " + faults());
    allocated_.insert(memory);
    return memory;
  }
  void free(void* pointer) {
    allocated_.erase(pointer);
    clSVMFree(context, pointer);
  }

  void copy(std::size_t queue, void* to, const void* from, std::size_t size) {
    ok(clEnqueueSVMMemcpy(queues[queue], CL_TRUE, to, from, size, 0, nullptr, nullptr));
  }
  cl_uint* upload(const Words& words, PointerKind kind = PointerKind::coarse,
                  std::size_t device = 0) {
    cl_uint* memory = allocate(words.size(), kind, device);
    copy(device, memory, words.data(), words.size() * sizeof(cl_uint));
    return memory;
  }
  Words download(std::size_t queue, const cl_uint* memory, std::size_t count) {
    Words words(count);
    copy(queue, words.data(), memory, count * sizeof(cl_uint));
    return words;
  }

  Kernel kernel(const char* name) const { return make_kernel(own_program_, name); }
  template <class... Arguments>
  Event run(std::size_t queue, cl_kernel kernel, std::size_t items, const Arguments&... arguments) {
    set_pointer_args(kernel, arguments...);
    return launch(queues[queue], kernel, {items});
  }

  /// With the values 1 to `length`, each in an allocation of its own.
  std::vector<const void*> make_list(cl_uint length, PointerKind kind = PointerKind::coarse) {
    std::vector<const void*> nodes(length);
    ListNode node{};
    for (node.value = length; node.value > 0; --node.value) {
      auto* memory = allocate<ListNode>(1, kind);
      copy(0, memory, &node, sizeof node);
      nodes[node.value - 1] = node.next = memory;
    }
    return nodes;
  }
  /// Returns the sum of the values, to each of which it then adds 1.
  cl_uint walk(std::size_t queue, cl_kernel walker, const void* head) {
    const Memory sum = counter();
    run(queue, walker, 1, head, sum);
    return first_word(queue, sum);
  }

 private:
  std::set<void*> allocated_;
  const Program own_program_ = build_program(context, R"(
      typedef struct Node { global struct Node* next; uint value; } Node;
      typedef struct { uint amount; ulong target; } Order;
      kernel void add(global uint* p, uint n) { p[get_global_id(0)] += n; }
      kernel void add_before(global uint* end, uint n) { end[-1 - (long)get_global_id(0)] += n; }
      kernel void obey(Order order) {
        ((global uint*)order.target)[get_global_id(0)] += order.amount;
      }
      kernel void tell(global uchar* p, global ulong* address) { *address = (ulong)p; }
      kernel void walk(global Node* node, global uint* sum) {
        for (; node != 0; node = node->next) *sum += node->value++;
      })");
};

/// The three ways in which a node comes by its addresses.
struct OnEachKindOfNode : testing::TestWithParam<std::string> {
  static NodeSpec node() {
    if (GetParam() == "Gpu") return gpu_node();
    return GetParam() == "Staged" ? staged : NodeSpec{};
  }
};

inline const auto kinds_of_node = testing::Values("Cpu", "Staged", "Gpu");
inline const auto by_kind_of_node = [](const auto& test) { return test.param; };

}  // namespace vcl::test
