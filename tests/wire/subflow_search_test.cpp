#include "vcl-wire/flow/subflow_search.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace vcl {
namespace {

/// A sender that always has bytes, on an imaginary route whose subflows take 5 ms to open.
struct SearchedRoute {
  /// Returns the share of the link that it has used.
  double run(double link, double each, double seconds) {
    const std::uint64_t stop = now + static_cast<std::uint64_t>(seconds * 1e9);
    double bytes = 0;
    for (; now < stop; bytes += chunk_size) {
      if (search.wanted() <= open) asked_at = now;
      if (now - asked_at > 5'000'000) open = search.wanted();
      const unsigned used = std::min(open, search.wanted());
      search.note_ready(used, now);
      const Pacer::Flight flight{.bytes = chunk_size, .awaited = true, .sent = now};
      now += static_cast<std::uint64_t>(chunk_size * 1e9 / std::min(link, used * each));
      search.arrive(flight, 4 * chunk_size, now);
    }
    return bytes / link / seconds;
  }

  SubflowSearch search;
  unsigned open = 1;
  std::uint64_t now = 1;
  std::uint64_t asked_at = 0;
};

TEST(SubflowSearch, FillsALinkOf100GigabitsFromCoresOfAnySpeed) {
  for (const double each : {0.8e9, 1.5e9, 3.2e9, 6e9}) {
    SearchedRoute route;
    route.run(12.5e9, each, 0.3);
    EXPECT_GT(route.run(12.5e9, each, 5), 0.93) << each;
  }
}

TEST(SubflowSearch, KeepsOneWhereTheLinkIsTheLimit) {
  SearchedRoute route;
  EXPECT_GT(route.run(125e6, 1e9, 20), 0.99);
  EXPECT_EQ(route.open, 2U);  // the second was for trials
}

TEST(SubflowSearch, FollowsARouteThatChanges) {
  SearchedRoute route;
  route.run(1e9, 1e9, 30);
  route.run(1e9, 0.25e9, 15);
  EXPECT_GT(route.run(1e9, 0.25e9, 5), 0.97);
  route.run(0.2e9, 0.25e9, 60);
  EXPECT_LE(route.search.wanted(), 2U);
}

}  // namespace
}  // namespace vcl
