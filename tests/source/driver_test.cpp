// Plays the node: builds each bundle on a real driver, after the client's files are gone.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/cluster.hpp"
#include "tests/support/include_cases.hpp"
#include "tests/support/opencl.hpp"
#include "vcl-icd/source/bundle.hpp"

namespace vcl::source {
namespace {

class ABundle : public testing::TestWithParam<std::string> {
 protected:
  ABundle() {
    test::export_environment(
        driver_environment({GetParam() == "pocl" ? test::pocl() : test::oclgrind()}, node));
    device = test::devices().at(0);
    context = test::make_context({device});
  }

  void unpack(const Bundle& bundle) {
    const std::string folder = "build/" + std::to_string(++builds);
    for (const File& file : bundle.files) node.write(folder + "/" + file.name, file.text);
    std::filesystem::current_path(node.folder(folder));
  }

  int found_by(const Bundle& bundle) {
    unpack(bundle);
    const auto program = test::build_program(context, bundle.build.source, bundle.build.options);
    const auto kernel = test::make_kernel(program, "report");
    const auto queue = test::make_queue(context, device);
    const auto out = test::make_buffer(context, sizeof(int));
    test::set_args(kernel, out);
    test::launch(queue, kernel, {1});
    return test::read<int>(queue, out).at(0);
  }

  test::Scratch client;
  test::Scratch node;
  cl_device_id device;
  test::Context context;
  int builds = 0;
};

TEST_P(ABundle, BuildsAsTheOriginalWould) {
  std::vector<Bundle> bundles;
  const auto cases = write_include_tree(client);
  bundles.reserve(cases.size());
  for (const test::IncludeCase& c : cases) {
    bundles.push_back(make_bundle({c.source + test::report_found, c.options}, client / "work"));
  }
  std::filesystem::remove_all(client.path());
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_NO_THROW(EXPECT_EQ(found_by(bundles[i]), cases[i].found) << cases[i].name)
        << cases[i].name;
  }
}

TEST_P(ABundle, GivesALogWithTheUsersPathsAndLines) {
  client.write("work/first.h", "\n#include <second.h>\n");
  const std::string second = client.write("my lib/second.h", "\n\n#error broken\n");
  const Bundle bundle =
      make_bundle({"#include \"first.h\"\n", "-I \"../my lib\""}, client / "work");
  unpack(bundle);
  const auto program = test::make_program(context, bundle.build.source);
  clBuildProgram(program, 0, nullptr, bundle.build.options.c_str(), nullptr, nullptr);

  const std::string log = restore_log(test::build_log(program, device));
  EXPECT_THAT(log, testing::ContainsRegex("(\n| )" + second + ":3:2: .*broken"));
  EXPECT_THAT(log, testing::Not(testing::ContainsRegex("vcl_|first.h:1")));
}

INSTANTIATE_TEST_SUITE_P(On, ABundle, testing::Values("pocl", "oclgrind"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace vcl::source
