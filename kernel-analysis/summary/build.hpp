// Between an OpenCL build and its analysis.
#pragma once

#include <string_view>

#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analysis {

/// A device's answers to clGetDeviceInfo.
struct Compiler {
  std::uint32_t address_bits = 64;
  std::string version;     ///< As in "OpenCL 1.2 PoCL".
  std::string extensions;  ///< With spaces between, and its OpenCL C features too.
};

Request request_for(std::string source, std::string_view options, const Compiler& compiler);

/// Those of a build's options that a preprocessed source still needs. Warnings are off, since the
/// source has been seen to compile.
std::string options_after_preprocessing(std::string_view options);

/// Preprocessor lines that fail a build unless all the assumptions hold.
std::string test_of(const std::vector<std::string>& assumptions);
/// What the log of such a build says if one does not.
std::string label_of_assumption(std::size_t index);

}  // namespace vcl::analysis
