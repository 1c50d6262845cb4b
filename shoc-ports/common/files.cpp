#include "shoc-ports/common/files.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "mgl-programs/common/files.hpp"

namespace shoc {

std::vector<float> read_floats(const std::filesystem::path& file,
                               const std::function<void(std::size_t)>& check_length) {
  std::error_code unknown;
  const std::size_t expected = std::filesystem::file_size(file, unknown);
  if (!unknown) check_length(expected);

  const app::Stream stream = app::open_to_read(file);
  std::vector<float> values;
  std::size_t bytes = 0;
  for (std::size_t room = (unknown ? 0 : expected) + 4096; bytes == values.size() * sizeof(float);
       room *= 2) {
    values.resize(room / sizeof(float));
    const auto rest = std::as_writable_bytes(std::span(values)).subspan(bytes);
    bytes += std::fread(rest.data(), 1, rest.size(), stream.get());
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
