#include "vcl-icd/executor/issuer.hpp"

#include <algorithm>

#include "vcl-icd/session/runtime.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {
namespace {

std::vector<OpId> pending_ids(const Dependencies::List& ops) {
  std::vector<OpId> ids;
  for (const CompletionRef& op : ops) {
    if (op->pending()) ids.push_back(static_cast<const Step&>(*op).id);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace

StepRef Issuer::make_step(SiteId site) const {
  auto step = std::make_shared<Step>(site);
  step->observer = observer_;
  return step;
}

void Issuer::issue(const StepRef& step, Dependencies dependencies, Operation operation,
                   std::size_t weight) {
  localize(step->site, dependencies);
  operation.timed = operation.timed || trace::enabled();
  operation.doomed = std::ranges::any_of(dependencies.needs, &Completion::failed);
  operation.needs = pending_ids(dependencies.needs);
  operation.after = pending_ids(dependencies.after);
  std::erase_if(operation.after,
                [&](OpId id) { return std::ranges::binary_search(operation.needs, id); });
  runtime().link(step->site).issue(step, std::move(operation), weight);
}

void Issuer::connect(const StepRef& sender, Dependencies sender_awaits,
                     std::optional<Extent> source, const StepRef& receiver,
                     Dependencies receiver_awaits, std::optional<Extent> target, bool timed,
                     bool has_spare) {
  Link& from = runtime().link(sender->site);
  Link& to = runtime().link(receiver->site);
  from.introduce(to);
  to.introduce(from);
  from.note_receiver(receiver);
  // What the receiver awaits on the sender's node, the sender can await, and the data is the
  // signal.
  for (const auto kind : {&Dependencies::needs, &Dependencies::after}) {
    std::erase_if(receiver_awaits.*kind, [&](const CompletionRef& op) {
      if (Step::site_of(op) != sender->site) return false;
      (sender_awaits.*kind).push_back(op);
      has_spare = false;  // which would be no such signal
      return true;
    });
  }
  issue(receiver, std::move(receiver_awaits),
        {.timed = timed, .action = Receive{sender->site, target, has_spare}});
  for (const CompletionRef& op : sender_awaits.needs)
    proxies_.push_back({op.get(), receiver, true});
  for (const CompletionRef& op : sender_awaits.after)
    proxies_.push_back({op.get(), receiver, false});
  issue(sender, std::move(sender_awaits),
        {.timed = timed,
         .action = Send{receiver->site, receiver->id, source, settings().compression}});
}

StepRef Issuer::proxy_of(const CompletionRef& remote, SiteId site, bool passes_failure) const {
  const auto found = std::ranges::find_if(proxies_, [&](const Proxy& proxy) {
    return proxy.remote == remote.get() && proxy.local->site == site &&
           (proxy.passes_failure || !passes_failure);
  });
  return found == proxies_.end() ? nullptr : found->local;
}

/// Replaces the dependencies from other nodes.
void Issuer::localize(SiteId site, Dependencies& dependencies) {
  std::map<SiteId, Dependencies> elsewhere;
  const auto sort_out = [&](Dependencies::List Dependencies::* kind) {
    for (CompletionRef& op : dependencies.*kind) {
      const SiteId at = Step::site_of(op);
      if (at == SiteId::client && op->pending()) Step::of(op)->end(CL_COMPLETE);
      if (at == site || !op->pending()) continue;
      const StepRef proxy = proxy_of(op, site, kind == &Dependencies::needs);
      if (!proxy) (elsewhere[at].*kind).push_back(op);
      op = proxy;
    }
    std::erase(dependencies.*kind, nullptr);
  };
  sort_out(&Dependencies::needs);
  sort_out(&Dependencies::after);

  for (auto& [other, awaited] : elsewhere) {
    const StepRef signal = make_step(site);
    (awaited.needs.empty() ? dependencies.after : dependencies.needs).push_back(signal);
    connect(make_step(other), std::move(awaited), std::nullopt, signal, {}, std::nullopt);
  }
}

}  // namespace vcl::icd
