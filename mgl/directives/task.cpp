#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/directives.hpp>
#include <mgl/error.hpp>
#include <mgl/scatter_task.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mgl/directives/rows.hpp"
#include "mgl/directives/use_tracker.hpp"

namespace MGL::directives {

struct Task::State {
  /// What one parameter has been given.
  struct Slot {
    const Parameter* parameter = nullptr;
    std::optional<Argument> value;  ///< Unless it is a buffer.

    Slot* owner = nullptr;  ///< The slot that has the data, which the members below describe.
    std::optional<Section> data;
    Access access = INPUT;
    bool is_scattered = false;
    std::size_t halo = 0;
    Bytes bytes;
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

  /// Finds each buffer's bytes. A bare pointer has one of the kernel's elements for each work-item.
  std::vector<Use> measure(std::size_t items) {
    std::vector<Use> uses;
    for (Slot& given : slots) {
      if (given.owner != &given) continue;
      std::size_t element = 0;
      bool is_writable = false;
      for (const Slot& alias : slots) {
        if (alias.owner != &given) continue;
        element = std::max(element, alias.parameter->size);
        is_writable |= alias.parameter->kind == Parameter::kBuffer;
      }
      const Memory& memory = given.data->memory;
      try {
        given.bytes = bytes_of(
            *given.data, saturated_product(items, element != 0 ? element : memory.element_size));
      } catch (const Error& error) {
        fail(error.GetCode(), fmt::format("argument '{}' {}", given.parameter->name, error.what()));
      }
      uses.push_back({given.bytes, memory, given.access, given.access == INPUT && is_writable});
    }
    return uses;
  }

  static Argument buffer_of(const Slot& buffer, const ScatterHandler* handler) {
    return {UseTracker::instance().slice(buffer.owner->bytes), buffer.owner->access, handler};
  }

  [[nodiscard]] MGL::Task whole() const {
    std::vector<Argument> arguments;
    arguments.reserve(slots.size());
    for (const Slot& given : slots) {
      arguments.push_back(given.owner != nullptr ? buffer_of(given, nullptr) : given.value.value());
    }
    return {MGL::Kernel(kernel.source, kernel.name, options()), grid, std::move(arguments)};
  }

  [[nodiscard]] Rows rows_of(const Slot& buffer, int count) const {
    const Slot& given = *buffer.owner;
    const std::size_t element = std::max<std::size_t>(buffer.parameter->size, 1);
    const std::size_t rows = Rows::count(grid) + saturated_product(2, border);
    if (given.bytes.empty() || given.bytes.size() % saturated_product(rows, element) != 0) {
      fail(ERROR_SCATTER,
           fmt::format("argument '{}' has {} elements, which make no {} equal rows, one for each "
                       "index of the last global dimension and of the border",
                       buffer.parameter->name, given.bytes.size() / element, rows));
    }
    // An output has room for the halo that it may have as the next task's input, and so stays put.
    const bool is_target = given.access == OUTPUT || given.access == OVERWRITE;
    const std::size_t halo = is_target ? std::ranges::max(slots, {}, &Slot::halo).halo : given.halo;
    return {grid,
            {static_cast<std::size_t>(count)},
            {given.bytes.size() / rows, halo, border},
            parts == 0};
  }

