#include "vcl-wire/flow/pacer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "vcl-wire/flow/compressor.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// A sender that always has bytes, on an imaginary route with an endless queue.
struct PacedRoute {
  struct Result {
    double use;         // of the route's speed
    double most_queue;  // milliseconds
  };

  Result run(double bytes_per_second, double milliseconds, double seconds) {
    const std::uint64_t stop = now + static_cast<std::uint64_t>(seconds * 1e9);
    Result result{};
    while (now < stop) {
      while (pacer.has_room(in_flight, now)) {
        const auto flight = pacer.depart({pacer.chunk(), true, false, in_flight == 0}, now);
        free_at = std::max(free_at, now) +
                  static_cast<std::uint64_t>(flight.bytes * 1e9 / bytes_per_second);
        result.most_queue = std::max(result.most_queue, (free_at - now) / 1e6);
        flights.emplace_back(free_at + static_cast<std::uint64_t>(milliseconds * 1e6), flight);
        in_flight += flight.bytes;
      }
      const auto [arrival, flight] = flights.front();
      flights.pop_front();
      now = std::max(now, arrival);
      if (counterflow) {
        // The credit waits for the chunk that is on the way back.
        constexpr std::uint64_t turn = 4'000'000;
        now = (now + turn - 1) / turn * turn;
        pacer.note_counterflow(now);
      }
      pacer.arrive(flight, now);
      in_flight -= flight.bytes;
      result.use += flight.bytes / bytes_per_second / seconds;
    }
    return result;
  }

  Pacer pacer;
  bool counterflow = false;
  std::uint64_t now = 1'000'000'000;
  std::uint64_t free_at = 0;
  std::uint64_t in_flight = 0;
  std::deque<std::pair<std::uint64_t, Pacer::Flight>> flights;
};

TEST(Pacer, FillsARouteAndKeepsItsQueueShort) {
  for (const double speed : {125e6, 1.25e9, 3e9}) {
    for (const double delay : {0.05, 1.0, 2.0}) {
      PacedRoute route;
      const auto [use, most_queue] = route.run(speed, delay, 5);
      EXPECT_GT(use, 0.98) << speed << ' ' << delay;
      EXPECT_LT(most_queue + delay, 9) << speed << ' ' << delay;
      EXPECT_NEAR(route.pacer.capacity(route.now).value_or(0), speed, speed / 20);
    }
  }
}

TEST(Pacer, FillsARouteWhoseCreditsWaitBehindBulkBytes) {
  PacedRoute route;
  route.run(250e6, 0.05, 1);
  route.counterflow = true;
  EXPECT_GT(route.run(250e6, 0.05, 0.15).use, 0.95);
  route.counterflow = false;
  route.run(250e6, 0.05, 0.5);
  EXPECT_LT(route.run(250e6, 0.05, 1).most_queue, 4);
}

TEST(Pacer, IsNotMisledByASenderThatIsOftenLate) {
  PacedRoute route;
  for (int pause = 0; pause < 100; ++pause) {
    EXPECT_LT(route.run(125e6, 1, 0.02).most_queue, 8) << pause;
    route.now += 3'000'000;
  }
}

TEST(Pacer, FollowsARouteThatChanges) {
  PacedRoute route;
  route.run(1.25e9, 0.1, 1);
  route.run(125e6, 30, 8);
  EXPECT_GT(route.run(125e6, 30, 2).use, 0.95);
  route.run(125e6, 1, 4);
  EXPECT_LT(route.run(125e6, 1, 1).most_queue, 6);
  EXPECT_FALSE(route.pacer.capacity(route.now + 3'000'000'000));
}

TEST(Compressor, CompressesOnlyWhatShrinksAndOnlyForASlowRoute) {
  std::vector<std::byte> noise(chunk_size);
  std::ranges::generate(noise,
                        [random = std::mt19937(1)]() mutable { return std::byte(random()); });
  const std::vector<std::byte> zeros(chunk_size);
  EXPECT_FALSE(Compressor().compress_if_faster(noise, 1e3));
  EXPECT_FALSE(Compressor().compress_if_faster(zeros, 1e15));

  Compressor compressor;
  EXPECT_TRUE(compressor.compress_if_faster(zeros, 1e3));
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(compressor.compress_if_faster(noise, 1e3));
  int passed_over = 0;
  while (passed_over < 100 && !compressor.compress_if_faster(zeros, 1e3)) ++passed_over;
  EXPECT_GT(passed_over, 0);
  EXPECT_LT(passed_over, 8);
}

TEST(Compressor, RefusesADamagedChunk) {
  const std::vector<std::byte> sevens(5000, std::byte{7});
  const Payload compressed = compress(sevens).value();
  std::vector<std::byte> back(decompressed_size(compressed.bytes));
  decompress(compressed.bytes, back);
  EXPECT_EQ(back, sevens);
  EXPECT_THROW(decompress(compressed.bytes.first(compressed.bytes.size() - 1), back),
               ProtocolError);
  EXPECT_THROW(decompressed_size(compressed.bytes.first(4)), ProtocolError);
  compressed.bytes[3] = std::byte{1};
  EXPECT_THROW(decompressed_size(compressed.bytes), ProtocolError);
}

}  // namespace
}  // namespace vcl
