#pragma once

#include "vcl-icd/link/link.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {

class Device;

/// Sends one command's operations. A worker knows only edges between its own operations, so an edge
/// from another node becomes a signal, unless data that is on its way already implies it.
class Issuer {
 public:
  Issuer(std::weak_ptr<FaultObserver> observer, trace::TaskId task)
      : observer_(std::move(observer)), task_(task) {}

  /// A step comes first and is issued later, since the directory needs it to find its edges.
  [[nodiscard]] StepRef make_step(SiteId site) const;

  /// `edges` must name only operations of nodes, and Reservations, which it ends.
  void issue(const StepRef& step, plan::Edges edges, Operation operation, std::size_t weight = 1);

  /// Issues the two ends of a stream between nodes.
  void connect(const StepRef& sender, plan::Edges sender_edges, std::optional<Extent> source,
               const StepRef& receiver, plan::Edges receiver_edges, std::optional<Extent> target,
               bool timed = false, bool has_spare = false);

  /// These are for a run that is being recorded.
  void trace_work(const StepRef& step, const Device& device, std::string_view name) const;
  void trace_transfer(const StepRef& sender, const StepRef& receiver, std::uint64_t bytes) const;

 private:
  /// `local` ends after `remote` has, and if `faithful`, fails when it does.
  struct Echo {
    const plan::Op* remote;
    StepRef local;
    bool faithful;
  };

  void bring_home(SiteId site, plan::Edges& edges);
  [[nodiscard]] StepRef echo_of(const plan::OpRef& remote, SiteId site, bool faithful) const;

  std::weak_ptr<FaultObserver> observer_;
  trace::TaskId task_;
  std::vector<Echo> echoes_;
};

}  // namespace vcl::icd
