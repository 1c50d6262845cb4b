// The bytes that the analysis gives for a range of work-groups.
#include "kernel-analysis/ranges/footprint.hpp"

#include "common/descriptor.hpp"
#include "common/text.hpp"
#include "kernel-analysis/split/boxes.hpp"
#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

struct FootprintCase {
  std::string body;
  std::string expected;  // in words of `a`: "r" is read, "w" maybe written and "W" surely
  std::uint8_t dimension = 0;
  dataflow::Range groups{1, 2};
};

std::string describe(const std::vector<analysis::Touch>& touches) {
  std::map<char, analysis::Boxes> by_kind;
  for (const auto& [access, box, is_certain, is_exact] : touches) {
    const char kind = access->effect == analysis::Effect::read ? 'r' : is_certain ? 'W' : 'w';
    if (access->parameter == 0) by_kind[kind].push_back(box);
  }
  std::vector<std::string> words;
  for (const auto& [kind, boxes] : by_kind) {
    for (const dataflow::Box& box : analysis::joined(boxes)) {
      words.push_back(fmt::format("{}{}+{}", kind, box.offset / 4, box.width / 4));
      if (box.rows > 1) words.back() += fmt::format("x{}/{}", box.rows, box.row_pitch / 4);
    }
  }
  return text::join(words, " ");
}

/// `a` has 10,000 words, n is 60, and the groups are of 16 or of 16 by 4.
void expect_footprints(const std::vector<FootprintCase>& cases, std::uint8_t dimensions = 1) {
  std::string source = R"(
      typedef struct { char tag; int step; } Options;
      int twice(int i) { return 2 * i; }
      void put(global int* p, int i) { p[i] = 1; }
      )";
  for (std::size_t index = 0; const FootprintCase& each : cases) {
    source += fmt::format(
        "kernel void k{}(global int* a, global int* b, int n, Options o, local int* l) {{\n"
        "int x = get_global_id(0), y = get_global_id(1); {}\n}}\n",
        index++, each.body);
  }
  const analysis::Analysis analysis = analysed({source});
  ASSERT_EQ(analysis.failure, "");
  const analysis::Grid grid = dimensions == 1 ? analysis::Grid{1, {}, {64, 1, 1}, {16, 1, 1}}
                                              : analysis::Grid{2, {}, {64, 60, 1}, {16, 4, 1}};
  const dataflow::Box all = dataflow::Box::linear(0, 40'000);
  const analysis::Invocation invocation{grid,
                                        {{"", {{0, all}}},
                                         {"", {{1, all}}},
                                         {std::string(bytes_of(cl_int{60}))},
                                         {std::string(bytes_of(std::array<cl_int, 2>{0, 3}))},
                                         {}}};
  for (std::size_t index = 0; const auto& [body, expected, dimension, groups] : cases) {
    const analysis::KernelSummary& kernel = analysis.kernels.at(index++);
    ASSERT_EQ(kernel.opacity, "") << body;
    EXPECT_EQ(describe(analysis::footprint(kernel, invocation, {dimension, groups})), expected)
        << body;
  }
}

TEST(Footprints, FollowArithmeticHelpersAndArguments) {
  expect_footprints({{"a[x] = 1;", "W16+16"},
                     {"a[x] += 1;", "W16+16 r16+16"},
                     {"b[x] = a[x + n];", "r76+16"},
                     {"put(a + 5, twice(x));", "W37+1x16/2"},
                     {"a[2 * x] = a[2 * x + 1] = 0;", "W32+32"},
                     {"a[x * o.step] = 1;", "W48+1x16/3"},
                     {"a[n - x] = 1;", "W29+16"},
                     {"volatile int i = x + 1; a[i] = 1;", "W17+16"},
                     {"a[(b + x + 2) - b] = 1;", "W18+16"},
                     {"a[get_group_id(0)] = 1;", "W1+1"},
                     {"a[mad24(x, 2, 1)] = 1;", "W33+1x16/2"},
                     {"b[x] = a[x / 8];", "r2+2"},
                     {"b[x] = a[x ^ 1];", "r15+18"},
                     {"a[x / 5 * 5 + x % 5] = 1;", "W16+16"}});
}

TEST(Footprints, FollowGuards) {
  expect_footprints({{"if (x < n) a[x] = 1;", "W48+12", 0, {3, 4}},
                     {"if (x >= n - 20) return; a[x] = 1;", "", 0, {3, 4}},
                     {"if (x > 0) b[x] = a[x - 1];", "r0+15", 0, {0, 1}},
                     {"if (x == 20 || x == 30) a[x] = 1;", "W20+1 W30+1"},
                     {"if (get_local_id(0) == 0) a[x] = 1;", "W16+1"},
                     {"if (b[x] > 0) a[x] = 1;", "w16+16"},
                     {"if (x % 3 == 0) a[x] = 1;", "w18+1x5/3"},
                     {"(n > 5 ? a : b)[x] = 1;", "w16+16"}});
}

