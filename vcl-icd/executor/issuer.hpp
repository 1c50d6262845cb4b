#pragma once

#include "vcl-icd/session/link.hpp"

namespace vcl::icd {

/// Sends one command's operations. A worker knows only dependencies between its own operations, so
/// one on another node becomes a signal, unless data that is on its way already implies it.
class Issuer {
 public:
  explicit Issuer(std::weak_ptr<FaultObserver> observer = {}) : observer_(std::move(observer)) {}

  /// A step comes first and is issued later, since the planner needs it to find its dependencies.
  [[nodiscard]] StepRef make_step(SiteId site) const;

  /// `dependencies` must name only operations of nodes, and Reservations, which it ends.
  void issue(const StepRef& step, Dependencies dependencies, Operation operation,
             std::size_t weight = 1);

  /// Issues the two ends of a stream between nodes.
  void connect(const StepRef& sender, Dependencies sender_awaits, std::optional<Extent> source,
               const StepRef& receiver, Dependencies receiver_awaits, std::optional<Extent> target,
               bool timed = false, bool has_spare = false);

 private:
  /// `local` ends after `remote` has. If it `passes_failure`, it fails when that does.
  struct Proxy {
    const Completion* remote;
    StepRef local;
    bool passes_failure;
  };

  void localize(SiteId site, Dependencies& dependencies);
  [[nodiscard]] StepRef proxy_of(const CompletionRef& remote, SiteId site,
                                 bool passes_failure) const;

  std::weak_ptr<FaultObserver> observer_;

  std::vector<Proxy> proxies_;
};

}  // namespace vcl::icd
