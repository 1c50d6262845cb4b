#include <algorithm>
#include <array>
#include <cstring>

#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

using Triple = std::array<std::size_t, 3>;

constexpr cl_image_format rgba8{CL_RGBA, CL_UNSIGNED_INT8};
constexpr std::size_t pixel = 4;
constexpr Triple corner{0, 0, 0};

struct Pitches {
  std::size_t row = 0;
  std::size_t slice = 0;
};

struct Shape {
  const char* type_name;
  const char* coordinate;
  cl_mem_object_type type;
  Triple size;
  Triple origin;  ///< with `part`, a box inside it
  Triple part;

  /// Rows with three `unit`s to spare, and slices with a row. Natively, both drivers step through
  /// a 1D array by its row pitch, where the specification says slice pitch.
  Pitches padded(const Triple& region, std::size_t unit, bool native) const {
    const std::size_t row = region[0] * pixel + 3 * unit;
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return {row, native ? row : 2 * row};
    return {row, size[2] > 1 ? row * (region[1] + 1) : 0};
  }

  /// Bytes from one value of the second coordinate to the next, and of the third.
  Pitches steps(Pitches pitches) const {
    return type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? Pitches{pitches.slice, 0} : pitches;
  }
};

const std::array<Shape, 6> shapes{{
    {"image1d_t", "x", CL_MEM_OBJECT_IMAGE1D, {13, 1, 1}, {2, 0, 0}, {7, 1, 1}},
    {"image1d_buffer_t", "x", CL_MEM_OBJECT_IMAGE1D_BUFFER, {13, 1, 1}, {2, 0, 0}, {7, 1, 1}},
    {"image1d_array_t",
     "(int2)(x, y)",
     CL_MEM_OBJECT_IMAGE1D_ARRAY,
     {13, 5, 1},
     {2, 1, 0},
     {7, 3, 1}},
    {"image2d_t", "(int2)(x, y)", CL_MEM_OBJECT_IMAGE2D, {13, 5, 1}, {2, 1, 0}, {7, 3, 1}},
    {"image2d_array_t",
     "(int4)(x, y, z, 0)",
     CL_MEM_OBJECT_IMAGE2D_ARRAY,
     {13, 5, 4},
     {2, 1, 1},
     {7, 3, 2}},
    {"image3d_t", "(int4)(x, y, z, 0)", CL_MEM_OBJECT_IMAGE3D, {13, 5, 4}, {2, 1, 1}, {7, 3, 2}},
}};

Pitches dense(const Triple& size) { return {size[0] * pixel, size[0] * size[1] * pixel}; }
std::size_t bytes_in(const Triple& size) { return size[0] * size[1] * size[2] * pixel; }

std::size_t offset_of(const Triple& at, Pitches steps) {
  return at[0] * pixel + at[1] * steps.row + at[2] * steps.slice;
}

/// The model of every image command.
void copy_box(const std::uint8_t* from, Pitches from_steps, std::uint8_t* to, Pitches to_steps,
              const Triple& region) {
  for (std::size_t z = 0; z < region[2]; ++z) {
    for (std::size_t y = 0; y < region[1]; ++y) {
      std::memcpy(to + offset_of({0, y, z}, to_steps), from + offset_of({0, y, z}, from_steps),
                  region[0] * pixel);
    }
  }
}

class Images : public Conformance {
 protected:
  /// An image, and what it should hold.
  struct Modelled {
    Shape shape;
    Memory image;
    Bytes model;

    std::uint8_t* part() { return &model[offset_of(shape.origin, steps())]; }
    Pitches steps() const { return dense(shape.size); }
  };

  Memory make_image(const Shape& shape, cl_mem_flags flags, void* host,
                    Pitches pitches = {}) const {
    const bool row_array = shape.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    cl_image_desc description{
        shape.type,  shape.size[0], shape.size[1], shape.size[2], shape.size[row_array ? 1 : 2],
        pitches.row, pitches.slice};
    if (shape.type != CL_MEM_OBJECT_IMAGE1D_BUFFER) {
      return own(clCreateImage(context, flags, &rgba8, &description, host, Checked()));
    }
    const Memory store = make_buffer(context, bytes_in(shape.size), flags, host);
    description.buffer = store;
    description.image_row_pitch = 0;
    return own(clCreateImage(context, 0, &rgba8, &description, nullptr, Checked()));
  }

  /// PoCL cannot fill or copy an image that lies over a buffer.
  bool avoids(const Shape& shape) const {
    return shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER && avoids_faults_of("pocl");
  }

