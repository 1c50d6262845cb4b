// Bags of tasks, and sweeps.
#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using Bags = OnTwoDevices;

TEST_F(Bags, GiveOutcomesAsTheyComeWithResultsOnTheHost) {
  Context::CreateContext({.host_threads = 2});
  Gate gate;
  std::vector<unsigned> numbers(4);
  const Array x(numbers);
  TaskBag bag;
  EXPECT_EQ(bag.Add(Task(gate.wait())), 0);
  EXPECT_EQ(bag.Add(Task(kernel("number"), 4, {overwrite(x), 7}), {x}), 1);
  EXPECT_EQ(bag.Next()->index, 1);
  EXPECT_THAT(numbers, ElementsAre(7, 8, 9, 10));
  EXPECT_EQ(bag.GetPending(), 1);
  gate.open();
  EXPECT_EQ(bag.Next()->index, 0);
  EXPECT_FALSE(bag.Next());
}

TEST_F(Bags, NameTheirFailuresAndDoTheRest) {
  const Array<unsigned> x(100);
  TaskBag bag;
  for (unsigned at = 0; at < 100; ++at) {
    if (at == 20) {
      bag.Add(Task([](auto) { throw std::runtime_error("no luck"); }));
    } else {
      bag.Add(Task(kernel(at == 10 ? "absent" : "fill"), 1, {out(x.Slice(at, 1)), at}));
    }
  }
  const auto failures = bag.Finish();
  ASSERT_EQ(failures.size(), 2);
  EXPECT_EQ(failures[0].index, 10);
  EXPECT_EQ(failures[0].error->GetCode(), ERROR_KERNEL_NAME);
  EXPECT_EQ(failures[1].index, 20);
  EXPECT_THAT(failures[1].error->what(), HasSubstr("no luck"));
  std::vector<unsigned> expected = count_to(100);
  expected[10] = expected[20] = 0;
  EXPECT_EQ(x.Read(), expected);
  Context::Finish();
}

std::vector<double> doubles_of(const Sweep::Axis& axis) {
  return {axis.values.begin(), axis.values.end()};
}

TEST(Axes, HaveTheValuesThatPeopleMean) {
  EXPECT_THAT(doubles_of(Sweep::Range("a", -0.3, 0.3, 0.1)),
              ElementsAre(-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3));
  EXPECT_EQ(Sweep::Range("a", 0, 1, 0.1F).values.size(), 11);
  EXPECT_THAT(doubles_of(Sweep::Range("a", 0, 1, 0.3)), ElementsAre(0, 0.3, 0.6, 0.9));
  EXPECT_THAT(doubles_of(Sweep::Range("a", 5, 0, -2)), ElementsAre(5, 3, 1));
  EXPECT_THAT(doubles_of(Sweep::Range("a", 0.5, 0.5)), ElementsAre(0.5));
  EXPECT_THAT(Sweep::Range("a", UINT64_MAX - 1, UINT64_MAX).values,
              ElementsAre(UINT64_MAX - 1, UINT64_MAX));
  EXPECT_THAT(doubles_of(Sweep::Linear("a", -1, 1, 5)), ElementsAre(-1, -0.5, 0, 0.5, 1));
  EXPECT_THAT(Sweep::Geometric("a", 1, 64, 7).values, ElementsAre(1, 2, 4, 8, 16, 32, 64));
  EXPECT_THAT(doubles_of(Sweep::Geometric("a", 1e-3, 1, 4)), ElementsAre(1e-3, 1e-2, 0.1, 1));
}

