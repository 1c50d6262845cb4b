#include "kernel-analysis/spirv/self_contained.hpp"
#include "tests/drivers/support.hpp"

namespace vcl::test {
namespace {

using SpirV = OnEachNewerDriver;
INSTANTIATE_TEST_SUITE_P(On, SpirV, newer_drivers, by_driver);

Program from_il(cl_context context, const std::string& module) {
  return own(clCreateProgramWithIL(context, module.data(), module.size(), Checked()));
}

void build(cl_program program) {
  ok(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
}

constexpr const char* scaling = R"(
    typedef struct { uint factor, term; } Line;
    kernel void scale(global uint* p, Line line, local uint* spare) {
      spare[get_local_id(0)] = p[get_global_id(0)] * line.factor;
      p[get_global_id(0)] = spare[get_local_id(0)] + line.term;
    })";

void scale(const Rig& rig, std::size_t queue, cl_program program, const Memory& buffer) {
  const Kernel kernel = make_kernel(program, "scale");
  set_args(kernel, buffer, std::array<cl_uint, 2>{2, 1}, Local{16});
  launch(rig.queues[queue], kernel, {4});
  rig.finish();
}

TEST_P(SpirV, RunsOnTwoNodesAndAgainFromItsBinary) {
  Rig rig(plain(2, node_with(GetParam())));
  const std::string module = compiled(scaling);
  const Program program = from_il(rig.context, module);
  build(program);
  EXPECT_THAT(info_list<char>(clGetProgramInfo, program, CL_PROGRAM_IL),
              testing::ElementsAreArray(module));
  const Memory buffer = make_buffer<cl_uint>(rig.context, {0, 1, 2, 3});
  scale(rig, 0, program, buffer);
  scale(rig, 1, program, buffer);

  const auto sizes = info_list<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  std::vector<unsigned char> binary(sizes[0]);
  std::array<unsigned char*, 2> places{binary.data(), nullptr};
  ok(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof places, places.data(), nullptr));
  const unsigned char* bytes = binary.data();
  const Program loaded = own(clCreateProgramWithBinary(rig.context, 1, rig.all.data(), sizes.data(),
                                                       &bytes, nullptr, Checked()));
  build(loaded);
  scale(rig, 0, loaded, buffer);
  EXPECT_THAT(read<cl_uint>(rig.queues[0], buffer), ElementsAre(7, 15, 23, 31));
}

TEST_P(SpirV, TakesSpecializationConstants) {
  Rig rig(plain(1, node_with(GetParam())));
  const std::string module = compiled(R"(
      int __attribute__((overloadable)) __spirv_SpecConstant(int id, int value);
      kernel void tell(global int* p) { *p = __spirv_SpecConstant(7, 100); })");
  const Memory buffer = make_buffer(rig.context, sizeof(cl_int));
  for (const cl_int value : {100, 5, 6}) {
    const Program program = from_il(rig.context, module);
    if (value != 100) ok(clSetProgramSpecializationConstant(program, 7, sizeof value, &value));
    build(program);
    const Kernel tell = make_kernel(program, "tell");
    set_args(tell, buffer);
    launch(rig.queues[0], tell, {1});
    EXPECT_THAT(read<cl_int>(rig.queues[0], buffer), ElementsAre(value));
  }
}

TEST_P(SpirV, IsBuiltAgainWhereTheWorkMovesTo) {
  Rig rig(plain(2, node_with(GetParam())), {{"VCL_MAX_DEVICES", "1"}});
  const Program program = from_il(rig.context, compiled(scaling));
  build(program);
  const Memory buffer = make_buffer<cl_uint>(rig.context, {0, 1, 2, 3});
  scale(rig, 0, program, buffer);
  rig.cluster.node(0).set_drained(true);
  ASSERT_TRUE(eventually([&] { return rig.node_of(0) == 1; }));
  scale(rig, 0, program, buffer);
  EXPECT_THAT(read<cl_uint>(rig.queues[0], buffer), ElementsAre(3, 7, 11, 15));
}

TEST_P(SpirV, FindsUnifiedSharedMemoryThroughPlainBytesThoughNothingIsDeclared) {
  Rig rig(plain(1, node_with(GetParam())));
  const Program program = from_il(
      rig.context, compiled("kernel void k(global uchar* p) { **(global uint* global*)p += 1; }"));
  build(program);
  auto* target = try_allocate<cl_uint>(rig.context, rig.all[0], PointerKind::shared, 1);
  auto* holder = try_allocate<cl_uint*>(rig.context, rig.all[0], PointerKind::shared, 1);
  *target = 41;
  *holder = target;
  const Kernel kernel = make_kernel(program, "k");
  set_pointer_args(kernel, holder);
  launch(rig.queues[0], kernel, {1});
  rig.finish();
  EXPECT_EQ(*target, 42U);
  clSVMFree(rig.context, target);
  clSVMFree(rig.context, static_cast<void*>(holder));
}

constexpr const char* following = R"(
    typedef struct Node { global struct Node* next; int value; } Node;
    typedef struct { global int* to; global const int* from; } Pair;
    __attribute__((noinline)) int twice(int x) { return 2 * x; }
    __attribute__((noinline)) int second(global Node* node) { return node->next->value; }
    __attribute__((noinline)) void refill(Pair* pair, global Pair* from) { *pair = *from; }
    kernel void plain(global int* to, global const int* from) { *to = twice(from[get_global_id(0)]); }
    kernel void by_value(Pair pair) { *pair.to = *pair.from; }
    kernel void by_number(ulong address) { *(global int*)address = 1; }
    kernel void stores(global Node* node) { node->next = node; }
    kernel void loads(global Node* node) { node->next->value = 1; }
    kernel void loads_in_callee(global Node* node) { node->value = second(node); }
    kernel void loads_a_number(global ulong* table) { *(global int*)table[1] = 1; }
    kernel void refills(Pair pair, global Pair* other) { refill(&pair, other); *pair.to = 1; }
    kernel void copies(global Pair* pairs, int i) {
      Pair own[4] = {pairs[0], pairs[1], pairs[2], pairs[3]};
      *own[i].to = 1;
    })";

