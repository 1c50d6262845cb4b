#include "vcl-icd/executor/spans.hpp"

#include <algorithm>

#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {
namespace {

/// Spans whose times are yet to come, from two steps that may be the same.
class OpenSpans {
 public:
  void add(trace::Span span, StepRef first, StepRef last) {
    span.start = clock_now();
    open_.push_back({std::move(span), std::move(first), std::move(last)});
    if (open_.size() >= sweep_at_) sweep(false);
  }

  /// The start of a transfer comes from its sender, which may report long after the receiver.
  void sweep(bool is_last) {
    std::vector<trace::Span> ended;
    std::erase_if(open_, [&](Open& entry) {
      if (entry.last->pending() || (entry.first->pending() && !is_last)) return false;
      trace::Span& span = entry.span;
      span.end = entry.last->end_time;
      const std::uint64_t start = std::max(entry.first->start_time, entry.last->start_time);
      span.start = std::min(span.end, start != 0 ? start : span.start);
      span.failed = entry.last->failed();
      if (span.start != 0) ended.push_back(std::move(span));
      return true;
    });
    sweep_at_ = 2 * open_.size() + 256;
    std::ranges::sort(ended, {}, &trace::Span::start);
    trace::record(ended);
  }

 private:
  struct Open {
    trace::Span span;
    StepRef first;
    StepRef last;
  };

  std::vector<Open> open_;
  std::size_t sweep_at_ = 0;
};

/// Never destroyed, since static destructors may still call OpenCL.
OpenSpans& open_spans() {
  static auto* const spans = new OpenSpans;
  return *spans;
}

std::string node_name(SiteId site) {
  return site == SiteId::client ? "" : runtime().link(site).node().name;
}

}  // namespace

void trace_work(const StepRef& step, const PhysicalDevice& device, std::string_view name,
                trace::TaskId task) {
  open_spans().add({trace::Span::Kind::device, node_name(step->site), device.label(),
                    std::string(name), 0, task},
                   step, step);
}

void trace_transfer(const StepRef& sender, const StepRef& receiver, std::uint64_t bytes,
                    trace::TaskId task) {
  const char* name = sender->site == receiver->site     ? "copy"
                     : sender->site == SiteId::client   ? "upload"
                     : receiver->site == SiteId::client ? "download"
                                                        : "transfer";
  open_spans().add({trace::Span::Kind::transfer, node_name(receiver->site), node_name(sender->site),
                    name, bytes, task},
                   sender, receiver);
}

void record_last_spans() {
  if (!trace::enabled()) return;
  const Runtime::Lock lock;
  open_spans().sweep(true);
}

}  // namespace vcl::icd
