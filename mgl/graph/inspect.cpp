#include "mgl/graph/inspect.hpp"

#include "mgl/analysis/kernel_analysis.hpp"
#include "mgl/analysis/vetting.hpp"
#include "mgl/graph/resolve.hpp"
#include "mgl/graph/runtime.hpp"

namespace MGL::detail {

std::shared_ptr<const Inspection> inspect(const Kernel& kernel, const Grid& grid,
                                          std::span<const Argument> arguments) {
  std::shared_ptr<Session> session;
  {
    Lock lock = Runtime::get().lock();
    session = Runtime::get().session(lock);
  }
  Work work{.stages = {stage_of(Internals::source(kernel), grid, arguments)}};
  session->devices().bind(work);
  const Stage& stage = work.stages.front();
  if (stage.analysis == nullptr || stage.analysis->is_opaque()) return nullptr;
  try {
    bind_arguments(work);
    return stage.analysis->inspect(stage, {.kind = Mode::Kind::windowed, .parts = 2});
  } catch (const Error&) {
    return nullptr;  // the task will say why
  }
}

std::size_t least_parts() {
  Lock lock = Runtime::get().lock();
  return Runtime::get().session(lock)->options.check ? parts_when_checking : 1;
}

}  // namespace MGL::detail
