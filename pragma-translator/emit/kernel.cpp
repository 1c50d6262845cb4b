#include "pragma-translator/emit/emit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace mglc {
namespace {

/// What a work-item function must give in a part, for the kernel to see the whole task.
struct WholeView {
  std::string_view function;
  std::string_view value;
  std::string_view parameters = "uint d";
};

/// A part runs at a global offset in the last dimension. The run-time defines MGL_ROWS.
constexpr std::array<WholeView, 5> whole_views{{
    {"get_global_size", "d == get_work_dim() - 1 ? MGL_ROWS : get_global_size(d)"},
    {"get_num_groups",
     "d == get_work_dim() - 1 ? MGL_ROWS / get_local_size(d) : get_num_groups(d)"},
    {"get_group_id", "get_group_id(d) + get_global_offset(d) / get_local_size(d)"},
    {"get_global_offset", "0"},
    {"get_global_linear_id",
     "(get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + "
     "get_global_id(0)",
     "void"},
}};

/// The kernel for a part that holds only some rows. Each buffer's pointer is moved back by the
/// elements before those rows, so that the kernel's own indices are right as they are.
std::string part_source(const Kernel& kernel) {
  std::vector<Edit> edits;
  std::string parameters;
  std::string pointers = "{";
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind != Parameter::Kind::buffer) continue;
    edits.push_back({*parameter.name_extent, "mgl_part_" + parameter.name});
    parameters += ", ulong mgl_skip_" + parameter.name;
    pointers +=
        fmt::format(" {0}* {1} = mgl_part_{1} - mgl_skip_{1};", parameter.pointee, parameter.name);
  }
  edits.push_back({*kernel.parameters_end, parameters + ")"});
  edits.push_back({*kernel.body_begin, pointers});
  const std::string source = rewrite(kernel.files, std::move(edits), Inlining::all);

  std::string functions;
  std::string renames;
  for (const auto& [function, value, takes] : whole_views) {
    if (source.find(function) == std::string::npos) continue;
    functions += fmt::format("size_t mgl_{}({}) {{ return {}; }}\n", function, takes, value);
    renames += fmt::format("#undef {0}\n#define {0} mgl_{0}\n", function);
  }
  return functions + renames + source;
}

std::string_view kind_name(const Parameter& parameter) {
  if (parameter.is_sampler) return "kSampler";
  if (parameter.kind == Parameter::Kind::local) return "kLocal";
  if (parameter.kind == Parameter::Kind::buffer) {
    return parameter.use == Parameter::Use::reads ? "kReadOnlyBuffer" : "kBuffer";
  }
  if (parameter.layout.shape != Layout::Shape::number) return "kRecord";
  return parameter.layout.runs.front().is_floating ? "kFloating" : "kInteger";
}

bool has_double(const Parameter& parameter) {
  return std::ranges::any_of(parameter.layout.runs, [](const Layout::Run& run) {
    return run.is_floating && run.width == sizeof(double);
  });
}

}  // namespace

Edit emit_kernel(const Kernel& kernel, bool is_scattered) {
  std::string parameters;
  for (const Parameter& parameter : kernel.parameters) {
    parameters += fmt::format("{}{{\"{}\", MGL::directives::Parameter::{}, {}}}",
                              parameters.empty() ? "" : ",\n       ", parameter.name,
                              kind_name(parameter), parameter.layout.size);
  }
  std::string sources = raw_string(rewrite(kernel.files, {}, Inlining::all));
  if (is_scattered) sources += ",\n      /* for one part: */ " + raw_string(part_source(kernel));

  // A class can stand in any scope, and neither a lambda nor an OpenMP region has to capture it.
  // Its code stays on the directive's line, where no breakpoint for another line can land in it.
  const std::string type = fmt::format(
      "struct {}{} {{ static const MGL::directives::Kernel& describe() {{\n"
      "  static const MGL::directives::Kernel mgl_described{{\n"
      "      \"{}\",\n"
      "      {{{}}},\n"
      "      /* needs double: */ {}, /* options: */ {}, {}}};\n"
      "{}"
      "  return mgl_described; }} }};",
      kernel_prefix, kernel.name, kernel.name, parameters,
      std::ranges::any_of(kernel.parameters, has_double), mglc::quoted(kernel.options), sources,
      line_marker(kernel.extent.first_line, kernel.extent.name));
  // Another file may have another kernel of this name.
  return {kernel.extent, kernel.is_in_namespace ? "namespace { " + type + " }" : type};
}

}  // namespace mglc
