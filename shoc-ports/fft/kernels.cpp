#include "shoc-ports/fft/kernels.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <string>

#include "shoc-ports/common/precision.hpp"
#include "shoc-ports/sources.hpp"

namespace shoc {
namespace {

/// One turn of a sine wave that starts `phase` points in, as an OpenCL C array.
template <class T>
std::string wave_table(const char* name, std::size_t phase) {
  std::string text = fmt::format("constant REAL {}[] = {{", name);
  for (std::size_t i = phase; i < phase + row_points; ++i) {
    const auto value =
        static_cast<T>(std::sin(2 * std::numbers::pi_v<long double> * i / row_points));
    text += fmt::format("{:a}{},", value, is_single<T> ? "f" : "");
  }
  return text + "};\n";
}

}  // namespace

template <class T>
FftKernels fft_kernels(const FftFlags& flags) {
  const std::string options = build_options<T>() + " -cl-mad-enable";
  const MGL::Kernel copy(helpers_cl, "copy", options);
  const MGL::Kernel arrive(helpers_cl, "arrive", options);
  const auto from = [&](const std::string& source, auto... names) {
    return FftKernels{MGL::Kernel(source, names, options)..., copy, arrive};
  };
  if (flags.shoc_kernel) return from(*flags.shoc_kernel, "fft1D_512", "ifft1D_512", "chk1D_512");
  const std::string tables = wave_table<T>("sine", 0) + wave_table<T>("cosine", row_points / 4);
  return from(tables + fft_cl, "forward", "inverse", "compare_halves");
}

template FftKernels fft_kernels<float>(const FftFlags&);
template FftKernels fft_kernels<double>(const FftFlags&);

}  // namespace shoc
