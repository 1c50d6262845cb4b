#include "vcl-icd/core/issuer.hpp"

#include <algorithm>

#include "vcl-icd/core/device.hpp"
#include "vcl-icd/link/runtime.hpp"

namespace vcl::icd {
namespace {

std::vector<OpId> pending_ids(const std::vector<plan::OpRef>& ops) {
  std::vector<OpId> ids;
  for (const plan::OpRef& op : ops) {
    if (op->pending()) ids.push_back(static_cast<const Step&>(*op).id);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::string node_name(SiteId site) {
  return site == SiteId::client ? "" : runtime().link(site).node().name;
}

}  // namespace

StepRef Issuer::make_step(SiteId site) const {
  auto step = std::make_shared<Step>(site);
  step->observer = observer_;
  return step;
}

void Issuer::issue(const StepRef& step, plan::Edges edges, Operation operation,
                   std::size_t weight) {
  bring_home(step->site, edges);
  operation.timed = operation.timed || trace::enabled();
  operation.doomed = std::ranges::any_of(edges.needs, &plan::Op::failed);
  operation.needs = pending_ids(edges.needs);
  operation.after = pending_ids(edges.after);
  std::erase_if(operation.after,
                [&](OpId id) { return std::ranges::binary_search(operation.needs, id); });
  runtime().link(step->site).issue(step, std::move(operation), weight);
}

void Issuer::connect(const StepRef& sender, plan::Edges sender_edges, std::optional<Extent> source,
                     const StepRef& receiver, plan::Edges receiver_edges,
                     std::optional<Extent> target, bool timed, bool has_spare) {
  Link& from = runtime().link(sender->site);
  Link& to = runtime().link(receiver->site);
  from.introduce(to);
  to.introduce(from);
  // What the receiver awaits on the sender's node, the sender can await, and the data is the
  // signal.
  for (const auto kind : {&plan::Edges::needs, &plan::Edges::after}) {
    std::erase_if(receiver_edges.*kind, [&](const plan::OpRef& op) {
      if (op->site != sender->site) return false;
      (sender_edges.*kind).push_back(op);
      has_spare = false;  // which would be no such signal
      return true;
    });
  }
  issue(receiver, std::move(receiver_edges),
        {.timed = timed, .action = Receive{sender->site, target, has_spare}});
  for (const plan::OpRef& op : sender_edges.needs) echoes_.push_back({op.get(), receiver, true});
  for (const plan::OpRef& op : sender_edges.after) echoes_.push_back({op.get(), receiver, false});
  issue(sender, std::move(sender_edges),
        {.action = Send{receiver->site, receiver->id, source, settings().compression}});
}

void Issuer::trace_work(const StepRef& step, const Device& device, std::string_view name) const {
  trace::follow(
      {trace::Span::Kind::device, device.node().name, device.label(), std::string(name), 0, task_},
      step, step);
}

void Issuer::trace_transfer(const StepRef& sender, const StepRef& receiver,
                            std::uint64_t bytes) const {
  const char* name = sender->site == receiver->site     ? "copy"
                     : sender->site == SiteId::client   ? "upload"
                     : receiver->site == SiteId::client ? "download"
                                                        : "transfer";
  trace::follow({trace::Span::Kind::transfer, node_name(receiver->site), node_name(sender->site),
                 name, bytes, task_},
                sender, receiver);
}

StepRef Issuer::echo_of(const plan::OpRef& remote, SiteId site, bool faithful) const {
  const auto found = std::ranges::find_if(echoes_, [&](const Echo& echo) {
    return echo.remote == remote.get() && echo.local->site == site && (echo.faithful || !faithful);
  });
  return found == echoes_.end() ? nullptr : found->local;
}

/// Replaces the edges from other nodes.
void Issuer::bring_home(SiteId site, plan::Edges& edges) {
  std::map<SiteId, plan::Edges> abroad;
  const auto sort_out = [&](std::vector<plan::OpRef> plan::Edges::* kind) {
    for (plan::OpRef& op : edges.*kind) {
      if (op->site == SiteId::client && op->pending()) Step::of(op)->end(CL_COMPLETE);
      if (op->site == site || !op->pending()) continue;
      const StepRef echo = echo_of(op, site, kind == &plan::Edges::needs);
      if (!echo) (abroad[op->site].*kind).push_back(op);
      op = echo;
    }
    std::erase(edges.*kind, nullptr);
  };
  sort_out(&plan::Edges::needs);
  sort_out(&plan::Edges::after);

  for (auto& [other, awaited] : abroad) {
    const StepRef signal = make_step(site);
    (awaited.needs.empty() ? edges.after : edges.needs).push_back(signal);
    connect(make_step(other), std::move(awaited), std::nullopt, signal, {}, std::nullopt);
  }
}

}  // namespace vcl::icd
