#include "shoc-ports/common/files.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <system_error>

#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/files.hpp"

namespace shoc {

std::vector<float> read_floats(const std::filesystem::path& file, std::size_t most_bytes,
                               const std::function<void(std::size_t)>& check_length) {
  std::error_code unknown;
  const std::size_t expected = std::filesystem::file_size(file, unknown);
  if (!unknown) check_length(expected);

  const app::Stream stream = app::open_to_read(file);
  std::vector<float> values;
  std::size_t bytes = 0;
  for (std::size_t room = (unknown ? 0 : expected) + 4096; bytes == values.size() * sizeof(float);
       room *= 2) {
    app::require_host_memory(3.0 * static_cast<double>(room));  // a port keeps so many copies
    values.resize(room / sizeof(float));
    const auto rest = std::as_writable_bytes(std::span(values)).subspan(bytes);
    bytes += std::fread(rest.data(), 1, rest.size(), stream.get());
    if (bytes > most_bytes && std::feof(stream.get()) == 0) {
      throw std::runtime_error(fmt::format("{} has more than {} bytes", file.string(), most_bytes));
    }
  }
  if (std::ferror(stream.get()) != 0) app::cannot("read", file, errno);
  check_length(bytes);
  values.resize(bytes / sizeof(float));
  return values;
}

void write_floats(const std::filesystem::path& file, std::span<const float> values) {
  app::Output output(file);
  output.write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  output.commit();
}

}  // namespace shoc