  Modelled modelled(const Shape& shape, std::uint64_t seed = 1) const {
    Bytes content = random_bytes(bytes_in(shape.size), seed);
    return {shape, make_image(shape, CL_MEM_COPY_HOST_PTR, content.data()), content};
  }

  void expect_as_modelled(const Modelled& subject) const {
    Bytes content(subject.model.size());
    ok(clEnqueueReadImage(queue, subject.image, CL_TRUE, corner.data(), subject.shape.size.data(),
                          0, 0, content.data(), 0, nullptr, nullptr));
    EXPECT_EQ(content, subject.model) << subject.shape.type_name;
  }
};

ON_EACH_DRIVER(Images);

TEST_P(Images, AreMadeFromHostMemoryWithGaps) {
  SKIP_NATIVE("oclgrind", "ignores the pitches of host memory");
  for (const Shape& shape : shapes) {
    for (const cl_mem_flags flags : {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR}) {
      const Pitches pitches = shape.padded(shape.size, pixel, native());
      Bytes host = random_bytes(4096);
      Modelled subject{shape, make_image(shape, flags, host.data(), pitches),
                       Bytes(bytes_in(shape.size))};
      copy_box(host.data(), shape.steps(pitches), subject.model.data(), subject.steps(),
               shape.size);
      expect_as_modelled(subject);
    }
  }
}

TEST_P(Images, AreWrittenAndReadInPartWithOddPitches) {
  for (const Shape& shape : shapes) {
    Modelled subject = modelled(shape);
    const Pitches pitches = shape.padded(shape.part, 1, native());
    Bytes host = random_bytes(4096, 2);
    ok(clEnqueueWriteImage(queue, subject.image, CL_FALSE, shape.origin.data(), shape.part.data(),
                           pitches.row, pitches.slice, host.data(), 0, nullptr, nullptr));
    copy_box(host.data(), shape.steps(pitches), subject.part(), subject.steps(), shape.part);
    expect_as_modelled(subject);

    Bytes expected = host = random_bytes(4096, 3);
    ok(clEnqueueReadImage(queue, subject.image, CL_TRUE, shape.origin.data(), shape.part.data(),
                          pitches.row, pitches.slice, host.data(), 0, nullptr, nullptr));
    copy_box(subject.part(), subject.steps(), expected.data(), shape.steps(pitches), shape.part);
    EXPECT_EQ(host, expected) << shape.type_name << ": the gaps must be left alone";
  }
}

TEST_P(Images, AreFilledInPart) {
  for (const Shape& shape : shapes) {
    if (avoids(shape)) continue;
    Modelled subject = modelled(shape);
    const std::array<cl_uint, 4> colour{1, 2, 3, 4};
    ok(clEnqueueFillImage(queue, subject.image, colour.data(), shape.origin.data(),
                          shape.part.data(), 0, nullptr, nullptr));
    Bytes row(shape.part[0] * pixel);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = colour.at(i % pixel);
    copy_box(row.data(), {}, subject.part(), subject.steps(), shape.part);
    expect_as_modelled(subject);
  }
}

TEST_P(Images, AreCopiedBetweenAnyTwoTypes) {
  for (const Shape& from : shapes) {
    for (const Shape& to : shapes) {
      if (avoids(from) || avoids(to)) continue;
      SCOPED_TRACE(std::string("from ") + from.type_name);
      Modelled source = modelled(from, 2);
      Modelled target = modelled(to);
      const bool rows_match = from.type == to.type || (from.type != CL_MEM_OBJECT_IMAGE1D_ARRAY &&
                                                       to.type != CL_MEM_OBJECT_IMAGE1D_ARRAY);
      const Triple region{from.part[0], rows_match ? std::min(from.part[1], to.part[1]) : 1,
                          std::min(from.part[2], to.part[2])};
      ok(clEnqueueCopyImage(queue, source.image, target.image, from.origin.data(), to.origin.data(),
                            region.data(), 0, nullptr, nullptr));
      copy_box(source.part(), source.steps(), target.part(), target.steps(), region);
      expect_as_modelled(target);
    }
  }
}

TEST_P(Images, AreCopiedToAndFromBuffers) {
  for (const Shape& shape : shapes) {
    if (avoids(shape)) continue;
    Modelled subject = modelled(shape);
    Bytes expected = random_bytes(1024, 2);
    const Memory buffer = make_buffer(context, expected);
    ok(clEnqueueCopyImageToBuffer(queue, subject.image, buffer, shape.origin.data(),
                                  shape.part.data(), 8, 0, nullptr, nullptr));
    copy_box(subject.part(), subject.steps(), &expected[8], dense(shape.part), shape.part);
    EXPECT_EQ(read<std::uint8_t>(queue, buffer), expected) << shape.type_name;

    ok(clEnqueueCopyBufferToImage(queue, buffer, subject.image, 500, shape.origin.data(),
                                  shape.part.data(), 0, nullptr, nullptr));
    copy_box(&expected[500], dense(shape.part), subject.part(), subject.steps(), shape.part);
    expect_as_modelled(subject);
  }
}

