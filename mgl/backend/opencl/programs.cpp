#include "mgl/backend/opencl/programs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace MGL::detail {
namespace {

Error no_such_kernel(const std::string& name, cl_program program) {
  std::string names;
  for (const char letter :
       cl::query<std::string>(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES)) {
    names += letter == ';' ? std::string(", ") : std::string(1, letter);
  }
  return {ERROR_KERNEL_NAME, fmt::format("the program has no kernel named '{}'; it has {}", name,
                                         names.empty() ? "none" : names)};
}

// Options that come from a file or a raw string have line ends, at which some drivers do not split.
std::string options_for(const ProgramSource& source) {
  std::string options = source.options;
  std::ranges::replace_if(
      options, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\t'; }, ' ');
  return options + " -cl-kernel-arg-info";
}

}  // namespace

Programs::Programs(cl_context context, const Platform& platform)
    : context_(context), platform_(platform) {
  for (DeviceIndex device = 0; device < platform.infos.size(); ++device) {
    const auto model = std::ranges::find_if(models_, [&](const DeviceList& others) {
      const DeviceInfo& a = platform.infos[others.front()];
      const DeviceInfo& b = platform.infos[device];
      return a.name == b.name && a.vendor == b.vendor && a.double_precision == b.double_precision;
    });
    (model != models_.end() ? *model : models_.emplace_back()).push_back(device);
  }
}

const BuiltKernel& Programs::get(const KernelSource& source) {
  std::unique_lock all(mutex_);
  BuiltProgram& program = programs_[source.program];
  all.unlock();

  const std::scoped_lock lock(program.mutex);
  auto kernel = program.kernels.find(&source);
  if (kernel == program.kernels.end()) {
    if (program.by_model.empty()) build(*source.program, program);
    kernel = program.kernels.emplace(&source, make_kernel(source, program)).first;
  }
  return kernel->second;
}

void Programs::build(const ProgramSource& source, BuiltProgram& program) {
  for (const DeviceList& model : models_) {
    builds_ += model.size();
    try {
      program.by_model.push_back(build(source, model));
    } catch (const Error& error) {
      program.by_model.emplace_back();
      if (!program.error) program.error = error;
    }
  }
}

cl::Program Programs::build(const ProgramSource& source, const DeviceList& model) const {
  const char* text = source.text.c_str();
  cl_int status = CL_SUCCESS;
  cl::Program program(clCreateProgramWithSource(context_, 1, &text, nullptr, &status));
  cl::check(status, "clCreateProgramWithSource");

  std::vector<cl_device_id> devices;
  for (const DeviceIndex device : model) devices.push_back(platform_.devices[device]);
  status = clBuildProgram(program.get(), static_cast<cl_uint>(devices.size()), devices.data(),
                          options_for(source).c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return program;

  std::string log;
  for (cl_device_id device : devices) {
    log =
        cl::query<std::string>(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
    if (!log.empty()) break;
  }
  const std::string options =
      source.options.empty() ? "" : fmt::format(" with options '{}'", source.options);
  throw Error(ERROR_BUILD,
              fmt::format("the program does not compile{} for {} ({}):\n{}", options,
                          platform_.infos[model.front()].name, cl::error_name(status), log),
              log);
}

BuiltKernel Programs::make_kernel(const KernelSource& source, const BuiltProgram& program) const {
  const std::string& name = source.name;
  BuiltKernel built{.devices = std::vector<BuiltKernel::OnDevice>(platform_.devices.size())};
  std::optional<Error> error = program.error;
  for (std::size_t model = 0; model < models_.size(); ++model) {
    cl_program binary = program.by_model[model].get();
    if (binary == nullptr) continue;
    cl_int status = CL_SUCCESS;
    cl::Kernel handle(clCreateKernel(binary, name.c_str(), &status));
    if (status == CL_INVALID_KERNEL_NAME) {
      error = no_such_kernel(name, binary);
      continue;
    }
    cl::check(status, "clCreateKernel");
    cl_kernel kernel = built.handles.emplace_back(std::move(handle)).get();
    for (const DeviceIndex device : models_[model]) {
      const auto get = [&]<class T>(cl_kernel_work_group_info fact, T /*type*/) {
        return cl::query<T>(clGetKernelWorkGroupInfo, kernel, platform_.devices[device], fact);
      };
      built.devices[device] = {kernel, get(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{}),
                               get(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{})};
      built.required_work_group = get(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, built.required_work_group);
    }
  }
  if (built.handles.empty() && error) throw Error(*error);
  built.parameters = parameters_of(built.handles.front().get());
  probe(*source.program, built);
  return built;
}

void Programs::probe(const ProgramSource& source, BuiltKernel& kernel) const {
  const std::string text = probe_for(kernel.parameters);
  if (text.empty()) return;
  DeviceIndex device = 0;
  while (kernel.devices[device].kernel == nullptr) ++device;
  try {
    read_probe(build({source.text + text, source.options}, DeviceList{device}).get(),
               platform_.devices[device], kernel.parameters);
  } catch (const Error&) {
    return;  // a compiler that is not Clang may refuse it, and the driver is left to check
  }
}

}  // namespace MGL::detail
