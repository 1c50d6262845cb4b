#include "mgl/patterns/map_program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "mgl/patterns/pairs_source.hpp"

namespace MGL::patterns {
namespace {

constexpr std::size_t most_private_bytes = std::size_t{16} << 10U;
constexpr std::size_t pairs_per_item = 256;

std::string type_text(const std::string& given, detail::Type type, const char* option) {
  using Kind = detail::Type::Kind;
  if (!given.empty()) return given;
  if (type.kind == Kind::other || type.size > 8) {
    throw Error(
        ERROR_ARGUMENT,
        fmt::format("MapReduce: the {0} is not a number, so MapReduceOptions::{0} must give "
                    "its type in OpenCL C",
                    option));
  }
  if (type.kind == Kind::floating) return type.size == 4 ? "float" : "double";
  constexpr std::array names{"char", "short", "int", "long"};
  return fmt::format("{}{}", type.kind == Kind::unsigned_integer ? "u" : "",
                     names.at(std::countr_zero(type.size)));
}

// The compiler's message quotes the name of the array.
std::string definition_of(const char* name, const std::string& type, std::size_t bytes) {
  return fmt::format(
      "typedef {1} {0};\n"
      "typedef char {0}_must_have_{2}_bytes_as_it_has_in_the_host_program"
      "[sizeof({0}) == {2} ? 1 : -1];\n",
      name, type, bytes);
}

// A work-group's items read interleaved records, so that a GPU coalesces the reads.
std::string map_kernel_text(const MapSource& source, std::span<const std::size_t> strides) {
  std::string parameters;
  std::string arguments;
  for (std::size_t at = 0; at < strides.size(); ++at) {
    const Declaration& parameter = source.parameters[at];
    parameters += parameter.text + ", ";
    arguments += strides[at] == 0
                     ? ", " + parameter.name
                     : fmt::format(", (global void*)((global const uchar*){} + mgl_at * {}ul)",
                                   parameter.name, strides[at]);
  }
  return fmt::format(
      "kernel void mgl_map({}ulong mgl_first, ulong mgl_count, ulong mgl_each,\n"
      "                    global uchar* mgl_log, uint mgl_capacity) {{\n"
      "  Emitter mgl_out;\n"
      "  mgl_begin(&mgl_out, mgl_log, mgl_capacity);\n"
      "  const ulong mgl_span = mgl_each * get_local_size(0);\n"
      "  const ulong mgl_stop = min(mgl_count, (ulong)(get_group_id(0) + 1) * mgl_span);\n"
      "  for (ulong mgl_at = get_group_id(0) * mgl_span + get_local_id(0); mgl_at < mgl_stop;\n"
      "       mgl_at += get_local_size(0)) {{\n"
      "    map(&mgl_out, mgl_first + mgl_at{});\n"
      "  }}\n"
      "  mgl_end(&mgl_out);\n"
      "}}\n",
      parameters, arguments);
}

// Only two work-group sizes occur, since some drivers recompile a kernel for each. Few items are
// spread over all compute units.
Grid grid_for(std::size_t things, std::size_t each) {
  const std::size_t items = (things + each - 1) / each;
  const std::size_t group = items < 512 ? 1 : 32;
  return Grid((items + group - 1) / group * group).Local(group);
}

void append_kernel(std::optional<Task>& task, const Kernel& kernel, std::size_t pairs,
                   std::vector<Argument> arguments) {
  const Grid grid = grid_for(pairs, pairs_per_item);
  if (task) {
    task->AddKernel(kernel, grid, std::move(arguments));
  } else {
    task.emplace(kernel, grid, std::move(arguments));
  }
}

}  // namespace

MapSource::MapSource(std::string source, const MapReduceOptions& options, detail::Type key,
                     detail::Type value)
    : text(std::move(source)), build_options(options.build_options), size{key.size, value.size} {
  const Outline outline = outline_of(text);
  const Function* map = outline.find("map");
  if (map == nullptr || map->kernel || map->parameters.size() < 2) {
    throw Error(ERROR_ARGUMENT,
                "MapReduce: the source must define the plain function "
                "'void map(Emitter* out, ulong index, ...)'");
  }
  if (outline.find("reduce") == nullptr) {
    throw Error(ERROR_ARGUMENT,
                "MapReduce: the source must define 'Value reduce(Value a, Value b)'");
  }
  parameters.assign(map->parameters.begin() + 2, map->parameters.end());

  // Half empty, so that keys seldom collide.
  const std::size_t slots = std::bit_floor(std::max<std::size_t>(
      1, std::min(most_private_bytes / (key.size + value.size + 1),
                  4 * std::min(options.private_keys, most_private_bytes) - 1)));
  private_keys = std::clamp<std::size_t>(options.private_keys, 1, slots);
  prelude = fmt::format(
      "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
      "#define MGL_SLOTS {}\n#define MGL_HEADER {}\n{}{}{}",
      slots, PairBuffer::header, definition_of("Key", type_text(options.key, key, "key"), key.size),
      definition_of("Value", type_text(options.value, value, "value"), value.size), pairs_cl);
}

MapProgram::MapProgram(const MapSource& source, std::span<const std::size_t> strides)
    : MapProgram(source, surround(source.prelude, source.text, map_kernel_text(source, strides))) {}

MapProgram::MapProgram(const MapSource& source, const std::string& text)
    : size_(source.size),
      map_(text, "mgl_map", source.build_options),
      fold_(text, "mgl_fold", source.build_options),
      link_(text, "mgl_link", source.build_options),
      extract_(text, "mgl_extract", source.build_options) {}

Task MapProgram::map(std::vector<Argument> arguments, std::size_t first, std::size_t count,
                     std::size_t records_per_item, const PairBuffer& log) const {
  arguments.insert(arguments.end(),
                   {first, count, records_per_item, inout(log.bytes()), log.capacity()});
  return {map_, grid_for(count, records_per_item), std::move(arguments)};
}

Task MapProgram::combine(std::span<const PairBuffer> logs, const PairBuffer& result,
                         std::size_t parts) const {
  const PairBuffer all(PairBuffer::Kind::log, size_, result.capacity());
  std::optional<Task> task;
  for (const PairBuffer& log : logs) {
    append_kernel(task, fold_, log.capacity(),
                  {in(log.bytes()), log.capacity(), inout(all.bytes()), all.capacity()});
  }
  extract(task.value(), all, result, parts);
  return *task;
}

Task MapProgram::reduce(std::span<const PairRange> ranges, const PairBuffer& result) const {
  const PairBuffer all(PairBuffer::Kind::log, size_, result.capacity());
  std::optional<Task> task;
  for (const auto& [buffer, first, count] : ranges) {
    append_kernel(task, link_, count,
                  {in(buffer->keys(first, count)), in(buffer->values(first, count)), count,
                   inout(all.bytes()), all.capacity()});
  }
  extract(task.value(), all, result, 1);
  return *task;
}

void MapProgram::extract(Task& task, const PairBuffer& log, const PairBuffer& result,
                         std::size_t parts) const {
  for (std::size_t part = 0; part < parts; ++part) {
    task.AddKernel(extract_, grid_for((log.capacity() / parts) + 1, pairs_per_item),
                   {in(log.bytes()), inout(result.bytes()), log.capacity(), part, parts});
  }
}

}  // namespace MGL::patterns