TEST_P(Images, AreMappedInPart) {
  for (const Shape& shape : shapes) {
    Modelled subject = modelled(shape);
    Pitches pitches;
    auto* mapped = static_cast<std::uint8_t*>(clEnqueueMapImage(
        queue, subject.image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shape.origin.data(),
        shape.part.data(), &pitches.row, &pitches.slice, 0, nullptr, nullptr, Checked()));
    Bytes seen = subject.model;
    copy_box(mapped, shape.steps(pitches), &seen[subject.part() - subject.model.data()],
             subject.steps(), shape.part);
    EXPECT_EQ(seen, subject.model) << shape.type_name;

    const Bytes fresh = random_bytes(1024, 2);
    copy_box(fresh.data(), dense(shape.part), mapped, shape.steps(pitches), shape.part);
    copy_box(fresh.data(), dense(shape.part), subject.part(), subject.steps(), shape.part);
    ok(clEnqueueUnmapMemObject(queue, subject.image, mapped, 0, nullptr, nullptr));
    expect_as_modelled(subject);
  }
}

TEST_P(Images, InHostMemoryAreMappedThereWithItsPitches) {
  SKIP_NATIVE("oclgrind", "ignores the pitches of host memory");
  const Shape& shape = shapes.back();
  const Pitches given = shape.padded(shape.size, pixel, native());
  Bytes host(4096);
  const Memory image = make_image(shape, CL_MEM_USE_HOST_PTR, host.data(), given);
  const std::array<cl_uint, 4> colour{9, 9, 9, 9};
  ok(clEnqueueFillImage(queue, image, colour.data(), shape.origin.data(), shape.part.data(), 0,
                        nullptr, nullptr));
  Pitches mapped;
  void* pointer =
      clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, shape.origin.data(), shape.part.data(),
                        &mapped.row, &mapped.slice, 0, nullptr, nullptr, Checked());
  EXPECT_EQ(pointer, &host[offset_of(shape.origin, given)]);
  EXPECT_EQ(mapped.row, given.row);
  EXPECT_EQ(mapped.slice, given.slice);
  EXPECT_EQ(std::ranges::count(host, 9), bytes_in(shape.part));
  ok(clEnqueueUnmapMemObject(queue, image, pointer, 0, nullptr, nullptr));
  ok(clFinish(queue));
}

TEST_P(Images, OfEveryTypeAreReadAndWrittenByKernels) {
  std::string source = "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n";
  for (const Shape& shape : shapes) {
    const std::string type = shape.type_name;
    source += "kernel void invert_" + type + "(read_only " + type + " in, write_only " + type +
              " out) {" + "int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);" +
              "write_imageui(out, " + shape.coordinate + ", 255 - read_imageui(in, " +
              shape.coordinate + "));}\n";
  }
  const Program program = build_program(context, source);
  for (const Shape& shape : shapes) {
    const Modelled in = modelled(shape, 2);
    Modelled out = modelled(shape);
    const Kernel kernel = make_kernel(program, std::string("invert_") + shape.type_name);
    set_args(kernel, in.image, out.image);
    launch(queue, kernel, {shape.size.begin(), shape.size.end()});
    std::ranges::transform(in.model, out.model.begin(), [](int byte) { return 255 - byte; });
    expect_as_modelled(out);
  }
}

TEST_P(Images, OverABufferShareItsBytes) {
  const Memory buffer = make_buffer(context, Ints{1, 2, 3, 4});
  const cl_image_format format{CL_RGBA, CL_SIGNED_INT32};
  cl_image_desc description{CL_MEM_OBJECT_IMAGE1D_BUFFER, 1};
  description.buffer = buffer;
  const Memory image = own(clCreateImage(context, 0, &format, &description, nullptr, Checked()));
  const Kernel kernel = kernel_from(
      "kernel void k(read_only image1d_buffer_t in, global int4* out) { *out = read_imagei(in, 0); "
      "}");
  const Memory out = make_buffer(context, 16);
  set_args(kernel, image, out);
  write(queue, buffer, Ints{7}, 4);
  launch(queue, kernel, {1});
  EXPECT_THAT(read<cl_int>(queue, out), ElementsAre(1, 7, 3, 4));

  const Ints colour{5, 6, 7, 8};
  ok(clEnqueueWriteImage(queue, image, CL_TRUE, corner.data(), Triple{1, 1, 1}.data(), 0, 0,
                         colour.data(), 0, nullptr, nullptr));
  EXPECT_EQ(read<cl_int>(queue, buffer), colour);
  EXPECT_EQ(info<cl_mem>(clGetImageInfo, image, CL_IMAGE_BUFFER), buffer.get());
}

