#include "mgl/executors/opencl/driver/programs.hpp"
#include "common/files.hpp"
#include "kernel-analysis/summary/build.hpp"
#include "kernel-analysis/summary/client.hpp"
#include "mgl/core/failure.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

namespace MGL::detail {
namespace {

constexpr int most_rounds = 3;

Error no_such_kernel(const std::string& name, cl_program program) {
  const std::string names = boost::replace_all_copy(
      vcl::query<std::string>(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), ";", ", ");
  return {ERROR_KERNEL_NAME, fmt::format("the program has no kernel named '{}'; it has {}", name,
                                         names.empty() ? "none" : names)};
}

// Options that come from a file or a raw string have line ends, at which some drivers do not split.
std::string options_for(const ProgramSource& source) {
  std::string options = source.options;
  std::ranges::replace_if(options, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return options + " -cl-kernel-arg-info";
}

bool is_alive(const Member* member) { return is_available(member->handle); }

BuiltKernel::OnDevice facts_of(cl_kernel kernel, cl_device_id device, BuiltKernel& built) {
  const auto get = [&]<class T>(cl_kernel_work_group_info fact, T /*type*/) {
    return vcl::query<T>(clGetKernelWorkGroupInfo, kernel, device, fact);
  };
  built.required_work_group = get(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, built.required_work_group);
  return {kernel, get(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{}),
          get(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{})};
}

analysis::Compiler compiler_of(const Member& member) {
  analysis::Compiler compiler{
      vcl::query<cl_uint>(clGetDeviceInfo, member.handle, CL_DEVICE_ADDRESS_BITS),
      vcl::query<std::string>(clGetDeviceInfo, member.handle, CL_DEVICE_VERSION),
      member.info.extensions};
  const std::string features =
      vcl::query_bytes(clGetDeviceInfo, member.handle, CL_DEVICE_OPENCL_C_FEATURES).value_or("");
  for (std::size_t at = 0; at + sizeof(cl_name_version) <= features.size();
       at += sizeof(cl_name_version)) {
    (compiler.extensions += ' ') += &features[at + offsetof(cl_name_version, name)];
  }
  return compiler;
}

ProgramAnalysis analyse(const ProgramSource& source, const analysis::Compiler& compiler,
                        bool checks_bounds) {
  constexpr std::uint64_t cache_size = std::uint64_t{64} << 20;
  analysis::Request request = analysis::request_for(source.text, source.options, compiler);
  request.checks_bounds = checks_bounds;
  if ((source.text + source.options).find("include") != std::string::npos) {
    std::error_code ignored;
    request.folder = std::filesystem::current_path(ignored);
  }
  const std::string root = vcl::user_cache_root();
  const vcl::FileCache cache(root + "/mgl/analyses", ".vclcache", root.empty() ? 0 : cache_size);
  return {analysis::analyse(request, analysis::installed_analyser(), cache),
          analysis::options_after_preprocessing(source.options), checks_bounds};
}

}  // namespace

Programs::Programs(cl_context context, const Platform& platform, const Options& options)
    : context_(context),
      node_wait_(options.node_wait),
      checks_bounds_(options.check),
      member_count_(platform.devices.size()) {
  for (DeviceIndex device = 0; device < platform.devices.size(); ++device) {
    members_.push_back({device, platform.devices[device], platform.infos[device]});
  }
}

const BuiltKernel& Programs::get(const KernelSource& source, bool is_examined) {
  std::unique_lock all(mutex_);
  LockedProgram& entry = programs_[source.program];
  all.unlock();

  auto program = entry.synchronize();
  Versions& versions = program->kernels[&source];
  const bool is_new = versions.made.empty();
  if (!is_new && versions.made.back().members == member_count_) return versions.made.back();

  if (is_examined && !program->analysis && !program->analysing.valid()) {
    const std::vector<const Member*> members = members_from(0, false);
    const auto alive = std::ranges::find_if(members, is_alive);
    program->analysing = std::async(
        std::launch::async, analyse, std::cref(*source.program),
        compiler_of(alive != members.end() ? **alive : *members.front()), checks_bounds_);
  }
  catch_up(*source.program, *program);
  renew(source, *program, versions);
  if (is_new && is_examined) {
    probe(*source.program, versions.made.back());
    add_analysis(source, *program, versions.made.back());
  }
  return versions.made.back();
}

void Programs::add(std::span<const Member> members) {
  std::vector<LockedProgram*> known;
  {
    const std::scoped_lock lock(mutex_);
    members_.insert(members_.end(), members.begin(), members.end());
    member_count_ = members_.size();
    known.reserve(programs_.size());
    for (auto& [source, program] : programs_) known.push_back(&program);
  }
  added_.notify_all();
  for (LockedProgram* entry : known) {
    auto program = entry->synchronize();
    for (auto& [source, versions] : program->kernels) {
      if (versions.made.empty() || versions.made.back().members == member_count_) continue;
      catch_up(*source->program, *program);
      renew(*source, *program, versions);
    }
  }
}

std::vector<const Member*> Programs::members_from(std::size_t first, bool needs_one) {
  std::vector<const Member*> found;
  std::unique_lock lock(mutex_);
  added_.wait_for(lock, node_wait_, [&] {
    while (first + found.size() < members_.size()) found.push_back(&members_[first + found.size()]);
    return !needs_one || std::ranges::any_of(found, is_alive);
  });
  return found;
}

void Programs::catch_up(const ProgramSource& source, BuiltProgram& program) {
  // The devices may all be lost during the build, perhaps because of it.
  for (int round = 0; round == 0 || (round < most_rounds && program.builds.empty()); ++round) {
    const auto fresh = members_from(program.members, program.builds.empty());
    if (fresh.empty()) return;
    program.members += fresh.size();
    std::vector<Build> models;
    for (const Member* member : fresh) {
      const auto model = std::ranges::find_if(models, [&](const Build& others) {
        return is_same_model(others.members.front()->info, member->info);
      });
      (model != models.end() ? *model : models.emplace_back()).members.push_back(member);
    }
    for (Build& model : models) build(source, program, std::move(model));
  }
}

// A device that is lost on the way fails the build for all, so the others are tried again.
void Programs::build(const ProgramSource& source, BuiltProgram& program, Build build) {
  const auto drop_lost = [&] { return std::erase_if(build.members, std::not_fn(is_alive)) != 0; };
  for (drop_lost(); !build.members.empty();) {
    try {
      build.program = compile(source, build.members);
    } catch (const Error& error) {
      if (drop_lost()) continue;
      if (!program.error) program.error = error;
    }
    builds_ += build.members.size();
    program.builds.push_back(std::move(build));
    return;
  }
}

cl::Program Programs::compile(const ProgramSource& source,
                              std::span<const Member* const> members) const {
  const char* text = source.text.c_str();
  cl_int status = CL_SUCCESS;
  cl::Program program(clCreateProgramWithSource(context_, 1, &text, nullptr, &status));
  cl::check(status, "clCreateProgramWithSource");

  std::vector<cl_device_id> devices;
  for (const Member* member : members) devices.push_back(member->handle);
  status = clBuildProgram(program.get(), static_cast<cl_uint>(devices.size()), devices.data(),
                          options_for(source).c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return program;

  std::string log;
  for (cl_device_id device : devices) {
    log =
        vcl::query<std::string>(clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
    if (!log.empty()) break;
  }
  const std::string options =
      source.options.empty() ? "" : fmt::format(" with options '{}'", source.options);
  throw Error(ERROR_BUILD,
              fmt::format("the program does not compile{} for {} ({}):\n{}", options,
                          members.front()->info.name, vcl::status_name(status), log),
              log);
}

// Throws only if there is no earlier version.
void Programs::renew(const KernelSource& source, BuiltProgram& program, Versions& versions) const {
  BuiltKernel built = versions.made.empty() ? BuiltKernel() : versions.made.back();
  bool is_found = !versions.made.empty();
  Error error = program.error.value_or(
      Error(ERROR_DEVICE, "its program cannot be built, since every device has been lost"));
  // A reused slot keeps nothing of the lost device's.
  for (const Member* member : members_between(built.members, program.members)) {
    built.devices.resize(std::max<std::size_t>(built.devices.size(), member->index + 1));
    built.devices[member->index] = {};
  }
  built.members = program.members;

  for (const Build& build : std::span(program.builds).subspan(versions.builds)) {
    if (!build.program) continue;
    cl_int status = CL_SUCCESS;
    cl::Kernel handle(clCreateKernel(build.program.get(), source.name.c_str(), &status));
    if (status != CL_SUCCESS) {
      error = status == CL_INVALID_KERNEL_NAME
                  ? no_such_kernel(source.name, build.program.get())
                  : Error(ERROR_DEVICE, "clCreateKernel failed with " + vcl::status_name(status));
      continue;
    }
    cl_kernel kernel = program.handles.emplace_back(std::move(handle)).get();
    for (const Member* member : build.members) {
      if (is_alive(member)) built.devices[member->index] = facts_of(kernel, member->handle, built);
    }
    if (!std::exchange(is_found, true)) built.parameters = parameters_of(kernel);
  }
  if (!is_found) throw Error(error);

  versions.made.push_back(std::move(built));
  versions.builds = program.builds.size();
}

std::vector<const Member*> Programs::members_between(std::size_t first, std::size_t end) const {
  const std::scoped_lock lock(mutex_);
  std::vector<const Member*> found;
  for (std::size_t at = first; at < end; ++at) found.push_back(&members_[at]);
  return found;
}

void Programs::add_analysis(const KernelSource& source, BuiltProgram& program,
                            BuiltKernel& kernel) const {
  if (!program.analysis) {
    ProgramAnalysis found = program.analysing.get();
    analysis::Analysis& result = found.result;
    for (const Build& build : program.builds) {
      if (!build.program || result.assumptions.empty()) continue;
      try {
        std::ignore =
            compile({analysis::test_of(result.assumptions) + "kernel void mgl_check(void) {}\n",
                     found.options},
                    build.members);
      } catch (const Error&) {
        result = {"it depends on macros of a device's compiler"};
      }
    }
    if (checks_bounds_ && !result.failure.empty()) {
      report(fmt::format("the accesses of kernel {} cannot be checked: {}", source.name,
                         result.failure));
    }
    program.analysis = std::make_shared<const ProgramAnalysis>(std::move(found));
  }
  const auto& kernels = program.analysis->result.kernels;
  const auto summary = std::ranges::find(kernels, source.name, &analysis::KernelSummary::name);
  if (summary == kernels.end() || summary->parameters.size() != kernel.parameters.size()) return;
  kernel.analysis = std::make_shared<const KernelAnalysis>(program.analysis, *summary);
}

void Programs::probe(const ProgramSource& source, BuiltKernel& kernel) const {
  const std::string text = probe_for(kernel.parameters);
  if (text.empty()) return;
  for (const Member* member : members_between(0, kernel.members)) {
    if (kernel.devices[member->index].kernel == nullptr || !is_alive(member)) continue;
    try {
      read_probe(compile({source.text + text, source.options}, {&member, 1}).get(), member->handle,
                 kernel.parameters);
      return;
    } catch (const Error&) {
      // A compiler that is not Clang may refuse it, and the driver is left to check.
      if (is_alive(member)) return;
    }
  }
}

}  // namespace MGL::detail
