#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/directives.hpp>
#include <mgl/error.hpp>
#include <mgl/scatter_task.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "mgl/directives/combiners.hpp"
#include "mgl/directives/devices.hpp"
#include "mgl/directives/extents.hpp"
#include "mgl/directives/iterations.hpp"
#include "mgl/directives/use_tracker.hpp"
#include "mgl/graph/inspect.hpp"

namespace MGL::directives {

struct Loop::State {
  struct Given {
    std::string_view name;
    Section data;
    std::string identity{};
  };

  /// An operand, with what it has been given.
  struct Bound {
    [[nodiscard]] bool is_written() const { return operand->kind >= Operand::kOutput; }
    [[nodiscard]] bool is_buffer() const { return operand->kind >= Operand::kInput; }
    [[nodiscard]] std::size_t origin() const { return address_of(given->data.memory.data); }

    const Operand* operand;
    const Given* given;
    Bytes bytes;
  };

  [[nodiscard]] std::string title() const {
    return fmt::format("parallel for at {}:{}", file, line);
  }

  [[noreturn]] void fail(ErrorCode code, std::string_view why) const {
    throw Error(code, fmt::format("{}: {}", title(), why));
  }

  /// Returns the number of iterations.
  std::size_t count() {
    std::size_t total = 1;
    for (const Counting& level : kernel->levels) {
      const auto [first, end, step] = ranges[loops.size()];
      try {
        loops.push_back(count_iterations(level, first, end, step));
      } catch (const Error& error) {
        fail(error.GetCode(), error.what());
      }
      total = saturated_product(total, loops.back().count);
      if (total == 0) break;
    }
    return total;
  }

  void bind() {
    for (const Operand& operand : kernel->operands) {
      const Given& source = *std::ranges::find(given, operand.name, &Given::name);
      Bound& added = bound.emplace_back(Bound{&operand, &source, {}});
      if (operand.kind == Operand::kCount) continue;
      try {
        added.bytes =
            is_bare(source.data) ? open_ended(source.data, operand.size) : bytes_of(source.data, 0);
      } catch (const Error& error) {
        fail(error.GetCode(), fmt::format("'{}' {}", operand.name, error.what()));
      }
      // A number is read here and now, so an earlier task must have finished writing it.
      if (operand.kind == Operand::kValue)
        UseTracker::instance().wait_for_number(added.bytes, true);
    }
  }

  void lay_out_grid() {
    std::size_t elements = 0;
    std::size_t bytes = 0;
    for (const Bound& each : bound) {
      if (each.operand->kind != Operand::kReduction) continue;
      elements += each.bytes.size() / each.operand->size;
      bytes += each.bytes.size();
    }
    if (bytes != 0) {
      static const bool has_gpu = count_devices(DEVICE_GPU, false) > 0;
      grid =
          shares.emplace(loops, elements, bytes, has_gpu && (device_type & DEVICE_GPU) != 0).grid;
      return;
    }
    for (const Iterations& loop : std::views::reverse(loops)) {
      grid.global.at(static_cast<std::size_t>(grid.dimensions++)) =
          static_cast<std::int64_t>(loop.count);
    }
  }

  /// `places` gets the index of each operand's first argument.
  [[nodiscard]] std::vector<Argument> arguments(std::vector<std::size_t>& places) const {
    std::vector<Argument> list;
    for (const auto& [first, step, count] : loops) list.insert(list.end(), {first, step, count});
    if (shares) {
      list.insert(list.end(), {shares->block, shares->share, shares->lane_step, shares->turn_step});
    }
    places.clear();
    for (const Bound& each : bound) {
      places.push_back(list.size());
      const Operand& operand = *each.operand;
      const Memory& memory = each.given->data.memory;
      if (!each.is_buffer()) {
        list.push_back(operand.kind == Operand::kCount ? Argument(std::uint64_t{memory.count})
                                                       : by_value(memory.data, operand.size));
        continue;
      }
      const Buffer buffer = UseTracker::instance().slice(each.bytes);
      if (operand.kind == Operand::kReduction) {
        list.push_back(MGL::detail::Reduced(
            buffer, reduction_by(operand.combiner, operand.type, each.given->identity)));
      } else {
        list.emplace_back(buffer, each.is_written() ? std::nullopt : std::optional(INPUT), nullptr);
      }
      const bool starts_there = each.bytes.empty() || memory.data == nullptr;
      const auto skipped =
          static_cast<std::int64_t>(starts_there ? 0 : each.origin() - each.bytes.begin);
      list.emplace_back(skipped / static_cast<std::int64_t>(operand.size));
    }
    return list;
  }

