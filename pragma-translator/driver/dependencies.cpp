#include "pragma-translator/driver/dependencies.hpp"

#include <set>
#include <span>

#include "common/text.hpp"

namespace mglc {

std::vector<Dependency> dependencies_of(const Program& program) {
  std::vector<Dependency> dependencies;
  std::set<std::string_view> seen;
  const auto add = [&](std::span<const File> files) {
    for (const File& file : files) {
      if (file.name.empty() || !seen.insert(file.name).second) continue;
      dependencies.push_back({file.name, file.is_system});
    }
  };
  add(program.files);
  for (const Kernel& kernel : program.kernels) add(std::span(kernel.files).subspan(1));
  return dependencies;
}

std::string make_rule(const std::vector<Dependency>& dependencies, const DependencyOptions& options,
                      const std::string& target) {
  std::string rule = vcl::text::join(options.targets, " ");
  rule = (rule.empty() ? escape_for_make(target) : rule) + ":";

  std::string phony_rules;
  for (const Dependency& dependency : dependencies) {
    if (dependency.is_system && !options.has_system_headers) continue;
    const std::string path = escape_for_make(dependency.path);
    const bool is_source = &dependency == &dependencies.front();
    rule += (is_source ? " " : " \\\n ") + path;
    if (options.has_phony_rules && !is_source) phony_rules += path + ":\n";
  }
  return rule + "\n" + phony_rules;
}

std::string escape_for_make(std::string_view path) {
  std::string escaped;
  std::size_t backslashes = 0;
  for (const char c : path) {
    // Backslashes mean themselves, unless they stand before a blank.
    if (c == ' ' || c == '\t') escaped.append(backslashes + 1, '\\');
    if (c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return escaped;
}

}  // namespace mglc
