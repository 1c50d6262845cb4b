// What travels between the host and the devices, by MGL's own count.
#include <mgl/context.hpp>

#include <vector>

#include "kernels.hpp"

using Floats = std::vector<float>;

constexpr std::size_t length = 1 << 18;
constexpr std::size_t bytes = length * sizeof(float);

struct Traffic {
  std::size_t up;
  std::size_t down;
};

Traffic since_last_time() {
  static MGL::Statistics last;
  const MGL::Statistics now = MGL::Context::GetStatistics();
  const Traffic moved{now.bytes_to_devices - last.bytes_to_devices,
                      now.bytes_to_host - last.bytes_to_host};
  last = now;
  return moved;
}

void round_on(const Floats& in, Floats& out) {
#pragma mgl task input(in) overwrite(out) global(length) scatter(in, out)
  sum(in, in, out);
  for (int i = 0; i < 10; ++i) {
#pragma mgl task inout(out) global(length) scatter(out)
    add(out, 1);
  }
#pragma mgl taskwait
}

int main() {
  Floats in(length, 1), out(length);
  round_on(in, out);
  Traffic moved = since_last_time();
  CHECK(all(out, 12) && moved.up == bytes && moved.down == bytes);

  round_on(in, out);
  moved = since_last_time();
  CHECK(all(out, 12) && moved.up == 0 && moved.down == bytes);

  in[length / 2] = 2;
  round_on(in, out);
  moved = since_last_time();
  CHECK(out[length / 2] == 14 && moved.up > 0 && moved.up <= 64 * 1024);

  for (int i = 0; i < 20; ++i) {
#pragma mgl task inout(out) global(length)
    add(out, 1);
  }
#pragma mgl taskwait discard(out)
  moved = since_last_time();
  CHECK(moved.up <= bytes && moved.down == 0);
  return ok();
}
