#include "vcl-icd/executor/spans.hpp"

#include <algorithm>

#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {
namespace {

/// A span whose times are yet to come, from two steps that may be the same.
struct OpenSpan {
  trace::Span span;
  StepRef first;
  StepRef last;
};

// Never destroyed, since static destructors may still call OpenCL.
std::vector<OpenSpan>& open_spans = *new std::vector<OpenSpan>;

/// The start of a transfer comes from its sender, which may report long after the receiver.
void record_ended_spans(bool is_last) {
  std::vector<trace::Span> ended;
  std::erase_if(open_spans, [&](OpenSpan& open) {
    auto& [span, first, last] = open;
    if (last->pending() || (first->pending() && !is_last)) return false;
    span.end = last->end_time;
    const std::uint64_t start = std::max(first->start_time, last->start_time);
    span.start = std::min(span.end, start != 0 ? start : span.start);
    span.failed = last->failed();
    if (span.start != 0) ended.push_back(std::move(span));
    return true;
  });
  open_spans.reserve((2 * open_spans.size()) + 256);
  std::ranges::sort(ended, {}, &trace::Span::start);
  trace::record(ended);
}

void open_span(trace::Span span, StepRef first, StepRef last) {
  if (open_spans.size() == open_spans.capacity()) record_ended_spans(false);
  span.start = clock_now();
  open_spans.push_back({std::move(span), std::move(first), std::move(last)});
}

std::string node_name(SiteId site) {
  return site == SiteId::client ? "" : runtime().link(site).node().name;
}

}  // namespace

void trace_work(const StepRef& step, const PhysicalDevice& device, std::string_view name,
                trace::TaskId task) {
  open_span({trace::Span::Kind::device, node_name(step->site), device.label(), std::string(name), 0,
             task},
            step, step);
}

void trace_transfer(const StepRef& sender, const StepRef& receiver, std::uint64_t bytes,
                    trace::TaskId task) {
  const char* name = sender->site == receiver->site     ? "copy"
                     : sender->site == SiteId::client   ? "upload"
                     : receiver->site == SiteId::client ? "download"
                                                        : "transfer";
  open_span({trace::Span::Kind::transfer, node_name(receiver->site), node_name(sender->site), name,
             bytes, task},
            sender, receiver);
}

void trace_migration(std::string name, std::uint64_t start, std::uint64_t bytes) {
  if (!trace::enabled()) return;
  const trace::Span span{trace::Span::Kind::migration,
                         "",
                         "moves and recoveries",
                         std::move(name),
                         bytes,
                         0,
                         start,
                         clock_now()};
  trace::record({&span, 1});
}

void record_last_spans() {
  if (!trace::enabled()) return;
  const Runtime::Lock lock;
  record_ended_spans(true);
}

}  // namespace vcl::icd
