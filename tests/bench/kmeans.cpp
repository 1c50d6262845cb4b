// Times mgl-kmeans' iterations on generated points. hybrid.py runs it.
//
//   bench-kmeans POINTS ITERATIONS
//
// It prints the seconds of each iteration on one line, and on the next the share of the points that
// each device had in the last. A wrong result ends it with an error.
#include <mgl/context.hpp>

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>

#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/kmeans/reference.hpp"

int main(int argc, char** argv) {
  return app::guarded("bench-kmeans", [&] {
    if (argc != 3) throw std::invalid_argument("give POINTS ITERATIONS");
    // More centres than clouds, and all from one end, so that they keep moving.
    const app::Points points = app::cloud_points(std::stoul(argv[1]), 3);
    const app::Points centres{3, {points.coordinates.begin(), points.coordinates.begin() + 24}};
    MGL::Context::CreateContext("OpenCL");

    using Clock = std::chrono::steady_clock;
    Clock::time_point last = Clock::now();
    std::vector<std::size_t> records;
    const auto note = [&](std::size_t /*done*/, const MGL::MapReduceReport& report) {
      const Clock::time_point now = Clock::now();
      std::printf("%.6f ", std::chrono::duration<double>(now - std::exchange(last, now)).count());
      records = report.records;
    };
    const app::Clustering found =
        run_lloyd(points, centres, {std::stoul(argv[2]), 0, MGL::DEVICE_ANY, note});
    std::printf("\n");
    for (const std::size_t count : records) {
      std::printf("%.6f ", static_cast<double>(count) / static_cast<double>(points.size()));
    }
    if (const auto fault = compare_with_host(points, centres, found))
      throw std::runtime_error(*fault);
    return 0;
  });
}
