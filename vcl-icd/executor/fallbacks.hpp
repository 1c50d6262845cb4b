// Other copies from which a transfer can start again, should its source fail.
#pragma once

#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::icd {

class Fallbacks {
 public:
  /// Reserves the copies until `arrival` has ended. Work on the host's copy waits for that. A node
  /// cannot, so its copy is given up when something else is planned to take its place.
  Fallbacks(const dataflow::Transfer& transfer, const StepRef& arrival);

  /// The site of the next copy that is still good, which `send` then takes.
  std::optional<SiteId> next();
  void send(SiteId to, OpId stream);

 private:
  struct Fallback {
    dataflow::AllocationId allocation;
    Box box;
    Dependencies writers;
    StepRef reservation;  // counts as a reader of the copy, and may be ended early
  };

  std::deque<Fallback> left_;
  std::shared_ptr<Region> on_host_;  // which outlasts the store's own hold on it
};

/// The step of a Receive that has fallbacks.
class ReceiveStep final : public Step {
 public:
  using Step::Step;
  void on_stall() override;

  std::shared_ptr<Fallbacks> fallbacks;

 private:
  void on_end() override { fallbacks = nullptr; }
};

}  // namespace vcl::icd
