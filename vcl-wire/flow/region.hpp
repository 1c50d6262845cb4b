#pragma once

#include <CL/cl.h>

#include <functional>
#include <string>

#include "dataflow/box.hpp"
#include "vcl-wire/flow/frame.hpp"

namespace vcl {

using dataflow::Box;

struct Outcome {
  cl_int status = CL_SUCCESS;
  std::string cause;  ///< empty if a failure was passed on from elsewhere

  [[nodiscard]] bool failed() const { return status != CL_SUCCESS; }
};

/// Of the exception in flight.
Outcome outcome_of_exception();

/// Turns what `work` throws into an Outcome.
Outcome attempt(auto&& work) {
  try {
    work();
    return {};
  } catch (const std::exception&) {
    return outcome_of_exception();
  }
}

/// Told how some work ended, once, with no lock held. It may be called before the call that it was
/// given to returns.
using Ended = std::function<void(Outcome)>;

/// What a stream is read from or written to. Positions count the bytes of the stream.
class Region {
 public:
  virtual ~Region() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// The whole stream, if it lies in memory in one piece: the socket then uses it in place.
  [[nodiscard]] virtual std::byte* address() const { return nullptr; }
  /// Memory for bytes on their way to `write` or from `read`. It must not block.
  [[nodiscard]] virtual Payload stage(std::size_t size) const { return Payload::allocate(size); }

  /// These start a copy, and neither throw nor wait for a device. Several may be in flight, and
  /// those of one direction end in order. The caller keeps the region and the bytes until then.
  virtual void read(std::uint64_t position, std::span<std::byte> into, Ended ended) = 0;
  virtual void write(std::uint64_t position, std::span<const std::byte> from, Ended ended) = 0;
};

/// A box of this process's memory. Its copies have ended when they return.
class MemoryRegion final : public Region {
 public:
  /// `owner`, if there is one, keeps the memory alive.
  MemoryRegion(std::byte* base, const Box& box, std::shared_ptr<const void> owner)
      : base_(base), box_(box.simplified()), owner_(std::move(owner)) {}

  [[nodiscard]] std::uint64_t size() const override { return box_.size(); }
  [[nodiscard]] std::byte* address() const override {
    return box_.contiguous() ? base_ + box_.offset : nullptr;
  }
  void read(std::uint64_t position, std::span<std::byte> into, Ended ended) override;
  void write(std::uint64_t position, std::span<const std::byte> from, Ended ended) override;

 private:
  std::byte* base_;
  Box box_;
  std::shared_ptr<const void> owner_;
};

/// Between regions of one size, with several chunks in flight.
void copy_region(std::shared_ptr<Region> source, std::shared_ptr<Region> target, Ended ended);

}  // namespace vcl
