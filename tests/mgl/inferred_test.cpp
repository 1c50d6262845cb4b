// Scattered tasks whose ranges MGL finds, their reductions, and their loops.

#include "tests/mgl/placed.hpp"

namespace MGL::test {
namespace {

using testing::Each;
using Numbers = std::vector<unsigned>;

Kernel plain(const char* name) {
  return {R"(
    kernel void add(global uint* x, uint amount, int n) { if (get_global_id(0) < n) x[get_global_id(0)] += amount; }
    kernel void torus(global const uint* a, global uint* b) {
      int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
      b[y * w + x] = a[(y + h - 1) % h * w + x] + 3 * a[(y + 1) % h * w + x] + 5 * a[y * w + (x + 1) % w];
    }
    kernel void framed(global const uint* a, global uint* b, int w, uint step) {
      int at = (get_global_id(1) + 1) * w + get_global_id(0) + 1;
      b[at] = a[at - w] + 3 * a[at + w] + 5 * a[at - 1] + 7 * a[at + w + 1] + step;
    }
    kernel void cube(global const uint* a, global uint* b, int w, int h) {
      int x = get_global_id(0), row = ((get_global_id(2) + 1) * h + get_global_id(1) + 1) * w;
      b[row + x] = a[row + (x + 1) % w] + 3 * a[row - w + x] + 5 * a[row + w * h + w + x] + 7 * a[row - w * h + x];
    }
    kernel void rows_first(global const uint* a, global uint* b, int w) {
      b[get_global_id(0) * w + get_global_id(1)] = a[get_global_id(0) * w + get_global_id(1)] + 1;
    }
    kernel void transpose(global const uint* a, global uint* b, int n) {
      b[get_global_id(1) * n + get_global_id(0)] = a[get_global_id(0) * n + get_global_id(1)];
    }
    kernel void groups(global uint* x) { x[get_global_id(0)] = 100 * get_group_id(0) + get_num_groups(0); }
    kernel void permute(global const uint* to, global uint* x) { x[to[get_global_id(0)]] = get_global_id(0); }
    kernel void count(global const uint* x, global uint* bins) { atomic_inc(&bins[x[get_global_id(0)] % 8]); }
    kernel void weigh(global const uint* x, global float* bins) { bins[x[get_global_id(0)] % 8] += 0.5f; }
    kernel void sum(global const uint* x, global uint* total) { total[0] += x[get_global_id(0)]; }
    kernel void bounds(global const uint* x, global float* least, global int* most) {
      *least = fmin(*least, x[get_global_id(0)] + 2.0f);
      *most = max(*most, -(int)x[get_global_id(0)] - 2);
    }
    typedef struct { uint value, index; } Best;
    Best better(Best a, Best b) { return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a; }
    kernel void find(global const uint* x, global Best* best) {
      Best own = {x[get_global_id(0)] % 1000, get_global_id(0)};
      *best = better(*best, own);
    }
    kernel void subtract(global uint* x, global const uint* amount) { x[get_global_id(0)] -= *amount; }
    kernel void spread(global const uint* a, global uint* b, global uint* changed, int n) {
      int i = get_global_id(0);
      b[i] = max(a[i], a[max(i - 1, 0)]);
      *changed = b[i] != a[i];  // right only if each work-item has a copy of its own
    }
    kernel void widen(global const uint* x, global uint* y) { y[get_global_id(0)] = x[get_global_id(0)] + x[get_global_id(0) + 2]; }
  )",
          name};
}

constexpr std::size_t w = 40;
constexpr std::size_t h = 30;

Numbers torus_on_host(Numbers a, int steps) {
  for (Numbers b = a; steps-- > 0; std::swap(a, b)) {
    for (std::size_t at = 0; at < a.size(); ++at) {
      b[at] = a[(at + a.size() - w) % a.size()] + (3 * a[(at + w) % a.size()]) +
              (5 * a[(at / w * w) + ((at + 1) % w)]);
    }
  }
  return a;
}

/// The two buffers keep their own frames.
Numbers framed_on_host(Numbers a, Numbers b, unsigned steps) {
  for (unsigned step = 0; step < steps; ++step, std::swap(a, b)) {
    for (std::size_t at = w; at < a.size() - w; ++at) {
      if (at % w == 0 || at % w == w - 1) continue;
      b[at] = a[at - w] + (3 * a[at + w]) + (5 * a[at - 1]) + (7 * a[at + w + 1]) + step;
    }
  }
  return a;
}

class Inferred : public Placed {
 protected:
  const Numbers numbers_ = count_to(w * h);
  Array<unsigned> a_{numbers_};
  Array<unsigned> b_{w * h};
};

using Reductions = Inferred;

TEST_P(Inferred, RangesGiveTheSerialResultAndMoveOnlyHalos) {
  const auto step = [&] {
    const ScatterTask task = Scatter(plain("torus"), {w, h}, a_, b_);
    std::swap(a_, b_);
    return task;
  };
  EXPECT_EQ(parts_of(step()), devices());
  const std::uint64_t halos = devices() > 1 ? 2 * devices() * w * sizeof(unsigned) : 0;
  EXPECT_EQ(growth(&Statistics::bytes_between_devices, [&] { step(), step(), step().Finish(); }),
            3 * halos);
  EXPECT_EQ(a_.Read(), torus_on_host(numbers_, 4));

  // Another dimension, by MGL's choice and by the program's.
  a_.Write(numbers_);
  for (const std::optional<int> along : {std::optional<int>(), std::optional(1)}) {
    EXPECT_EQ(
        parts_of(Scatter({.parts = 6, .along = along}, plain("rows_first"), {h, w}, a_, b_, w)),
        6U);
    EXPECT_EQ(b_.Read(777), 778U);
    EXPECT_EQ(
        growth(&Statistics::bytes_between_devices,
               [&] { Scatter({.parts = 6}, plain("add"), w * h, b_, 1, w * h).Finish(); }) > 0,
        along && devices() > 1);
    EXPECT_EQ(b_.Read().back(), (w * h) + 1);
  }
  expect_error([&] { Scatter({.along = 1}, plain("add"), 4, b_, 1, 4); }, ERROR_SCATTER,
               {"no dimension 1"});

  Scatter(plain("transpose"), {h, h}, in(a_), b_, h);
  EXPECT_EQ(b_.Read((h * 29) + 2), (h * 2) + 29);

  // A grid that is rounded up, and a kernel that asks for its groups.
  EXPECT_EQ(parts_of(Scatter(plain("add"), Grid(1216).Local(64), a_, 1, w * h)), devices());
  EXPECT_EQ(a_.Read().back(), w * h);
  Scatter(plain("groups"), Grid(w * h).Local(40), b_);
  EXPECT_EQ(b_.Read().back(), 2930U);

  // What cannot be split runs whole, as does a program that has a name of the rewriter's.
  const Kernel clashing("kernel void vcl_pick(global uint* x) { x[get_global_id(0)] = 4; }",
                        "vcl_pick");
  EXPECT_EQ(parts_of(Scatter(clashing, w * h, b_)), 1U);
  EXPECT_EQ(b_.Read().back(), 4U);
  expect_error([&] { Scatter(plain("groups"), 4, Array<float>(4)); }, ERROR_ARGUMENT,
               {"array of float"});
  Numbers order = numbers_;
  std::ranges::reverse(order);
  EXPECT_EQ(parts_of(Scatter(plain("permute"), w * h, Array(std::as_const(order)), b_)), 1U);
  EXPECT_EQ(b_.Read(), order);
}

TEST_P(Reductions, StayOnTheDevices) {
  constexpr std::size_t many = 100'003;
  const Array<unsigned> x(count_to(many));
  const Array<unsigned> total(Numbers{77});
  EXPECT_EQ(growth(&Statistics::bytes_to_host,
                   [&] {
                     EXPECT_EQ(parts_of(Scatter(plain("sum"), w * h, a_, reduce(total))),
                               devices());
                     Scatter(plain("subtract"), w * h, a_, total).Finish();
                   }),
            0U);
  EXPECT_EQ(a_.Read(5), static_cast<unsigned>(5 - (w * h * ((w * h) - 1) / 2)));
  for (const std::size_t items : {many, std::size_t{1}, std::size_t{0}}) {
    Scatter(plain("sum"), items, x, reduce(total));
    EXPECT_EQ(total.Read(0), static_cast<unsigned>(items * (items - 1) / 2));
  }
  MGL::Run(plain("sum"), 5, in(x), reduce(total));
  EXPECT_EQ(total.Read(0), 10U);
  Scatter(plain("sum"), in(x, LinearScatter(100, 4, 7)), reduce(total));
  EXPECT_EQ(total.Read(0), 4950U);

  const Array<float> least(1);
  const Array<int> most(1);
  Scatter(plain("bounds"), many, x, reduce(least, REDUCE_MIN), reduce(most, REDUCE_MAX));
  EXPECT_EQ(least.Read(0), 2);
  EXPECT_EQ(most.Read(0), -2);

  using Best = std::array<unsigned, 2>;
  const Array<Best> best(1);
  Scatter(plain("find"), many, x, reduce(best, "better", {0, ~0U}));
  EXPECT_EQ(best.Read(0), (Best{999, 999}));

  // Histograms: with atomics, declared or not, and without.
  const Array<unsigned> bins(Numbers(8, 1));
  EXPECT_EQ(parts_of(Scatter(plain("count"), 8000, x, bins)), devices());
  EXPECT_THAT(bins.Read(), Each(1001U));
  Scatter(plain("count"), 8000, x, reduce(bins));
  EXPECT_THAT(bins.Read(), Each(1000U));
  const Array<float> weights(8);
  Scatter(plain("weigh"), 8000, x, reduce(weights));
  EXPECT_THAT(weights.Read(), Each(500));

  expect_error([&] { Scatter(plain("count"), 8, x, reduce(bins.Slice(0, 0))); }, ERROR_ARGUMENT,
               {"argument 1 (bins)"});
  expect_error([&] { Scatter(plain("find"), 8, x, reduce(best, "worse", {})); }, ERROR_BUILD,
               {"worse"});
}

TEST_P(Inferred, LoopsExchangeHalosAndShareTheirConditions) {
  for (const unsigned turns : {0, 1, 4, 301}) {
    a_.Write(numbers_);
    MGL::Run(
        ScatterTask(plain("torus"), {w, h}, {a_, b_}).Repeat({.turns = turns, .swap = {{a_, b_}}}));
    EXPECT_EQ(a_.Read(), torus_on_host(numbers_, static_cast<int>(turns))) << turns;
    EXPECT_EQ(b_.Read(), a_.Read()) << turns;
  }

  const Numbers other(w * h, 3);
  const Tiling tiling{
      .width = w, .height = h, .element_size = 4, .parts = 4, .halo = 1, .border = 1};
  const std::vector<std::optional<TiledScatter>> cuts{std::nullopt, StripeScatter(tiling),
                                                      ImageScatter(tiling)};
  for (const std::optional<TiledScatter>& tiles : cuts) {
    for (const unsigned turns : {3, 6}) {
      a_.Write(numbers_);
      b_.Write(other);
      ScatterTask task =
          tiles ? ScatterTask(plain("framed"),
                              {in(a_, *tiles), overwrite(b_, *tiles), tiles->Pitch(), Stepped(0U)})
                : ScatterTask(plain("framed"), {w - 2, h - 2}, {a_, b_, w, Stepped(0U)});
      MGL::Run(task.Repeat({.turns = turns, .swap = {{a_, b_}}}));
      EXPECT_EQ(a_.Read(), framed_on_host(numbers_, other, turns))
          << turns << " turns, cut " << &tiles - cuts.data();
      EXPECT_EQ(b_.Read(), a_.Read());
    }
  }

  Numbers front(w * h);
  front[(w * h / 2) - 300] = 1;
  a_.Write(front);
  const Array<unsigned> changed(1);
  ScatterTask task(plain("spread"), w * h, {a_, b_, reduce(changed), w * h});
  MGL::Run(task.Repeat({.swap = {{a_, b_}}, .until = Condition(changed, COMPARE_EQUAL, 0)}))
      .Finish();
  EXPECT_EQ(task.GetTurns(), (w * h / 2) + 300);
  EXPECT_EQ(a_.Read().back(), 1U);
  EXPECT_EQ(changed.Read(0), 0U);
  if (!on_nodes()) return;

  const auto traffic_for = [&](unsigned turns) {
    const std::uint64_t before = client_bytes();
    MGL::Run(
        ScatterTask(plain("torus"), {w, h}, {a_, b_}).Repeat({.turns = turns, .swap = {{a_, b_}}}))
        .Finish();
    return client_bytes() - before;
  };
  traffic_for(2);
  const std::uint64_t brief = traffic_for(2);
  EXPECT_EQ(growth(&Statistics::copies_between_devices,
                   [&] { EXPECT_LT(traffic_for(2000), brief + 4096); }) /
                2000,
            6U);
}

TEST_P(Inferred, PeriodicTilesAndVolumesWrapAround) {
  constexpr std::size_t depth = 5;
  constexpr std::size_t height = h / depth;
  Numbers expected = numbers_;
  for (int step = 0; step < 4; ++step) {
    const Numbers old = expected;
    const auto at = [&](std::size_t x, std::size_t y, std::size_t z) {
      return old[((z % depth * height) + (y % height)) * w + (x % w)];
    };
    for (std::size_t cell = 0; cell < old.size(); ++cell) {
      const auto [x, y, z] =
          std::array{cell % w, (cell / w % height) + height, (cell / w / height) + depth};
      expected[cell] = at(x + 1, y, z) + (3 * at(x, y - 1, z)) + (5 * at(x, y + 1, z + 1)) +
                       (7 * at(x, y, z - 1));
    }
  }
  for (const auto& [parts, columns] : {std::pair(0, 0), {1, 0}, {6, 2}}) {
    const VolumeScatter slabs({.width = w,
                               .height = height,
                               .element_size = 4,
                               .parts = parts,
                               .halo = 1,
                               .border = 1,
                               .columns = columns,
                               .depth = depth,
                               .periodic = {true, true, true}});
    a_.Write(numbers_);
    ScatterTask task(plain("cube"), {in(a_, slabs), overwrite(b_, slabs), w, slabs.Size(1)});
    MGL::Run(task);
    Scatter(plain("cube"), in(b_, slabs), overwrite(a_, slabs), w, slabs.Size(1));
    MGL::Run(task.Repeat({.turns = 2, .swap = {{a_, b_}}}));
    EXPECT_EQ(a_.Read(), expected) << parts << " parts";
  }

  const ImageScatter blocks({.width = w,
                             .height = h,
                             .element_size = 4,
                             .parts = 4,
                             .halo = 1,
                             .border = 1,
                             .periodic = {true, true}});
  a_.Write(numbers_);
  Scatter(plain("framed"), in(a_, blocks), overwrite(b_, blocks), blocks.Pitch(), 0);
  EXPECT_EQ(b_.Read(0), (w * (h - 1)) + (3 * w) + (5 * (w - 1)) + (7 * (w + 1)));
  EXPECT_EQ(b_.Read((w * h) - 1), (w * (h - 1)) - 1 + (3 * (w - 1)) + (5 * ((w * h) - 2)));
  expect_error(
      [] { LinearScatter({.width = 2, .element_size = 4, .halo = 3, .periodic = {true}}); },
      ERROR_SCATTER, {"ring"});
}

TEST_P(Inferred, SlicesThatOverlapShareTheirMemoryOnADevice) {
  const auto step = [&] {
    MGL::Run({.set = 0}, plain("widen"), 500, in(a_.Slice(99, 502)), overwrite(b_.Slice(0, 500)));
    return MGL::Run({.set = 0}, plain("add"), 500, inout(a_.Slice(100, 500)), 1, 500);
  };
  step();
  step().Finish();
  EXPECT_EQ(growth(&Statistics::bytes_within_devices, [&] { step(), step().Finish(); }), 0U);
  EXPECT_THAT(b_.Slice(0, 2).Read(), ElementsAre(99 + 101 + 3, 100 + 102 + 6));
}

TEST_P(Inferred, DataThatExceedsAllDevicesPassesThroughThem) {
  Context::CreateContext({.backend = "OpenCL", .device_memory = 2000});
  EXPECT_GT(parts_of(Scatter(plain("rows_first"), {h, w}, a_, b_, w)), devices());
  Scatter(plain("framed"), {w - 2, h - 2}, b_, a_, w, 0);
  Numbers more = numbers_;
  for (unsigned& number : more) ++number;
  EXPECT_EQ(a_.Read(), framed_on_host(more, numbers_, 1));
}

INSTANTIATE_TEST_SUITE_P(, Reductions, testing::Values(Place::two_devices),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Inferred, testing::Values(Place::two_devices, Place::three_nodes),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace MGL::test
