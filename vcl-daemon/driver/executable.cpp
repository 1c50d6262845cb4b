#include "vcl-daemon/driver/executable.hpp"

#include <CL/cl_ext.h>

#include "common/descriptor.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::daemon {
namespace {

template <class Handle>
void set_handle(cl_kernel kernel, cl_uint index, Handle handle) {
  check(clSetKernelArg(kernel, index, sizeof(Handle), static_cast<const void*>(&handle)),
        "clSetKernelArg");
}

/// The least image that can stand for one of that layout.
Native<cl_mem> make_stand_in(Device& device, const ImageLayout& layout) {
  Driver& driver = device.driver();
  const cl_image_format format{layout.format.order, layout.format.type};
  cl_image_desc description{layout.type, 2, 2, 2, 1};
  Native<cl_mem> buffer;
  if (layout.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    buffer = driver.create("clCreateBuffer", clCreateBuffer, device.context().get(), 0,
                           2 * sizeof(cl_float4), nullptr);
    description.buffer = buffer.get();
  }
  return driver.create("clCreateImage", clCreateImage, device.context().get(), layout.access,
                       &format, &description, nullptr);
}

}  // namespace

Executable::Executable(std::shared_ptr<Device> device, Native<cl_program> program,
                       std::vector<Native<cl_kernel>> kernels)
    : device_(std::move(device)), program_(std::move(program)) {
  for (Native<cl_kernel>& native : kernels) kernels_.emplace_back().native = std::move(native);
}

Executable::Kernel& Executable::kernel(std::uint32_t index) {
  require(index < kernels_.size(), CL_INVALID_KERNEL);
  return kernels_[index];
}

/// For any value but a View.
void Executable::set_plain(cl_kernel native, cl_uint index, const ArgumentValue& value) const {
  const auto set = [&](std::size_t size, const void* bytes) {
    check(clSetKernelArg(native, index, size, bytes), "clSetKernelArg");
  };
  std::visit(Overloaded{
                 [&](const std::string& bytes) { set(bytes.size(), bytes.data()); },
                 [&](const LocalBytes& local) { set(local.size, nullptr); },
                 [&](const SamplerState& settings) {
                   set_handle(native, index, device_->sampler(settings));
                 },
                 [](const auto& /*not set*/) { throw ClError(CL_INVALID_KERNEL_ARGS); },
             },
             value);
}

// A driver keeps its list until it gets another, and some take no empty one.
void Executable::list_indirect(cl_kernel native, const Binding& binding, KernelState& state) const {
  if (device_->addressing() != Addressing::driver) return;
  if (!binding.indirect_.empty() && !state.placeholder)
    state.placeholder.emplace(device_, 1, false);
  if (!state.placeholder) return;
  std::vector<void*> pointers{state.placeholder->base()};
  for (const auto& storage : binding.indirect_) pointers.push_back(storage->address());
  check(clSetKernelExecInfo(native, CL_KERNEL_EXEC_INFO_SVM_PTRS, std::span(pointers).size_bytes(),
                            static_cast<const void*>(pointers.data())),
        "clSetKernelExecInfo");
}

void Executable::bind(cl_kernel native, Binding& binding, const Locked<KernelState>& state) {
  std::vector<Storage::Opened>& views = binding.opened_.with(state);
  views.resize(binding.arguments_.size());
  for (cl_uint index = 0; index < binding.arguments_.size(); ++index) {
    const auto& [value, storage] = binding.arguments_[index];
    const View* view = std::get_if<View>(&value);
    if (view == nullptr) {
      set_plain(native, index, value);
    } else if (storage->address() != nullptr && !view->image) {
      require(view->offset <= storage->size(), CL_INVALID_ARG_VALUE);
      check(clSetKernelArgSVMPointer(native, index, storage->address() + view->offset),
            "clSetKernelArgSVMPointer");
    } else {
      Storage::Opened& opened = views[index];
      if (!opened || !*opened) opened = storage->open(*view);
      set_handle(native, index, opened->get());
    }
  }
  list_indirect(native, binding, *state);
}

Enqueued Executable::launch(cl_command_queue queue, const Launch& launch,
                            const std::shared_ptr<Binding>& binding) {
  Kernel& chosen = kernel(launch.kernel);
  require(launch.dimensions <= launch.global.size(), CL_INVALID_WORK_DIMENSION);
  return device_->pager().with_room([&] {
    // Allocating can wait for the device, so it comes before the kernel's lock.
    for (const auto& [value, storage] : binding->arguments_) {
      if (!storage) continue;
      require(&storage->device() == device_.get(), CL_INVALID_MEM_OBJECT);
      storage->touch();
    }
    const auto guard = device_->driver().guard();
    const auto state = chosen.state.lock();
    const std::uint64_t epoch = device_->pager().epoch();
    if (state->bound.owner_before(binding) || binding.owner_before(state->bound) ||
        state->bound_in != epoch) {
      state->bound.reset();
      bind(chosen.native.get(), *binding, state);
      state->bound = binding;
      state->bound_in = epoch;
    }
    if (state->entry == nullptr) {
      state->entry = RunningKernels::entry_for(
          query<std::string>(clGetKernelInfo, chosen.native.get(), CL_KERNEL_FUNCTION_NAME));
    }
    Enqueued put{.kernel = RunningKernels::mark(state->entry)};
    put.last = device_->driver().enqueue("clEnqueueNDRangeKernel", clEnqueueNDRangeKernel, queue,
                                         chosen.native.get(), launch.dimensions,
                                         launch.offset.data(), launch.global.data(),
                                         launch.local[0] != 0 ? launch.local.data() : nullptr);
    return put;
  });
}

