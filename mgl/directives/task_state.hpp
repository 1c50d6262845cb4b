// What a task directive has been given, and how that becomes the arguments of an MGL task.
#pragma once

#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/directives.hpp>
#include <mgl/error.hpp>
#include <mgl/scatter_task.hpp>
#include <mgl/views.hpp>

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "mgl/directives/combiners.hpp"
#include "mgl/directives/devices.hpp"
#include "mgl/directives/extents.hpp"
#include "mgl/directives/rows.hpp"
#include "mgl/directives/use_tracker.hpp"
#include "mgl/graph/inspect.hpp"

namespace MGL::directives {

struct Task::State {
  /// What one parameter has been given.
  struct Slot {
    const Parameter* parameter = nullptr;
    std::optional<Argument> value;  ///< Unless it is a buffer.
    std::string identity;           ///< If it is reduced by a function.

    Slot* owner = nullptr;  ///< The slot that has the data, which the members below describe.
    std::optional<Section> data;
    Access access = INPUT;
    bool is_inferred = false;  ///< No clause gives its access.
    const char* combiner = nullptr;
    const char* element_type = nullptr;
    std::optional<ImageShape> image;
    bool has_real_pixels = false;
    bool is_scattered = false;
    std::size_t halo = 0;
    Bytes bytes;
    std::size_t element_size = 0;             ///< The kernel's.
    std::optional<MGL::detail::Reach> reach;  ///< Through all the parameters that have it.
  };

  State(const Kernel& called, const char* source_file, int source_line)
      : kernel(called), file(source_file), line(source_line) {
    for (const Parameter& parameter : kernel.parameters) slots.push_back({.parameter = &parameter});
  }

  [[nodiscard]] std::string title() const {
    return fmt::format("{} at {}:{}", kernel.name, file, line);
  }

  [[noreturn]] void fail(ErrorCode code, std::string_view why) const {
    throw Error(code, fmt::format("task '{}': {}", title(), why));
  }

  Slot& slot(std::string_view name) {
    const auto found =
        std::ranges::find(slots, name, [](const Slot& s) { return s.parameter->name; });
    if (found == slots.end())
      fail(ERROR_ARGUMENT, fmt::format("no parameter is called '{}'", name));
    return *found;
  }

  [[nodiscard]] std::size_t at_least(Number number, long long least, std::string_view what) const {
    if (number.integer >= least) return static_cast<std::size_t>(number.integer);
    fail(ERROR_ARGUMENT,
         fmt::format("{} must be at least {}, not {}", what, least, number.integer));
  }

  void give(const char* name, const Section& data, Access access) {
    Slot& given = slot(name);
    given.owner = &given;
    given.data = data;
    given.access = access;
  }

  /// Returns the number of work-items.
  [[nodiscard]] std::size_t check_grid() const {
    std::size_t items = 1;
    for (std::size_t i = 0; i < static_cast<std::size_t>(grid.dimensions); ++i) {
      items = saturated_product(items, static_cast<std::size_t>(grid.global[i]));
      if (grid.local[i] == 0 || grid.global[i] % grid.local[i] == 0) continue;
      fail(ERROR_ARGUMENT, fmt::format("local size {} does not divide global size {}",
                                       grid.local[i], grid.global[i]));
    }
    return items;
  }

  /// The slots that have data of their own.
  auto buffers() {
    return slots | std::views::filter([](const Slot& given) { return given.owner == &given; });
  }

  /// Until the kernel says otherwise, a bare pointer has one of its elements for each work-item.
  void measure(std::size_t items) {
    for (const Slot& alias : slots) {
      if (alias.owner == nullptr) continue;
      alias.owner->element_size = std::max(alias.owner->element_size, alias.parameter->size);
    }
    for (Slot& given : buffers()) {
      if (given.element_size == 0) given.element_size = given.data->memory.element_size;
      try {
        given.bytes = bytes_of(*given.data, saturated_product(items, given.element_size));
      } catch (const Error& error) {
        fail(error.GetCode(), fmt::format("argument '{}' {}", given.parameter->name, error.what()));
      }
    }
  }

