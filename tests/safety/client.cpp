// safety-client JOB: an ordinary OpenCL program that does a job again and again and checks each
// result. It prints "working" after the first round, and the number of rounds after SIGTERM.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <iostream>

#include "tests/icd/bench.hpp"

namespace vcl::test {
namespace {

std::atomic<bool> told_to_stop = false;

void repeat(useconds_t pause, const std::function<void(cl_uint)>& round) {
  cl_uint rounds = 0;
  while (!told_to_stop) {
    round(++rounds);
    if (rounds == 1) std::cout << "working\n" << std::flush;
    ::usleep(pause);
  }
  std::cout << rounds << " rounds\n";
}

void expect(bool holds) {
  if (!holds) throw std::runtime_error("a result is wrong");
}

/// Counts on the node, and makes, fills, reads and releases a buffer and a queue.
void churn(useconds_t pause) {
  Bench bench;
  const Memory counter = bench.counter();
  std::vector<std::uint8_t> bytes = random_bytes(std::size_t{128} << 10, ::getpid());
  repeat(pause, [&](cl_uint round) {
    bench.add(0, counter);
    expect(bench.first_word(0, counter) == round);
    const Queue queue = make_queue(bench.context, bench.all[0]);
    const Memory buffer = make_buffer(bench.context, bytes.size());
    bytes[0] = round % 200;
    write(bench.queues[0], buffer, bytes);
    bench.add(0, buffer);
    bench.finish();
    ++bytes[0];
    expect(read<std::uint8_t>(queue, buffer) == bytes);
  });
}

/// Keeps the node sending.
void download() {
  Bench bench;
  std::vector<cl_uint> words(16 * mebibyte);
  const Memory buffer = make_buffer(bench.context, words);
  repeat(0, [&](cl_uint round) {
    bench.add(0, buffer);
    ok(clEnqueueReadBuffer(bench.queues[0], buffer, CL_TRUE, 0, words.size() * sizeof round,
                           words.data(), 0, nullptr, nullptr));
    expect(words[0] == round);
  });
}

}  // namespace
}  // namespace vcl::test

int main(int argc, char** argv) {
  using namespace vcl::test;
  std::signal(SIGTERM, [](int) { told_to_stop = true; });
  const std::string job = argc == 2 ? argv[1] : "";
  try {
    expect(job == "churn" || job == "amble" || job == "download");
    job == "download" ? download() : churn(job == "churn" ? 10'000 : 500'000);
    return 0;
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