Enqueued Executable::copy_variable(cl_command_queue queue, const CopyVariable& copy,
                                   Storage& storage, std::byte* host) {
  using Call = cl_int(cl_command_queue, cl_program, const char*, cl_bool, std::size_t, std::size_t,
                      void*, cl_uint, const cl_event*, cl_event*);
  const char* name = copy.writes_variable ? "clEnqueueWriteGlobalVariableINTEL"
                                          : "clEnqueueReadGlobalVariableINTEL";
  Call* const call = device_->extension<Call>(name);
  const Box& box = copy.bytes.box;
  Events events;
  const Outcome outcome = attempt([&] {
    if (copy.writes_variable) storage.transfer(queue, box, host, events);
    events.push_back(device_->driver().enqueue(name, call, queue, program(), copy.name.c_str(),
                                               CL_FALSE, box.size(), copy.offset, host));
    if (!copy.writes_variable) storage.transfer<const std::byte>(queue, box, host, events);
  });
  if (!outcome.failed()) return {events.back(), events.front()};
  device_->driver().finish(queue);  // the first half still uses `host`
  throw ClError(outcome.status, outcome.cause);
}

std::string Executable::binary() {
  const auto guard = device_->driver().guard();
  std::string bytes(query<std::size_t>(clGetProgramInfo, program(), CL_PROGRAM_BINARY_SIZES), '\0');
  if (bytes.empty()) return bytes;
  char* address = bytes.data();
  check(clGetProgramInfo(program(), CL_PROGRAM_BINARIES, sizeof address,
                         static_cast<void*>(&address), nullptr),
        "clGetProgramInfo");
  return bytes;
}

std::string Executable::answer(const GetSubGroupInfo& question) {
  const auto guard = device_->driver().guard();
  std::string bytes(std::min(question.output_size, 3 * sizeof(std::size_t)), '\0');
  std::size_t size = 0;
  const auto get = device_->since_2_1(clGetKernelSubGroupInfo, "clGetKernelSubGroupInfoKHR");
  check(get(kernel(question.kernel).native.get(), device_->id(), question.name,
            question.input.size(), question.input.empty() ? nullptr : question.input.data(),
            bytes.size(), bytes.data(), &size),
        "clGetKernelSubGroupInfo");
  bytes.resize(std::min(size, bytes.size()));
  return bytes;
}

std::string Executable::answer(const GetWorkGroupInfo& question) {
  const auto guard = device_->driver().guard();
  std::optional<std::string> bytes = query_bytes(
      clGetKernelWorkGroupInfo, kernel(question.kernel).native.get(), device_->id(), question.name);
  if (!bytes) throw ClError(CL_INVALID_VALUE);
  return std::move(*bytes);
}

// It asks about a kernel of its own, since launches are setting the arguments of the other.
std::string Executable::answer(const SuggestLocalSize& question) {
  const auto& [launch, images] = question;
  Driver& driver = device_->driver();
  const auto guard = driver.guard();
  const auto name = query<std::string>(clGetKernelInfo, kernel(launch.kernel).native.get(),
                                       CL_KERNEL_FUNCTION_NAME);
  const auto native = driver.create("clCreateKernel", clCreateKernel, program(), name.c_str());
  std::vector<Native<cl_mem>> stand_ins;
  for (const auto& [index, value] : launch.changed) {
    if (!std::holds_alternative<View>(value)) {
      set_plain(native.get(), index, value);
      continue;
    }
    stand_ins.push_back(make_stand_in(*device_, images.at(stand_ins.size())));
    set_handle(native.get(), index, stand_ins.back().get());
  }

  std::array<std::size_t, 3> local{};
  require(launch.dimensions <= local.size(), CL_INVALID_WORK_DIMENSION);
  const auto suggest = device_->extension<decltype(clGetKernelSuggestedLocalWorkSizeKHR)>(
      "clGetKernelSuggestedLocalWorkSizeKHR");
  check(suggest(device_->make_queue(false).get(), native.get(), launch.dimensions,
                launch.offset.data(), launch.global.data(), local.data()),
        "clGetKernelSuggestedLocalWorkSizeKHR");
  return std::string(bytes_of(local));
}

}  // namespace vcl::daemon
