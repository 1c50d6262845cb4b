// usage: bench-in-place BYTES CHANGING_BYTES LAUNCHES LAUNCHES_PER_WAIT [apart]
//
// An ordinary program that updates the start of a buffer in place, and fails unless the result is
// exact. With `apart`, the bytes that do not change are a buffer of their own. It prints "ready"
// once the data is on the device. At the end it prints the seconds of all launches, the longest
// seconds between two waits, and its most resident bytes after a tenth of the launches and after
// all.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "tests/support/opencl.hpp"

namespace {

using namespace vcl::test;

constexpr const char* source = R"(
kernel void step_on(global uint* p, uint n) { p[get_global_id(0)] = p[get_global_id(0)] * 3 + n; })";

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

long most_resident() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

bool measure(std::size_t bytes, std::size_t changing, cl_uint launches, cl_uint per_wait,
             bool is_apart) {
  cl_device_id device = devices().front();
  const Context context = make_context({device});
  const Queue queue = make_queue(context, device);
  const Kernel kernel = make_kernel(build_program(context, source), "step_on");
  std::vector<cl_uint> words((is_apart ? changing : bytes) / sizeof(cl_uint));
  std::memcpy(words.data(), random_bytes(words.size() * sizeof(cl_uint)).data(),
              words.size() * sizeof(cl_uint));
  const std::vector<std::uint8_t> rest = random_bytes(is_apart ? bytes - changing : 1, 2);
  const Memory buffer = make_buffer(context, words.size() * sizeof(cl_uint));
  const Memory other = make_buffer(context, rest.size());
  write(queue, buffer, words);
  write(queue, other, rest);

  const std::size_t items = changing / sizeof(cl_uint);
  cl_uint factor = 1;
  cl_uint term = 0;
  const auto step = [&](cl_uint number) {
    set_args(kernel, buffer, number);
    ok(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr));
    factor *= 3;
    term = term * 3 + number;
  };
  step(0);
  ok(clFinish(queue));
  std::puts("ready");
  std::ignore = std::fflush(stdout);

  const double start = seconds();
  double waited = start;
  double longest = 0;
  long early = 0;
  for (cl_uint launch = 1; launch <= launches; ++launch) {
    step(launch);
    if (launch == launches / 10) early = most_resident();
    if (launch % per_wait != 0 && launch != launches) continue;
    ok(clFinish(queue));
    longest = std::max(longest, seconds() - waited);
    waited = seconds();
  }
  std::printf("%.6f %.6f %ld %ld\n", waited - start, longest, early, most_resident());
  for (std::size_t i = 0; i < items; ++i) words[i] = words[i] * factor + term;
  return read<cl_uint>(queue, buffer) == words && read<std::uint8_t>(queue, other) == rest;
}

}  // namespace

int main(int count, char** words) {
  if (count < 5) return 2;
  const auto number = [&](int index) { return std::stoul(words[index]); };
  return measure(number(1), number(2), number(3), number(4), count > 5) ? 0 : 1;
}
