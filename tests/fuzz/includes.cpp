// What the client reads of a kernel's source and options to find its headers, and of a build's log.
#include "common/build_options.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "vcl-icd/source/bundle.hpp"
#include "vcl-icd/source/macros.hpp"

namespace vcl::fuzz {

std::vector<std::string> seeds() {
  return {"#define TEXT(x) #x\n#define PATH(a, ...) TEXT(a/__VA_ARGS__)\n#include PATH(d, f.h)\n",
          "#define A(x) x ## .h\n/* c */ # include \\\n <a b.h> // d\n#if __has_include(\"e\")\n",
          R"(-I "a b" -DX=\"y\" -D Z -isystem/c -include d.h -cl-std=CL1.2)",
          "In file included from ./a.h:1:\n./vcl_files/home/a.h:3:1: error\n"};
}

void test(std::string_view input) {
  for (const source::Option& option : source::parse_options(input)) {
    expect(option.offset + option.size <= input.size(), "an option lies in its text");
  }
  source::fault_in_options(input);
  expect(source::restore_log(input).size() <= input.size(), "a log is only ever shortened");

  const source::Directives directives = source::find_directives(input);
  source::Macros macros;
  for (const auto& [name, rest] : directives.definitions) macros.define(name, rest);
  try {
    for (const source::Tokens& operand : directives.includes) {
      for (const source::HeaderName& name : macros.expand(operand)) {
        expect(
            name.origin == nullptr || (name.origin >= input.begin() && name.origin <= input.end()),
            "a name leads back into the source");
      }
    }
  } catch (const source::LimitError& error) {
    expect_cause(error);
  }
}

}  // namespace vcl::fuzz
