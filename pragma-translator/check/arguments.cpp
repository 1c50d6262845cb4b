// A call against its kernel's parameters.
#include "pragma-translator/check/rules.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mglc {
namespace {

using Shape = Layout::Shape;

bool same_bytes(const Layout& host, const Layout& kernel) {
  return host.shape == Shape::opaque || kernel.shape == Shape::opaque ||
         (host.size == kernel.size && host.runs == kernel.runs);
}

/// Floats may also be read as `float4`, and arrays of floats as floats.
bool same_elements(const Layout& host, const Layout& kernel) {
  if (same_bytes(host, kernel)) return true;
  if (host.shape == Shape::structure || kernel.shape == Shape::structure) return false;
  return host.runs.size() == 1 && kernel.runs.size() == 1 &&
         host.runs.front().width == kernel.runs.front().width &&
         host.runs.front().is_floating == kernel.runs.front().is_floating &&
         (host.shape == Shape::number || host.size % kernel.size == 0);
}

/// Why two structures differ, since their names may well be the same.
std::string difference(const Layout& host, const Layout& kernel) {
  const bool is_vector = kernel.shape == Shape::series && kernel.runs.front().count == 4;
  if (is_vector && 4 * host.size == 3 * kernel.size) {
    return fmt::format(
        ": {} bytes on the host, {} in the kernel, where a vector of 3 is as large as one of 4; "
        "pad the host's type, or use vload3",
        host.size, kernel.size);
  }
  if (host.shape != Shape::structure && kernel.shape != Shape::structure) return "";
  if (host.size != kernel.size) {
    return fmt::format(": {} bytes on the host, {} in the kernel", host.size, kernel.size);
  }
  return ": their members differ in type or place";
}

class ArgumentBinder {
 public:
  ArgumentBinder(Launch& launch, Diagnostics& diagnostics)
      : launch_(launch), diagnostics_(diagnostics) {}

  void bind(const Expression& argument, const Parameter& parameter) {
    switch (parameter.kind) {
      case Parameter::Kind::buffer:
        bind_buffer(argument, parameter);
        break;
      case Parameter::Kind::value:
        bind_value(argument, parameter);
        break;
      case Parameter::Kind::local:
        check_count(argument, fmt::format("the length of local memory '{}'", parameter.name), 1,
                    diagnostics_);
        break;
    }
  }

  void check_use(const Datum& datum) {
    const Expression& data = datum.item->expression;
    if (datum.parameters.empty()) {
      if (!datum.is_passed_by_value) {
        diagnostics_.error(data.span, "'{}' is not an argument of the call to '{}'", data.code,
                           launch_.kernel->name);
      } else if (datum.written != nullptr) {
        diagnostics_.error(datum.written->expression.span,
                           "'{}' goes by value, so it cannot be an output", data.code);
      }
    } else if (data.type.is_temporary) {
      diagnostics_.error(data.span, "'{}' is a temporary, which would die before the task runs",
                         data.code);
    } else if (datum.written != nullptr) {
      check_output(datum);
    } else {
      check_input(datum);
    }
  }

  void check_reduction(const Clause& clause, const Item& item) {
    const auto datum = std::ranges::find(launch_.data, &item, &Datum::item);
    if (datum == launch_.data.end() || datum->parameters.empty()) return;
    const Parameter& parameter = *datum->parameters.front();
    const bool is_bitwise = clause.word == "&" || clause.word == "|" || clause.word == "^";
    if (datum->parameters.size() > 1) {
      diagnostics_.error(item.expression.span, "'{}' is reduced, so it can be only one argument",
                         item.expression.code);
    } else if (clause.identity) {
      bind_value(*clause.identity, parameter);
    } else if (parameter.number.empty() || parameter.number == "half" ||
               (is_bitwise && parameter.layout.runs.front().is_floating)) {
      diagnostics_.error(item.expression.span,
                         "'{}' cannot reduce into a '{}'; name a function and its identity",
                         clause.word, parameter.type);
    }
  }

 private:
  void point_to(const Parameter& parameter) {
    diagnostics_.note(parameter.span, "parameter '{}' is declared here", parameter.name);
  }

  void mismatch(const Expression& argument, const Parameter& parameter, std::string_view why = "") {
    diagnostics_.error(argument.span, "cannot pass '{}' to parameter '{}' of type '{}'{}",
                       argument.type.name, parameter.name, parameter.type, why);
    point_to(parameter);
  }

