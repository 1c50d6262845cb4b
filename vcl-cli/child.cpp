#include "vcl-cli/child.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/descriptor.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl::cli {

int become(const std::vector<std::string>& command, const Variables& environment) {
  process::Command laid_out(command, environment);
  const int error = laid_out.exec();
  log::line(fmt::format("cannot run {}: {}", text::quote(command[0]), error_text(error)));
  ::_exit(error == ENOENT ? status_not_found : status_not_executable);
}

std::string output_of(const std::vector<std::string>& command) {
  const Descriptor file(checked(::memfd_create("output", MFD_CLOEXEC), "cannot make a file"));
  process::Child child({{{0, process::null_device}, {1, file.get()}, {2, file.get()}}},
                       [&] { return become(command, our_environment()); });
  const int status = child.wait_until(std::chrono::steady_clock::now() + std::chrono::minutes(1));
  std::string output = read_whole(file);
  if (status == 0) return output;
  throw std::runtime_error(
      process::shell_status(status) != status_not_found
          ? fmt::format("{} failed: {}", command[0],
                        WIFEXITED(status) ? text::trim(output) : "it hung, or was killed")
          : fmt::format("{} is not installed, or not on the PATH", command[0]));
}

}  // namespace vcl::cli
