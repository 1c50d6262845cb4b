// nodes-client AHEAD ITEMS COUNT: runs COUNT kernels of ITEMS work-items on the first device, with
// up to AHEAD of them queued, and prints a dot as each one ends.
#include <deque>
#include <iostream>

#include "tests/support/opencl.hpp"

namespace vcl::test {
namespace {

void run_kernels(std::size_t ahead, std::size_t items, std::size_t count) {
  cl_device_id device = devices().front();
  const Context context = make_context({device});
  const Queue queue = make_queue(context, device);
  const Program program = build_program(context, "kernel void touch(global int* p) { *p = 1; }");
  const Kernel kernel = make_kernel(program, "touch");
  const Memory word = make_buffer(context, 4096);
  set_args(kernel, word);

  std::deque<Event> queued;
  for (std::size_t ended = 0; ended < count; ++ended) {
    while (queued.size() < std::min(ahead, count - ended)) {
      queued.push_back(launch(queue, kernel, {items}));
    }
    ok(clWaitForEvents(1, queued.front().list()));
    queued.pop_front();
    std::cout << '.' << std::flush;
  }
}

}  // namespace
}  // namespace vcl::test

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv, argv + argc);
    vcl::test::run_kernels(std::stoul(words.at(1)), std::stoul(words.at(2)),
                           std::stoul(words.at(3)));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