  [[nodiscard]] ScatterTask in_parts() const {
    const int count = Rows::possible_parts(grid, parts != 0 ? parts : suitable_devices());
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

  [[nodiscard]] std::size_t suitable_devices() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(Context::GetDevices(), [this](const DeviceInfo& device) {
          return (device.type & device_type) != 0 && device.state != DEVICE_LOST &&
                 (device.double_precision || !kernel.needs_double);
        }));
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
  DeviceType device_type = DEVICE_ANY;
};

Task::Task(const Kernel& kernel, const char* file, int line)
    : state_(new State(kernel, file, line)) {}

Task::~Task() { delete state_; }

Task& Task::input(const char* name, const Section& data) {
  state_->give(name, data, INPUT);
  return *this;
}

Task& Task::output(const char* name, const Section& data) {
  state_->give(name, data, OUTPUT);
  return *this;
}

Task& Task::inout(const char* name, const Section& data) {
  state_->give(name, data, INOUT);
  return *this;
}

Task& Task::overwrite(const char* name, const Section& data) {
  state_->give(name, data, OVERWRITE);
  return *this;
}

Task& Task::same(const char* name, const char* other) {
  state_->slot(name).owner = &state_->slot(other);
  return *this;
}

Task& Task::global_size(std::initializer_list<Number> sizes) {
  Grid& grid = state_->grid;
  for (const Number size : sizes) {
    grid.global.at(static_cast<std::size_t>(grid.dimensions++)) =
        static_cast<std::int64_t>(state_->at_least(size, 0, "a global size"));
  }
  return *this;
}

Task& Task::local_size(std::initializer_list<Number> sizes) {
  Grid& grid = state_->grid;
  for (const Number size : sizes) {
    grid.local.at(static_cast<std::size_t>(grid.local_dimensions++)) =
        static_cast<std::int64_t>(state_->at_least(size, 1, "a local size"));
  }
  return *this;
}

Task& Task::scatter(Names names) {
  for (const char* name : names) state_->slot(name).is_scattered = true;
  return *this;
}

Task& Task::halo(Names names, Number rows) {
  const std::size_t width = state_->at_least(rows, 0, "the width of a halo");
  for (const char* name : names) state_->slot(name).halo = width;
  return *this;
}

Task& Task::border(Number rows) {
  state_->border = state_->at_least(rows, 0, "the width of a border");
  return *this;
}

Task& Task::parts(Number count) {
  state_->parts = state_->at_least(count, 1, "the number of parts");
  return *this;
}

Task& Task::device(const char* type) {
  const std::string_view name = type;
  if (name == "cpu") state_->device_type = DEVICE_CPU;
  if (name == "gpu") state_->device_type = DEVICE_GPU;
  if (name == "accelerator") state_->device_type = DEVICE_ACCELERATOR;
  return *this;
}

Task& Task::number(const char* name, Number value) {
  const Parameter& parameter = *state_->slot(name).parameter;
  if (parameter.kind == Parameter::kFloating) {
    return parameter.size == sizeof(float) ? record(name, static_cast<float>(value.real))
                                           : record(name, static_cast<double>(value.real));
  }
  switch (parameter.size) {
    case 1:
      return record(name, static_cast<std::int8_t>(value.integer));
    case 2:
      return record(name, static_cast<std::int16_t>(value.integer));
    case 4:
      return record(name, static_cast<std::int32_t>(value.integer));
    default:
      return record(name, value.integer);
  }
}

Task& Task::bytes(const char* name, const void* value, std::size_t size) {
  state_->slot(name).value = Argument(Argument::Content(MGL::detail::ValueArgument{
      {.size = size}, std::string(static_cast<const char*>(value), size)}));
  return *this;
}

Task& Task::local_memory(const char* name, Number count) {
  State::Slot& given = state_->slot(name);
  const std::size_t length = state_->at_least(count, 1, "the length of local memory");
  given.value =
      LocalMemory(saturated_product(length, std::max<std::size_t>(given.parameter->size, 1)));
  return *this;
}

void Task::run() {
  const std::size_t items = state_->check_grid();
  const std::vector<Use> uses = state_->measure(items);
  if (items == 0) return;

  const auto run = [&](MGL::Task&& task) {
    task.SetOptions({.name = state_->title(),
                     .device_type = state_->device_type,
                     .double_precision = state_->kernel.needs_double});
    UseTracker::instance().run(task, uses);
  };
  if (std::ranges::any_of(state_->slots, &State::Slot::is_scattered)) {
    run(state_->in_parts());
  } else {
    run(state_->whole());
  }
}

}  // namespace MGL::directives