TEST(Axes, ThatMakeNoSenseAreRefused) {
  expect_error([] { Sweep::Range("a", 0, 1, 0); }, ERROR_ARGUMENT, {"'a' never gets"});
  expect_error([] { Sweep::Range("a", 1, 0); }, ERROR_ARGUMENT, {"'a' never gets"});
  expect_error([] { Sweep::Range("a", 0, 1e30); }, ERROR_ARGUMENT, {"limit"});
  expect_error([] { Sweep::Geometric("a", 0, 1, 3); }, ERROR_ARGUMENT, {"not zero"});
  expect_error([] { Sweep({Sweep::Linear("a", 0, 1, 0)}); }, ERROR_ARGUMENT, {"no values"});
  expect_error([] { Sweep({{"a", {1}}, {"a", {2}}}); }, ERROR_ARGUMENT, {"twice"});
  const auto wide = [](const char* name) { return Sweep::Range(name, 1, 20'000); };
  expect_error([&] { Sweep({wide("a"), wide("b"), wide("c")}); }, ERROR_ARGUMENT, {"'c'", "limit"});
}

class Sweeps : public OnTwoDevices {
 protected:
  /// The columns' names, then each row.
  static std::vector<std::string> lines_of(const Sweep& sweep, const SweepKernel& kernel) {
    std::vector<std::string> lines;
    sweep.Run(kernel, [&](const Sweep::Row& row) {
      if (row.index == 0) {
        lines.push_back(
            testing::PrintToString(std::vector(row.columns.begin(), row.columns.end())));
      }
      std::ostringstream line;
      for (const auto& value : row.values)
        std::visit([&](auto each) { line << each << ' '; }, value);
      lines.push_back(line.str());
    });
    return lines;
  }
};

TEST_F(Sweeps, RunATaskForEachPointWithTheLastAxisFastest) {
  const Sweep sweep({Sweep::Range("tens", 0, 1490, 10), Sweep::Range("ones", 0, 9)});
  const Array<unsigned> x(sweep.size());
  const auto failures = sweep.ForEach([&](const Sweep::Point& point) {
    const int value = point.GetIndex() == 0 ? -1 : point.Get<int>("tens") + point.Get<int>("ones");
    return Task(kernel("fill"), 1, {out(x.Slice(point.GetIndex(), 1)), value});
  });
  ASSERT_EQ(failures.size(), 1);
  EXPECT_EQ(failures[0].index, 0);
  EXPECT_EQ(x.Read(), count_to(1500));
}

TEST_F(Sweeps, MatchParametersByNameAndFindTheirTypes) {
  const Sweep sweep({{"b", {0.5, 2}}, {"a", {-1, 3}}});
  const Array<int> table(std::vector{10, 20});
  EXPECT_THAT(
      lines_of(sweep, {.source = "typedef float real;\n"
                                 "kernel void f(global real* sum, SMALL a, constant int* table,\n"
                                 "              const real b, global unsigned long big[]) {\n"
                                 "  sum[get_global_id(0)] += a + b + table[get_global_size(0)];\n"
                                 "  big[1] = ULONG_MAX;\n"
                                 "}",
                       .build_options = "-DSMALL=char",
                       .sizes = {{"big", 2}},
                       .fixed = {{"table", in(table)}}}),
      ElementsAre(R"({ "b", "a", "sum", "big_0", "big_1" })", "0.5 -1 19.5 0 18446744073709551615 ",
                  "0.5 3 23.5 0 18446744073709551615 ", "2 -1 21 0 18446744073709551615 ",
                  "2 3 25 0 18446744073709551615 "));
}

TEST_F(Sweeps, ShareTasksAmongPointsOfOneWorkItem) {
  const std::size_t before = Context::GetStatistics().launches;
  std::int64_t rows = 0;
  std::size_t wrong = 0;
  Sweep({Sweep::Range("a", 0, 99'990)})
      .Run({"kernel void f(int a, global int* b) { *b += 2 * a; }"},
           [&](const Sweep::Row& row) { wrong += row.values[1] != Sweep::Number(2 * rows++); });
  EXPECT_EQ(rows, 99'991);
  EXPECT_EQ(wrong, 0);
  EXPECT_LE(Context::GetStatistics().launches - before, 32);
}

TEST_F(Sweeps, GiveEachPointItsOwnWorkGroupsAndLocalMemory) {
  const char* source = R"(
    kernel void other(void) {}
    kernel void f(uint n, global uint* groups, global int* total) {
      local uint sum;
      if (get_local_id(0) == 0) sum = 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      atomic_add(&sum, n);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) groups[get_group_id(0)] = sum;
      atomic_dec(total);
    })";
  EXPECT_THAT(lines_of(Sweep({{"n", {1, 5}}}), {.source = source,
                                                .name = "f",
                                                .items = 8,
                                                .group = 4,
                                                .sizes = {{"groups", 2}, {"total", 1}}}),
              ElementsAre(testing::_, "1 4 4 -8 ", "5 20 20 -8 "));
  EXPECT_EQ(lines_of(Sweep({Sweep::Range("n", 1, 300)}), {source, "f"}).back(), "300 300 -1 ");
}

TEST_F(Sweeps, NameTheirMistakesBeforeAnyRow) {
  const auto expect_refusal = [](const std::vector<Sweep::Axis>& axes,
                                 const std::string& parameters, ErrorCode code,
                                 const std::string& words) {
    const auto visit = [](const Sweep::Row&) { ADD_FAILURE() << "a row"; };
    expect_error([&] { Sweep(axes).Run({"kernel void f(" + parameters + ") {}"}, visit); }, code,
                 {words});
  };
  const std::string out = ", global int* out";
  expect_refusal({{"x", {1}}}, "int a" + out, ERROR_ARGUMENT, "no parameter 'x'; it has a, out");
  expect_refusal({}, "int a" + out, ERROR_ARGUMENT, "'a' of kernel f was given no values");
  expect_refusal({{"a", {1, 1.5}}}, "int a" + out, ERROR_ARGUMENT, "type int, and cannot be 1.5");
  expect_refusal({{"a", {256}}}, "uchar a" + out, ERROR_ARGUMENT, "cannot be 256");
  expect_refusal({{"a", {1}}}, "int a", ERROR_ARGUMENT, "no output");
  expect_refusal({{"a", {1}}}, "float4 a" + out, ERROR_ARGUMENT, "type float4");
  expect_refusal({{"a", {1}}}, "flaot a" + out, ERROR_BUILD, "flaot");
  expect_refusal({}, "void) {} kernel void g(void", ERROR_ARGUMENT, "one of f, g");
}

TEST_F(Sweeps, RefuseAParameterThatIsGivenTwice) {
  const std::string source = "kernel void f(global int* table, global int* b) { *b = *table; }";
  const Array<int> table(1);
  const auto expect_refusal = [](const SweepKernel& twice, const std::string& words) {
    const Sweep sweep(std::vector<Sweep::Axis>{});
    expect_error([&] { lines_of(sweep, twice); }, ERROR_ARGUMENT, {words});
  };
  expect_refusal({.source = source, .fixed = {{"table", in(table)}, {"table", in(table)}}},
                 "'table' is given twice");
  expect_refusal({.source = source, .sizes = {{"b", 1}, {"b", 2}}}, "'b' is given twice");
  expect_refusal({.source = source, .sizes = {{"table", 2}}, .fixed = {{"table", in(table)}}},
                 "'table' cannot be an output");
}

}  // namespace
}  // namespace MGL::test
