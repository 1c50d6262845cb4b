// cl_intel_global_variable_access, on which SYCL's device_global rests. Intel's drivers have its
// calls and do not list it, so VCL does the same.
#include "vcl-icd/api/pointers.hpp"

namespace vcl::icd {
namespace {

constexpr cl_command_type read_variable = 0x418E;
constexpr cl_command_type write_variable = 0x418F;

// Bytes that are on the host pass through a buffer, so that they travel as any others do.
template <cl_command_type Type>
void copy_variable(cl_command_queue handle, cl_program program_handle, const char* name,
                   cl_bool blocking, std::size_t size, std::size_t offset, void* pointer,
                   cl_uint count, const cl_event* wait_list, cl_event* event) {
  constexpr bool writes = Type == write_variable;
  Queue& queue = Queue::from(handle);
  Program& program = Program::from(program_handle);
  Context& context = queue.context();
  require(&program.context() == &context, CL_INVALID_CONTEXT);
  const Program::Target& target = program.target(queue.device());
  require(target.runnable(), CL_INVALID_PROGRAM_EXECUTABLE);
  require(name != nullptr && pointer != nullptr, CL_INVALID_VALUE);
  require(size <= queue.device().fact<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), CL_INVALID_VALUE);

  const auto request_for = [&](const Portion& bytes) {
    const CopyVariable copy{{}, name, offset, {{}, bytes.box}, writes};
    DriverRequest request{"variable", copy, Footprint::writing(bytes), target.executable};
    request.footprint.accesses.front() = {0, bytes.box, writes, !writes};
    return request;
  };
  const Events events{count, wait_list, event};
  if (size == 0) return void(enqueue(queue, Type, events, {}, blocking_if(blocking)));
  const Box all = Box::linear(0, size);
  const Pointee pointee = pointee_of(context, pointer, all);
  if (!pointee.is_on_host) {
    require_addressable(queue, *pointee.portion.memory);
    return void(enqueue(queue, Type, events, request_for(pointee.portion), blocking_if(blocking)));
  }
  const Portion between{make_scratch(context, size), all};
  if (!writes) {
    enqueue_in_two(queue, Type, request_for(between),
                   ReadRequest{between, pointer, all, pointee.host_owner()}, blocking, events);
    return;
  }
  const CommandRef write =
      enqueue_in_two(queue, Type, WriteRequest{between, pointer, all, pointee.host_owner()},
                     request_for(between), blocking, events);
  // SYCL's runtime of 2025 releases this event twice if it finds it pending and an earlier one not.
  if (!write->held()) write->await();
}

}  // namespace

void add_variable_calls(Extensions& calls) {
  calls.add("clEnqueueReadGlobalVariableINTEL", entry<&copy_variable<read_variable>>);
  calls.add("clEnqueueWriteGlobalVariableINTEL", entry<&copy_variable<write_variable>>);
}

}  // namespace vcl::icd
