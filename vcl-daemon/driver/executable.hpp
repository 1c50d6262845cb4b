#pragma once

#include <deque>

#include "vcl-daemon/driver/arena.hpp"
#include "vcl-daemon/driver/storage.hpp"
#include "vcl-wire/protocol/messages.hpp"

namespace vcl::daemon {

/// A kernel argument, with the storage that its View names.
struct BoundArgument {
  ArgumentValue value;
  std::shared_ptr<Storage> storage;
};

class Binding;

/// The state of a native kernel.
struct KernelState {
  std::weak_ptr<Binding> bound;  ///< the arguments that the driver has
  std::uint64_t bound_in = 0;    ///< the Pager's epoch when they were set
  RunningKernels::Entry* entry = nullptr;
  /// Once the driver has been told of indirect access: something to list when there is none.
  std::optional<Arena> placeholder;
};

/// A kernel's arguments. Launches that share a Binding set them in the driver only once. It must be
/// kept until those launches have ended.
class Binding {
 public:
  using Storages = std::vector<std::shared_ptr<Storage>>;

  /// The kernel may reach those that are `indirect` through pointers in memory.
  Binding(std::vector<BoundArgument> arguments, Storages indirect)
      : arguments_(std::move(arguments)), indirect_(std::move(indirect)) {}

 private:
  friend class Executable;

  const std::vector<BoundArgument> arguments_;
  const Storages indirect_;
  GuardedBy<std::vector<Storage::Opened>, KernelState> opened_;
};

/// A native program on one device, with its kernels. Thread-safe.
class Executable {
 public:
  Executable(std::shared_ptr<Device> device, Native<cl_program> program,
             std::vector<Native<cl_kernel>> kernels);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] cl_program program() const { return program_.get(); }

  /// `binding` must always be used with the same kernel.
  Enqueued launch(cl_command_queue queue, const Launch& launch,
                  const std::shared_ptr<Binding>& binding);

  /// The bytes pass through `host`, which must be kept until the command has ended.
  Enqueued copy_variable(cl_command_queue queue, const CopyVariable& copy, Storage& storage,
                         std::byte* host);

  std::string binary();

  // These give the driver's bytes.
  std::string answer(const GetSubGroupInfo& question);
  std::string answer(const GetWorkGroupInfo& question);
  std::string answer(const SuggestLocalSize& question);

 private:
  struct Kernel {
    Native<cl_kernel> native;
    Guarded<KernelState> state;  // locked after the driver's guard
  };

  Kernel& kernel(std::uint32_t index);
  void set_plain(cl_kernel native, cl_uint index, const ArgumentValue& value) const;
  void list_indirect(cl_kernel native, const Binding& binding, KernelState& state) const;
  void bind(cl_kernel native, Binding& binding, const Locked<KernelState>& state);

  const std::shared_ptr<Device> device_;
  const Native<cl_program> program_;
  std::deque<Kernel> kernels_;
};

}  // namespace vcl::daemon
