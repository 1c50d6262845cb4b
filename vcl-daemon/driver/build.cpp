#include "vcl-daemon/driver/build.hpp"

#include <sys/stat.h>

#include <fstream>

#include "common/descriptor.hpp"
#include "common/files.hpp"
#include "vcl-daemon/driver/kernel_facts.hpp"
#include "vcl-daemon/driver/pocl_cache.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* describe_arguments = " -cl-kernel-arg-info";

/// Writes the client's headers to a folder, which is the working folder while this object lives.
/// Quota has refused any name that leads out of it.
class HeaderFolder {
 public:
  HeaderFolder(fs::path folder, const std::vector<NamedText>& files) : folder_(std::move(folder)) {
    if (files.empty()) return;
    fs::remove_all(folder_);
    checked(::mkdir(folder_.c_str(), S_IRWXU), "cannot make a folder for headers");
    const fs::path inner = folder_ / "build";  // so that the folder above it is private too
    for (const NamedText& file : files) {
      const fs::path path = inner / file.name;
      fs::create_directories(path.parent_path());
      if (!(std::ofstream(path, std::ios::binary) << file.text).flush()) {
        throw ClError(CL_OUT_OF_RESOURCES, "cannot write " + path.string());
      }
    }
    before_ = fs::current_path();
    fs::current_path(inner);
  }

  ~HeaderFolder() {
    if (before_.empty()) return;
    std::error_code ignored;
    fs::current_path(before_, ignored);
    fs::remove_all(folder_, ignored);
  }

  HeaderFolder(const HeaderFolder&) = delete;
  HeaderFolder& operator=(const HeaderFolder&) = delete;

 private:
  fs::path folder_;
  fs::path before_;
};

Native<cl_program> from_source(Device& device, const std::string& source) {
  const char* text = source.c_str();
  const std::size_t size = source.size();
  return device.driver().create("clCreateProgramWithSource", clCreateProgramWithSource,
                                device.context().get(), 1, &text, &size);
}

Native<cl_program> create_program(Device& device, const Build& request) {
  Driver& driver = device.driver();
  cl_device_id id = device.id();
  const std::size_t size = request.content.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(request.content.data());
  switch (request.input) {
    case Build::Input::source:
      return from_source(device, request.content);
    case Build::Input::binary:
      return driver.create("clCreateProgramWithBinary", clCreateProgramWithBinary,
                           device.context().get(), 1, &id, &size, &bytes, nullptr);
    case Build::Input::built_in:
      return driver.create("clCreateProgramWithBuiltInKernels", clCreateProgramWithBuiltInKernels,
                           device.context().get(), 1, &id, request.content.c_str());
    case Build::Input::il: {
      auto program =
          driver.create("clCreateProgramWithIL",
                        device.since_2_1(clCreateProgramWithIL, "clCreateProgramWithILKHR"),
                        device.context().get(), bytes, size);
      for (const auto& [constant, value] : request.constants) {
        check(
            clSetProgramSpecializationConstant(program.get(), constant, value.size(), value.data()),
            "clSetProgramSpecializationConstant");
      }
      return program;
    }
    default:
      throw ClError(CL_INVALID_OPERATION);
  }
}

/// VCL's platform is of version 3.0, and some programs take their -cl-std from that. So an older
/// device that refuses it is given its own version of the language.
cl_int with_options(const Device& device, std::string options,
                    const std::function<cl_int(const char*)>& run) {
  const cl_int status = run(options.c_str());
  constexpr std::string_view newest = "-cl-std=CL3.0";
  const std::size_t at = options.find(newest);
  if (status == CL_SUCCESS || at == std::string::npos) return status;
  const std::string language =
      query<std::string>(clGetDeviceInfo, device.id(), CL_DEVICE_OPENCL_C_VERSION);
  constexpr std::string_view lead = "OpenCL C ";
  if (query<std::string>(clGetDeviceInfo, device.id(), CL_DEVICE_VERSION) >= "OpenCL 3" ||
      !language.starts_with(lead)) {
    return status;
  }
  return run(options.replace(at + newest.size() - 3, 3, language, lead.size(), 3).c_str());
}

