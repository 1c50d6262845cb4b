#include "mgl-programs/formats/png.hpp"

#include <fmt/core.h>
#include <png.h>

#include <array>
#include <bit>
#include <cerrno>
#include <csetjmp>
#include <stdexcept>
#include <string>

#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/files.hpp"

namespace app {
namespace {

constexpr std::size_t signature_bytes = 8;
constexpr double most_compression = 1032;  // of deflate

/// libpng's state, for reading or for writing.
class Codec {
 public:
  Codec(bool reading, const std::filesystem::path& file)
      : reading_(reading),
        file_(file),
        png_((reading ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (reading_) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  /// libpng leaves `calls` by longjmp when it fails, so that may make nothing that has a
  /// destructor.
  template <class Calls>
  void run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) refuse(message_.data());
    calls(png_, info_);
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw std::runtime_error(
        fmt::format("cannot {} {}: {}", reading_ ? "read" : "write", file_.string(), why));
  }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& text = static_cast<Codec*>(png_get_error_ptr(png))->message_;
    std::snprintf(text.data(), text.size(), "it is damaged (%s)", message);
    png_longjmp(png, 1);
  }

  bool reading_;
  std::filesystem::path file_;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

bool starts_as_png(std::FILE* stream) {
  std::array<png_byte, signature_bytes> start{};
  return std::fread(start.data(), start.size(), 1, stream) == 1 &&
         png_sig_cmp(start.data(), 0, start.size()) == 0;
}

void read_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  auto* stream = static_cast<std::FILE*>(png_get_io_ptr(png));
  if (std::fread(bytes, 1, count, stream) == count) return;
  png_error(png, std::ferror(stream) != 0 ? "a read failed" : "it is cut off");
}

void collect_bytes(png_structp png, png_bytep bytes, std::size_t count) {
  try {
    static_cast<std::string*>(png_get_io_ptr(png))->append(bytes, bytes + count);
    return;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): no longjmp out of a handler
  }
  png_error(png, "out of memory");
}

/// Refuses, before any memory is taken, what is too large or cannot all be there.
void require_sane_size(const Codec& codec, const std::filesystem::path& file, const Image& image,
                       std::size_t row_bytes) {
  if (image.pixels() > Image::most_pixels) {
    codec.refuse(fmt::format("it has {} by {} pixels, and the limit is {} in all", image.width,
                             image.height, Image::most_pixels));
  }
  std::error_code unknown;
  const auto stored = static_cast<double>(std::filesystem::file_size(file, unknown));
  if (!unknown && stored * most_compression < static_cast<double>(row_bytes * image.height)) {
    codec.refuse(fmt::format("it is cut off, being too short for {} by {} pixels", image.width,
                             image.height));
  }
  require_host_memory(32.0 * static_cast<double>(image.pixels()));
}

bool is_opaque(const Image& image) {
  for (std::size_t at = 3; at < image.samples.size(); at += 4) {
    if (image.samples[at] != Image::full) return false;
  }
  return true;
}

void pack_row(const Image& image, std::size_t y, std::size_t channels, png_bytep row) {
  for (std::size_t pixel = y * image.width; pixel < (y + 1) * image.width; ++pixel) {
    for (std::size_t channel = 0; channel < channels; ++channel) {
      const unsigned sample = image.samples[(pixel * image.channels) + channel];
      *row++ = image.deep ? sample >> 8U : (sample + 128) / 257;
      if (image.deep) *row++ = sample & 0xFFU;
    }
  }
}

}  // namespace

bool is_png(const std::filesystem::path& file) {
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(file, unknown)) return false;
  const Stream stream(std::fopen(file.c_str(), "rbe"), &std::fclose);
  return stream && starts_as_png(stream.get());
}

Image read_png(const std::filesystem::path& file) {
  const Stream stream = open_to_read(file);
  Codec codec(true, file);
  if (!starts_as_png(stream.get())) {
    if (std::ferror(stream.get()) != 0) cannot("read", file, errno);
    codec.refuse("it is not a PNG image");
  }

  Image image;
  std::size_t row_bytes = 0;
  codec.run([&](png_structp png, png_infop info) {
    png_set_read_fn(png, stream.get(), read_bytes);
    png_set_sig_bytes(png, signature_bytes);
    // Skips all but the chunks that make up the pixels, so that no other can fail or swell.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, info);
    image.width = png_get_image_width(png, info);
    image.height = png_get_image_height(png, info);
    image.deep = png_get_bit_depth(png, info) == 16;
    row_bytes = png_get_rowbytes(png, info);
  });
  require_sane_size(codec, file, image, row_bytes);

  image.samples.resize(image.pixels() * image.channels);
  codec.run([&](png_structp png, png_infop info) {
    png_set_expand_16(png);  // palettes, fewer bits and a transparent colour too
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, Image::full, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t at = 0; at < image.samples.size(); at += image.width * image.channels) {
        png_read_row(png, reinterpret_cast<png_bytep>(&image.samples[at]), nullptr);
      }
    }
    png_read_end(png, nullptr);
  });
  if constexpr (std::endian::native == std::endian::little) {
    for (std::uint16_t& sample : image.samples) sample = __builtin_bswap16(sample);
  }
  return image;
}

void write_png(const std::filesystem::path& file, const Image& image) {
  const std::size_t channels = image.channels == 4 && is_opaque(image) ? 3 : image.channels;
  const int colour = channels == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGB_ALPHA;
  std::vector<png_byte> row(image.width * channels * 2);
  std::string bytes;
  Codec(false, file).run([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &bytes, collect_bytes, [](png_structp) {});
    png_set_IHDR(png, info, image.width, image.height, image.deep ? 16 : 8,
                 channels == 1 ? PNG_COLOR_TYPE_GRAY : colour, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (std::size_t y = 0; y < image.height; ++y) {
      pack_row(image, y, channels, row.data());
      png_write_row(png, row.data());
    }
    png_write_end(png, nullptr);
  });
  Output output(file);
  output.write(bytes);
  output.commit();
}

}  // namespace app
