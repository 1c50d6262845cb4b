// Launches in parts on three nodes: their results, and what the profile says of them.
#include <numeric>

#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

using testing::AllOf;

struct Splitting : testing::Test {
  Cluster cluster{plain(3, interpreted)};
};

TEST_F(Splitting, LeavesEveryWorkItemFunctionAsOnOneDevice) {
  const std::string source = R"(
      #define ASK(d) get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d), \
                     get_local_size(d), get_num_groups(d), get_global_offset(d), get_work_dim()
      uint8 ask(uint d);
      uint8 ask(uint d) { return (uint8)(ASK(d)); }
      uint from_start(uint d) { return get_global_id(d) - get_global_offset(d); }
      #define KERNEL(name) kernel void name(global uint8* const out)
      KERNEL(inner) {
        const uint i = (from_start(2) * get_global_size(1) + from_start(1)) * get_global_size(0) + from_start(0);
        for (uint d = 0; d < 3; ++d) out[3 * i + d] = ask(d);
      }
      KERNEL(outer) { inner(out); })";
  const std::string profile = profile_of(cluster, [&] {
    OneDevice on(source);
    Program other = unanalysed_program(on.context, source);
    for (const auto& [global, local, offset] :
         std::vector<std::array<Sizes, 3>>{{{{48}, {4}, {7}}},
                                           {{{12, 2}, {2, 2}, {1, 2}}},
                                           {{{2, 12}, {2, 2}, {0, 5}}},
                                           {{{2, 2, 9}, {2, 1, 3}, {3, 2, 1}}}}) {
      std::array<Words, 2> results;
      for (Words& result : results) {
        const Memory out = make_buffer(on.context, Words(48 * 3 * 8));
        on.offset = offset;
        on.run("outer", global, local, out);
        result = on.contents(out);
        std::swap(on.program, other);
      }
      EXPECT_EQ(results[0], results[1]);
    }
  });
  EXPECT_THAT(lines_for(profile, "outer"),
              AllOf(HasSubstr("2 launches split along dimension 0 into 3"),
                    HasSubstr("1 launch split along dimension 1 into 3"),
                    HasSubstr("1 launch split along dimension 2 into 3")));
}

TEST_F(Splitting, GoesAlongTheDimensionThatMovesLeast) {
  const std::string profile = profile_of(cluster, [] {
    OneDevice on(R"(
        #define X get_global_id(0)
        #define Y get_global_id(1)
        kernel void rows(global uint* a) { a[Y * 48 + X] += 1; }
        kernel void columns(global uint* a) { a[X * 48 + Y] += 1; })");
    for (const char* name : {"rows", "columns"}) {
      const Memory a = make_buffer(on.context, Words(48 * 48, 5));
      on.run(name, {48, 48}, {}, a);
      EXPECT_EQ(on.contents(a), Words(48 * 48, 6));
    }
  });
  EXPECT_THAT(lines_for(profile, "rows"),
              HasSubstr("dimension 1 into 3 parts (33%, 33%, 33%); moved 9.0 KiB from"));
  EXPECT_THAT(lines_for(profile, "columns"),
              HasSubstr("dimension 0 into 3 parts (33%, 33%, 33%); moved 9.0 KiB from"));
}

TEST_F(Splitting, MergesScatteredWritesToTheByte) {
  const std::string profile = profile_of(cluster, [] {
    OneDevice on(R"(
        kernel void scatter(global uchar* to, global const uint* at) { to[at[get_global_id(0)]] = get_global_id(0); }
        kernel void race(global uint* winner) { *winner = 1u << 8 * get_group_id(0); })");
    Words places(600);
    for (cl_uint index = 0; cl_uint & place : places) place = index++ * 7 % 1003;
    const Memory at = make_buffer(on.context, places);
    std::vector<std::uint8_t> expected = random_bytes(1003);
    const Memory old = make_buffer(on.context, expected);
    const Memory fresh = make_buffer(on.context, 1003);
    for (cl_mem to : {old.get(), fresh.get()}) on.run("scatter", {600}, {}, to, at);
    const auto unwritten = on.contents<std::uint8_t>(fresh);
    for (std::size_t index = 0; index < places.size(); ++index) {
      EXPECT_EQ(unwritten[places[index]], expected[places[index]] = index);
    }
    EXPECT_EQ(on.contents<std::uint8_t>(old), expected);

    // Whichever part wins, it is not some bytes of each.
    const Memory winner = make_buffer(on.context, Words{0});
    on.run("race", {3}, {1}, winner);
    EXPECT_THAT(on.contents(winner).front(), testing::AnyOf(1U, 1U << 8, 1U << 16));
  });
  EXPECT_THAT(lines_for(profile, "scatter"), HasSubstr("writes to 'to' merged"));
  EXPECT_THAT(lines_for(profile, "race"), HasSubstr("writes to 'winner' merged"));
}

