// The jobs of tests/bench/scheduling.py, for paced devices. Each prints its figures on one line.
#include <mgl/mgl.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

const MGL::Kernel& touch() {
  static const MGL::Kernel kernel(
      "kernel void touch(global const char* from, global char* to) { *to = *from; }", "touch");
  return kernel;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Prints the seconds.
void tasks(std::size_t count, std::size_t items) {
  const MGL::Array<char> input(std::vector<char>(64, 1));
  const auto start = Clock::now();
  for (std::size_t task = 0; task < count; ++task) {
    MGL::Run(touch(), items, in(input), overwrite(MGL::Array<char>(64)));
  }
  MGL::Context::Finish();
  std::cout << seconds_since(start) << '\n';
}

// Prints the seconds, the first transfer of the matrix included.
void stencil(std::size_t steps, std::size_t side) {
  MGL::Array<char> source(std::vector<char>((side + 2) * (side + 2), 1));
  MGL::Array<char> target(source.size());
  const MGL::StripeScatter stripes(
      {.width = side + 2, .height = side + 2, .element_size = 1, .halo = 1, .border = 1});
  const auto start = Clock::now();
  for (std::size_t step = 0; step < steps; ++step) {
    MGL::Scatter(touch(), in(source, stripes), out(target, stripes));
    std::swap(source, target);
  }
  MGL::Context::Finish();
  std::cout << seconds_since(start) << '\n';
}

// In each step the host works out a table, which every part then reads. With no `parts` MGL
// chooses. Prints the seconds, and the number of devices in the last step.
void serial(std::size_t steps, std::size_t items, std::size_t serial_us, std::size_t table_bytes,
            std::size_t parts) {
  const MGL::Array<char> table(table_bytes);
  const MGL::Array<char> data(items);
  const MGL::LinearScatter runs(items, 1, static_cast<int>(parts));
  const auto work_out = [&](std::span<char> bytes, std::span<const char> /*first*/) {
    const auto end = Clock::now() + std::chrono::microseconds(serial_us);
    std::ranges::fill(bytes, 1);
    std::this_thread::sleep_until(end);
  };
  std::vector<MGL::Task> parallel;
  parallel.reserve(steps);
  const auto start = Clock::now();
  for (std::size_t step = 0; step < steps; ++step) {
    MGL::RunOnHost(work_out, overwrite(table), in(data.Slice(0, 1)));
    parallel.push_back(MGL::Scatter(touch(), in(table), inout(data, runs)));
  }
  MGL::Context::Finish();
  std::cout << seconds_since(start) << ' ' << parallel.back().GetProfile().executions.size()
            << '\n';
}

// Urgent tasks arrive while a flood of others waits. Prints the most of those that ran on an urgent
// task's device between its arrival and its start, and its longest time to finish.
void urgent(std::size_t count, std::size_t items) {
  const MGL::Array<char> input(1);
  const auto run = [&](int priority) {
    return MGL::Run({.priority = priority}, touch(), items, in(input),
                    overwrite(MGL::Array<char>(1)));
  };
  std::vector<MGL::Task> flood;
  flood.reserve(count);
  for (std::size_t task = 0; task < count; ++task) flood.push_back(run(0));
  std::ptrdiff_t most = 0;
  double longest = 0;
  for (std::size_t arrival = count / 10; arrival < count * 8 / 10; arrival += count / 20) {
    flood[arrival].Finish();
    const auto start = Clock::now();
    const MGL::Task task = run(1);
    std::vector<MGL::Task> unfinished = flood;
    std::erase_if(unfinished,
                  [](const auto& other) { return other.GetState() == MGL::STATE_FINISHED; });
    task.Finish();
    longest = std::max(longest, seconds_since(start));
    const MGL::Execution own = task.GetProfile().executions.at(0);
    most = std::max(most, std::ranges::count_if(unfinished, [&](const MGL::Task& other) {
                      const auto runs = other.GetProfile().executions;
                      return !runs.empty() && runs[0].device == own.device &&
                             runs[0].start < own.start;
                    }));
  }
  MGL::Context::Finish();
  std::cout << most << ' ' << longest << '\n';
}

}  // namespace

int main(int count, char** words) {
  const std::string job = count > 1 ? words[1] : "";
  std::vector<std::size_t> numbers(static_cast<std::size_t>(std::max(count - 2, 0)));
  for (std::size_t index = 0; index < numbers.size(); ++index)
    numbers[index] = std::stoul(words[index + 2]);
  touch().Build();
  if (job == "tasks" && numbers.size() == 2) {
    tasks(numbers[0], numbers[1]);
  } else if (job == "stencil" && numbers.size() == 2) {
    stencil(numbers[0], numbers[1]);
  } else if (job == "serial" && numbers.size() == 5) {
    serial(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
  } else if (job == "urgent" && numbers.size() == 2) {
    urgent(numbers[0], numbers[1]);
  } else {
    std::cerr << "usage: bench-scheduling tasks|urgent COUNT ITEMS | stencil STEPS SIDE |\n"
                 "       serial STEPS ITEMS MICROSECONDS TABLE_BYTES PARTS\n";
    return 2;
  }
}
