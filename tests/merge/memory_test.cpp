// The members' memory adds up.
#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

const NodeSpec small_node{.arguments = {"--max-memory", "20MiB"}};
constexpr std::size_t large_words = 16 * mebibyte;  // 64 MiB

constexpr const char* large_kernels = R"(#define I get_global_id(0)
    kernel void count(global uint* a, uint step) { a[I] += I * step; }
    kernel void blur(global const uint* a, global uint* b) { b[I] = a[I] + a[min(I + 1, get_global_size(0) - 1)]; }
    kernel void last(global const uint* a, global uint* b, uint n) { *b = a[n - 1]; }
    kernel void gather(global const uint* at, global const uint* table, global uint* b) { b[I] = table[at[I]]; }
    kernel void ticket(global uint* a, global uint* b) { a[I] = atomic_inc(b); })";

TEST(MergedMemory, HoldsABufferThatIsLargerThanAnyMember) {
  const Cluster cluster(plain(4, small_node));
  const std::string profile =
      profile_of(cluster,
                 [] {
                   OneDevice on(large_kernels);
                   Words expected = random_words(large_words);
                   const Memory a = make_buffer(on.context, large_words * sizeof(cl_uint));
                   const Memory result = make_buffer(on.context, Words{0});
                   write(on.queue, a, expected);
                   for (const cl_uint step : {1, 2}) on.run("count", {large_words}, {}, a, step);
                   on.run("last", {1}, {}, a, result, cl_uint{large_words});
                   for (cl_uint index = 0; cl_uint & word : expected) word += 3 * index++;
                   EXPECT_EQ(on.contents(result).front(), expected.back());
                   EXPECT_TRUE(on.contents(a) == expected);
                 },
                 {{"VCL_MERGE", "auto"}});
  EXPECT_THAT(lines_for(profile, "count"),
              HasSubstr("2 launches split along dimension 0 into 4 parts (25%, 25%, 25%, 25%); "
                        "moved 64.0 MiB from the client, 0 B between nodes"));
}

TEST(MergedMemory, HoldsBuffersThatFitAMemberOnlyOneAtATime) {
  constexpr std::size_t words = 4 * mebibyte;
  const Cluster cluster(plain(4, small_node));
  const std::string profile =
      profile_of(cluster,
                 [] {
                   OneDevice on(large_kernels);
                   std::array<Memory, 3> all;
                   for (Memory& each : all) each = make_buffer(on.context, words * sizeof(cl_uint));
                   const cl_uint seven = 7;
                   ok(clEnqueueFillBuffer(on.queue, all[0], &seven, sizeof seven, 0,
                                          words * sizeof seven, 0, nullptr, nullptr));
                   for (int step = 0; step < 4; ++step)
                     on.run("blur", {words}, {}, all[step % 2], all[1 - (step % 2)]);
                   ok(clEnqueueCopyBuffer(on.queue, all[0], all[2], 0, 0, words * sizeof seven, 0,
                                          nullptr, nullptr));
                   EXPECT_TRUE(on.contents(all[2]) == Words(words, 7 * 16));
                 },
                 {{"VCL_MERGE", "auto"}});
  EXPECT_THAT(lines_for(profile, "blur"),
              HasSubstr("moved 0 B from the client, 48 B between nodes"));
}

TEST(MergedMemory, NamesTheKernelTheArgumentAndTheReasonWhenItCannot) {
  const Cluster cluster(plain(4, small_node));
  const std::string log = profile_of(cluster, [] {
    OneDevice on(large_kernels);
    const Memory large = make_buffer(on.context, Words(large_words, 9));
    const Memory small = make_buffer(on.context, Words(1024));
    const Memory out = make_buffer(on.context, Words(1024));
    on.run("gather", {1024}, {}, small, large, out);
    EXPECT_CL(clFinish(on.queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    on.run("ticket", {large_words}, {}, large, out);
    EXPECT_CL(clFinish(on.queue), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EXPECT_TRUE(on.contents(large) == Words(large_words, 9));
  });
  EXPECT_THAT(log, HasSubstr("kernel gather does not fit the merged device: one of its 4 parts "
                             "needs 64.0 MiB of argument 1 'table', and node"));
  EXPECT_THAT(
      log,
      HasSubstr(
          "kernel ticket does not fit the merged device: it needs 64.0 MiB of argument 0 'a'"));
  EXPECT_THAT(
      log, HasSubstr(
               "allows 20.0 MiB in one piece. It cannot be split, as work-groups share an atomic"));
}

}  // namespace
}  // namespace vcl::test
