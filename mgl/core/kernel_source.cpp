#include "mgl/core/kernel_source.hpp"

#include <boost/thread/synchronized_value.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "common/text.hpp"

namespace MGL::detail {
namespace {

struct InternedProgram {
  ProgramSource source;
  std::map<std::string, KernelSource, std::less<>> kernels;
};

// By text and options. The keys point into the values.
using InternedPrograms =
    std::map<std::pair<std::string_view, std::string_view>, std::unique_ptr<InternedProgram>>;

}  // namespace

const KernelSource& intern_kernel(std::string_view text, std::string_view options,
                                  std::string_view name) {
  // Never destroyed, since static Kernels point into it.
  static auto& interned = *new boost::synchronized_value<InternedPrograms, std::mutex>;

  text = vcl::text::without_bom(text);

  auto programs = interned.synchronize();
  auto found = programs->find({text, options});
  if (found == programs->end()) {
    auto added = std::make_unique<InternedProgram>();
    added->source = {std::string(text), std::string(options)};
    const std::pair<std::string_view, std::string_view> key(added->source.text,
                                                            added->source.options);
    found = programs->emplace(key, std::move(added)).first;
  }
  InternedProgram& program = *found->second;
  auto kernel = program.kernels.find(name);
  if (kernel == program.kernels.end()) {
    kernel = program.kernels.emplace(name, KernelSource{&program.source, std::string(name)}).first;
  }
  return kernel->second;
}

}  // namespace MGL::detail
