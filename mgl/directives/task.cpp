#include <mgl/directives.hpp>

#include <algorithm>
#include <array>
#include <climits>

#include "mgl/directives/task_state.hpp"

namespace MGL::directives {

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

Task& Task::infer(const char* name, const Section& data) {
  state_->give(name, data, INOUT);
  state_->slot(name).is_inferred = true;
  return *this;
}

Task& Task::reduction(const char* name, const Section& data, const char* combiner,
                      const char* type) {
  state_->give(name, data, INOUT);
  state_->slot(name).combiner = combiner;
  state_->slot(name).element_type = type;
  return *this;
}

Task& Task::same(const char* name, const char* other) {
  state_->slot(name).owner = &state_->slot(other);
  return *this;
}

Task& Task::image(const char* name, bool has_real_pixels, std::initializer_list<Number> sizes) {
  std::array<std::size_t, 3> known{};
  std::ranges::transform(sizes, known.begin(), [this](Number size) {
    return state_->at_least(size, 1, "an image's size");
  });
  state_->slot(name).image = ImageShape{known[0], known[1], known[2]};
  state_->slot(name).has_real_pixels = has_real_pixels;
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

Task& Task::scatter() {
  state_->is_scattered = true;
  return *this;
}

Task& Task::scatter(Names names) {
  for (const char* name : names) state_->slot(name).is_scattered = true;
  return scatter();
}

Task& Task::along(Number dimension) {
  state_->along = static_cast<int>(
      std::min<std::size_t>(state_->at_least(dimension, 0, "a dimension"), INT_MAX));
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
  state_->device_type = device_type_named(type);
  return *this;
}

Task& Task::number(const char* name, Number value) {
  const Parameter& parameter = *state_->slot(name).parameter;
  const char* reduced = state_->slot(name).element_type;
  const std::string_view type = reduced != nullptr ? reduced : "";
  if (parameter.kind == Parameter::kFloating || type == "float" || type == "double") {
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
  State::Slot& given = state_->slot(name);
  if (given.combiner != nullptr) {
    given.identity.assign(static_cast<const char*>(value), size);
  } else if (given.parameter->kind == Parameter::kSampler) {
    given.value = Sampler(*static_cast<const Sampling*>(value));
  } else {
    given.value = by_value(value, size);
  }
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
  State& state = *state_;
  const std::size_t items = state.check_grid();
  state.measure(items);
  if (items == 0) return;

  const MGL::Kernel code(state.kernel.source, state.kernel.name, state.options());
  state.measure_pointers(code);
  const bool splits = state.inspect(code);
  const std::vector<Use> uses = state.uses();

  TaskOptions options{.name = state.title(),
                      .device_type = state.device_type,
                      .double_precision = state.kernel.needs_double};
  const auto run = [&](MGL::Task&& task) {
    UseTracker::instance().run(task.SetOptions(std::move(options)), uses);
  };
  if (!state.is_scattered) return run({code, state.grid, state.arguments()});
  if (state.goes_by_rows(splits)) return run(state.in_parts());
  options.parts = static_cast<int>(std::min<std::size_t>(state.parts, INT_MAX));
  options.along = state.along;
  run(ScatterTask(code, state.grid, state.arguments()));
}

}  // namespace MGL::directives
