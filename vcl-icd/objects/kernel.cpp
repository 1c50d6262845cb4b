#include "vcl-icd/objects/kernel.hpp"

#include "vcl-icd/objects/sampler.hpp"

namespace vcl::icd {
namespace {

template <class Handle>
Handle read_handle(const void* value) {
  Handle handle = nullptr;
  if (value != nullptr) std::memcpy(static_cast<void*>(&handle), value, sizeof(Handle));
  return handle;
}

bool allows_uneven_groups(const Program::Target& target) {
  const auto has = [&](const char* option) {
    return target.options.find(option) != std::string::npos;
  };
  return target.device->limits().allows_uneven_groups &&
         (has("-cl-std=CL2") || has("-cl-std=CL3")) && !has("-cl-uniform-work-group-size");
}

/// A kernel may leave any byte as it was, so even one that only writes needs the old ones.
Footprint::Access access_through(const Kernel::Instance& kernel, std::size_t index,
                                 const Memory& memory, std::size_t object) {
  const ParameterFacts& parameter = kernel.facts().parameters[index];
  const analysis::KernelSummary* summary = kernel.executable->trusted_summary(kernel.index);
  Footprint::Access access{object, memory.whole(), true, false};
  const bool is_const = (parameter.qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
  const bool cannot_write =
      parameter.address == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
      (summary != nullptr && !summary->parameters[index].may_be_written) ||
      (memory.image() &&
       (parameter.access == CL_KERNEL_ARG_ACCESS_READ_ONLY || memory.has(CL_MEM_READ_ONLY)));
  if (memory.is_passed_by_address()) access.box = memory.store().whole();
  if (cannot_write || (is_const && settings().const_is_read_only)) return access;
  if (memory.store().block()) {
    const auto* known = kernel.executable->self_contained(kernel.facts().name);
    const bool only_reads =
        known != nullptr && index < known->only_reads.size() && known->only_reads[index];
    access.writes = !only_reads && !(is_const && memory.has(CL_MEM_READ_ONLY));
    return access;
  }
  // A launch that may be followed by parts, or by a checkpoint, must leave no doubt.
  access.writes = !memory.has(CL_MEM_READ_ONLY) || kernel.device->is_merged() ||
                  (!is_const && memory.context().guardian);
  if (!access.writes) access.suspicion = is_const ? Suspicion::faint : Suspicion::strong;
  return access;
}

/// A host's compiler may leave out the padding at a struct's end, which OpenCL C's counts.
bool lacks_only_padding(const Built& built, const ParameterFacts& parameter, std::size_t size) {
  const auto found = std::ranges::find(built.alignments, parameter.type, &TypeAlignment::type);
  return found != built.alignments.end() && size > 0 && size < parameter.size &&
         parameter.size - size < found->bytes;
}

/// Where the driver did not say enough, the value speaks for itself.
ParameterKind guess_kind(const ParameterFacts& parameter, std::size_t size, const void* value) {
  const bool undescribed = parameter.kind == ParameterKind::unknown;
  if (!undescribed && (parameter.kind != ParameterKind::value || parameter.size != 0)) {
    return parameter.kind;
  }
  if (value == nullptr) return undescribed ? ParameterKind::local : ParameterKind::value;
  if (size != sizeof(void*)) return ParameterKind::value;
  if (Sampler::find(read_handle<cl_sampler>(value)) != nullptr) return ParameterKind::sampler;
  const Memory* memory = undescribed ? Memory::find(read_handle<cl_mem>(value)) : nullptr;
  if (memory == nullptr) return ParameterKind::value;
  return memory->image() ? ParameterKind::image : ParameterKind::buffer;
}

}  // namespace

Kernel::Kernel(Program& program, const std::string& name) : program_(program.share()) {
  program.settle();
  std::size_t runnable = 0;
  for (const Program::Target& target : program.targets()) {
    if (!target.runnable()) continue;
    ++runnable;
    const auto& kernels = target.executable->built.kernels;
    const auto found = std::ranges::find(kernels, name, &KernelFacts::name);
    if (found == kernels.end()) continue;
    instances_.push_back({target.device.get(), target.executable,
                          static_cast<std::uint32_t>(found - kernels.begin()),
                          allows_uneven_groups(target)});
    require(found->parameters.size() == facts().parameters.size(), CL_INVALID_KERNEL_DEFINITION);
  }
  require(runnable > 0, CL_INVALID_PROGRAM_EXECUTABLE);
  require(!instances_.empty(), CL_INVALID_KERNEL_NAME);
  require(instances_.size() == runnable, CL_INVALID_KERNEL_DEFINITION);
  arguments_.resize(facts().parameters.size());
  ++program.kernels;
}

const Kernel::Instance* Kernel::instance(const Device& device) const {
  const auto found = std::ranges::find(instances_, &device, &Instance::device);
  return found == instances_.end() ? nullptr : &*found;
}

Kernel::Argument Kernel::memory_argument(const ParameterFacts& parameter, bool image,
                                         cl_mem handle) const {
  if (handle == nullptr && !image) return {std::string(sizeof(cl_mem), '\0')};
  Memory& memory = Memory::from(handle);
  require(&memory.context() == &program_->context(), CL_INVALID_CONTEXT);
  require(memory.image().has_value() == image, CL_INVALID_MEM_OBJECT);
  if (image) {
    const bool clash =
        (parameter.access == CL_KERNEL_ARG_ACCESS_READ_ONLY && memory.has(CL_MEM_WRITE_ONLY)) ||
        (parameter.access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY && memory.has(CL_MEM_READ_ONLY));
    require(!clash, CL_INVALID_ARG_VALUE);
  }
  return {View{}, memory.share()};
}

void Kernel::set_argument(cl_uint index, std::size_t size, const void* value) {
  require(index < arguments_.size(), CL_INVALID_ARG_INDEX);
  const ParameterFacts& parameter = facts().parameters[index];
  Argument& argument = arguments_[index];
  switch (const ParameterKind kind = guess_kind(parameter, size, value)) {
    case ParameterKind::local:
      require(value == nullptr, CL_INVALID_ARG_VALUE);
      require(size > 0, CL_INVALID_ARG_SIZE);
      argument = {LocalBytes{size}};
      break;
    case ParameterKind::sampler: {
      require(size == sizeof(cl_sampler), CL_INVALID_ARG_SIZE);
      const Sampler& sampler = Sampler::from(read_handle<cl_sampler>(value));
      require(sampler.context.get() == &program_->context(), CL_INVALID_CONTEXT);
      argument = {sampler.state};
      break;
    }
    case ParameterKind::buffer:
    case ParameterKind::image:
      require(value != nullptr || kind == ParameterKind::buffer, CL_INVALID_ARG_VALUE);
      require(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
      argument =
          memory_argument(parameter, kind == ParameterKind::image, read_handle<cl_mem>(value));
      break;
    default:
      constexpr std::size_t largest_value = std::size_t{1} << 20;
      require(value != nullptr, CL_INVALID_ARG_VALUE);
      require(parameter.size == 0
                  ? size > 0 && size <= largest_value
                  : size == parameter.size ||
                        lacks_only_padding(instances_.front().executable->built, parameter, size),
              CL_INVALID_ARG_SIZE);
      std::string bytes(static_cast<const char*>(value), size);
      bytes.resize(std::max(size, parameter.size));
      argument = {std::move(bytes)};
  }
}

void Kernel::set_pointer(cl_uint index, const void* pointer) {
  require(index < arguments_.size(), CL_INVALID_ARG_INDEX);
  const ParameterKind kind = facts().parameters[index].kind;
  require(kind == ParameterKind::buffer || kind == ParameterKind::unknown, CL_INVALID_ARG_VALUE);
  if (pointer == nullptr) return void(arguments_[index] = memory_argument({}, false, nullptr));
  require(program_->context().pointers.find(pointer) != nullptr, CL_INVALID_ARG_VALUE);
  arguments_[index] = {.value = View{}, .pointer = pointer};
}

std::shared_ptr<Memory> Kernel::memory_of(const Argument& argument) const {
  if (argument.pointer == nullptr) return argument.memory.lock();
  const auto* allocation = program_->context().pointers.find(argument.pointer);
  if (allocation == nullptr) return nullptr;
  Memory& whole = *allocation->memory;
  const std::uint64_t offset = whole.offset_of(argument.pointer);
  if (offset == 0) return allocation->memory;
  return std::make_shared<Memory>(
      whole, Memory::Description{whole.flags(), {}, whole.size() - offset}, offset);
}

void Kernel::declare_access(cl_uint index, std::span<const cl_access_range_vcl> ranges) {
  require(index < arguments_.size(), CL_INVALID_ARG_INDEX);
  const std::shared_ptr<Memory> memory = memory_of(arguments_[index]);
  require(memory && !memory->image(), CL_INVALID_MEM_OBJECT);
  for (const auto& [access, offset, size] : ranges) {
    constexpr cl_access_vcl read = CL_ACCESS_READ_VCL;
    constexpr cl_access_vcl write = CL_ACCESS_WRITE_VCL;
    require(access == read || access == write || access == (read | write) ||
                access == (write | CL_ACCESS_DISCARD_VCL),
            CL_INVALID_VALUE);
    require(offset <= memory->size() && size <= memory->size() - offset, CL_INVALID_VALUE);
  }
  arguments_[index].declared.assign(ranges.begin(), ranges.end());
}

std::uint64_t Kernel::local_memory(const Instance& instance) const {
  std::uint64_t total = instance.facts().local_memory;
  for (const Argument& argument : arguments_) {
    if (const auto* local = std::get_if<LocalBytes>(&argument.value)) {
      total += std::min(local->size, CL_ULONG_MAX - total);
    }
  }
  return total;
}

LaunchRequest Kernel::request(const Instance& instance) const {
  LaunchRequest request{instance.executable, {.kernel = instance.index}};
  request.arguments.reserve(arguments_.size());
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    const Argument& argument = arguments_[index];
    request.arguments.push_back(argument.value);
    std::shared_ptr<Memory> memory = memory_of(argument);
    const bool released = std::holds_alternative<View>(argument.value) && !memory;
    require(argument.value.index() != 0 && !released, CL_INVALID_KERNEL_ARGS);
    if (!memory) continue;

    require(memory->is_aligned_for(*instance.device), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    auto& [objects, accesses] = request.footprint;
    if (argument.declared.empty()) {
      accesses.push_back(access_through(instance, index, *memory, objects.size()));
    }
    for (const auto& [access, offset, size] : argument.declared) {
      if (size == 0) continue;
      accesses.push_back({objects.size(), Box::linear(memory->offset() + offset, size),
                          (access & CL_ACCESS_DISCARD_VCL) == 0,
                          (access & CL_ACCESS_WRITE_VCL) != 0});
    }
    const Range span = memory->span();
    objects.push_back({std::move(memory), span});
  }
  return request;
}

}  // namespace vcl::icd
