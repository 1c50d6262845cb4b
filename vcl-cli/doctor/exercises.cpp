// Nothing is released here: the process ends with its exercise.
#include "vcl-cli/doctor/exercises.hpp"

#include <CL/cl_icd.h>
#include <CL/cl_vcl.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "common/opencl.hpp"
#include "common/text.hpp"
#include "vcl-cli/doctor/probe.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::cli {
namespace {

constexpr const char* squares_source =
    "kernel void square(global uint* p) { p[get_global_id(0)] *= p[get_global_id(0)]; }";

void must(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw std::runtime_error(call + (" gave " + status_name(status)));
}

/// Calls `make(arguments..., errcode_ret)`.
auto made_by(const char* call, auto make, auto... arguments) {
  cl_int status = CL_SUCCESS;
  auto* made = make(arguments..., &status);
  must(status, call);
  return made;
}

/// The VCL platform, as the loader gives it. `vcl` is not linked to the loader, which may be
/// missing.
class LoadedPlatform {
 public:
  explicit LoadedPlatform(void* loader) {
    const auto list =
        reinterpret_cast<decltype(&clGetPlatformIDs)>(::dlsym(loader, "clGetPlatformIDs"));
    const auto ask =
        reinterpret_cast<decltype(&clGetPlatformInfo)>(::dlsym(loader, "clGetPlatformInfo"));
    if (list == nullptr || ask == nullptr) return;
    for (cl_platform_id candidate : query_list<cl_platform_id>(list)) {
      if (id == nullptr && query<std::string>(ask, candidate, CL_PLATFORM_ICD_SUFFIX_KHR) == "VCL")
        id = candidate;
    }
    if (id == nullptr) return;
    cl = *reinterpret_cast<const cl_icd_dispatch* const*>(id);
    devices = query_list<cl_device_id>(cl->clGetDeviceIDs, id, CL_DEVICE_TYPE_ALL);
  }

  static LoadedPlatform with_devices() {
    void* loader = ::dlopen(loader_name, RTLD_NOW);
    if (loader == nullptr) throw std::runtime_error(::dlerror());
    LoadedPlatform platform(loader);
    if (platform.id == nullptr) throw std::runtime_error("the loader did not take VCL's library");
    if (platform.devices.empty()) throw std::runtime_error("the platform showed no device");
    return platform;
  }

  [[nodiscard]] cl_context context(const std::vector<cl_device_id>& members) const {
    return made_by("clCreateContext", cl->clCreateContext, nullptr,
                   static_cast<cl_uint>(members.size()), members.data(), nullptr, nullptr);
  }

  [[nodiscard]] cl_command_queue queue(cl_context context, cl_device_id device) const {
    return made_by("clCreateCommandQueue", cl->clCreateCommandQueue, context, device, 0);
  }

  [[nodiscard]] cl_mem buffer(cl_context context, std::vector<cl_uint> words) const {
    return made_by("clCreateBuffer", cl->clCreateBuffer, context, CL_MEM_COPY_HOST_PTR,
                   words.size() * sizeof(cl_uint), words.data());
  }

  [[nodiscard]] std::vector<cl_uint> read(cl_command_queue queue, cl_mem buffer,
                                          std::size_t count) const {
    std::vector<cl_uint> words(count);
    must(cl->clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(cl_uint), words.data(),
                                 0, nullptr, nullptr),
         "clEnqueueReadBuffer");
    return words;
  }

  [[nodiscard]] std::string node_of(cl_device_id device) const {
    return query<std::string>(cl->clGetDeviceInfo, device, CL_DEVICE_NODE_NAME_VCL);
  }

  cl_platform_id id = nullptr;
  const cl_icd_dispatch* cl = nullptr;
  std::vector<cl_device_id> devices;
};

