#include "pragma-translator/driver/build.hpp"
#include "pragma-translator/driver/system.hpp"
#include "pragma-translator/driver/toolchain.hpp"
#include "pragma-translator/frontend/tooling.hpp"

#include <fmt/core.h>

#include <exception>

int main(int argc, char** argv) {
  using namespace mglc;
  try {
    CommandLine line = parse_command_line(expand_response_files({argv + 1, argv + argc}));
    if (line.mode == Mode::help) {
      write_file("-", usage);
      return 0;
    }
    if (line.mode == Mode::version) {
      // Build systems tell compilers apart by what the real one prints.
      write_file("-", "mglc " MGLC_VERSION "\n");
      Words command = Toolchain(line.compiler).compiler();
      return run_command(command += {"--version"});
    }
    return build(std::move(line));
  } catch (const std::exception& error) {
    fmt::print(stderr, "mglc: error: {}\n", error.what());
    return 1;
  }
}
