#include "mgl/sched/division.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "mgl/sched/curve.hpp"

namespace MGL::detail {
namespace {

// Drivers choose better work-groups for round sizes. Rounding costs a part under 1% of the whole.
constexpr std::size_t granules_in_even_share = 128;
constexpr std::size_t roundest = 256;

bool are_equal(const std::vector<Worker>& workers) {
  return std::ranges::all_of(workers, [&](const Worker& worker) {
    const auto same = [](double a, double b) { return !is_sooner(a, b) && !is_sooner(b, a); };
    return same(worker.solo_seconds, workers.front().solo_seconds) &&
           same(worker.share, workers.front().share);
  });
}

/// How many of `total` equal pieces each worker gets: at least `least`.
std::vector<std::size_t> apportion(std::size_t total, const std::vector<Worker>& workers,
                                   std::size_t least) {
  const auto whole = static_cast<double>(total);
  const auto spare = static_cast<double>(total - (least * workers.size()));
  std::vector<std::size_t> counts;
  counts.reserve(workers.size());
  for (const Worker& worker : workers) {
    counts.push_back(std::max(least, static_cast<std::size_t>(worker.share * spare)));
  }
  const auto with_another = [&](std::size_t index) {
    const auto count = static_cast<double>(counts[index] + 1);
    return std::pair(count > (workers[index].max_share * whole) + 1e-6,
                     count * workers[index].solo_seconds);
  };
  for (std::size_t given = std::reduce(counts.begin(), counts.end()); given < total; ++given) {
    std::size_t best = 0;
    for (std::size_t index = 1; index < workers.size(); ++index) {
      const auto [overfull, seconds] = with_another(index);
      const auto [best_overfull, best_seconds] = with_another(best);
      if (overfull != best_overfull ? best_overfull : is_sooner(seconds, best_seconds))
        best = index;
    }
    ++counts[best];
  }
  return counts;
}

}  // namespace

DeviceList deal(std::size_t parts, const DeviceList& devices, std::size_t first) {
  const std::size_t count = devices.size();
  DeviceList dealt;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t place = parts > count ? part * count / parts : part;
    dealt.push_back(devices[((first % count) + place) % count]);
  }
  return dealt;
}

Division assign_parts(std::size_t parts, std::vector<Worker> workers) {
  std::ranges::sort(workers, {}, &Worker::device);
  Division division;
  if (are_equal(workers)) {
    DeviceList all;
    for (const Worker& worker : workers) all.push_back(worker.device);
    division.devices = deal(parts, all);
  } else {
    const std::vector<std::size_t> counts = apportion(parts, workers, 0);
    for (std::size_t index = 0; index < workers.size(); ++index) {
      division.devices.resize(division.devices.size() + counts[index], workers[index].device);
    }
  }
  for (Worker& worker : workers) {
    const auto count = std::ranges::equal_range(division.devices, worker.device).size();
    worker.share = static_cast<double>(count) / static_cast<double>(parts);
    if (count != 0) division.workers.push_back(worker);
  }
  return division;
}

Division size_parts(std::size_t units, std::size_t group, std::vector<Worker> workers) {
  std::ranges::sort(workers, {}, &Worker::device);
  Division division{.cut = {workers.size()}};
  for (const Worker& worker : workers) division.devices.push_back(worker.device);

  const bool even = are_equal(workers) && (group == 1 || units % (group * workers.size()) == 0);
  if (!even) {
    const std::size_t fine = units / group / workers.size() / granules_in_even_share;
    const std::size_t granule = group * std::clamp<std::size_t>(std::bit_floor(fine), 1, roundest);
    const std::vector<std::size_t> counts = apportion(units / granule, workers, 1);
    std::size_t end = 0;
    for (std::size_t index = 0; index < workers.size(); ++index) {
      const std::size_t size = index + 1 < workers.size() ? counts[index] * granule : units - end;
      workers[index].share = static_cast<double>(size) / static_cast<double>(units);
      division.cut.ends.push_back(end += size);
    }
  }
  division.workers = std::move(workers);
  return division;
}

}  // namespace MGL::detail
