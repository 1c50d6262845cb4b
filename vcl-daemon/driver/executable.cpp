#include "vcl-daemon/driver/executable.hpp"

#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::daemon {

Executable::Executable(std::shared_ptr<Device> device, Native<cl_program> program,
                       std::vector<Native<cl_kernel>> kernels)
    : device_(std::move(device)), program_(std::move(program)) {
  for (Native<cl_kernel>& native : kernels) kernels_.emplace_back().native = std::move(native);
}

Executable::Kernel& Executable::kernel(std::uint32_t index) {
  require(index < kernels_.size(), CL_INVALID_KERNEL);
  return kernels_[index];
}

void Executable::bind(cl_kernel native, Binding& binding, const Locked<KernelState>& state) {
  std::vector<Storage::Opened>& views = binding.opened_.with(state);
  views.resize(binding.arguments_.size());
  for (cl_uint index = 0; index < binding.arguments_.size(); ++index) {
    const BoundArgument& argument = binding.arguments_[index];
    const auto set = [&](std::size_t size, const void* value) {
      check(clSetKernelArg(native, index, size, value), "clSetKernelArg");
    };
    std::visit(Overloaded{
                   [](std::monostate) { throw ClError(CL_INVALID_KERNEL_ARGS); },
                   [&](const std::string& bytes) { set(bytes.size(), bytes.data()); },
                   [&](const LocalBytes& local) { set(local.size, nullptr); },
                   [&](const SamplerState& settings) {
                     cl_sampler sampler = device_->sampler(settings);
                     set(sizeof(cl_sampler), static_cast<const void*>(&sampler));
                   },
                   [&](const View& view) {
                     Storage::Opened& opened = views[index];
                     if (!opened || !*opened) opened = argument.storage->open(view);
                     cl_mem object = opened->get();
                     set(sizeof(cl_mem), static_cast<const void*>(&object));
                   },
               },
               argument.value);
  }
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

std::string Executable::sub_group_info(const GetSubGroupInfo& question) {
  const auto guard = device_->driver().guard();
  std::string bytes(std::min(question.output_size, 3 * sizeof(std::size_t)), '\0');
  std::size_t size = 0;
  check(clGetKernelSubGroupInfo(kernel(question.kernel).native.get(), device_->id(), question.name,
                                question.input.size(),
                                question.input.empty() ? nullptr : question.input.data(),
                                bytes.size(), bytes.data(), &size),
        "clGetKernelSubGroupInfo");
  bytes.resize(std::min(size, bytes.size()));
  return bytes;
}

}  // namespace vcl::daemon
