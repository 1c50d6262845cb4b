#include "vcl-icd/source/bundle.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "tests/support/include_cases.hpp"

namespace vcl::source {
namespace {

using testing::HasSubstr;

class Bundling : public testing::Test {
 protected:
  Bundle bundle(const std::string& source, const std::string& options = "") const {
    return make_bundle({source, options}, client.path());
  }

  bool sends(const Bundle& sent, const std::string& header) const {
    return std::ranges::count(sent.files, "vcl_files" + client / header, &File::name) == 1;
  }

  test::Scratch client;
};

TEST_F(Bundling, ChangesNothingWhenNoHeaderIsFound) {
  client.write("a.h", "");
  ::mkfifo((client / "pipe").c_str(), 0600);
  for (const char* source : {"kernel void k() {}", "#include \"none.h\"", "// #include \"a.h\"",
                             "/*\n#include \"a.h\"\n*/", "// \\\n#include \"a.h\"",
                             "x #include \"a.h\"", "#include \"pipe\"", "#include \"/dev/zero\"",
                             "#include \".\"", "#include", "#include \""}) {
    const Build build{source, " -I  . -DX=/tmp", {{"e.h", "int e;"}}};
    const Bundle same = make_bundle(build, client.path());
    EXPECT_EQ(same.build, build) << source;
    EXPECT_TRUE(same.files.empty()) << source;
  }
}

TEST_F(Bundling, IsNotFooledByCommentMarksInLiterals) {
  client.write("a.h", "");
  EXPECT_TRUE(sends(bundle("char q = '\"'; char s[] = \"\\\"/*\";\n#include \"a.h\""), "a.h"));
}

TEST_F(Bundling, SendsOnlyWhatIsNamed) {
  client.write("inc/a.h", "");
  client.write("inc/secret.h", "");
  const Bundle sent = bundle("#include <a.h>", "-I inc");
  EXPECT_EQ(sent.files.size(), 1);
  EXPECT_TRUE(sends(sent, "inc/a.h"));
}

TEST_F(Bundling, FollowsEmbeddedHeadersAndLetsThemWin) {
  client.write("e.h", "");
  const std::string path = client.write("a.h", "");
  const Bundle sent =
      make_bundle({"#include \"e.h\"", "", {{"e.h", "#include \"" + path + "\""}}}, client.path());
  EXPECT_TRUE(sends(sent, "a.h"));
  EXPECT_FALSE(sends(sent, "e.h"));
  EXPECT_EQ(sent.build.embedded_headers.at(0).text, "#include \"vcl_files" + path + "\"");
}

TEST_F(Bundling, EditsOnlyThoseDefinitionsThatNameAHeader) {
  const std::string path = client.write("a.h", "");
  for (const std::string quote : {"\"", "\\\""}) {
    EXPECT_THAT(
        bundle("#include H", "-DOTHER=" + path + " -D H=" + quote + path + quote).build.options,
        HasSubstr("-DOTHER=" + path + " -D H=" + quote + "vcl_files" + path + quote));
  }
}

TEST_F(Bundling, ExpandsVariadicAndSelfNamingMacros) {
  client.write("a,b.h", "");
  client.write("loop.h", "");
  const Bundle sent = bundle(
      "#define S(...) #__VA_ARGS__\n#define T(x) S(x)\n#define CALL S\n#define loop loop\n"
      "#include CALL(a,b.h)\n#include T(loop.h)");
  EXPECT_TRUE(sends(sent, "a,b.h"));
  EXPECT_TRUE(sends(sent, "loop.h"));
}

TEST_F(Bundling, GivesOtherOptionsAfterAHeaderIsEdited) {
  client.write("a.h", "1");
  const std::string before = bundle("#include \"a.h\"").build.options;
  EXPECT_EQ(bundle("#include \"a.h\"").build.options, before);
  client.write("a.h", "2");
  EXPECT_NE(bundle("#include \"a.h\"").build.options, before);
}

TEST_F(Bundling, RefusesWhatIsPastItsLimits) {
  const auto refusal = [](const char* cause) {
    return testing::ThrowsMessage<LimitError>(HasSubstr(cause));
  };
  std::filesystem::resize_file(client.write("huge.h", ""), max_header_bytes + 1);
  EXPECT_THAT([&] { bundle("#include \"huge.h\""); }, refusal("huge.h"));

  std::string many;
  for (std::size_t i = 0; i <= max_headers; ++i)
    many += "#include <" + client.write(std::to_string(i), "") + ">\n";
  EXPECT_THAT([&] { bundle(many); }, refusal("4096 files"));

  std::string doubling = "#include M0\n";
  for (int i = 0; i < 40; ++i) {
    const std::string next = " M" + std::to_string(i + 1);
    doubling += "#define M" + std::to_string(i) + next + next + "\n";
  }
  EXPECT_THAT([&] { bundle(doubling); }, refusal("too many expansions"));
}

TEST_F(Bundling, GivesOnlySafeNamesWhateverTheSource) {
  write_include_tree(client);
  const std::vector<std::string> pieces{"\n#include ",
                                        "\n#include \"",
                                        "\n#include <",
                                        "\n#define A",
                                        "\n#define B(A,...)",
                                        "\n#if __has_include",
                                        " A",
                                        " B",
                                        "(",
                                        ")",
                                        ",",
                                        "#",
                                        "##",
                                        "\"",
                                        ">",
                                        "../",
                                        "../../../../../..",
                                        "./",
                                        "/",
                                        "lib/",
                                        "empty/",
                                        "link/",
                                        "one.h\"",
                                        "outside.h>",
                                        client.path(),
                                        "\\",
                                        "/*",
                                        "*/",
                                        std::string(1, '\0')};
  std::mt19937 random(1);
  std::size_t files = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string source;
    for (int i = 0; i < 60; ++i) source += pieces[random() % pieces.size()];
    for (const File& file :
         make_bundle({source, "-I../lib -I\"../my lib\""}, client / "work").files) {
      ASSERT_THAT("/" + file.name + "/", testing::Not(testing::ContainsRegex("/\\.?\\.?/")))
          << source;
      ++files;
    }
  }
  EXPECT_GT(files, 100);
}

TEST(ABuildLog, LosesTheNodesFolderAndNothingElse) {
  EXPECT_EQ(
      restore_log("/run/vcl-1/./vcl_files/home/a b.h:3: error: x/y\n#include \"vcl_files/c.h\""),
      "/home/a b.h:3: error: x/y\n#include \"/c.h\"");
  EXPECT_EQ(restore_log("In file included from ./a.h:1:\n"), "In file included from ./a.h:1:\n");
}

}  // namespace
}  // namespace vcl::source