TEST(SplitAtomics, AreCombinedWhenTheirResultsAreUnused) {
  const Cluster cluster(plain(3));
  const std::string source = R"(
      #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
      #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
      kernel void every(global const uint* in, global uint* u, global int* s, global long* l) {
        const uint v = in[get_global_id(0)];
        atomic_add(u, v); atomic_sub(u + 1, v); atomic_inc(u + 2); atomic_dec(u + 3);
        atomic_min(u + 4, v); atomic_max(u + 5, v);
        atomic_and(u + 6, v | v << 9 | v >> 5 | 0xff); atomic_or(u + 7, v & 0x0f0f); atomic_xor(u + 8, v);
        atomic_min(s, (int)v); atomic_max(s + 1, (int)v | INT_MIN); s[2 + get_global_id(0)] = v;
        atom_add(l, (long)v << 20); atom_min(l + 1, (long)v); atom_max(l + 2, -(long)v);
      })";
  const std::string profile = profile_of(cluster, [&] {
    OneDevice on(source);
    Program other = unanalysed_program(on.context, source);
    std::array<std::vector<Words>, 2> results;
    for (auto& result : results) {
      const Memory in = make_buffer(on.context, random_words(96));
      const Memory u = make_buffer(on.context, Words{1, 2, 3, 4, ~0U, 5, ~0U, 1 << 20, 6});
      const Memory s = make_buffer(on.context, Words(98, 0x80000001));
      const Memory l = make_buffer(on.context, std::vector<cl_long>{-5, CL_LONG_MAX, CL_LONG_MIN});
      on.run("every", {96}, {8}, in, u, s, l);
      result = {on.contents(u), on.contents(s), on.contents(l)};
      std::swap(on.program, other);
    }
    EXPECT_EQ(results[0], results[1]);
  });
  EXPECT_THAT(lines_for(profile, "every"),
              AllOf(HasSubstr("into 3 parts"), HasSubstr("atomic xor on 'u' combined"),
                    HasSubstr("atomic smax on 'l' combined")));
}

TEST_F(Splitting, IsRefusedWhereItCouldChangeTheResultAndTheProfileSaysWhy) {
  const std::string profile = profile_of(cluster, [] {
    OneDevice on(R"(#define I get_global_id(0)
        kernel void ticket(global uint* a, global uint* b) { a[I] = atomic_inc(b); }
        kernel void chain(global uint* a, global uint* b) { a[I] = I ? b[I - 1] + 1 : 0; }
        kernel void mixed(global uint* a, global uint* b) { atomic_add(b, 1); atomic_xor(b, 0); a[I] = I; }
        kernel void prints(global uint* a, global uint* b) { a[I] = I; if (b[1]) printf("!"); }
        kernel void grouped(global uint* a, global uint* b) { a[I] = get_group_id(0) * get_local_size(0) + get_local_id(0); })");
    const Words numbers = counting(60);
    for (const std::string name : {"ticket", "chain", "mixed", "prints", "grouped"}) {
      const Memory a = make_buffer(on.context, Words(60));
      const Memory b = make_buffer(on.context, Words(60));
      on.run(name, {60}, name == "grouped" ? Sizes() : Sizes{4}, a, name == "chain" ? a : b);
      EXPECT_EQ(on.contents(a), numbers) << name;
    }
  });
  for (const auto& [name, reason] : std::map<std::string, std::string>{
           {"ticket",
            "work-groups share an atomic whose result or order matters, on argument 'b' (line 2)"},
           {"chain", "work-groups may read what others write in argument 'b' (line 3)"},
           {"mixed", "different operations may change the same bytes of argument 'b' (line 4)"},
           {"prints", "it prints (line 5)"},
           {"grouped", "it depends on its work-groups, whose size is left to the driver"}}) {
    EXPECT_THAT(lines_for(profile, name), HasSubstr("1 launch whole, as " + reason));
  }
}

