// cl_vcl_trace, and the wrappers that time API calls. They stand in the dispatch table only while a
// run is recorded, so otherwise they cost nothing.
#include <CL/cl_vcl.h>

#include <atomic>

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/trace/trace.hpp"

namespace vcl::icd {
namespace {

// Calls that only look up, set or count something are most of a program's, and take less time than
// recording them would. So after the first of each, only the long ones are kept.
constexpr unsigned bookkeeping_kept = 1000;
constexpr std::uint64_t long_bookkeeping = 20'000;  // nanoseconds

bool is_bookkeeping(std::string_view call) {
  return call.starts_with("clGet") || call.starts_with("clSet") || call.starts_with("clRetain") ||
         call.starts_with("clRelease");
}

template <auto Slot, class Signature = decltype(Slot)>
struct Timed;

template <auto Slot, class Result, class... Arguments>
struct Timed<Slot, Result (*cl_icd_dispatch::*)(Arguments...)> {
  static void wrap(cl_icd_dispatch& table, const char* known_as) {
    name = known_as;
    thins_out = is_bookkeeping(name);
    inner = std::exchange(table.*Slot, call);
  }

  static Result CL_API_CALL call(Arguments... arguments) {
    const bool is_common = calls >= bookkeeping_kept;
    if (thins_out && !is_common) ++calls;
    const trace::Call timed(name, is_common ? long_bookkeeping : 0);
    return inner(arguments...);
  }

  static inline const char* name = nullptr;
  static inline bool thins_out = false;
  static inline std::atomic<unsigned> calls = 0;
  static inline Result (*inner)(Arguments...) = nullptr;
};

void enter_task(cl_ulong task, const char* name, cl_uint count, const cl_ulong* after) {
  if (task == 0) return trace::enter_task(0, {}, {});
  require(name != nullptr, CL_INVALID_VALUE);
  trace::enter_task(task, name, optional_list(count, after));
}

}  // namespace

void add_trace_calls(Extensions& calls) {
  calls.add<clEnterTaskVCL_fn>("clEnterTaskVCL", entry<enter_task>);
}

void time_calls(cl_icd_dispatch& table) {
#define VCL_CALL(name) Timed<&cl_icd_dispatch::name>::wrap(table, #name);
#include "opencl_calls.inc"
#undef VCL_CALL
}

}  // namespace vcl::icd