  /// Finds each buffer's reach, and returns whether MGL can split the task by itself.
  bool inspect(const MGL::Kernel& code) {
    const std::vector<Argument> list = arguments();
    std::shared_ptr<const MGL::detail::Inspection> inspection;
    try {
      inspection = MGL::detail::inspect(code, grid, list);
    } catch (const Error& error) {
      fail(error.GetCode(), error.what());
    }
    for (Slot& given : slots) given.reach.reset();
    for (std::size_t index = 0; inspection && index < slots.size(); ++index) {
      if (slots[index].owner == nullptr) continue;
      auto& reach = slots[index].owner->reach;
      reach = reach ? joined(*reach, inspection->reaches[index]) : inspection->reaches[index];
    }
    return inspection && inspection->splits;
  }

  /// Gives bare pointers the length that the kernel uses.
  void measure_pointers(const MGL::Kernel& code) {
    std::vector<std::pair<Slot*, Bytes>> pointers;
    for (Slot& given : buffers()) {
      if (!is_bare(*given.data)) continue;
      pointers.emplace_back(
          &given, std::exchange(given.bytes, open_ended(*given.data, given.element_size)));
    }
    if (!pointers.empty()) inspect(code);
    for (const auto& [given, assumed] : pointers) {
      const auto& reach = given->reach;
      const auto bytes = reach ? reached_bytes(*given->data, *reach, assumed.size()) : std::nullopt;
      if (!bytes && (given->is_inferred || (reach && reach->sure_end > assumed.size()))) {
        fail(ERROR_RANGE,
             fmt::format(
                 "MGL cannot tell how far the kernel reaches through the pointer in argument "
                 "'{}'; give its length in a clause, as in 'inout(p[0:count])'",
                 given->parameter->name));
      }
      const std::size_t size = given->element_size;
      const std::size_t used =
          bytes ? std::max(bytes->end, assumed.begin) - assumed.begin : assumed.size();
      given->bytes = {assumed.begin, assumed.begin + ((used + size - 1) / size * size)};
      if (given->bytes != assumed) given->is_scattered = false;  // its rows are not known
    }
  }

  /// What the task really does to its buffers, which decides what is compared and fetched.
  std::vector<Use> uses() {
    std::vector<Use> all;
    for (Slot& given : buffers()) {
      const auto is_writable = [&](const Slot& alias) {
        return alias.owner == &given && alias.parameter->kind == Parameter::kBuffer;
      };
      const auto& reach = given.reach;
      const bool may_write = reach ? reach->writes : std::ranges::any_of(slots, is_writable);
      const bool can_fetch = may_write && !given.data->memory.is_const;
      if (given.is_inferred) given.access = can_fetch ? INOUT : INPUT;
      Access access = given.access;
      if (reach && access == OVERWRITE && (reach->reads || !reach->covers)) access = INOUT;
      // MGL refuses an input that is surely written.
      if (reach && access == INPUT && can_fetch && !reach->surely_writes) {
        access = given.access = INOUT;
      }
      all.push_back({given.bytes, given.data->memory, access, access == INPUT && may_write});
    }
    return all;
  }

  /// Its channels follow from its length, and integers that are read as floats are normalized.
  [[nodiscard]] Argument image_of(const Slot& given, ImageShape shape) const {
    using Kind = MGL::detail::Type::Kind;
    const auto [size, is_floating, is_signed] = given.data->memory.number;
    std::size_t channel = saturated_product(size, shape.width);
    for (const std::size_t more : {shape.height, shape.depth}) {
      channel = saturated_product(channel, std::max<std::size_t>(more, 1));
    }
    const std::size_t channels = size == 0 ? 0 : given.bytes.size() / channel;
    if ((channels != 1 && channels != 2 && channels != 4) ||
        channels * channel != given.bytes.size()) {
      fail(ERROR_ARGUMENT, fmt::format("image '{}' must have 1, 2 or 4 numbers for each pixel",
                                       given.parameter->name));
    }
    if (is_floating && !given.has_real_pixels) {
      fail(ERROR_ARGUMENT,
           fmt::format("image '{}' has floats, which need read_imagef or write_imagef",
                       given.parameter->name));
    }
    shape.channels = static_cast<unsigned>(channels);
    shape.type = given.has_real_pixels && !is_floating ? PIXEL_NORMALIZED : PIXEL_PLAIN;
    const Kind kind = is_floating ? Kind::floating
                      : is_signed ? Kind::signed_integer
                                  : Kind::unsigned_integer;
    auto memory =
        MGL::detail::ImageOf(UseTracker::instance().slice(given.bytes), {kind, size}, shape);
    memory.access = given.parameter->kind == Parameter::kReadOnlyBuffer ? INPUT : given.access;
    return Argument(Argument::Content(std::move(memory)));
  }

