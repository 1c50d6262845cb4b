// Ordinary mistakes give the right result or an error, on one device as on many.
#include "tests/mgl/placed.hpp"

namespace MGL::test {
namespace {

using testing::Each;

Kernel mistaken(const char* name) {
  return {R"(
    kernel void add(global uint* x, uint amount) { x[get_global_id(0)] += amount; }
    kernel void copy(global const uint* x, global uint* y) { y[get_global_id(0)] = x[get_global_id(0)]; }
    kernel void pairs(global const uint* x, global uint* y) {
      size_t i = get_global_id(0);
      y[i] = x[2 * i] + x[2 * i + 1];
    }
    kernel void behind(global const uint* x, global uint* y) { y[get_global_id(0)] = x[(int)get_global_id(0) - 1]; }
    kernel void triangle(global const uint* x, global uint* y, int n) {
      int i = get_global_id(0);
      for (int j = 0; j <= i; ++j) y[i] += x[i * n + j];
    }
    kernel void evens(global uint* x) { if (get_global_id(0) % 2 == 0) x[get_global_id(0)] = 7; }
    kernel void clip(global const uint* x, global uint* y) {
      size_t i = get_global_id(0);
      if (x[i] > 2) y[i] = 2;
    }
    kernel void clip_in_place(global uint* x) { if (x[get_global_id(0)] > 2) x[get_global_id(0)] = 2; }
    kernel void cast(global const uint* x) { ((global uint*)x)[get_global_id(0)] = 9; }
    kernel void blur(global const uint* x, global uint* y, int n) {
      int i = get_global_id(0);
      y[i] = x[max(i - 1, 0)] + x[min(i + 1, n - 1)];
    }
    kernel void ring(global const uint* x, global uint* y, int n) {
      int i = get_global_id(0);
      y[i] = x[(i + n - 1) % n];
    }
    kernel void ahead(global const uint* x, global uint* y) { y[get_global_id(0) + 1] = x[get_global_id(0) + 2]; }
    kernel void transpose(global const uint* x, global uint* y, int n) {
      y[get_global_id(1) * n + get_global_id(0)] = x[get_global_id(0) * n + get_global_id(1)];
    }
    kernel void lengths(global const float3* x, global float* y) { y[get_global_id(0)] = x[get_global_id(0)].z; }
    typedef struct { uint at[2]; } Pair;
    uint second(global const Pair* pair) { return pair->at[1]; }
    kernel void gather(global const Pair* x, global const uint* index, global uint* y) {
      y[get_global_id(0)] = second(&x[index[get_global_id(0)]]);
    }
    kernel void leaders(global uint* x) { x[get_group_id(0) * 0] = 1; }
    kernel void count(global const uint* index, global uint* bins) { atomic_inc(bins + index[get_global_id(0)]); }
  )",
          name};
}

class Mistakes : public Placed {
 protected:
  static constexpr std::size_t n = 96;