TEST_P(Images, OfEverySupportedFormatKeepTheirBytes) {
  std::vector<cl_image_format> formats(1000);
  cl_uint count = 0;
  ok(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, 1000,
                                formats.data(), &count));
  formats.resize(count);
  EXPECT_GE(count, 11);  // the least that the specification allows
  for (const cl_image_format& format : formats) {
    SCOPED_TRACE(testing::Message() << std::hex << format.image_channel_order << " "
                                    << format.image_channel_data_type);
    const Memory image = own(clCreateImage2D(context, 0, &format, 3, 2, 0, nullptr, Checked()));
    const Bytes content =
        random_bytes(6 * info<std::size_t>(clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE));
    const Memory buffer = make_buffer(context, content.size());
    const Triple all{3, 2, 1};
    ok(clEnqueueWriteImage(queue, image, CL_TRUE, corner.data(), all.data(), 0, 0, content.data(),
                           0, nullptr, nullptr));
    ok(clEnqueueCopyImageToBuffer(queue, image, buffer, corner.data(), all.data(), 0, 0, nullptr,
                                  nullptr));
    EXPECT_EQ(read<std::uint8_t>(queue, buffer), content);
  }
}

TEST_P(Images, DescribeThemselves) {
  for (const Shape& shape : shapes) {
    SCOPED_TRACE(shape.type_name);
    const Memory image = modelled(shape).image;
    const auto size = [&](cl_image_info name) {
      return info<std::size_t>(clGetImageInfo, image, name);
    };
    const bool row_array = shape.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    EXPECT_EQ(info<cl_mem_object_type>(clGetMemObjectInfo, image, CL_MEM_TYPE), shape.type);
    EXPECT_EQ(info<cl_image_format>(clGetImageInfo, image, CL_IMAGE_FORMAT).image_channel_order,
              CL_RGBA);
    EXPECT_EQ(size(CL_IMAGE_ELEMENT_SIZE), pixel);
    EXPECT_EQ(size(CL_IMAGE_WIDTH), 13);
    EXPECT_EQ(size(CL_IMAGE_HEIGHT), shape.size[1] == 1 || row_array ? 0 : 5);
    EXPECT_EQ(size(CL_IMAGE_DEPTH), shape.type == CL_MEM_OBJECT_IMAGE3D ? 4 : 0);
    EXPECT_EQ(size(CL_IMAGE_ARRAY_SIZE), row_array                                   ? 5
                                         : shape.type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? 4
                                                                                     : 0);
  }
}

TEST_P(Images, AreSampledAsTheirSamplerSays) {
  std::array<cl_float, 8> texels{10, 0, 0, 0, 20, 0, 0, 0};
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const Memory image = own(
      clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, 2, 1, 0, texels.data(), Checked()));
  const Kernel kernel = kernel_from(R"(
      kernel void k(read_only image2d_t in, sampler_t how, float x, global float* out) {
        *out = read_imagef(in, how, (float2)(x, 0.5f)).x;
      })");
  const auto sample = [&](cl_bool normalised, cl_addressing_mode addressing, cl_filter_mode filter,
                          float x) {
    const Sampler sampler =
        own(clCreateSampler(context, normalised, addressing, filter, Checked()));
    EXPECT_EQ(info<cl_bool>(clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS), normalised);
    EXPECT_EQ(info<cl_addressing_mode>(clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE),
              addressing);
    EXPECT_EQ(info<cl_filter_mode>(clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE), filter);
    const Memory out = make_buffer(context, sizeof(float));
    set_args(kernel, image, sampler, x, out);
    launch(queue, kernel, {1});
    return read<float>(queue, out).at(0);
  };
  EXPECT_EQ(sample(CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, 9), 20);
  EXPECT_EQ(sample(CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 9), 0);
  EXPECT_EQ(sample(CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 1), 15);
  EXPECT_EQ(sample(CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, 1.25F), 10);
  EXPECT_EQ(sample(CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, 1.25F), 20);
}

}  // namespace
}  // namespace vcl::test