TEST(Footprints, FollowClampsAndPeriodicBoundaries) {
  expect_footprints({{"b[x] = a[clamp(x - 2, 0, n - 1)];", "r0+14", 0, {0, 1}},
                     {"b[x] = a[min(x + 2, n - 1)];", "r50+10", 0, {3, 4}},
                     {"b[x] = a[max(x, 20)];", "r20+12"},
                     {"b[x] = a[(x + n - 1) % n];", "r0+15 r59+1", 0, {0, 1}},
                     {"b[x] = a[x == 0 ? n - 1 : x - 1];", "r0+15 r59+1", 0, {0, 1}},
                     {"b[x] = a[(x - 1) & 63];", "r0+15 r63+1", 0, {0, 1}}});
}

TEST(Footprints, FollowWrapAround) {
  expect_footprints({{"a[(uchar)(x + 230)] = 1;", "W0+6 W246+10"},
                     {"a[x + 0xfffffff0u] = 1;", "W0+16"},
                     {"a[(uint)x * 0x80000000u * 2u + 7] = 1;", "W7+1"},
                     {"if ((uint)(x - 4) < 8) a[x] = 1;", "W4+8", 0, {0, 1}},
                     {"a[(short)(x + 32768) + 32768] = 1;", "W16+16"}});
}

TEST(Footprints, FollowLoops) {
  expect_footprints(
      {{"for (int i = 0; i < n; ++i) a[x * n + i] = 1;", "W960+960"},
       {"for (int i = n; i-- > 0;) a[i * 64 + x] = 1;", "W16+16x60/64"},
       {"for (int i = x; i < 200; i += get_global_size(0)) a[i] = 1;", "w16+16x3/64"},
       {"for (global int* p = a + 4 * x; p != a + 4 * x + 4; ++p) *p = 1;", "W64+64"},
       {"int i = 0; do a[x * 4 + i] = 1; while (++i < 4);", "W64+64"},
       {"for (int i = 0; i < 4; ++i) { if (b[i]) break; a[x * 4 + i] = 1; }", "w64+64"},
       {"int i = 0; while (i < 4 && b[i]) ++i; a[x * 5 + i] = 1;", "w80+80"},
       {"for (int i = 0; i < x; ++i) b[x] += a[i];", "r0+31"}});
}

TEST(Footprints, FollowVectorsCastsAndBuiltInFunctions) {
  expect_footprints({{"((global int4*)a)[x] = 1;", "W64+64"},
                     {"((global int3*)a)[x] = 1;", "w64+64"},
                     {"((global char*)a)[x] = 1;", "W4+4"},
                     {"vstore3((int3)1, x, a);", "W48+48"},
                     {"b[x] = vload8(x, a + 1).s7;", "r129+128"},
                     {"vstore_half2((float2)1, x, (global half*)a);", "W16+16"},
                     {"a[((int2)(x, 3) * 2).x] = 1;", "W32+1x16/2"},
                     {"atomic_inc(a + x / 16);", "w1+1"},
                     {"b[x] = fract(1.5f, (global float*)a + x);", "w16+16"},
                     {"event_t e = async_work_group_copy(l, a + 10 * get_group_id(0), 10, 0);"
                      "wait_group_events(1, &e);",
                      "r10+10"}});
}

TEST(Footprints, AreWholeArgumentsWhereIndicesComeFromMemory) {
  expect_footprints({{"a[b[x]] = 1;", "w0+10000"},
                     {"b[x] = a[b[x] & 255];", "r0+256"},
                     {"int i = b[x]; if (i >= 0 && i < n) a[i] = 1;", "w0+60"},
                     {"o.step = b[0]; a[o.step] = 1;", "w0+10000"},
                     {"a[(int)(x * 0.5f)] = 1;", "w0+10000"}});
}

TEST(Footprints, AreRectanglesOfAMatrix) {
  expect_footprints({{"if (x < n) a[y * n + x] = 1;", "W240+240", 1},
                     {"if (x < n) a[y * n + x] = 1;", "W48+12x60/60", 0, {3, 4}},
                     {"if (x < n) a[x * n + y] = 1;", "W4+4x60/60", 1},
                     {"if (x > 0 && x < n - 1) a[y * n + x] = 1;", "W241+58x4/60", 1},
                     {"for (int k = 0; k < n; ++k) b[0] += a[k * 64 + x];", "r16+16x60/64"},
                     {"b[0] = a[clamp(y - 1, 0, n - 1) * 64 + x];", "r0+192", 1, {0, 1}}},
                    2);
}

}  // namespace
}  // namespace vcl::test