  [[nodiscard]] Argument buffer_of(const Slot& buffer, const ScatterHandler* handler) const {
    const Slot& given = *buffer.owner;
    if (given.image) return image_of(given, *given.image);
    const Buffer slice = UseTracker::instance().slice(given.bytes);
    if (given.combiner != nullptr) {
      return MGL::detail::Reduced(slice,
                                  reduction_by(given.combiner, given.element_type, given.identity));
    }
    const bool is_open = given.is_inferred && given.access == INOUT;
    return {slice, is_open ? std::nullopt : std::optional(given.access), handler};
  }

  [[nodiscard]] std::vector<Argument> arguments() const {
    std::vector<Argument> list;
    list.reserve(slots.size());
    for (const Slot& given : slots) {
      list.push_back(given.owner != nullptr ? buffer_of(given, nullptr) : given.value.value());
    }
    return list;
  }

  [[nodiscard]] std::size_t row_count() const {
    return Rows::count(grid) + saturated_product(2, border);
  }

  /// Whether the program's word is needed to split the task, and is enough. MGL's own ranges are
  /// right even where the clauses are not, but a buffer that is indexed by data would go whole.
  bool goes_by_rows(bool splits) {
    bool has_rows = false;
    bool follows_data = false;
    for (const Slot& given : buffers()) {
      if (!given.is_scattered && given.access != INPUT) return false;
      if (!given.is_scattered) continue;
      const std::size_t least = saturated_product(row_count(), given.element_size);
      if (given.bytes.empty() || given.bytes.size() % least != 0) return false;
      has_rows = true;
      follows_data |= !given.reach || given.reach->follows_data;
    }
    return has_rows && (!splits || follows_data);
  }

  [[nodiscard]] Rows rows_of(const Slot& buffer, int count) const {
    const Slot& given = *buffer.owner;
    // An output has room for the halo that it may have as the next task's input, and so stays put.
    const bool is_target = given.access == OUTPUT || given.access == OVERWRITE;
    const std::size_t halo = is_target ? std::ranges::max(slots, {}, &Slot::halo).halo : given.halo;
    return {grid,
            {static_cast<std::size_t>(count)},
            {given.bytes.size() / row_count(), halo, border},
            parts == 0};
  }

  [[nodiscard]] ScatterTask in_parts() const {
    const std::size_t devices = count_devices(device_type, kernel.needs_double);
    const int count = Rows::possible_parts(
        grid, parts != 0 ? parts : std::max(devices, MGL::detail::least_parts()));
    std::vector<Argument> arguments;
    std::vector<Argument> skips;
    for (const Slot& given : slots) {
      if (given.owner == nullptr) {
        arguments.push_back(given.value.value());
        continue;
      }
      std::optional<Rows> rows;
      if (given.owner->is_scattered) rows = rows_of(given, count);
      arguments.push_back(buffer_of(given, rows ? &*rows : nullptr));
      skips.push_back(rows ? rows->skipped(std::max<std::size_t>(given.parameter->size, 1))
                           : Argument(std::uint64_t{0}));
    }
    arguments.insert(arguments.end(), skips.begin(), skips.end());

    std::string flags = options();
    if (std::string_view(kernel.part_source).find("MGL_ROWS") != std::string_view::npos) {
      flags += fmt::format(" -DMGL_ROWS={}", Rows::count(grid));
    }
    return {MGL::Kernel(kernel.part_source, kernel.name, flags), std::move(arguments)};
  }

  /// Some drivers print a kernel's warnings among the program's own output.
  [[nodiscard]] std::string options() const { return std::string("-w ") + kernel.options; }

  const Kernel& kernel;
  const char* file;
  int line;
  std::vector<Slot> slots;
  Grid grid;
  std::size_t border = 0;
  std::size_t parts = 0;
  bool is_scattered = false;
  std::optional<int> along;
  DeviceType device_type = DEVICE_ANY;
};

}  // namespace MGL::directives
