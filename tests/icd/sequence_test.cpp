#include <numeric>
#include <random>

#include "tests/icd/rig.hpp"
#include "tests/icd/sequences.hpp"
#include "tests/support/footprint.hpp"

namespace vcl::test {
namespace {

struct Sequences : testing::Test {
  void start(const ClusterSpec& spec, cl_command_queue_properties properties = 0) {
    rig.emplace(spec, no_heartbeats, properties);
    program = build_program(rig->context, R"(
        kernel void blend(global uint* to, global const uint* from, uint n) {
          to[get_global_id(0)] = from[get_global_id(0)] * 3 + n;
        }
        kernel void halve(global float* x) { *x /= 2; }
        kernel void note(global double* log, int at, float f, long l) { log[at] = (double)f + l; })");
    mix = make_kernel(program, "blend");
    sequence = fresh();
  }

  Sequence fresh(std::size_t queue = 0) { return make_sequence(rig->queues[queue]); }

  cl_int kernel(cl_kernel which, const std::vector<cl_arg_step_vcl>& steps = {},
                std::size_t items = 1) const {
    return VCL(clSequenceKernelVCL)(sequence.get(), which, 1, nullptr, &items, nullptr,
                                    steps.size(), steps.empty() ? nullptr : steps.data());
  }

  cl_int begin(cl_ulong turns) const { return VCL(clSequenceBeginLoopVCL)(sequence.get(), turns); }
  cl_int end(cl_mem count = nullptr, std::size_t offset = 0) const {
    return VCL(clSequenceEndLoopVCL)(sequence.get(), count, offset);
  }
  cl_int swap(cl_mem a, cl_mem b) const { return VCL(clSequenceSwapVCL)(sequence.get(), a, b); }
  cl_int fill(cl_mem buffer, cl_uint word, std::size_t offset, std::size_t size) const {
    return VCL(clSequenceFillBufferVCL)(sequence.get(), buffer, &word, sizeof word, offset, size);
  }
  template <class T>
  cl_int exit_if(cl_mem buffer, cl_number_type_vcl type, cl_comparison_vcl how, T value) const {
    return VCL(clSequenceExitIfVCL)(sequence.get(), buffer, 0, type, how, &value);
  }
  cl_int enqueue(std::size_t queue = 0, const std::vector<cl_event>& after = {},
                 cl_event* event = nullptr) const {
    return VCL(clEnqueueSequenceVCL)(rig->queues[queue], sequence.get(), after.size(),
                                     after.empty() ? nullptr : after.data(), event);
  }

  void expect_one_small_round_trip(const std::function<void()>& work) {
    rig->finish();
    const cl_ulong trips = rig->traffic(0).round_trips;
    const Traffic before = rig->cluster.node(0).client_link().traffic();
    work();
    const Traffic used = rig->cluster.node(0).client_link().traffic() - before;
    RecordProperty("bytes", static_cast<int>(used.bytes()));
    EXPECT_EQ(rig->traffic(0).round_trips - trips, 1U);
    EXPECT_EQ(used.round_trips, 1U);
    EXPECT_LT(used.bytes(), 4096U);
  }

