#include "common/opencl.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"

namespace vcl {

std::string status_name(cl_int status) {
#define VCL_STATUS(code) \
  case code:             \
    return #code;
  switch (status) {
#include "opencl_statuses.inc"
    default:
      return "error " + std::to_string(status);
  }
#undef VCL_STATUS
}

BuiltInType built_in_type(std::string_view name) {
  const bool is_unsigned = name.starts_with("unsigned ");
  if (is_unsigned) name.remove_prefix(name.find(' ') + 1);
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  const std::string scalar = (is_unsigned ? "u" : "") + std::string(name.substr(0, digits));
  const auto* found = std::ranges::find(scalar_types, scalar, &ScalarType::name);
  const std::uint64_t width =
      digits == name.size() ? 1 : text::to_unsigned(name.substr(digits)).value_or(0);
  const bool is_width = width == 3 || width == 4 || width == 8 || width == 16 || width == 2;
  if (found == scalar_types.end() || (!is_width && digits != name.size())) return {};
  return {found, width == 3 ? 4 : width};
}

// The one constant that a program can be asked for is a kernel's required work-group size. Here it
// holds the type's size, which built-in type it is, and its alignment.
std::string probe_source(std::string_view type, std::size_t number) {
  std::string which = fmt::format("1 + __builtin_types_compatible_p({}, sampler_t)\n", type);
  std::string pragmas = "\n\n";
  for (std::size_t place = 0; place < scalar_types.size(); ++place) {
    const auto& [name, size, extension] = scalar_types[place];
    const std::string term =
        fmt::format("+ {} * __builtin_types_compatible_p({}, {})\n", place + 2, type, name);
    which += extension.empty() ? term : fmt::format("#ifdef {}\n{}#endif\n", extension, term);
    if (extension.empty()) continue;
    pragmas +=
        fmt::format("#ifdef {0}\n#pragma OPENCL EXTENSION {0} : enable\n#endif\n", extension);
  }
  return pragmas +
         fmt::format(
             "__kernel __attribute__((reqd_work_group_size(sizeof({0}), {1}, __alignof__({0})))) "
             "void vcl_probe_{2}(__global int* x) {{}}\n",
             type, which, number);
}

}  // namespace vcl