std::string square_on(const LoadedPlatform& platform, cl_device_id device) {
  const cl_icd_dispatch& cl = *platform.cl;
  cl_context context = platform.context({device});
  const auto state = query<cl_node_state_vcl>(cl.clGetDeviceInfo, device, CL_DEVICE_NODE_STATE_VCL);
  if ((state.flags & CL_NODE_DEVICE_LEASED_VCL) != 0) return "leased";

  const char* source = squares_source;
  cl_program program = made_by("clCreateProgramWithSource", cl.clCreateProgramWithSource, context,
                               1, &source, nullptr);
  if (const cl_int status = cl.clBuildProgram(program, 1, &device, "", nullptr, nullptr)) {
    const std::string log =
        query<std::string>(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    return fmt::format("clBuildProgram gave {}: {}", status_name(status),
                       text::trim(log).substr(0, 400));
  }
  cl_kernel kernel = made_by("clCreateKernel", cl.clCreateKernel, program, "square");
  const std::size_t count = 64;
  std::vector<cl_uint> words(count);
  std::iota(words.begin(), words.end(), 2);
  cl_mem buffer = platform.buffer(context, words);
  cl_command_queue queue = platform.queue(context, device);
  must(cl.clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
  must(cl.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr),
       "clEnqueueNDRangeKernel");
  for (cl_uint& word : words) word *= word;
  return platform.read(queue, buffer, count) == words ? "ok" : "its results were wrong";
}

}  // namespace

void exercise_loader(bool ask) {
  void* loader = ::dlopen(loader_name, RTLD_NOW);
  if (loader == nullptr) return Probe::report("no-loader", ::dlerror());
  Dl_info place{};
  const bool placed = ::dladdr(::dlsym(loader, "clGetPlatformIDs"), &place) != 0;
  Probe::report("loader", placed ? place.dli_fname : loader_name);
  if (!ask) return;
  const LoadedPlatform platform(loader);
  if (platform.id == nullptr) return;
  Probe::report("version", query<std::string>(platform.cl->clGetPlatformInfo, platform.id,
                                              CL_PLATFORM_VERSION));
  Probe::report("devices", std::to_string(platform.devices.size()));
}

void exercise_devices() {
  const LoadedPlatform platform = LoadedPlatform::with_devices();
  for (std::size_t i = 0; i < platform.devices.size(); ++i) {
    try {
      Probe::report(std::to_string(i), square_on(platform, platform.devices[i]));
    } catch (const std::exception& error) {
      Probe::report(std::to_string(i), error.what());
    }
  }
}

void exercise_paths() {
  const LoadedPlatform platform = LoadedPlatform::with_devices();
  const cl_icd_dispatch& cl = *platform.cl;
  std::vector<cl_device_id> devices = platform.devices;
  const auto repeats =
      std::ranges::unique(devices, {}, [&](cl_device_id one) { return platform.node_of(one); });
  devices.erase(repeats.begin(), repeats.end());
  cl_context context = platform.context(devices);
  const std::size_t nodes = devices.size();
  const std::size_t distances = std::min(nodes - 1, most_paths_of_a_node);
  std::vector<cl_command_queue> queues(nodes);
  std::vector<cl_mem> arrivals(nodes);
  for (std::size_t i = 0; i < nodes; ++i) {
    queues[i] = platform.queue(context, devices[i]);
    arrivals[i] = platform.buffer(context, std::vector<cl_uint>(distances + 1));
  }

  // Each word is made on one node and wanted on one other, so it can come no other way.
  std::vector<std::vector<cl_uint>> expected(nodes, std::vector<cl_uint>(distances + 1));
  for (std::size_t path = 0; path < nodes * distances; ++path) {
    const std::size_t from = path % nodes;
    const std::size_t distance = 1 + path / nodes;
    const std::size_t to = (from + distance) % nodes;
    const cl_uint word = expected[to][distance] = static_cast<cl_uint>(path + 1);
    cl_mem source = platform.buffer(context, {0});
    must(cl.clEnqueueFillBuffer(queues[from], source, &word, sizeof word, 0, sizeof word, 0,
                                nullptr, nullptr),
         "clEnqueueFillBuffer");
    must(cl.clEnqueueCopyBuffer(queues[to], source, arrivals[to], 0, distance * sizeof word,
                                sizeof word, 0, nullptr, nullptr),
         "clEnqueueCopyBuffer");
  }
  for (std::size_t i = 0; i < nodes; ++i) {
    if (platform.read(queues[i], arrivals[i], distances + 1) == expected[i]) continue;
    throw std::runtime_error("wrong bytes came to " + platform.node_of(devices[i]));
  }
  for (cl_device_id device : devices) {
    const std::string lines =
        query<std::string>(cl.clGetDeviceInfo, device, CL_DEVICE_NODE_RELAYED_VCL);
    for (const std::string_view line : text::split(lines, "\n")) {
      Probe::report("relayed", fmt::format("{} {}", platform.node_of(device), line));
    }
  }
  Probe::report("paths", std::to_string(nodes * distances));
}

}  // namespace vcl::cli
