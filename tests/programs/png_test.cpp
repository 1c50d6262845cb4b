#include "mgl-programs/formats/png.hpp"

#include <gmock/gmock.h>
#include <png.h>
#include <zlib.h>

#include <array>
#include <random>

#include "tests/support/scratch.hpp"

namespace app {
namespace {

using testing::HasSubstr;

// An encoder that shares nothing with libpng.

std::string big_endian(std::uint32_t number, int bytes = 4) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

std::string chunk(const std::string& name, const std::string& data) {
  const std::string body = name + data;
  return big_endian(data.size()) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

struct Kind {
  int colour;
  int depth;
  int channels;
};

std::string png_file(std::uint32_t width, std::uint32_t height, Kind kind, bool interlaced,
                     const std::string& chunks, const std::string& rows) {
  std::string packed(compressBound(rows.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  return "\x89PNG\r\n\x1A\n" +
         chunk("IHDR", big_endian(width) + big_endian(height) + big_endian(kind.depth, 1) +
                           big_endian(kind.colour, 1) + big_endian(interlaced ? 1 : 0, 3)) +
         chunks + chunk("IDAT", packed.substr(0, size)) + chunk("IEND", "");
}

/// A random image of 11 by 9, as a file and as its pixels should be read.
class Sample {
 public:
  static constexpr std::size_t width = 11;
  static constexpr std::size_t height = 9;

  Sample(Kind kind, bool keyed) : kind_(kind), keyed_(keyed) {
    std::mt19937 random((kind.colour * 100) + kind.depth);
    for (std::size_t at = 0; at < width * height * kind.channels; ++at)
      stored_.push_back(random() & most());
    for (std::size_t at = 0; kind.colour == PNG_COLOR_TYPE_PALETTE && at < 3 * (most() + 1); ++at) {
      palette_ += static_cast<char>(random());
    }
  }

  std::string file(bool interlaced) const {
    // Gamma must change nothing, and neither must a profile that is broken.
    std::string chunks = chunk("gAMA", big_endian(100'000)) + chunk("iCCP", "nonsense");
    if (!palette_.empty()) chunks += chunk("PLTE", palette_);
    if (keyed_) {
      std::string key = palette_.empty() ? "" : "\x40";
      for (int at = 0; palette_.empty() && at < kind_.channels; ++at)
        key += big_endian(stored_[at], 2);
      chunks += chunk("tRNS", key);
    }
    std::string rows;
    using Pass = std::array<std::size_t, 4>;
    const std::vector<Pass> adam7{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                  {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
    for (const auto& [left, top, across, down] :
         interlaced ? adam7 : std::vector<Pass>{{0, 0, 1, 1}}) {
      for (std::size_t y = top; y < height; y += down) rows += row(y, left, across);
    }
    return png_file(width, height, kind_, interlaced, chunks, rows);
  }

  std::vector<std::uint16_t> pixels() const {
    std::vector<std::uint16_t> samples;
    for (auto at = stored_.begin(); at != stored_.end(); at += kind_.channels) {
      const auto wide = [&](int channel) { return at[channel] * (65535 / most()); };
      for (int channel = 0; channel < 3; ++channel) {
        samples.push_back(palette_.empty()
                              ? wide(kind_.channels < 3 ? 0 : channel)
                              : 257 * static_cast<std::uint8_t>(palette_[(3 * *at) + channel]));
      }
      samples.push_back(kind_.channels % 2 == 0 ? wide(kind_.channels - 1) : 65535);
      if (keyed_ && !palette_.empty() && *at == 0) samples.back() = 0x4040;
      if (keyed_ && palette_.empty() && std::equal(at, at + kind_.channels, stored_.begin()))
        samples.back() = 0;
    }
    return samples;
  }

 private:
  unsigned most() const { return (1U << kind_.depth) - 1; }

  std::string row(std::size_t y, std::size_t left, std::size_t across) const {
    std::string bytes(1, '\0');  // no filter
    unsigned bits = 0;
    for (std::size_t x = left; x < width; x += across) {
      for (int channel = 0; channel < kind_.channels; ++channel) {
        for (int bit = kind_.depth - 1; bit >= 0; --bit, ++bits) {
          if (bits % 8 == 0) bytes += '\0';
          const unsigned sample = stored_[(((y * width) + x) * kind_.channels) + channel];
          bytes.back() |= static_cast<char>(((sample >> bit) & 1U) << (7 - (bits % 8)));
        }
      }
    }
    return bytes;
  }

  Kind kind_;
  bool keyed_;
  std::vector<unsigned> stored_;
  std::string palette_;
};

class Pngs : public testing::Test {
 protected:
  Image read(const std::string& bytes) const { return read_png(scratch_.write("in.png", bytes)); }

  void expect_refused(const std::string& bytes, const std::string& words) const {
    EXPECT_THAT([&] { read(bytes); }, testing::ThrowsMessage<std::runtime_error>(
                                          testing::AllOf(HasSubstr("in.png"), HasSubstr(words))))
        << bytes.size() << " bytes";
  }

  vcl::test::Scratch scratch_;
};

TEST_F(Pngs, OfEveryColourTypeDepthTransparencyAndInterlaceAreReadAndWrittenExactly) {
  for (const Kind kind : {Kind{0, 1, 1},
                          {0, 2, 1},
                          {0, 4, 1},
                          {0, 8, 1},
                          {0, 16, 1},
                          {2, 8, 3},
                          {2, 16, 3},
                          {3, 1, 1},
                          {3, 2, 1},
                          {3, 4, 1},
                          {3, 8, 1},
                          {4, 8, 2},
                          {4, 16, 2},
                          {6, 8, 4},
                          {6, 16, 4}}) {
    for (const int variant : {0, 1, 2, 3}) {
      SCOPED_TRACE(testing::Message() << "type " << kind.colour << ", depth " << kind.depth
                                      << ", variant " << variant);
      const Sample sample(kind, variant >= 2 && kind.channels % 2 == 1);
      const Image image = read(sample.file(variant % 2 == 1));
      EXPECT_EQ(image.width, Sample::width);
      EXPECT_EQ(image.deep, kind.depth == 16);
      EXPECT_EQ(image.samples, sample.pixels());
      write_png(scratch_ / "out.png", image);
      EXPECT_EQ(read_png(scratch_ / "out.png").samples, image.samples);
    }
  }
}

TEST_F(Pngs, ThatAreCutOffOrDamagedAreRefused) {
  const std::string whole = Sample({2, 8, 3}, false).file(true);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    expect_refused(whole.substr(0, size), size < 8 ? "not a PNG" : "cut off");
  }
  std::string flipped = whole;
  flipped[whole.size() - 40] ^= 1;
  expect_refused(flipped, "damaged");
  expect_refused("\xFF\xD8\xFF\xE0 a JPEG by another name", "not a PNG");
}

TEST_F(Pngs, ThatClaimAHugeSizeAreRefusedUnread) {
  expect_refused(png_file(2'000'000'000, 2'000'000'000, {6, 16, 4}, false, "", "x"),
                 "the limit is");
  expect_refused(png_file(16'000, 16'000, {6, 16, 4}, false, "", "x"),
                 "too short for 16000 by 16000");
}

TEST_F(Pngs, MayBeWiderThanLibpngAllowsByDefault) {
  EXPECT_EQ(read(png_file(1'000'008, 1, {0, 1, 1}, false, "", std::string(125'002, '\0'))).width,
            1'000'008);
}

}  // namespace
}  // namespace app