  /// Narrows each buffer to what the loop reaches. That gives a pointer its length, and leaves the
  /// rest of a container to the host and to other threads.
  void measure(const MGL::Kernel& code, std::size_t iterations) {
    std::vector<std::size_t> places;
    const auto inspection = MGL::detail::inspect(code, grid, arguments(places));
    for (std::size_t index = 0; index < bound.size(); ++index) {
      Bound& each = bound[index];
      if (!each.is_buffer() || each.operand->kind == Operand::kReduction) continue;
      const MGL::detail::Reach* reach = inspection ? &inspection->reaches[places[index]] : nullptr;
      if (is_bare(each.given->data)) {
        each.bytes = reached_through_pointer(each, reach, iterations);
      } else if (reach != nullptr) {
        each.bytes = reached_within(each.bytes, *reach);
      }
      each.bytes = whole_elements(each.bytes, each.origin(), each.operand->size);
    }
  }

  [[nodiscard]] Bytes reached_through_pointer(const Bound& pointer, const MGL::detail::Reach* reach,
                                              std::size_t iterations) const {
    const Operand& operand = *pointer.operand;
    const std::size_t assumed = saturated_product(iterations, operand.size);
    if (const auto bytes = reach == nullptr ? std::nullopt
                                            : reached_bytes(pointer.given->data, *reach, assumed,
                                                            operand.is_plainly_indexed)) {
      return *bytes;
    }
    if (pointer.origin() == 0)
      fail(ERROR_RANGE, fmt::format("'{}' is a null pointer", operand.name));
    fail(ERROR_RANGE,
         fmt::format("MGL cannot tell how far the loop reaches through the pointer '{0}'; give its "
                     "length in a clause, as in '{1}({0}[0:count])'",
                     operand.name, pointer.is_written() ? "output" : "input"));
  }

  /// Two names for memory that is written may make iterations depend on each other, unless each
  /// iteration has the same element under both.
  [[nodiscard]] bool has_aliases() const {
    return std::ranges::any_of(bound, [&](const Bound& a) {
      return a.is_written() && std::ranges::any_of(bound, [&](const Bound& b) {
               const bool is_same = a.bytes == b.bytes && a.origin() == b.origin() &&
                                    a.operand->pattern != 0 &&
                                    a.operand->pattern == b.operand->pattern;
               return &a != &b && a.bytes.overlaps(b.bytes) && !is_same;
             });
    });
  }

  bool run() {
    if (parts && *parts < 1) {
      fail(ERROR_ARGUMENT, fmt::format("the number of parts must be at least 1, not {}", *parts));
    }
    const std::size_t iterations = count();
    if (iterations == 0) return true;
    bind();
    if (std::ranges::any_of(bound, [](const Bound& each) {
          return each.operand->kind == Operand::kReduction && each.bytes.empty();
        })) {
      return false;  // MGL has no reduction of no elements
    }
    lay_out_grid();
    const MGL::Kernel code(kernel->source, "parallel_for", std::string("-w ") + kernel->options);
    measure(code, iterations);
    if (has_aliases()) return false;

    std::vector<Use> uses;
    for (const Bound& each : bound) {
      if (!each.is_buffer()) continue;
      uses.push_back({.bytes = each.bytes,
                      .source = each.given->data.memory,
                      .access = each.is_written() ? INOUT : INPUT,
                      .may_widen = true});
    }
    std::vector<std::size_t> places;
    ScatterTask task(code, grid, arguments(places));
    task.SetOptions({.name = title(),
                     .device_type = device_type,
                     .double_precision = kernel->needs_double,
                     .parts = static_cast<int>(std::min<long long>(parts.value_or(0), INT_MAX))});
    UseTracker::instance().run(task, uses);
    return true;
  }

  const char* file;
  int line;
  const LoopKernel* kernel = nullptr;
  std::vector<std::array<Number, 3>> ranges{};
  std::vector<Given> given{};
  std::optional<long long> parts{};
  DeviceType device_type = DEVICE_ANY;

  std::vector<Iterations> loops{};
  std::vector<Bound> bound{};
  std::optional<Shares> shares{};
  Grid grid{};
};

Loop::Loop(const char* file, int line) : state_(new State{file, line}) {}

Loop::~Loop() { delete state_; }

Loop& Loop::range(Number first, Number bound, Number step) {
  state_->ranges.push_back({first, bound, step});
  return *this;
}

Loop& Loop::use(const char* name, const Section& data) {
  state_->given.push_back({name, data});
  return *this;
}

Loop& Loop::identity_bytes(const void* value, std::size_t size) {
  state_->given.back().identity.assign(static_cast<const char*>(value), size);
  return *this;
}

Loop& Loop::parts(Number count) {
  state_->parts = count.integer;
  return *this;
}

Loop& Loop::device(const char* type) {
  state_->device_type = device_type_named(type);
  return *this;
}

bool Loop::run(const LoopKernel& kernel) {
  state_->kernel = &kernel;
  // Whatever comes next, a handler or the loop itself, finds the results of earlier loops.
  UseTracker& tracker = UseTracker::instance();
  if (tracker.finishing_on_error([this] { return state_->run(); })) return true;
  tracker.wait_for_scope();
  return false;
}

}  // namespace MGL::directives