  void bind_buffer(const Expression& argument, const Parameter& parameter) {
    Datum* datum = find_datum(launch_, argument);
    if (datum == nullptr) {
      if (argument.type.is_number()) return mismatch(argument, parameter);
      const Item& item = launch_.implied.items.emplace_back(Item{argument, {}});
      check_item(item, diagnostics_);
      datum = &launch_.data.emplace_back(
          Datum{.item = &item, .access = launch_.implied.kind, .is_implied = true});
    }
    datum->parameters.push_back(&parameter);
    if (!starts_at(argument, *datum->item)) {
      diagnostics_.warning(argument.span,
                           "the kernel's element 0 is the first of the section, not of "
                           "'{0}'; pass '&{0}[{1}]' to say so",
                           argument.code, first_of(*datum->item));
    }
    // The argument's type is the one to ask, as a cast in it is the user's word.
    const auto& element = argument.type.element;
    if (element && !same_elements(*element, parameter.layout)) {
      mismatch(argument, parameter, difference(*element, parameter.layout));
    } else if (is_unmeasurable(*datum->item, parameter)) {
      diagnostics_.error(datum->item->expression.span,
                         "the length of '{}' is unknown, as it points to void; cast it",
                         datum->item->expression.code);
    }
  }

  static std::string first_of(const Item& item) {
    if (item.sections.empty()) return "0";
    const auto& first = item.sections.front().first;
    return first ? first->code : "0";
  }

  static bool is_unmeasurable(const Item& item, const Parameter& parameter) {
    return item.expression.type.element_name == "void" &&
           (!item.sections.empty() || parameter.layout.shape == Shape::opaque);
  }

  void bind_value(const Expression& argument, const Parameter& parameter) {
    for (Datum& datum : launch_.data) {
      datum.is_passed_by_value |= datum.item->expression.key == argument.key;
    }
    const HostType& type = argument.type;
    if (type.is_dependent()) return;
    if (parameter.is_sampler) {
      if (type.element_name != "MGL::Sampling" || type.form != HostType::Form::object) {
        mismatch(argument, parameter, "; pass an MGL::Sampling, from <mgl/views.hpp>");
      }
    } else if (parameter.layout.shape == Shape::number) {
      if (!type.is_number() && !type.converts_to_number) {
        mismatch(argument, parameter);
      } else if (type.is_floating() && !parameter.layout.runs.front().is_floating) {
        mismatch(argument, parameter, " without a cast");
      }
    } else if (!type.whole || type.is_number()) {
      mismatch(argument, parameter);
    } else if (!same_bytes(*type.whole, parameter.layout)) {
      mismatch(argument, parameter, difference(*type.whole, parameter.layout));
    }
  }

  void check_output(const Datum& datum) {
    const Expression& data = datum.written->expression;
    if (data.type.is_const) {
      diagnostics_.error(data.span, "'{}' is const, so it cannot be an output", data.code);
    } else if (std::ranges::all_of(datum.parameters, &Parameter::is_const)) {
      diagnostics_.error(data.span, "'{}' cannot be an output: kernel '{}' takes it as const",
                         data.code, launch_.kernel->name);
      point_to(*datum.parameters.front());
    }
  }

  void check_input(const Datum& datum) {
    const auto writer =
        std::ranges::find(datum.parameters, Parameter::Use::writes, &Parameter::use);
    if (writer == datum.parameters.end()) return;
    const Expression& data = datum.item->expression;
    if (datum.is_implied && !data.type.is_const) return;
    diagnostics_.add(
        datum.is_implied ? Severity::error : Severity::warning, data.span,
        fmt::format("kernel '{}' writes to '{}', which is {}", launch_.kernel->name, data.code,
                    datum.is_implied ? "const" : "only an input; name it in 'inout'"));
    point_to(**writer);
  }

  Launch& launch_;
  Diagnostics& diagnostics_;
};

}  // namespace

void bind_arguments(Launch& launch, Diagnostics& diagnostics) {
  const auto& arguments = launch.task->arguments;
  const auto& parameters = launch.kernel->parameters;
  if (arguments.size() != parameters.size()) {
    const bool too_many = arguments.size() > parameters.size();
    const Span call = launch.task->call_span;
    diagnostics.error(too_many ? arguments[parameters.size()].span : Span{call.last, call.last},
                      "too {} arguments to kernel '{}': expected {}, have {}",
                      too_many ? "many" : "few", launch.kernel->name, parameters.size(),
                      arguments.size());
    if (!too_many) {
      const Parameter& missing = parameters[arguments.size()];
      diagnostics.note(missing.span, "parameter '{}' has no argument", missing.name);
    }
    return;
  }
  launch.implied.items.reserve(arguments.size());  // data point to them
  ArgumentBinder binder(launch, diagnostics);
  for (std::size_t i = 0; i < arguments.size(); ++i) binder.bind(arguments[i], parameters[i]);
  if (diagnostics.has_errors()) return;
  for (const Datum& datum : launch.data) binder.check_use(datum);
  for (const Clause& clause : launch.task->clauses) {
    if (clause.kind != ClauseKind::reduction) continue;
    for (const Item& item : clause.items) binder.check_reduction(clause, item);
  }
}

}  // namespace mglc
