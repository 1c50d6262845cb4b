#pragma once

#include <deque>
#include <span>

#include "vcl-daemon/driver/storage.hpp"
#include "vcl-wire/protocol/messages.hpp"

namespace vcl::daemon {

/// A kernel argument, with the storage that its View names.
struct BoundArgument {
  ArgumentValue value;
  std::shared_ptr<Storage> storage;
};

/// A native program on one device, with its kernels. Thread-safe.
class Executable {
 public:
  Executable(std::shared_ptr<Device> device, Native<cl_program> program,
             std::vector<Native<cl_kernel>> kernels);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] cl_program program() const { return program_.get(); }

  /// The native objects that the launch uses go to `held`, to be kept until it has ended.
  Native<cl_event> launch(cl_command_queue queue, const Launch& launch,
                          std::span<const BoundArgument> arguments,
                          std::vector<Native<cl_mem>>& held);

  std::string binary();
  std::string sub_group_info(const GetSubGroupInfo& question);

 private:
  struct Kernel {
    Native<cl_kernel> native;
    std::mutex mutex;  // its arguments are state; taken after the driver's guard
  };

  Kernel& kernel(std::uint32_t index);

  const std::shared_ptr<Device> device_;
  const Native<cl_program> program_;
  std::deque<Kernel> kernels_;
};

}  // namespace vcl::daemon
