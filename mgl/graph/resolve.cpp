#include "mgl/graph/resolve.hpp"

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "kernel-analysis/split/boxes.hpp"
#include "mgl/core/chaining.hpp"
#include "mgl/graph/repeats.hpp"

namespace MGL::detail {
namespace {

constexpr double least_weight = 1e-12;
constexpr double most_weight = 1e18;

[[noreturn]] void refuse_argument(ErrorCode code, std::size_t index, std::string_view why) {
  throw Error(code, fmt::format("argument {}: {}", index, why));
}

Operand operand_of(const MemoryArgument& memory) {
  Storage& storage = *memory.storage;
  if (storage.type() == LOCAL) return LocalArgument{memory.size};
  if (storage.type() == VALUE) {
    if (storage.closed && storage.wraps()) return ValueArgument{};
    return ValueArgument{{.size = memory.size},
                         BytesOf<std::byte>({storage.host_memory() + memory.offset, memory.size})};
  }

  Use use{memory.storage,
          {memory.offset, memory.offset + memory.size},
          memory.access.value_or(storage.access),
          memory.partition,
          memory.element,
          memory.access.has_value(),
          memory.reduction,
          memory.image};
  if (use.partition && use.partition->fault.empty() && use.bytes.contains(use.partition->span)) {
    use.bytes = use.partition->span;
  }
  return use;
}

void check_memory(const MemoryArgument& memory, std::size_t index) {
  if (memory.fault) refuse_argument(ERROR_RANGE, index, *memory.fault);
  if (memory.storage->closed && memory.storage->wraps()) {
    refuse_argument(ERROR_ARGUMENT, index, memory.storage->describe() + " has been deleted");
  }
  const Partition* partition = memory.partition.get();
  if (partition == nullptr) return;
  if (!partition->fault.empty()) refuse_argument(ERROR_SCATTER, index, partition->fault);
  if (partition->span.end > memory.offset + memory.size) {
    if (partition->element_size > memory.element.size && memory.element.size > 1) {
      throw Error(ERROR_RANGE, wrong_element_size(fmt::format("argument {} is too short", index),
                                                  partition->element_size, memory.element.size));
    }
    refuse_argument(ERROR_RANGE, index,
                    fmt::format("its handler reaches byte {}, out of bounds of its {} bytes",
                                partition->span.end - memory.offset, memory.size));
  }
  // A handler may count the numbers in an array of structs, if it covers them all.
  const std::size_t cut = partition->element_size;
  if (cut % memory.element.size != 0 && partition->span.size() != memory.size) {
    throw Error(ERROR_SCATTER,
                wrong_element_size(fmt::format("argument {}", index), cut, memory.element.size));
  }
}

/// The number of parts that an operand is made for, if it is made for any in particular.
std::optional<std::size_t> parts_of(const Operand& operand) {
  if (const auto* use = std::get_if<Use>(&operand); use != nullptr && use->is_divided()) {
    return use->partition->shares.size();
  }
  const auto* value = std::get_if<ValueArgument>(&operand);
  if (value != nullptr && value->per_part) return value->bytes.size() / value->type.size;
  return std::nullopt;
}

std::size_t count_parts(const Work& work) {
  std::optional<std::size_t> agreed;
  for (const Stage& stage : work.stages) {
    for (std::size_t index = 0; index < stage.operands.size(); ++index) {
      const auto parts = parts_of(stage.operands[index]);
      if (!parts) continue;
      if (*parts == 0 || *parts != agreed.value_or(*parts)) {
        refuse_argument(ERROR_SCATTER, index,
                        fmt::format("it is divided into {} sub-tasks, but the task has {}", *parts,
                                    agreed.value_or(1)));
      }
      agreed = parts;
    }
  }
  return agreed.value_or(1);
}

void check_write(const Use& use, std::size_t index, std::size_t parts) {
  if (use.storage->read_only) {
    refuse_argument(ERROR_ARGUMENT, index, "it is to be written, but wraps const memory");
  }
  if (!use.partition && parts > 1 && !use.bytes.empty()) {
    refuse_argument(ERROR_SCATTER, index,
                    "it is to be written but has no handler, so the write segments of all "
                    "sub-tasks overlap; give it one, or declare it as input");
  }
  if (!use.partition) return;
  if (const auto fault = use.partition->find_write_fault(parts)) {
    refuse_argument(ERROR_SCATTER, index, *fault);
  }
}

// Arguments with different layouts are different copies on a device.
void check_pair(const Stage& stage, std::size_t first, std::size_t second, std::size_t parts) {
  const auto* a = std::get_if<Use>(&stage.operands[first]);
  const auto* b = std::get_if<Use>(&stage.operands[second]);
  if (a == nullptr || b == nullptr || a->storage != b->storage) return;
  if (a->partition && b->partition && a->partition->pitch != 0 && b->partition->pitch != 0 &&
      a->partition->pitch != b->partition->pitch) {
    refuse_argument(ERROR_SCATTER, second,
                    fmt::format("it is the buffer of argument {}, but with another pitch", first));
  }
  const bool copied = stage.kernel != nullptr || a->partition || b->partition;
  if (copied && a->writes() && b->writes() && vcl::analysis::may_overlap(a->box(), b->box()) &&
      !same_layouts(*a, *b, parts)) {
    refuse_argument(ERROR_ARGUMENT, second,
                    fmt::format("it overlaps argument {} in part, and both are written", first));
  }
}

void check_stage(const Stage& stage, std::size_t parts) {
  for (std::size_t index = 0; index < stage.operands.size(); ++index) {
    const Operand& operand = stage.operands[index];
    if (stage.kernel == nullptr && std::holds_alternative<LocalArgument>(operand)) {
      refuse_argument(ERROR_ARGUMENT, index, "a host task has no local memory");
    }
    const auto* use = std::get_if<Use>(&operand);
    if (stage.library && (use == nullptr || use->image || parts > 1)) {
      refuse_argument(ERROR_ARGUMENT, index,
                      "a library task takes only buffers and blocks, with no handlers");
    }
    if (use == nullptr) continue;
    if (use->reduction || (use->image && stage.kernel == nullptr)) {
      refuse_argument(ERROR_ARGUMENT, index,
                      "only a task that has just kernels takes a reduction or an image");
    }
    if (use->writes()) check_write(*use, index, parts);
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      check_pair(stage, earlier, index, parts);
    }
  }
}

}  // namespace

