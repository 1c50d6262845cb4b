// A task graph. The host makes data in chunks, devices count each chunk as soon as it is made, and
// the host adds up the counts. All ordering follows from in() and out().
//
// To see the graph: MGL_GRAPH=graph.dot histogram && dot -Tsvg -O graph.dot
#include <mgl/mgl.hpp>

#include <cstdio>
#include <span>

namespace {

constexpr std::size_t chunks = 8;
constexpr std::size_t chunk_size = 100'000;
constexpr std::size_t digits = 10;

const char* const source = R"(
kernel void count(global const ulong* numbers, global uint* counts) {
  atomic_inc(&counts[numbers[get_global_id(0)] % 10]);
})";

}  // namespace

int main() try {
  const MGL::Kernel count(source, "count");
  const MGL::Array<std::uint64_t> squares(chunks * chunk_size);
  const MGL::Array<unsigned> counts(chunks * digits);
  const MGL::Array<unsigned> totals(digits);

  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    const auto some = squares.Slice(chunk * chunk_size, chunk_size);
    const auto make = [next = chunk * chunk_size](std::span<std::uint64_t> numbers) mutable {
      for (std::uint64_t& number : numbers) number = next * next, ++next;
    };
    MGL::RunOnHost({.name = "square"}, make, overwrite(some));
    MGL::Run(count, chunk_size, in(some), inout(counts.Slice(chunk * digits, digits)));
  }

  const auto add_up = [](std::span<const unsigned> parts, std::span<unsigned> sums) {
    for (std::size_t i = 0; i < parts.size(); ++i) sums[i % digits] += parts[i];
  };
  MGL::RunOnHost({.name = "add up"}, add_up, in(counts), inout(totals));

  std::printf("squares by last digit:");
  for (const unsigned total : totals.Read()) std::printf(" %u", total);
  std::printf("\n");
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
