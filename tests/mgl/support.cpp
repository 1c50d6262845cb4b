#include "tests/mgl/support.hpp"

namespace MGL::test {

// All in unsigned integers, so that every device gives the same bits.
const char* const kernels = R"(
kernel void fill(global uint* x, uint value) { x[get_global_id(0)] = value; }

kernel void add(global uint* x, uint amount) { x[get_global_id(0)] += amount; }

kernel void number(global uint* x, uint first) { x[get_global_id(0)] = first + get_global_id(0); }

kernel void mingle(global const uint* x, global uint* y, uint salt) {
  y[get_global_id(0)] = y[get_global_id(0)] * 31 + x[get_global_id(0)] + salt;
}

kernel void copy(global const uint* x, global uint* y) { y[get_global_id(0)] = x[get_global_id(0)]; }

kernel void look_up(global const uint* table, uint size, global uint* x) {
  x[get_global_id(0)] = table[x[get_global_id(0)] % size];
}

// Every neighbour has a weight of its own, so that one wrong cell of a halo shows.
kernel void smooth(global const uint* source, global uint* target, int pitch, int radius) {
  int at = (get_global_id(1) + radius) * pitch + get_global_id(0) + radius;
  uint sum = 0;
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x) sum = sum * 3 + source[at + y * pitch + x];
  target[at] = sum;
}

// Written for a whole matrix with no thought of scatter: it copies the edges.
kernel void cross_sum(global const uint* source, global uint* target) {
  int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), at = y * w + x;
  bool edge = x == 0 || y == 0 || x == w - 1 || y == get_global_size(1) - 1;
  target[at] = edge ? source[at] : source[at - 1] + source[at + 1] + source[at - w] + source[at + w];
}

kernel void locate(global uint* cells, int pitch, int left, int top) {
  int x = get_global_id(0), y = get_global_id(1);
  cells[y * pitch + x] = (top + y) * 100 + left + x;
}

// One work-item, in place, between a left and a right halo.
kernel void shift_right(global uint* x, int size) {
  for (int i = size - 2; i > 0; --i) x[i] = x[i - 1];
}

kernel void sum_groups(global const uint* x, local uint* room, global uint* sums) {
  room[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) != 0) return;
  uint sum = 0;
  for (int i = 0; i < get_local_size(0); ++i) sum += room[i];
  sums[get_group_id(0)] = sum;
}

typedef struct { int a; float b; } Pair;
typedef float real;
kernel void values(global float* x, real f, char c, ulong u, Pair pair, float2 v) {
  x[0] = f, x[1] = c, x[2] = u, x[3] = pair.a + pair.b, x[4] = v.x + v.y;
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void group_size(global uint* x) { x[get_global_id(0)] = get_local_size(0); }

kernel void spin(global uint* x, uint turns) {
  uint value = x[0];
  for (uint turn = 0; turn < turns; ++turn) value = value * value + turn;
  x[0] = value;
}
)";

const vcl::test::Environment quick_pocl{{"POCL_WORK_GROUP_SPECIALIZATION", "0"}};

OnTwoDevices::OnTwoDevices() {
  using namespace vcl::test;
  export_environment(merged(driver_environment({pocl()}, scratch_), quick_pocl));
  export_environment({{"POCL_DEVICES", "pthread pthread"}});
  Context::CreateContext("OpenCL");
}

void expect_error(const std::function<void()>& action, ErrorCode code,
                  const std::vector<std::string>& words) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown, though expected: " << testing::PrintToString(words);
  } catch (const Error& error) {
    EXPECT_EQ(error.GetCode(), code) << error.what();
    for (const std::string& word : words) EXPECT_THAT(error.what(), HasSubstr(word));
  }
}

void smooth_on_host(const std::vector<unsigned>& source, std::vector<unsigned>& target,
                    std::size_t width, std::size_t radius) {
  for (std::size_t y = radius; y + radius < source.size() / width; ++y) {
    for (std::size_t x = radius; x + radius < width; ++x) {
      unsigned sum = 0;
      for (std::size_t j = y - radius; j <= y + radius; ++j) {
        for (std::size_t i = x - radius; i <= x + radius; ++i)
          sum = (sum * 3) + source[(j * width) + i];
      }
      target[(y * width) + x] = sum;
    }
  }
}

void expect_serial_stencil(const Tiling& tiling, bool blocks, std::size_t steps) {
  std::vector<unsigned> expected = count_to(tiling.width * tiling.height);
  std::vector<unsigned> spare = expected;
  Array<unsigned> source(std::as_const(expected));
  Array<unsigned> target(std::as_const(expected));
  const TiledScatter tiles = blocks ? TiledScatter(ImageScatter(tiling)) : StripeScatter(tiling);
  for (std::size_t step = 0; step < steps; ++step) {
    const TiledScatter now = tiles.AtStep(step);
    const ScatterTask task =
        Scatter(kernel("smooth"), in(source, now), out(target, now), tiles.Pitch(), tiling.halo);
    if (step % 3 != 0) task.Exchange();
    std::swap(source, target);
    smooth_on_host(expected, spare, tiling.width, tiling.halo);
    std::swap(expected, spare);
  }
  EXPECT_TRUE(source.Read() == expected)
      << tiling.width << " by " << tiling.height << ", " << tiling.parts
      << (blocks ? " blocks" : " stripes") << ", halo " << tiling.halo << ", exchanged every "
      << tiling.exchange_every;
}

}  // namespace MGL::test