cl_int compile(Device& device, cl_program program, const Build& request) {
  std::vector<Native<cl_program>> owned;
  std::vector<cl_program> headers;
  std::vector<const char*> names;
  for (const NamedText& header : request.headers) {
    headers.push_back(owned.emplace_back(from_source(device, header.text)).get());
    names.push_back(header.name.c_str());
  }
  cl_device_id id = device.id();
  return with_options(device, request.options + describe_arguments, [&](const char* options) {
    return clCompileProgram(program, 1, &id, options, static_cast<cl_uint>(headers.size()),
                            headers.data(), names.data(), nullptr, nullptr);
  });
}

cl_int build(Device& device, cl_program program, const Build& request) {
  cl_device_id id = device.id();
  const std::string options =
      request.options + (request.input == Build::Input::built_in ? "" : describe_arguments);
  return with_options(device, options, [&](const char* given) {
    return clBuildProgram(program, 1, &id, given, nullptr, nullptr);
  });
}

Native<cl_program> link(Device& device, std::span<const std::shared_ptr<Executable>> objects,
                        const std::string& options, cl_int& status) {
  std::vector<cl_program> inputs;
  for (const auto& object : objects) inputs.push_back(object->program());
  cl_device_id id = device.id();
  return device.driver().own(
      clLinkProgram(device.context().get(), 1, &id, options.empty() ? nullptr : options.c_str(),
                    static_cast<cl_uint>(inputs.size()), inputs.data(), nullptr, nullptr, &status));
}

std::vector<Native<cl_kernel>> create_kernels(Device& device, cl_program program) {
  cl_uint count = 0;
  const cl_int counted = clCreateKernelsInProgram(program, 0, nullptr, &count);
  // On rusticl, that fails for a program with no kernel.
  if (counted != CL_SUCCESS &&
      query<std::string>(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES).empty()) {
    return {};
  }
  check(counted, "clCreateKernelsInProgram");
  if (count == 0) return {};
  std::vector<cl_kernel> handles(count);
  check(clCreateKernelsInProgram(program, count, handles.data(), nullptr),
        "clCreateKernelsInProgram");
  std::vector<Native<cl_kernel>> kernels;
  kernels.reserve(count);
  for (cl_kernel handle : handles) kernels.push_back(device.driver().own(handle));
  return kernels;
}

BuildResult with_facts(const std::shared_ptr<Device>& device, const Native<cl_program>& program,
                       const Built& built) {
  std::vector<Native<cl_kernel>> kernels;
  kernels.reserve(built.kernels.size());
  for (const KernelFacts& kernel : built.kernels) {
    kernels.push_back(device->driver().create("clCreateKernel", clCreateKernel, program.get(),
                                              kernel.name.c_str()));
  }
  return {built, std::make_shared<Executable>(device, program, std::move(kernels))};
}