  std::vector<unsigned> numbers_ = count_to(n);
  Array<unsigned> x_{std::as_const(numbers_)};
  Array<unsigned> y_{n};
};

TEST_P(Mistakes, InDeclarationsAreRefusedOrMended) {
  // A grid that runs past its buffer.
  expect_error(
      [&] { MGL::Run({.name = "far"}, mistaken("add"), n + 4, inout(x_), 1); }, ERROR_RANGE,
      {"task 'far'", "argument 0 (x)", "16 bytes past their end", "line 2", "fewer work-items"});
  expect_error([&] { MGL::Run(mistaken("pairs"), n, in(x_), out(y_)); }, ERROR_RANGE,
               {"argument 0 (x)", "reads"});
  expect_error([&] { MGL::Run(mistaken("behind"), n, in(x_), out(y_)); }, ERROR_RANGE,
               {"4 bytes before"});
  expect_error([&] { MGL::Run(mistaken("triangle"), 10, in(x_), inout(y_), 10); }, ERROR_RANGE,
               {"argument 0"});
  expect_error([&] { Scatter(mistaken("add"), n + 1, x_, 1); }, ERROR_RANGE, {"argument 0 (x)"});

  // An input that is written.
  expect_error([&] { MGL::Run(mistaken("add"), n, in(x_), 1); }, ERROR_INPUT_WRITTEN,
               {"task 'add'", "argument 0 (x)", "inout"});
  expect_error([&] { MGL::Run(mistaken("cast"), n, in(x_)); }, ERROR_INPUT_WRITTEN,
               {"argument 0 (x)"});
  EXPECT_EQ(x_.Read(), numbers_);
  MGL::Run(mistaken("clip_in_place"), n, in(x_));
  EXPECT_EQ(x_.Read(n - 1), 2U);
  MGL::Run(mistaken("cast"), n, x_);
  EXPECT_THAT(x_.Read(), Each(9U));

  // Overwriting what is read, or written in part.
  const auto overwritten = [&](const char* kernel, std::size_t items, const auto&... before) {
    y_.Write(std::vector(n, 5U));
    MGL::Run(mistaken(kernel), items, before..., overwrite(y_));
    return y_.Slice(0, 4).Read();
  };
  x_.Write(numbers_);
  EXPECT_THAT(overwritten("evens", n), ElementsAre(7, 5, 7, 5));
  EXPECT_THAT(overwritten("leaders", n), ElementsAre(1, 5, 5, 5));  // which has no ranges
  EXPECT_THAT(overwritten("copy", 2, in(x_)), ElementsAre(0, 1, 5, 5));
  EXPECT_THAT(overwritten("clip", n, in(x_)), ElementsAre(5, 5, 5, 2));
  y_.Write(std::vector(n, 5U));
  Scatter(mistaken("add"), overwrite(y_, LinearScatter(n, 4)), 1);
  EXPECT_THAT(y_.Read(), Each(6U));

  // What is truly overwritten is not sent.
  y_.Write(std::vector(n, 5U));
  EXPECT_EQ(growth(&Statistics::bytes_to_devices,
                   [&] {
                     MGL::Run(mistaken("copy"), n, in(Array<unsigned>(n)), overwrite(y_)).Finish();
                   }),
            0U);

  struct Point {
    float x, y, z;
  };
  expect_error(
      [&] { MGL::Run(mistaken("lengths"), 3, in(Array<Point>(16)), out(Array<float>(3))); },
      ERROR_ARGUMENT, {"argument 0 (float3* x)", "16 bytes", "12", "pad"});
}

TEST_P(Mistakes, InHandlersAreRefused) {
  const auto refused = [](const std::function<void()>& scatter, const std::string& word) {
    expect_error(scatter, ERROR_SCATTER, {"argument 0", word});
  };
  const LinearScatter runs(n, 4);
  refused([&] { Scatter(mistaken("blur"), in(x_, runs), out(y_, runs), runs.Size()); }, "halo");
  const LinearScatter halos(n, 4, 0, 1);
  refused([&] { Scatter(mistaken("ring"), in(x_, halos), out(y_, halos), halos.Size()); },
          "periodic");
  refused(
      [&] {
        Scatter(mistaken("ahead"), in(x_, LinearScatter(n, 4)), out(y_, LinearScatter(n, 4)));
      },
      "halo");
  const Array<unsigned> square(std::size_t{81});
  const StripeScatter stripes(9, 9, 4);
  refused([&] { Scatter(mistaken("transpose"), in(square, stripes), out(y_, stripes), 9); },
          "Scatter(kernel, grid");

  refused([&] { Scatter(mistaken("add"), inout(x_, LinearScatter(n, 2)), 1); }, "element_size");
  refused([&] { Scatter(mistaken("add"), inout(x_, LinearScatter(n / 2, 8)), 1); }, "element_size");
  expect_error([&] { Scatter(mistaken("add"), inout(x_, LinearScatter(n, 8)), 1); }, ERROR_RANGE,
               {"element_size"});

  Scatter(mistaken("blur"), in(x_, halos), out(y_, halos), halos.Size());
  EXPECT_EQ(y_.Read(n / 3), 2 * n / 3);
}

TEST_P(Mistakes, WithTheProgramsMemoryDoNoHarm) {
  const auto add = [](const Array<unsigned>& to, unsigned amount, int set) {
    return MGL::Run({.set = set}, mistaken("add"), to.size(), inout(to), amount);
  };
  std::vector<unsigned> values(n);
  {
    const Array first(values);
    const Array second(values);
    const Array half(values.data() + (n / 2), n / 2);
    for (int round = 0; round < 3; ++round) {
      add(first, 1, 0);
      add(second, 10, 1);
      add(half, 100, 2);
    }
    MGL::Run(mistaken("copy"), n / 2, in(first.Slice(n / 2, n / 2)), out(second.Slice(0, n / 2)));
    EXPECT_THAT(first.Read(), Each(333U));
    MGL::Run(mistaken("pairs"), 1, in(first), out(second));
    MGL::Run(mistaken("copy"), n, in(first), out(y_));
    EXPECT_EQ(y_.Read(0), 666U);
  }
  EXPECT_EQ(values[0], 666U);

  // Read after Finish, with no Sync; edited after a wait, with no HostChanged.
  values.assign(40'000, 0);
  const Array array(values);
  for (int round = 0; round < 3; ++round) {
    add(array, 1, 0);
    round == 0 ? Context::Finish() : array.Sync();
    EXPECT_THAT(values, Each(1U));
    std::ranges::fill(values, 0);
  }
  const Array<unsigned> copied(values.size());
  const auto copy = [&] {
    MGL::Run({.set = 0}, mistaken("copy"), values.size(), in(array), overwrite(copied)).Finish();
  };
  copy();
  EXPECT_EQ(growth(&Statistics::bytes_to_devices, copy), 0U);
  values.back() = 4;
  EXPECT_LE(growth(&Statistics::bytes_to_devices, copy), 65536U);
  EXPECT_EQ(copied.Read(values.size() - 1), 4U);

  add(array, 1, 0);
  array.Sync();
  EXPECT_EQ(growth(&Statistics::bytes_to_devices, copy), 0U);
  add(array, 1, 0);
  array.Slice(0, 10).Sync();
  values[3] = 50;
  copy();
  EXPECT_THAT(copied.Slice(2, 2).Read(), ElementsAre(2, 50));
  EXPECT_EQ(copied.Read(20), 2U);

  // An edit beside bytes that only a device has, in the same block.
  Context::Finish();
  copy();
  values[1] = 60;
  add(array.Slice(5, 5), 1, 0).Finish();
  values[2] = 70;
  copy();
  EXPECT_THAT(copied.Slice(1, 5).Read(), ElementsAre(60, 70, 50, 2, 3));

  array.TrustHost();
  EXPECT_EQ(growth(&Statistics::bytes_to_host, Context::Finish), 0U);
}

TEST_P(Mistakes, ThatFollowDataAreFoundWhenChecking) {
  Context::CreateContext({.backend = "OpenCL", .check = true});
  using Pair = std::array<unsigned, 2>;
  const Array<Pair> pairs(std::vector(n, Pair{1, 2}));
  EXPECT_EQ(parts_of(Scatter(mistaken("gather"), n, pairs, x_, y_)), 3U);
  EXPECT_THAT(y_.Read(), Each(2U));

  const LinearScatter runs(n, 4);
  expect_error(
      [&] {
        Scatter(mistaken("gather"), in(pairs, LinearScatter(n, 8)), in(x_, runs), out(y_, runs))
            .Finish();
      },
      ERROR_SCATTER, {"argument 0 (x)", "halo"});
  expect_error(
      [&] { MGL::Run(mistaken("gather"), n, in(pairs.Slice(0, n - 1)), in(x_), out(y_)).Finish(); },
      ERROR_RANGE, {"argument 0 (x)", "line 34", "byte 764 of the 760"});
  expect_error(
      [&] { MGL::Run(mistaken("count"), n, in(x_), inout(Array<unsigned>(n - 1))).Finish(); },
      ERROR_RANGE, {"argument 1 (bins)"});
  expect_error([&] { MGL::Run(mistaken("clip_in_place"), n, in(x_)).Finish(); },
               ERROR_INPUT_WRITTEN, {"argument 0"});
}

INSTANTIATE_TEST_SUITE_P(, Mistakes, testing::Values(Place::one_device, Place::three_nodes),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace MGL::test
