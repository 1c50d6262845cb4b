#include "mgl/core/kernel_source.hpp"

#include <boost/thread/synchronized_value.hpp>

#include <map>
#include <mutex>
#include <utility>

#include "common/text.hpp"

namespace MGL::detail {
namespace {

using Views = std::pair<std::string_view, std::string_view>;

struct BySource {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  bool operator()(const auto& a, const auto& b) const {
    const auto& [a_text, a_options] = a;
    const auto& [b_text, b_options] = b;
    return Views(a_text, a_options) < Views(b_text, b_options);
  }
};

using Interned =
    std::map<ProgramSource, std::map<std::string, KernelSource, std::less<>>, BySource>;

}  // namespace

const KernelSource& intern_kernel(std::string_view text, std::string_view options,
                                  std::string_view name) {
  // Never destroyed, since static Kernels point into it.
  static auto& interned = *new boost::synchronized_value<Interned, std::mutex>;
  text = vcl::text::without_bom(text);
  auto programs = interned.synchronize();
  auto found = programs->find(Views(text, options));
  if (found == programs->end()) {
    found = programs->try_emplace({std::string(text), std::string(options)}).first;
  }
  auto& [program, kernels] = *found;
  if (const auto known = kernels.find(name); known != kernels.end()) return known->second;
  return kernels.emplace(name, KernelSource{&program, std::string(name)}).first->second;
}

}  // namespace MGL::detail
