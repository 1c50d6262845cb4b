// Making a task and enqueueing it in one call. None of these waits for the task. A mistake that
// can be seen at once (a kernel that does not compile, a wrong argument) is thrown as an Error, and
// nothing is enqueued. A later failure is thrown by Task::Finish(), by Context::Finish(), and by
// reading what the task should have written.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/export.hpp>
#include <mgl/kernel.hpp>
#include <mgl/scatter_task.hpp>
#include <mgl/task.hpp>

#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace MGL {

namespace detail {

template <class... Arguments>
std::vector<Argument> ListOf(Arguments&&... arguments) {
  std::vector<Argument> list;
  list.reserve(sizeof...(Arguments));
  (list.emplace_back(std::forward<Arguments>(arguments)), ...);
  return list;
}

template <class T>
concept NoGrid = std::convertible_to<T, Argument> && !std::same_as<std::remove_cvref_t<T>, Grid>;

template <class Parameter>
Parameter Receive(std::span<std::byte> bytes) {
  if constexpr (PlainValue<Parameter>) {
    Parameter value{};
    std::memcpy(&value, bytes.data(), sizeof(value));
    return value;
  } else {
    using Element = typename Parameter::element_type;
    return {static_cast<Element*>(static_cast<void*>(bytes.data())),
            bytes.size() / sizeof(Element)};
  }
}

template <class... Parameters, class Function>
HostFunction Adapt(Function function) {
  if constexpr (std::copy_constructible<Function>) {
    return [call = std::move(function)](std::span<const std::span<std::byte>> arguments) mutable {
      [&]<std::size_t... index>(std::index_sequence<index...>) {
        call(Receive<Parameters>(arguments[index])...);
      }(std::index_sequence_for<Parameters...>{});
    };
  } else {
    return Adapt<Parameters...>([shared = std::make_shared<Function>(std::move(function))](
                                    Parameters... parameters) { (*shared)(parameters...); });
  }
}

template <class Parameter>
Parameter ReceivedAs(const TypedArgument<Parameter>&);
template <PlainValue Value>
Value ReceivedAs(const Value&);
std::span<std::byte> ReceivedAs(const Argument&);

}  // namespace detail

/// Enqueues a task that was made beforehand, such as one of several kernels, and returns it.
MGL_API Task Run(Task task);

/// Runs `kernel` over `grid` on some device: `Run(saxpy, n, 2.0f, in(x), inout(y))`.
template <std::convertible_to<Argument>... Arguments>
Task Run(const Kernel& kernel, const Grid& grid, Arguments&&... arguments) {
  return Run(Task(kernel, grid, detail::ListOf(std::forward<Arguments>(arguments)...)));
}

/// The same with options: `Run({.name = "update", .after = {load}}, saxpy, n, ...)`.
template <std::convertible_to<Argument>... Arguments>
Task Run(TaskOptions options, const Kernel& kernel, const Grid& grid, Arguments&&... arguments) {
  return Run(Task(kernel, grid, detail::ListOf(std::forward<Arguments>(arguments)...))
                 .SetOptions(std::move(options)));
}

/// Runs `kernel` in parts, with options.
template <detail::NoGrid... Arguments>
ScatterTask Scatter(TaskOptions options, const Kernel& kernel, Arguments&&... arguments) {
  ScatterTask task(kernel, detail::ListOf(std::forward<Arguments>(arguments)...));
  Run(task.SetOptions(std::move(options)));
  return task;
}

/// Runs `kernel` in parts on all devices: `Scatter(blur, in(a, tiles), out(b, tiles))`.
template <detail::NoGrid... Arguments>
ScatterTask Scatter(const Kernel& kernel, Arguments&&... arguments) {
  return Scatter(TaskOptions(), kernel, std::forward<Arguments>(arguments)...);
}

/// Runs `kernel` over `grid` in parts, with options.
template <std::same_as<Grid> G = Grid, std::convertible_to<Argument>... Arguments>
ScatterTask Scatter(TaskOptions options, const Kernel& kernel, G grid, Arguments&&... arguments) {
  ScatterTask task(kernel, grid, detail::ListOf(std::forward<Arguments>(arguments)...));
  Run(task.SetOptions(std::move(options)));
  return task;
}

/// Runs `kernel` over `grid` in parts that MGL works out: `Scatter(blur, {width, height}, a, b)`.
/// Where no argument has a handler, the grid may be a plain number.
template <std::same_as<Grid> G = Grid, std::convertible_to<Argument>... Arguments>
ScatterTask Scatter(const Kernel& kernel, G grid, Arguments&&... arguments) {
  return Scatter(TaskOptions(), kernel, grid, std::forward<Arguments>(arguments)...);
}

/// Runs `function` on a host thread, with options.
template <class... Parameters, std::invocable<Parameters...> Function>
Task RunOnHost(TaskOptions options, Function function, TypedArgument<Parameters>... arguments) {
  Task task(detail::Adapt<Parameters...>(std::move(function)),
            detail::ListOf(std::move(arguments)...));
  task.SetOptions(std::move(options));
  return Run(std::move(task));
}

/// Runs `function` on a host thread, on either backend. It gets a std::span for each buffer, of
/// const elements for in(): `RunOnHost([](std::span<const float> y) { ... }, in(y))`. If buffers
/// have handlers it is called once for each part, on several threads at once.
///
/// The function may enqueue tasks and wait for them, unless they need its own buffers.
template <class... Parameters, std::invocable<Parameters...> Function>
Task RunOnHost(Function function, TypedArgument<Parameters>... arguments) {
  return RunOnHost({}, std::move(function), std::move(arguments)...);
}

/// Runs `kernel` or `function`, with options.
template <class Function, std::convertible_to<Argument>... Arguments>
Task RunEither(TaskOptions options, const Kernel& kernel, const Grid& grid, Function function,
               Arguments&&... arguments) {
  Task task(kernel, grid, detail::ListOf(std::forward<Arguments>(arguments)...));
  task.SetHostImplementation(
      detail::Adapt<decltype(detail::ReceivedAs(arguments))...>(std::move(function)));
  task.SetOptions(std::move(options));
  return Run(std::move(task));
}

/// Runs `kernel` on a device or `function` on a host thread, whichever would finish first. The
/// function gets buffers as RunOnHost() gives them, and values as they are written here:
/// `RunEither(scale, n, [](std::span<float> x, float by) { ... }, inout(x), 2.0f)`.
template <class Function, std::convertible_to<Argument>... Arguments>
Task RunEither(const Kernel& kernel, const Grid& grid, Function function,
               Arguments&&... arguments) {
  return RunEither({}, kernel, grid, std::move(function), std::forward<Arguments>(arguments)...);
}

}  // namespace MGL