  std::optional<Rig> rig;
  Program program;
  Kernel mix;
  Sequence sequence;
};

TEST_F(Sequences, TwoKernelsAlternating10000TimesTakeOneRoundTripAndUnder4KiB) {
  start(counted(1, {}, {.delay = 5ms}));
  const Memory word = rig->counter(4);
  const Kernel add = make_kernel(rig->program, "add");
  set_args(add, word, cl_uint{7});
  set_args(mix, word, word, cl_uint{1});
  expect_one_small_round_trip([&] {
    ok(begin(10'000));
    ok(kernel(add));
    ok(kernel(mix));
    ok(end());
    ok(enqueue());
    rig->finish();
  });
  cl_uint expected = 0;
  for (int i = 0; i < 10'000; ++i) expected = (expected + 7) * 3 + 1;
  EXPECT_EQ(rig->first_word(0, word), expected);
}

TEST_F(Sequences, ALoopThatRunsUntilItConvergesTakesOneRoundTripAndUnder4KiB) {
  start(counted(1, {}, {.delay = 5ms}));
  const Memory x = make_buffer(rig->context, std::vector{0x1p100F});
  const Memory count = make_buffer(rig->context, sizeof(cl_ulong));
  const Kernel halve = make_kernel(program, "halve");
  set_args(halve, x);
  expect_one_small_round_trip([&] {
    ok(begin(CL_ULONG_MAX));
    ok(kernel(halve));
    ok(exit_if(x, CL_NUMBER_FLOAT_VCL, CL_COMPARE_LESS_VCL, 0x1p-10F));
    ok(end(count));
    ok(enqueue());
    rig->finish();
  });
  EXPECT_EQ(read<cl_ulong>(rig->queues[0], count).front(), 111U);
  EXPECT_EQ(read<float>(rig->queues[0], x).front(), 0x1p-11F);
}

TEST_F(Sequences, ArgumentsStepWithEachOfTheLoopsAroundThem) {
  start(plain(1));
  const Memory log = make_buffer(rig->context, std::vector<double>(6));
  const Kernel note = make_kernel(program, "note");
  set_args(note, log, cl_int{5}, 0.25F, cl_long{100});
  const cl_int back = -1;
  const cl_int row_back = -3;
  const float half = 0.5F;
  const cl_long ten = 10;
  ok(begin(2));
  ok(begin(3));
  ok(kernel(note, {{1, 0, CL_NUMBER_INT_VCL, &back},
                   {1, 1, CL_NUMBER_INT_VCL, &row_back},
                   {2, 0, CL_NUMBER_FLOAT_VCL, &half},
                   {3, 1, CL_NUMBER_LONG_VCL, &ten}}));
  ok(end());
  ok(end());
  for (int run = 0; run < 2; ++run) ok(enqueue());
  EXPECT_EQ(read<double>(rig->queues[0], log),
            (std::vector{111.25, 110.75, 110.25, 101.25, 100.75, 100.25}));
}

/// Random programs over three buffers, each run on the next node, beside the same on the host.
TEST_F(Sequences, RandomOnesEqualAModelOnTwoVendorsAndBothMemoryPaths) {
  start({.nodes = {{}, staged, {.drivers = {oclgrind()}}}});
  constexpr std::size_t words = 64;
  std::array<std::vector<cl_uint>, 3> model;
  const Memory whole = rig->counter(2 * 4096);
  std::array<Memory, 3> buffers{rig->counter(4 * words), make_sub_buffer(whole, 0, 4 * words),
                                make_sub_buffer(whole, 4096, 4 * words)};
  model.fill(std::vector<cl_uint>(words));
  std::mt19937 random(8);  // NOLINT(cert-*)
  for (std::size_t round = 0; round < 45; ++round) {
    sequence = fresh(round % 3);
    std::array<std::size_t, 3> names{0, 1, 2};
    std::vector<std::function<bool(cl_uint)>> body;  // true leaves the loop
    const cl_uint turns = random() % 6;
    ok(begin(turns));
    for (std::size_t left = 1 + random() % 6; left > 0; --left) {
      const std::size_t a = random() % 3;
      const std::size_t b = (a + 1 + random() % 2) % 3;
      const cl_uint n = random();
      const std::size_t count = 1 + n % words;
      switch (random() % 5) {
        case 0:
          set_args(mix, buffers[a], buffers[b], n);
          ok(kernel(mix, {{2, 0, CL_NUMBER_UINT_VCL, &n}}, count));
          body.emplace_back([=, &model, &names](cl_uint turn) {
            for (std::size_t i = 0; i < count; ++i) {
              model[names[a]][i] = model[names[b]][i] * 3 + n + turn * n;
            }
            return false;
          });
          break;
        case 1:
          ok(fill(buffers[a], n, 0, 4 * count));
          body.emplace_back([=, &model, &names](cl_uint) {
            std::fill_n(model[names[a]].begin(), count, n);
            return false;
          });
          break;
        case 2:
          ok(VCL(clSequenceCopyBufferVCL)(sequence.get(), buffers[b], buffers[a],
                                          4 * (words - count), 0, 4 * count));
          body.emplace_back([=, &model, &names](cl_uint) {
            std::copy_n(model[names[b]].end() - count, count, model[names[a]].begin());
            return false;
          });
          break;
        case 3:
          ok(swap(buffers[a], buffers[b]));
          body.emplace_back([=, &names](cl_uint) { return std::swap(names[a], names[b]), false; });
          break;
        default:
          ok(exit_if(buffers[a], CL_NUMBER_UINT_VCL, CL_COMPARE_GREATER_VCL, n));
          body.emplace_back([=, &model, &names](cl_uint) { return model[names[a]][0] > n; });
      }
    }
    ok(end());
    Event done;
    ok(enqueue(round % 3, {}, done.out()));
    ok(clWaitForEvents(1, done.list()));
    for (cl_uint turn = 0; turn < turns; ++turn) {
      if (std::ranges::any_of(body, [&](const auto& step) { return step(turn); })) break;
    }
    for (std::size_t i = 0; i < 3; ++i) {
      ASSERT_EQ(read<cl_uint>(rig->queues[i], buffers[i]), model[i]) << "round " << round;
    }
  }
}

TEST_F(Sequences, BytesThatAnExitSkipsKeepTheirValues) {
  start(plain(2));
  const Memory flag = rig->counter(4);
  const Memory kept = rig->counter(4);
  rig->add(1, kept);
  rig->finish();
  ok(exit_if(flag, CL_NUMBER_INT_VCL, CL_COMPARE_EQUAL_VCL, 0));
  ok(fill(kept, 9, 0, 4));
  ok(enqueue());
  EXPECT_EQ(rig->first_word(0, kept), 1U);
}

TEST_F(Sequences, BytesThatAreSureToBeOverwrittenAreNotFetched) {
  start(counted(1));
  const Memory buffer = make_buffer(rig->context, random_bytes(mebibyte));
  set_args(mix, buffer, buffer, cl_uint{1});
  ok(fill(buffer, 2, 0, mebibyte));
  ok(kernel(mix));
  EXPECT_LT(rig->bytes_moved([&] { ok(enqueue()); }).client, 4096U);
  EXPECT_EQ(rig->first_word(0, buffer), 7U);
}

TEST_F(Sequences, AHeldOneRunsAsItWasEnqueuedAndOutlivesItsHandles) {
  start(plain(1), CL_QUEUE_PROFILING_ENABLE);
  const Memory word = rig->counter(4);
  const Event gate = make_user_event(rig->context);
  set_args(mix, word, word, cl_uint{1});
  ok(begin(3));
  ok(kernel(mix));
  ok(end());
  Event done;
  ok(enqueue(0, {gate}, done.out()));
  ok(kernel(mix));
  sequence = nullptr;
  mix = {};
  program = {};
  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(rig->first_word(0, word), 13U);
  EXPECT_EQ(info<cl_uint>(clGetEventInfo, done.get(), CL_EVENT_COMMAND_TYPE),
            CL_COMMAND_SEQUENCE_VCL);
  EXPECT_LT(info<cl_ulong>(clGetEventProfilingInfo, done.get(), CL_PROFILING_COMMAND_START),
            info<cl_ulong>(clGetEventProfilingInfo, done.get(), CL_PROFILING_COMMAND_END));
}

TEST_F(Sequences, AnEndlessOneKeepsMemoryFlatAndLetsWhatCameBeforeItEnd) {
  start(plain(1));
  const Memory word = rig->counter(4);
  const Memory other = rig->counter(4);
  set_args(mix, word, word, cl_uint{1});
  ok(begin(CL_ULONG_MAX));
  ok(kernel(mix));
  ok(end());
  Event earlier;
  rig->add(0, other, {}, earlier.out());
  ok(enqueue());
  ok(clWaitForEvents(1, earlier.list()));

  const Queue second = make_queue(rig->context, rig->all[0]);
  const auto run_beside = [&](cl_ulong turns) {
    sequence = fresh();
    set_args(mix, other, other, cl_uint{0});
    ok(begin(turns));
    ok(kernel(mix));
    ok(end());
    ok(VCL(clEnqueueSequenceVCL)(second, sequence.get(), 0, nullptr, nullptr));
    ok(clFinish(second));
  };
  const pid_t worker = std::ranges::min(rig->cluster.node(0).workers());
  run_beside(5'000);
  const Footprint before(worker);
  run_beside(100'000);
  EXPECT_TRUE(!memory_is_telling || Footprint(worker).kibibytes < before.kibibytes + 8192);
}

TEST_F(Sequences, MistakesGiveTheirCodesAndAddNothing) {
  start(plain(2));
  const Memory a = rig->counter(16);
  const Memory longer = rig->counter(32);
  const cl_ulong amount = 1;
  const auto step = [&](cl_uint index, cl_uint loop, cl_number_type_vcl type) {
    return kernel(mix, {{index, loop, type, &amount}});
  };
  EXPECT_CL(kernel(mix), CL_INVALID_KERNEL_ARGS);
  set_args(mix, a, a, cl_uint{1});
  EXPECT_CL(end(), CL_INVALID_OPERATION);
  EXPECT_CL(step(2, 0, CL_NUMBER_UINT_VCL), CL_INVALID_VALUE);
  ok(begin(2));
  EXPECT_CL(enqueue(), CL_INVALID_OPERATION);
  EXPECT_CL(step(3, 0, CL_NUMBER_UINT_VCL), CL_INVALID_ARG_INDEX);
  EXPECT_CL(step(2, 0, CL_NUMBER_ULONG_VCL), CL_INVALID_ARG_SIZE);
  EXPECT_CL(step(0, 0, CL_NUMBER_ULONG_VCL), CL_INVALID_ARG_SIZE);
  EXPECT_CL(step(2, 0, 6), CL_INVALID_VALUE);
  EXPECT_CL(swap(a, longer), CL_INVALID_VALUE);
  EXPECT_CL(swap(a, a), CL_INVALID_VALUE);
  EXPECT_CL(swap(a, nullptr), CL_INVALID_MEM_OBJECT);
  EXPECT_CL(fill(a, 0, 4, 16), CL_INVALID_VALUE);
  EXPECT_CL(exit_if(a, CL_NUMBER_INT_VCL, 6, 0), CL_INVALID_VALUE);
  EXPECT_CL(end(a, 4), CL_INVALID_VALUE);
  EXPECT_CL(end(a, 16), CL_INVALID_VALUE);
  for (int depth = 1; depth < CL_SEQUENCE_MAX_DEPTH_VCL; ++depth) ok(begin(1));
  EXPECT_CL(begin(1), CL_OUT_OF_RESOURCES);
  ok(kernel(mix));
  for (int depth = 0; depth < CL_SEQUENCE_MAX_DEPTH_VCL; ++depth) ok(end());
  EXPECT_CL(enqueue(1), CL_INVALID_DEVICE);
  EXPECT_EQ(VCL(clRetainSequenceVCL)(reinterpret_cast<cl_sequence_vcl>(a.get())),
            CL_INVALID_SEQUENCE_VCL);
  ok(enqueue());
  EXPECT_EQ(rig->first_word(0, a), 4U);
}

TEST_F(Sequences, TakeAsManyInstructionsAsTheLimitSaysWithTheEndsOfTheirLoops) {
  start(plain(1));
  const Memory a = rig->counter(16);
  const Memory b = rig->counter(16);
  ok(begin(1));
  for (int added = 1; added < CL_SEQUENCE_MAX_INSTRUCTIONS_VCL - 2; ++added) ok(swap(a, b));
  EXPECT_CL(begin(1), CL_OUT_OF_RESOURCES);
  EXPECT_CL(swap(a, b), CL_SUCCESS);
  EXPECT_CL(swap(a, b), CL_OUT_OF_RESOURCES);
  EXPECT_CL(end(), CL_SUCCESS);
  EXPECT_CL(swap(a, b), CL_OUT_OF_RESOURCES);
}

TEST(SequenceExample, Converges) {
  const Cluster cluster(1);
  const Outcome outcome = run({{build_path("examples/sequence")}, cluster.client_environment()});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("the middle of the rod is at 0.500"));
}

}  // namespace
}  // namespace vcl::test
