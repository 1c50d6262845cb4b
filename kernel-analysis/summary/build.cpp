#include "kernel-analysis/summary/build.hpp"

#include <fmt/core.h>

#include <cmath>

#include "common/build_options.hpp"
#include "common/text.hpp"

namespace vcl::analysis {

Request request_for(std::string source, std::string_view options, const Compiler& compiler) {
  Request request{.source = std::move(source), .address_bits = compiler.address_bits};
  for (const source::Option& option : source::parse_options(options)) {
    request.options.push_back(option.flag + option.value);
  }
  const std::string& version = compiler.version;
  const auto number =
      text::to_number<double>(version.substr(std::min<std::size_t>(7, version.size()), 3));
  request.opencl_version = std::lround(100 * number.value_or(1.2));
  for (const std::string_view name : text::split(compiler.extensions, " ")) {
    const bool is_vcls = name.starts_with("cl_vcl_") || name == "cl_khr_command_buffer" ||
                         name == "cl_intel_unified_shared_memory";
    if (!is_vcls) request.extensions.emplace_back(name);
  }
  return request;
}

std::string options_after_preprocessing(std::string_view options) {
  std::string kept;
  for (const source::Option& option : source::parse_options(options)) {
    if (option.flag.starts_with("-cl-")) kept += option.flag + ' ';
  }
  return kept + "-w";
}

std::string test_of(const std::vector<std::string>& assumptions) {
  std::string lines;
  for (std::size_t index = 0; const std::string& assumption : assumptions) {
    lines +=
        fmt::format("#if !({})\n#error {}\n#endif\n", assumption, label_of_assumption(index++));
  }
  return lines;
}

std::string label_of_assumption(std::size_t index) {
  return fmt::format("vcl_assumption_{}_", index);
}

}  // namespace vcl::analysis
