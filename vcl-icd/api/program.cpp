#include "vcl-icd/objects/program.hpp"

#include <cstring>

#include "common/build_options.hpp"
#include "common/text.hpp"
#include "vcl-icd/api/entry.hpp"

namespace vcl::icd {
namespace {

using ProgramCallback = void(CL_CALLBACK*)(cl_program, void*);
using Targets = std::vector<Program::Target*>;

DeviceList devices_in(const Context& context, std::span<const cl_device_id> handles) {
  DeviceList devices;
  for (cl_device_id handle : handles) devices.push_back(context.device(handle).share());
  return handles.empty() ? context.devices() : devices;
}

/// With no handle, all of them.
Targets targets_in(Program& program, std::span<const cl_device_id> handles) {
  Targets targets;
  for (cl_device_id handle : handles) {
    Program::Target* target = &program.target(Device::from(handle));
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
  if (!handles.empty()) return targets;
  for (Program::Target& target : program.targets()) targets.push_back(&target);
  return targets;
}

cl_int first_error(const Targets& targets) {
  const auto failed =
      std::ranges::find_if(targets, [](auto* target) { return target->error != CL_SUCCESS; });
  return failed == targets.end() ? CL_SUCCESS : (*failed)->error;
}

/// With a callback it returns at once.
cl_int run_build(Program& program, Program::Request request, ProgramCallback callback = nullptr,
                 void* user_data = nullptr) {
  const Targets targets = request.targets;
  if (callback != nullptr) {
    request.ended = [&program, callback, user_data] {
      call_back_with(program.share(),
                     [=, handle = program.handle()] { callback(handle, user_data); });
    };
  }
  const auto held = program.share();
  program.start(std::move(request));
  if (callback != nullptr) return CL_SUCCESS;
  program.settle();
  return first_error(targets);
}

/// Gives the caller its reference, unless `status` is an error.
cl_program publish(const std::shared_ptr<Program>& program, cl_int status) {
  require(status == CL_SUCCESS, status);
  program->retain();
  return program->handle();
}

// ---- Creating ----

cl_program create_program_with_source(cl_context handle, cl_uint count, const char** strings,
                                      const std::size_t* lengths) {
  Context& context = Context::from(handle);
  std::string source;
  for (std::size_t i = 0; const char* part : required_list<const char*>(count, strings)) {
    require(part != nullptr, CL_INVALID_VALUE);
    const std::size_t length = lengths != nullptr ? lengths[i++] : 0;
    source += length != 0 ? std::string_view(part, ::strnlen(part, length)) : part;
  }
  return Program::create(context, context.devices(), Build::Input::source, std::move(source))
      .handle();
}

bool takes_il(const Device& device) { return !device.facts().text(CL_DEVICE_IL_VERSION).empty(); }

cl_program create_program_with_il(cl_context handle, const void* il, std::size_t size) {
  Context& context = Context::from(handle);
  require(context.any_device(takes_il), CL_INVALID_OPERATION);
  require(il != nullptr && size > 0, CL_INVALID_VALUE);
  const std::string module(static_cast<const char*>(il), size);
  require(module.starts_with("\x03\x02\x23\x07") || module.starts_with("\x07\x23\x02\x03"),
          CL_INVALID_VALUE);  // SPIR-V's magic number
  return Program::create(context, context.devices(), Build::Input::il, module).handle();
}

cl_program create_program_with_binary(cl_context handle, cl_uint count, const cl_device_id* devices,
                                      const std::size_t* sizes, const unsigned char** binaries,
                                      cl_int* statuses) {
  Context& context = Context::from(handle);
  const auto program = std::make_shared<Program>(
      context, devices_in(context, required_list(count, devices)), Build::Input::binary, "");
  require(sizes != nullptr && binaries != nullptr, CL_INVALID_VALUE);

  const Targets all = targets_in(*program, {});
  Targets readable;
  for (cl_uint i = 0; i < count; ++i) {
    const Outcome outcome = attempt([&] {
      require(sizes[i] > 0 && binaries[i] != nullptr, CL_INVALID_VALUE);
      all[i]->given = unwrap_binary({reinterpret_cast<const char*>(binaries[i]), sizes[i]});
      readable.push_back(all[i]);
    });
    all[i]->error = outcome.status;
    if (outcome.status == CL_INVALID_BINARY) log::info("{}", outcome.cause);
  }
  program->load(readable);
  for (cl_uint i = 0; i < count && statuses != nullptr; ++i) statuses[i] = all[i]->error;
  return publish(program, first_error(all));
}

cl_program create_program_with_built_in_kernels(cl_context handle, cl_uint count,
                                                const cl_device_id* handles, const char* names) {
  Context& context = Context::from(handle);
  const DeviceList devices = devices_in(context, required_list(count, handles));
  require(names != nullptr && !text::split(names, ";").empty(), CL_INVALID_VALUE);
  for (const auto& device : devices) {
    const std::string known = device->facts().text(CL_DEVICE_BUILT_IN_KERNELS);
    for (const std::string_view name : text::split(names, ";")) {
      require(std::ranges::count(text::split(known, ";"), name) > 0, CL_INVALID_VALUE);
    }
  }
  const auto program = std::make_shared<Program>(context, devices, Build::Input::built_in, names);
  // A driver may name kernels that it cannot build. As natively, the program's log then says why.
  const cl_int status = run_build(*program, {Build::Stage::build, targets_in(*program, {})});
  return publish(program, status == CL_BUILD_PROGRAM_FAILURE ? CL_SUCCESS : status);
}

// ---- Building ----

std::string checked_options(const char* given, cl_int otherwise) {
  std::string options = given != nullptr ? given : "";
  if (const auto fault = source::fault_in_options(options)) throw ClError(otherwise, *fault);
  return options;
}

/// The checks that building and compiling share.
Targets begin_build(Program& program, std::span<const cl_device_id> devices,
                    ProgramCallback callback, void* user_data) {
  require(callback != nullptr || user_data == nullptr, CL_INVALID_VALUE);
  Targets targets = targets_in(program, devices);
  require(!program.building() && program.kernels == 0, CL_INVALID_OPERATION);
  for (const Program::Target* target : targets) {
    require(program.input() != Build::Input::source ||
                target->device->fact<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) == CL_TRUE,
            CL_COMPILER_NOT_AVAILABLE);
  }
  return targets;
}

void build_program(cl_program handle, cl_uint count, const cl_device_id* devices,
                   const char* options, ProgramCallback callback, void* user_data) {
  Program& program = Program::from(handle);
  Targets targets = begin_build(program, optional_list(count, devices), callback, user_data);
  require(program.input() != Build::Input::objects, CL_INVALID_OPERATION);
  Program::Request request{Build::Stage::build, std::move(targets),
                           checked_options(options, CL_INVALID_BUILD_OPTIONS)};
  program.hides_argument_info = program.input() == Build::Input::source && options != nullptr &&
                                std::strstr(options, "-cl-kernel-arg-info") == nullptr;
  const cl_int status = run_build(program, std::move(request), callback, user_data);
  require(status == CL_SUCCESS, status);
}

void compile_program(cl_program handle, cl_uint count, const cl_device_id* devices,
                     const char* options, cl_uint header_count, const cl_program* headers,
                     const char** names, ProgramCallback callback, void* user_data) {
  Program& program = Program::from(handle);
  Program::Request request{Build::Stage::compile,
                           begin_build(program, optional_list(count, devices), callback, user_data),
                           checked_options(options, CL_INVALID_COMPILER_OPTIONS)};
  optional_list<const char*>(header_count, names);
  for (cl_program header : optional_list(header_count, headers)) {
    const char* name = names[request.headers.size()];
    require(name != nullptr, CL_INVALID_VALUE);
    const Program& text = Program::from(header);
    require(&text.context() == &program.context(), CL_INVALID_CONTEXT);
    request.headers.push_back({name, text.content()});
  }
  // A SPIR binary is compiled as source is.
  require(program.input() == Build::Input::source || program.input() == Build::Input::il ||
              request.options.find("-x spir") != std::string::npos,
          CL_INVALID_OPERATION);
  const cl_int status = run_build(program, std::move(request), callback, user_data);
  require(status == CL_SUCCESS, status);
}

/// Whether the objects are to be linked for `device`: all of them must be compiled for it, or none.
bool links_for(const Device& device, const std::vector<Program*>& objects) {
  const auto compiled = std::ranges::count_if(objects, [&](Program* object) {
    return std::ranges::any_of(object->targets(), [&](const Program::Target& target) {
      return target.device.get() == &device &&
             (target.binary_type() == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
              target.binary_type() == CL_PROGRAM_BINARY_TYPE_LIBRARY);
    });
  });
  require(compiled == 0 || compiled == std::ssize(objects), CL_INVALID_OPERATION);
  require(device.fact<cl_bool>(CL_DEVICE_LINKER_AVAILABLE) == CL_TRUE, CL_LINKER_NOT_AVAILABLE);
  return compiled > 0;
}

/// A link that fails still gives a program, for its log. So this writes `errcode_ret` itself.
cl_program CL_API_CALL link_program(cl_context handle, cl_uint count, const cl_device_id* devices,
                                    const char* options, cl_uint input_count,
                                    const cl_program* inputs, ProgramCallback callback,
                                    void* user_data, cl_int* errcode_ret) noexcept {
  cl_program made = nullptr;
  const cl_int status = guarded([&] {
    Context& context = Context::from(handle);
    require(callback != nullptr || user_data == nullptr, CL_INVALID_VALUE);
    const auto program = std::make_shared<Program>(
        context, devices_in(context, optional_list(count, devices)), Build::Input::objects, "");
    Program::Request request{.stage = Build::Stage::link,
                             .options = checked_options(options, CL_INVALID_LINKER_OPTIONS)};
    for (cl_program input : required_list(input_count, inputs)) {
      Program& object = Program::from(input);
      require(&object.context() == &context, CL_INVALID_PROGRAM);
      object.settle();
      request.objects.push_back(&object);
    }
    for (Program::Target& target : program->targets()) {
      if (links_for(*target.device, request.objects)) request.targets.push_back(&target);
    }
    require(!request.targets.empty(), CL_INVALID_OPERATION);

    const cl_int linked = run_build(*program, std::move(request), callback, user_data);
    made = publish(program, linked == CL_LINK_PROGRAM_FAILURE ? CL_SUCCESS : linked);
    require(linked == CL_SUCCESS, linked);
  });
  if (errcode_ret != nullptr) *errcode_ret = status;
  return made;
}

void set_specialization_constant(cl_program handle, cl_uint id, std::size_t size,
                                 const void* value) {
  Program& program = Program::from(handle);
  require(program.context().any_device(takes_il), CL_INVALID_OPERATION);
  require(program.input() == Build::Input::il, CL_INVALID_PROGRAM);
  require(value != nullptr && size > 0 && size <= sizeof(cl_ulong), CL_INVALID_VALUE);
  program.constants.push_back({id, std::string(static_cast<const char*>(value), size)});
}

// ---- Queries ----

Info program_info(Program& program, cl_program_info name) {
  const auto content_if = [&](Build::Input input) {
    return program.input() == input ? program.content() : "";
  };
  const auto each = [](const auto& items, auto get) {
    std::vector<decltype(get(items.front()))> values;
    std::ranges::transform(items, std::back_inserter(values), get);
    return values;
  };
  switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
      return program.references();
    case CL_PROGRAM_CONTEXT:
      return program.context().handle();
    case CL_PROGRAM_NUM_DEVICES:
      return static_cast<cl_uint>(program.targets().size());
    case CL_PROGRAM_DEVICES:
      return each(program.targets(), [](auto& target) { return target.device->handle(); });
    case CL_PROGRAM_SOURCE:
      return content_if(Build::Input::source);
    case CL_PROGRAM_IL:
      return Info::bytes(content_if(Build::Input::il));
    case CL_PROGRAM_BINARY_SIZES:
      return each(program.binaries(), [](auto& binary) { return binary.size(); });
    case CL_PROGRAM_NUM_KERNELS:
      return program.kernel_names().size();
    case CL_PROGRAM_KERNEL_NAMES:
      return text::join(program.kernel_names(), ";");
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
      return cl_bool{CL_FALSE};
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

void get_program_info(cl_program handle, cl_program_info name, std::size_t room, void* value,
                      std::size_t* size) {
  Program& program = Program::from(handle);
  if (name != CL_PROGRAM_BINARIES) return program_info(program, name).write(room, value, size);

  // The value is a list of the program's own buffers, to be filled.
  const std::size_t needed = program.targets().size() * sizeof(char*);
  require(value == nullptr || room >= needed, CL_INVALID_VALUE);
  if (size != nullptr) *size = needed;
  if (value == nullptr) return;
  for (auto* const* into = static_cast<char**>(value);
       const std::string& binary : program.binaries()) {
    if (char* buffer = *into++) binary.copy(buffer, binary.size());
  }
}

Info get_program_build_info(cl_program handle, cl_device_id device, cl_program_build_info name) {
  Program& program = Program::from(handle);
  const Program::Target& target = program.target(Device::from(device));
  if (name != CL_PROGRAM_BUILD_STATUS) program.settle();
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
      return target.status;
    case CL_PROGRAM_BUILD_OPTIONS:
      return target.options;
    case CL_PROGRAM_BUILD_LOG:
      return target.log;
    case CL_PROGRAM_BINARY_TYPE:
      return target.binary_type();
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
      return std::size_t{target.executable ? target.executable->built.global_variables : 0};
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

}  // namespace

void add_program_calls(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = entry<create_program_with_source>;
  table.clCreateProgramWithIL = entry<create_program_with_il>;
  table.clCreateProgramWithBinary = entry<create_program_with_binary>;
  table.clCreateProgramWithBuiltInKernels = entry<create_program_with_built_in_kernels>;
  table.clRetainProgram = entry<retain<Program>>;
  table.clReleaseProgram = entry<release<Program>>;
  table.clBuildProgram = entry<build_program>;
  table.clCompileProgram = entry<compile_program>;
  table.clLinkProgram = link_program;
  table.clSetProgramSpecializationConstant = entry<set_specialization_constant>;
  table.clGetProgramInfo = entry<get_program_info>;
  table.clGetProgramBuildInfo = entry<get_program_build_info>;
}

}  // namespace vcl::icd