using SelfContainedKernels = NewerDrivers;

TEST_F(SelfContainedKernels, AreThoseThatTakeNoPointerFromMemory) {
  const auto found = analysis::self_contained_kernels(compiled(following));
  using testing::Key;
  ASSERT_THAT(found, ElementsAre(Key("by_number"), Key("by_value"), Key("plain"), Key("stores")));
  EXPECT_THAT(found.at("plain").only_reads, ElementsAre(false, true));

  // Without the optimiser, all but a struct go through memory.
  EXPECT_THAT(analysis::self_contained_kernels(compiled(following, "-O0")),
              ElementsAre(Key("by_value")));
}

TEST_F(SelfContainedKernels, MoveOnlyTheirArgumentsThoughTheyDeclareIndirectAccess) {
  Rig rig(counted(2, node_with("intel")));
  const Program program = from_il(rig.context, compiled(following));
  build(program);
  const Kernel kernel = make_kernel(program, "by_value");
  const cl_bool yes = CL_TRUE;
  ok(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, sizeof yes,
                         &yes));
  const auto allocate = [&](std::size_t count) {
    return try_allocate<cl_int>(rig.context, nullptr, PointerKind::shared, count);
  };
  const std::array pointers{allocate(1), allocate(1), allocate(mebibyte)};
  *pointers[1] = 42;
  set_args(kernel, std::array{pointers[0], pointers[1]});
  EXPECT_LT(rig.bytes_moved([&] { launch(rig.queues[1], kernel, {1}); }).client, 16'000U);
  EXPECT_EQ(*pointers[0], 42);
  for (cl_int* each : pointers) ok(EXTENSION(clMemFreeINTEL)(rig.context, each));
}

}  // namespace
}  // namespace vcl::test
