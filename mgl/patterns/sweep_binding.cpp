#include "mgl/patterns/sweep_binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "common/text.hpp"
#include "mgl/patterns/number_type.hpp"

namespace MGL::patterns {
namespace {

using Slot = SweepBinding::Slot;

constexpr std::size_t most_columns = std::size_t{1} << 20U;

[[noreturn]] void refuse_sweep(const std::string& why) { throw Error(ERROR_ARGUMENT, why); }

std::string names_of(const auto& things) {
  const auto name_of = [](const auto& thing) { return thing.name; };
  return things.empty() ? "none" : vcl::text::join(things, ", ", name_of);
}

Function kernel_of(const SweepKernel& kernel, std::vector<Function> functions) {
  std::erase_if(functions, [](const Function& function) { return !function.kernel; });
  const auto found = std::ranges::find(functions, kernel.name, &Function::name);
  if (found != functions.end()) return *found;
  if (kernel.name.empty() && functions.size() == 1) return functions.front();
  if (kernel.name.empty() && !functions.empty()) {
    refuse_sweep(
        fmt::format("the source has several kernels, so name one of {}", names_of(functions)));
  }
  try {
    Kernel(kernel.source, kernel.name, kernel.build_options).Build();
  } catch (const Error& error) {
    if (error.GetCode() == ERROR_BUILD) throw;
  }
  throw Error(ERROR_KERNEL_NAME,
              fmt::format("the source defines no kernel{}; it defines {}",
                          kernel.name.empty() ? "" : fmt::format(" named '{}'", kernel.name),
                          names_of(functions)));
}

template <class Things, class Name>
std::optional<std::size_t> place_of(const Things& things, const std::string& name, Name name_of) {
  const auto found = std::ranges::find(things, name, name_of);
  if (found == things.end()) return std::nullopt;
  return found - things.begin();
}

constexpr auto first_of = [](const auto& pair) -> const std::string& { return pair.first; };

void require_each_once(const auto& pairs) {
  for (const auto& pair : pairs) {
    if (std::ranges::count(pairs, pair.first, first_of) == 1) continue;
    refuse_sweep(fmt::format("parameter '{}' is given twice", pair.first));
  }
}

void require_known_names(const Sweep& sweep, const SweepKernel& kernel, const Function& function) {
  const auto parameter = [&](const std::string& name) -> const Declaration& {
    const auto place = place_of(function.parameters, name, &Declaration::name);
    if (place) return function.parameters[*place];
    refuse_sweep(fmt::format("kernel {} has no parameter '{}'; it has {}", function.name, name,
                             names_of(function.parameters)));
  };
  for (const Sweep::Axis& axis : sweep.GetAxes()) {
    if (parameter(axis.name).pointer || place_of(kernel.fixed, axis.name, first_of)) {
      refuse_sweep(
          fmt::format("parameter '{}' cannot be swept: it is a pointer, or is fixed", axis.name));
    }
  }
  for (const auto& [name, argument] : kernel.fixed) parameter(name);
  for (const auto& [name, size] : kernel.sizes) {
    if (!parameter(name).output || size == 0 || place_of(kernel.fixed, name, first_of)) {
      refuse_sweep(fmt::format("parameter '{}' cannot be an output of {} numbers", name, size));
    }
  }
}

SweepBinding::Swept swept_of(const Sweep::Axis& axis, const Declaration& parameter,
                             detail::Type type) {
  SweepBinding::Swept swept{type, {}, axis.values.size()};
  for (const long double value : axis.values) {
    const auto bytes = encode(value, type);
    if (!bytes) {
      refuse_sweep(fmt::format("parameter '{}' is of type {}, and cannot be {:.19g}", axis.name,
                               parameter.type, value));
    }
    swept.bytes += *bytes;
  }
  return swept;
}

}  // namespace

SweepBinding::SweepBinding(const Sweep& sweep, SweepKernel given) : kernel(std::move(given)) {
  const Outline outline = outline_of(kernel.source);
  const Function function = kernel_of(kernel, outline.functions);
  kernel.name = function.name;
  may_use_local_memory = outline.may_use_local_memory;
  require_known_names(sweep, kernel, function);
  require_each_once(kernel.fixed);
  require_each_once(kernel.sizes);
  if (kernel.items == 0 || (kernel.group != 0 && kernel.items % kernel.group != 0)) {
    refuse_sweep(fmt::format("{} work-items do not make whole work-groups of {}", kernel.items,
                             std::max<std::size_t>(kernel.group, 1)));
  }

  const std::vector<Sweep::Axis>& axes = sweep.GetAxes();
  std::vector<Declaration> numbers(axes.size());  // the axes, then the outputs
  for (const Declaration& parameter : function.parameters) {
    if (const auto axis = place_of(axes, parameter.name, &Sweep::Axis::name)) {
      slots.push_back({parameter, Slot::Kind::swept, *axis});
      numbers[*axis] = parameter;
    } else if (const auto fixed = place_of(kernel.fixed, parameter.name, first_of)) {
      slots.push_back({parameter, Slot::Kind::fixed, *fixed});
    } else if (parameter.output) {
      slots.push_back({parameter, Slot::Kind::output, numbers.size() - axes.size()});
      numbers.push_back(parameter);
    } else {
      refuse_sweep(fmt::format("parameter '{}' of kernel {} was given no {}", parameter.name,
                               function.name, parameter.pointer ? "data" : "values"));
    }
  }
  if (numbers.size() == axes.size()) {
    refuse_sweep(
        fmt::format("kernel {} has no output, such as 'global float* result'", kernel.name));
  }

  const std::vector<detail::Type> types = number_types_of(kernel, numbers);
  std::size_t period = sweep.size();
  for (std::size_t at = 0; at < axes.size(); ++at) {
    swept.push_back(swept_of(axes[at], numbers[at], types[at]));
    swept.back().period = period /= axes[at].values.size();
    columns.push_back(axes[at].name);
  }
  for (std::size_t at = axes.size(); at < numbers.size(); ++at) {
    const std::string& name = numbers[at].name;
    const auto sized = place_of(kernel.sizes, name, first_of);
    const std::size_t count = sized ? kernel.sizes[*sized].second : kernel.items;
    if (count > most_columns) {
      refuse_sweep(
          fmt::format("output '{}' would have {} numbers at each point, and the limit is "
                      "{}; give its size",
                      name, count, most_columns));
    }
    outputs.push_back({types[at], count});
    for (std::size_t column = 0; column < count; ++column) {
      columns.push_back(count == 1 ? name : fmt::format("{}_{}", name, column));
    }
  }
}

}  // namespace MGL::patterns