TEST(SplitSources, AreThoseThatTheNodesCompilersSee) {
  const Cluster cluster(plain(2, {.environment = {{"POCL_EXTRA_BUILD_FLAGS", "-DVENDOR"}}}));
  const Scratch headers;
  headers.write("step.h", "#ifndef STEP_H\n#define STEP_H\n#define STEP (BASE + 1)\n#endif\n");
  const std::string profile = profile_of(cluster, [&] {
    for (const std::string name : {"plain", "vendor"}) {
      OneDevice on("#include \"step.h\"\nkernel void " + name + R"((global uint* a) {
          size_t i = get_global_id(0);
          #if )" + (name == "plain" ? "!defined cl_khr_fp64" : "defined VENDOR") +
                       R"(
          i = 63 - i;
          #endif
          a[i] = STEP + get_num_groups(0);
          })",
                   "-DBASE=2 -I " + headers.path());
      const Memory a = make_buffer(on.context, Words(64));
      on.run(name, {64}, {8}, a);
      EXPECT_EQ(on.contents(a), Words(64, 11));
    }
  });
  EXPECT_THAT(lines_for(profile, "plain"), HasSubstr("into 2 parts"));
  EXPECT_THAT(lines_for(profile, "vendor"),
              HasSubstr("a macro of a node's compiler, for which !defined(VENDOR) is false"));
}

TEST_F(Splitting, SharesOutAnImageThatIsWritten) {
  const std::string profile = profile_of(cluster, [] {
    OneDevice on(R"(
        kernel void flip(read_only image2d_t from, write_only image2d_t to) {
          const int2 at = (int2)(get_global_id(0), get_global_id(1));
          if (any(at >= get_image_dim(to))) return;
          write_imageui(to, at, read_imageui(from, (int2)(at.x, get_image_height(from) - 1 - at.y)));
        })");
    const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 30, 21};
    Words pixels = random_words(30 * 21);
    const Memory from = own(
        clCreateImage(on.context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels.data(), Checked()));
    const Memory to = own(clCreateImage(on.context, 0, &format, &shape, nullptr, Checked()));
    on.run("flip", {32, 24}, {4, 4}, from, to);
    on.run("flip", {32, 24}, {4, 4}, to, from);
    Words back(pixels.size());
    ok(clEnqueueReadImage(on.queue, from, CL_TRUE, Sizes{0, 0, 0}.data(), Sizes{30, 21, 1}.data(),
                          0, 0, back.data(), 0, nullptr, nullptr));
    EXPECT_EQ(back, pixels);
  });
  EXPECT_THAT(lines_for(profile, "flip"),
              HasSubstr("2 launches split along dimension 1 into 3 parts"));
}

TEST_F(Splitting, SendsOnlyThePixelsThatAKnownSamplerCanReach) {
  constexpr std::size_t n = 48;
  const std::string profile = profile_of(cluster, [] {
    OneDevice on(R"(
        #define RISE(name, modes) kernel void name(read_only image2d_t from, write_only image2d_t to) { \
          const sampler_t sampler = CLK_FILTER_NEAREST | modes; \
          const int2 at = (int2)(get_global_id(0), get_global_id(1)); \
          write_imageui(to, at, read_imageui(from, sampler, at + (int2)(0, 1))); }
        RISE(to_edge, CLK_ADDRESS_CLAMP_TO_EDGE)
        RISE(to_border, CLK_ADDRESS_CLAMP))");
    const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, n, n};
    Words pixels = random_words(n * n);
    const Memory a = own(
        clCreateImage(on.context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels.data(), Checked()));
    const Memory b = own(clCreateImage(on.context, 0, &format, &shape, nullptr, Checked()));
    on.run("to_edge", {n, n}, {4, 4}, a, b);
    on.run("to_border", {n, n}, {4, 4}, b, a);
    Words risen(n * n);
    ok(clEnqueueReadImage(on.queue, a, CL_TRUE, Sizes{0, 0, 0}.data(), Sizes{n, n, 1}.data(), 0, 0,
                          risen.data(), 0, nullptr, nullptr));
    Words expected(pixels.begin() + (2 * n), pixels.end());
    expected.insert(expected.end(), pixels.end() - n, pixels.end());
    expected.resize(n * n);
    EXPECT_EQ(risen, expected);
  });
  EXPECT_THAT(lines_for(profile, "to_border"),
              HasSubstr("0 B from the client, 384 B between nodes"));
}

