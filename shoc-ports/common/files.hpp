// The files that the ports read and write. Every failure throws an error that names the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

namespace shoc {

/// Reads raw float32 in the host's byte order. `check_length` is given the length in bytes, and
/// throws to refuse it. A regular file is refused before any of it is read, and a pipe that goes on
/// past `most_bytes`, or past the host's memory, is not read to its end.
std::vector<float> read_floats(const std::filesystem::path& file, std::size_t most_bytes,
                               const std::function<void(std::size_t)>& check_length);

/// A regular file is replaced in one step, and so is either whole or as it was.
void write_floats(const std::filesystem::path& file, std::span<const float> values);

}  // namespace shoc
