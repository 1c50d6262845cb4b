// A program that does, by name, one of the things that hosts do to the libraries inside them.
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/support/opencl.hpp"

namespace vcl::test {
namespace {

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

struct Work {
  cl_device_id device = devices().at(0);
  Context context = make_context({device});
  Queue queue = make_queue(context, device);
  Program program = build_program(context, R"(
      kernel void count(global int* n) { ++*n; }
      kernel void say(int n) { printf("kernel %d\n", n); }
      kernel void chatter() { printf("line %05d of a long story\n", (int)get_global_id(0)); })");
  Kernel count = make_kernel(program, "count");
  Memory counter = make_buffer(context, std::vector{0});

  Work() { set_args(count, counter); }

  int step() const {
    launch(queue, count, {1});
    return read<int>(queue, counter).at(0);
  }
};

void print_in_turn() {
  const Work work;
  const Kernel say = make_kernel(work.program, "say");
  for (int turn = 0; turn < 30; ++turn) {
    set_args(say, turn);
    const Event event = launch(work.queue, say, {1});
    if (turn % 3 == 0) ok(clFinish(work.queue));
    if (turn % 3 == 1) ok(clWaitForEvents(1, event.list()));
    if (turn % 3 == 2) work.step();
    std::printf("host %d\n", turn);
    std::fflush(stdout);
  }
}

void print_much() {
  const Work work;
  launch(work.queue, make_kernel(work.program, "chatter"), {10'000});
  ok(clFinish(work.queue));
  std::puts("end");
}

void fork_children() {
  const Work work;
  for (int child = 1; child <= 5; ++child) {
    launch(work.queue, work.count, {1});  // unflushed, so a child might send it too
    const pid_t pid = ::fork();
    if (pid == 0) std::exit(0);
    int status = -1;
    require(::waitpid(pid, &status, 0) == pid && status == 0, "a child did not exit cleanly");
    require(work.step() == 2 * child, "the count is wrong after a fork");
  }
}

void release_in_child() {
  auto work = std::make_unique<Work>();
  work->step();
  const pid_t pid = ::fork();
  if (pid == 0) {
    work.reset();
    std::exit(0);
  }
  int status = -1;
  require(::waitpid(pid, &status, 0) == pid && status == 0, "the child did not exit cleanly");
  require(work->step() == 2, "the child took the parent's objects with it");
}

void take_signals() {
  static std::atomic<int> ticks = 0;
  struct sigaction action{};  // without SA_RESTART
  action.sa_handler = [](int) { ++ticks; };
  ::sigaction(SIGALRM, &action, nullptr);
  const itimerval often{{0, 500}, {0, 500}};
  ::setitimer(ITIMER_REAL, &often, nullptr);

  const Work work;
  const auto bytes = random_bytes(8 << 20);
  const Memory buffer = make_buffer(work.context, bytes.size());
  write(work.queue, buffer, bytes);
  require(read<std::uint8_t>(work.queue, buffer) == bytes, "bytes were lost");
  for (int i = 1; i <= 300; ++i) require(work.step() == i, "a launch was lost");
  require(ticks > 0, "no signal came");
}

/// A program that blocks a signal late, to wait for it, must not find it taken by our threads.
void keep_signals() {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number < SIGSYS; ++number) {
      struct sigaction action{};
      ::sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  const Work work;
  work.step();
  require(handlers() == before, "a signal's handler was changed");

  sigset_t mask;
  ::pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  require(sigismember(&mask, SIGPIPE) == 0, "SIGPIPE was left blocked");
  sigaddset(&mask, SIGUSR1);
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  ::kill(::getpid(), SIGUSR1);
  work.step();
  require(::sigwaitinfo(&mask, nullptr) == SIGUSR1, "the signal was lost");
}

void exit_in_flight() {
  static const auto* const work = new Work;
  static auto* const landing = new std::vector<char>(32 << 20);
  const Memory big = make_buffer(work->context, *landing);
  for (int i = 0; i < 1000; ++i) launch(work->queue, work->count, {1});
  ok(clEnqueueReadBuffer(work->queue, big, CL_FALSE, 0, landing->size(), landing->data(), 0,
                         nullptr, nullptr));
  launch(work->queue, work->count, {1}, {make_user_event(work->context).release()});
  ok(clFlush(work->queue));
  std::exit(0);
}

void exit_from_callback() {
  static const auto* const work = new Work;
  const Event event = launch(work->queue, work->count, {1});
  ok(clSetEventCallback(
      event, CL_COMPLETE, [](cl_event, cl_int, void*) { std::exit(0); }, nullptr));
  ok(clFlush(work->queue));
  std::this_thread::sleep_for(std::chrono::minutes(1));
  require(false, "the callback never came");
}

/// Made before any OpenCL call, so destroyed after whatever the platform set up for itself.
struct Latecomer {
  std::unique_ptr<Work> work;
  ~Latecomer() {
    if (work) std::printf("counted %d\n", work->step());
  }
} latecomer;

void work_in_static_destructor() {
  latecomer.work = std::make_unique<Work>();
  latecomer.work->step();
}

/// Keeps a node busy with builds that need a file of the working folder.
void keep_building() {
  const Work work;
  for (int round = 0; round < 10'000; ++round) {
    build_program(work.context, "#include \"header.h\"", "-DROUND=" + std::to_string(round));
  }
}

/// Counts until a call fails, as it must once the node is gone.
void outlive_node() {
  const Work work;
  work.step();
  std::puts("working");
  std::fflush(stdout);
  try {
    for (;;) work.step();
  } catch (const std::runtime_error&) {
    require(info<cl_bool>(clGetDeviceInfo, work.device, CL_DEVICE_AVAILABLE) == CL_FALSE,
            "the device claims to be available");
    std::puts("told of the loss");
  }
}

}  // namespace
}  // namespace vcl::test

int main(int argc, char** argv) try {
  using namespace vcl::test;
  const std::map<std::string, void (*)()> deeds{{"print-in-turn", print_in_turn},
                                                {"print-much", print_much},
                                                {"fork", fork_children},
                                                {"release-in-child", release_in_child},
                                                {"take-signals", take_signals},
                                                {"keep-signals", keep_signals},
                                                {"exit-in-flight", exit_in_flight},
                                                {"exit-from-callback", exit_from_callback},
                                                {"static-destructor", work_in_static_destructor},
                                                {"keep-building", keep_building},
                                                {"outlive-node", outlive_node}};
  deeds.at(argc == 2 ? argv[1] : "")();
} catch (const std::exception& error) {
  std::fprintf(stderr, "guest: %s\n", error.what());
  return 1;
}