TEST(SplitStencils, RunInHalvesOnceTheirHalosAreSeenToRecur) {
  const NodeSpec paced{
      .drivers = {paced_driver()},
      .environment = {{"PACED_NS_PER_ITEM", "100"}, {"POCL_MAX_PTHREAD_COUNT", "1"}}};
  const Cluster cluster(plain(3, paced));
  const Scratch scratch;
  const auto run_steps = [] {
    constexpr std::size_t size = 96 << 10;
    OneDevice on(R"(kernel void blur(global const uint* a, global uint* b, int last) {
        const int i = get_global_id(0);
        b[i] = a[max(i - 1, 0)] + 3 * a[min(i + 1, last)];
      })");
    Words expected = random_words(size);
    Memory a = make_buffer(on.context, expected);
    Memory b = make_buffer(on.context, size * sizeof(cl_uint));
    for (int step = 0; step < 20; ++step, std::swap(a, b)) {
      on.run("blur", {size}, {64}, a, b, cl_int{size - 1});
      const Words old = expected;
      for (std::size_t i = 0; i < size; ++i) {
        expected[i] = old[std::max(i, 1UL) - 1] + (3 * old[std::min(i + 1, size - 1)]);
      }
    }
    EXPECT_EQ(on.contents(a), expected);
  };
  profile_of(cluster, run_steps, {{"VCL_TRACE", scratch / "trace.json"}});
  EXPECT_THAT(read_file(scratch / "trace.json"), AllOf(HasSubstr("blur [groups 0-511 of 1536"),
                                                       HasSubstr("blur [groups 0-255 of 1536")));
}

TEST(SplitStencils, MoveOnlyTheirHalosFromNodeToNodeWithNoRoundTrip) {
  constexpr std::size_t n = 512;
  constexpr int steps = 20;
  Rig rig(counted(3, gpu_node()), merged(no_heartbeats, {{"VCL_MERGE", "always"}}));
  OneDevice on(R"(
      kernel void heat(global const uint* a, global uint* b, int n) {
        const int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
        if (x > 0 && x < n - 1) b[i] = a[i - 1] + a[i + 1] + a[(y + 1) % n * n + x] + a[(y + n - 1) % n * n + x];
      })");
  std::array expected{random_words(n * n, 1), random_words(n * n, 2)};
  const std::array buffers{make_buffer(on.context, expected[0]),
                           make_buffer(on.context, expected[1])};
  const auto run_steps = [&] {
    for (int step = 0; step < steps; ++step) {
      on.run("heat", {n, n}, {16, 16}, buffers[step % 2], buffers[1 - (step % 2)], cl_int{n});
      const Words& a = expected[step % 2];
      for (std::size_t i = 0; i < n * n; ++i) {
        if (i % n == 0 || i % n == n - 1) continue;
        expected[1 - (step % 2)][i] =
            a[i - 1] + a[i + 1] + a[(i + n) % (n * n)] + a[(i + (n * n) - n) % (n * n)];
      }
    }
    ok(clFinish(on.queue));
  };
  run_steps();
  const std::uint64_t trips = rig.traffic(0).round_trips;
  const Rig::Bytes moved = rig.bytes_moved(run_steps);
  constexpr std::size_t halos = steps * 6 * n * sizeof(cl_uint);
  EXPECT_THAT(moved.peers, AllOf(testing::Ge(halos * 9 / 10), testing::Le(halos * 5 / 4)));
  EXPECT_LT(moved.client, halos / 2);
  EXPECT_LE(rig.traffic(0).round_trips - trips, 1U);
  EXPECT_EQ(on.contents(buffers[0]), expected[0]);
}

}  // namespace
}  // namespace vcl::test