/// All that decides what a driver makes of a source.
std::string identity_of(const Device& device) {
  std::string identity = device.driver().platform.version;
  for (const cl_device_info name : {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DEVICE_VERSION,
                                    CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS}) {
    identity += '\0' + query<std::string>(clGetDeviceInfo, device.id(), name);
  }
  for (const cl_device_info name : {CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_LOCAL_MEM_SIZE}) {
    identity += '\0' + std::to_string(query<cl_ulong>(clGetDeviceInfo, device.id(), name));
  }
  for (const char* name : {"POCL_EXTRA_BUILD_FLAGS", "OCLGRIND_BUILD_OPTIONS",
                           "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    identity += '\0' + own_variable(name);
  }
  return identity;
}

/// `known` are the facts of an earlier build of the same, which save building a probe.
BuildResult build_afresh(const Build& request, const std::shared_ptr<Device>& device,
                         std::span<const std::shared_ptr<Executable>> objects,
                         const fs::path& folder, const Built* known) {
  const HeaderFolder headers(folder, request.files);
  Built built;
  const Native<cl_program> program = request.stage == Build::Stage::link
                                         ? link(*device, objects, request.options, built.status)
                                         : create_program(*device, request);
  if (!program) return {built, nullptr};
  if (request.stage == Build::Stage::compile)
    built.status = compile(*device, program.get(), request);
  if (request.stage == Build::Stage::build) built.status = build(*device, program.get(), request);

  built.log =
      query<std::string>(clGetProgramBuildInfo, program.get(), device->id(), CL_PROGRAM_BUILD_LOG);
  if (built.status != CL_SUCCESS) return {built, nullptr};
  built.binary_type =
      query<cl_uint>(clGetProgramBuildInfo, program.get(), device->id(), CL_PROGRAM_BINARY_TYPE);
  if (request.stage == Build::Stage::build) built.binary_type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;

  if (known != nullptr) return with_facts(device, program, *known);
  std::vector<Native<cl_kernel>> kernels;
  if (request.stage != Build::Stage::load &&
      built.binary_type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
    kernels = create_kernels(*device, program.get());
    built.global_variables = query<std::size_t>(clGetProgramBuildInfo, program.get(), device->id(),
                                                CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE);
  }
  for (const auto& kernel : kernels)
    built.kernels.push_back(describe_kernel(*device, kernel.get()));
  if (request.input == Build::Input::source) {
    probe_parameters(*device, built, [&](const std::string& probes) {
      const Native<cl_program> probed = from_source(*device, request.content + probes);
      return build(*device, probed.get(), request) == CL_SUCCESS ? probed : nullptr;
    });
  }
  return {std::move(built), std::make_shared<Executable>(device, program, std::move(kernels))};
}

/// Nothing if the driver no longer takes it.
std::optional<BuildResult> load_cached(const Build& request, const std::shared_ptr<Device>& device,
                                       const BuildCache::Entry& entry) {
  try {
    const Build load{
        .input = Build::Input::binary, .content = entry.binary, .options = request.options};
    const Native<cl_program> program = create_program(*device, load);
    check(build(*device, program.get(), load), "clBuildProgram");
    return with_facts(device, program, entry.built);
  } catch (const ClError&) {
    return std::nullopt;
  }
}

}  // namespace

BuildResult build_program(const Build& request, const std::shared_ptr<Device>& device,
                          std::span<const std::shared_ptr<Executable>> objects,
                          const fs::path& folder, const BuildCache& cache) {
  const auto guard = device->driver().guard();
  if (request.input == Build::Input::binary && cache.is_cut_short(request.content)) {
    throw ClError(CL_INVALID_BINARY, "the binary is cut short");
  }
  const std::optional<std::string> key = cache.key_for(request, identity_of(*device));
  const std::optional<BuildCache::Entry> entry = key ? cache.find(*key) : std::nullopt;
  if (entry && !entry->binary.empty()) {
    if (auto loaded = load_cached(request, device, *entry)) {
      log::info("a build came from the cache");
      return std::move(*loaded);
    }
  }

  // PoCL compiles every kernel of a program when it is asked for the binary, even those that will
  // never run. So where it has a cache of its own, ours keeps only the facts.
  const bool facts_only = has_pocl_cache(*device);
  const Built* known = entry && facts_only ? &entry->built : nullptr;
  const Descriptor build_lock =
      facts_only && known == nullptr ? lock_pocl_cache(request.content) : Descriptor();
  BuildResult result = build_afresh(request, device, objects, folder, known);
  if (key && result.executable && known == nullptr) {
    std::string binary;
    attempt([&] { binary = facts_only ? "" : result.executable->binary(); });
    cache.store(*key, {result.built, std::move(binary)});
  }
  return result;
}

}  // namespace vcl::daemon
