// Tasks that call an OpenCL library, such as CLBlast, on data where it lies.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/run.hpp>
#include <mgl/task.hpp>

#include <concepts>
#include <cstddef>
#include <span>
#include <typeinfo>
#include <utility>

namespace MGL {

namespace detail {

template <class>
using MemoryHandle = _cl_mem*;

}  // namespace detail

/// Runs `function` for a device, with options.
template <class... Parameters,
          std::invocable<_cl_command_queue*, detail::MemoryHandle<Parameters>...> Function>
Task RunOnDevice(TaskOptions options, Function function, TypedArgument<Parameters>... arguments) {
  Task task(
      [call = std::move(function)](_cl_command_queue* queue, std::span<_cl_mem* const> buffers) {
        [&]<std::size_t... index>(std::index_sequence<index...>) {
          call(queue, buffers[index]...);
        }(std::index_sequence_for<Parameters...>{});
      },
      typeid(Function).name(), detail::ListOf(std::move(arguments)...));
  task.SetOptions(std::move(options));
  return Run(std::move(task));
}

/// Chooses a device, brings the buffers there, and calls `function` with that device's
/// `cl_command_queue` and a `cl_mem` for each: `RunOnDevice([](cl_command_queue queue, cl_mem a,
/// cl_mem b) { ... }, in(a), inout(b))`. See DeviceFunction.
template <class... Parameters,
          std::invocable<_cl_command_queue*, detail::MemoryHandle<Parameters>...> Function>
Task RunOnDevice(Function function, TypedArgument<Parameters>... arguments) {
  return RunOnDevice({}, std::move(function), std::move(arguments)...);
}

}  // namespace MGL