Stage stage_of(const KernelSource* kernel, const Grid& grid, std::span<const Argument> arguments) {
  Stage stage{.kernel = kernel, .grid = grid};
  stage.operands.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    stage.operands.push_back(std::visit(
        []<class Content>(const Content& content) -> Operand {
          if constexpr (std::is_same_v<Content, MemoryArgument>) {
            return operand_of(content);
          } else {
            return content;
          }
        },
        Internals::content(argument)));
  }
  return stage;
}

void resolve(const TaskRecord& record, Work& work) {
  work.stages.reserve(record.calls.size());
  for (const auto& call : record.calls)
    work.stages.push_back(stage_of(call.kernel, call.grid, call.arguments));
  if (record.library) work.stages.front().library = record.library;
  // In the paper's interface a buffer is just bytes, so its numbers may be taken for others.
  for (Stage& stage : work.stages) {
    for (Operand& operand : stage.operands) {
      auto* use = std::get_if<Use>(&operand);
      if (use != nullptr && !use->stated && !record.scatters &&
          use->element.kind != Type::Kind::other)
        use->element = {};
    }
  }
  const TaskOptions& options = record.options;
  work.set = options.set;
  work.weight = options.weight;
  if (record.function) return;
  if (options.device_type != DEVICE_ANY || options.double_precision ||
      options.require != DeviceFilter() || options.prefer != DeviceFilter()) {
    Constraints constraints{options.require, options.prefer};
    constraints.require.type =
        static_cast<DeviceType>(constraints.require.type & options.device_type);
    constraints.require.double_precision |= options.double_precision;
    work.constraints = std::make_shared<const Constraints>(std::move(constraints));
  }
}

void check_description(const TaskRecord& record, Work& work) {
  if (!record.fault.empty()) throw Error(ERROR_ARGUMENT, record.fault);
  if (std::isnan(work.weight) || work.weight < least_weight || work.weight > most_weight) {
    throw Error(ERROR_ARGUMENT, fmt::format("its weight must be from {} to {}, not {}",
                                            least_weight, most_weight, work.weight));
  }
  const TaskOptions& options = record.options;
  if (options.parts < 0 || options.parts > most_parts) {
    throw Error(ERROR_SCATTER,
                fmt::format("it can have from 0 to {} parts, not {}", most_parts, options.parts));
  }
  for (const auto& call : record.calls) {
    if (record.scatters && options.along &&
        (*options.along < 0 || *options.along >= call.grid.dimensions)) {
      throw Error(ERROR_SCATTER,
                  fmt::format("its grid has no dimension {} to split", *options.along));
    }
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
      const auto* memory = std::get_if<MemoryArgument>(&Internals::content(call.arguments[index]));
      if (memory == nullptr) continue;
      check_memory(*memory, index);
      if (memory->reduction && record.host_implementation) {
        refuse_argument(ERROR_ARGUMENT, index,
                        "a task with a host implementation takes no reduction");
      }
    }
  }
  work.parts = count_parts(work);
}

void check_effects(const TaskRecord& record, Work& work) {
  for (const Stage& stage : work.stages) check_stage(stage, work.parts);
  if (!record.repeats) return;
  if (record.host_implementation) {
    throw Error(ERROR_ARGUMENT, "it cannot repeat: it has a host implementation");
  }
  add_loop(*record.repeats, work);
}

}  // namespace MGL::detail
