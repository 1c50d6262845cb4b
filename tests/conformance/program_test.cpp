#include <atomic>

#include "tests/conformance/fixture.hpp"
#include "tests/support/include_cases.hpp"

namespace vcl::test {
namespace {

class Programs : public Conformance {
 protected:
  Program compile(const std::string& source, const char* options = "") const {
    Program program = make_program(context, source);
    ok(clCompileProgram(program, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
    return program;
  }

  Program link(const std::vector<cl_program>& inputs, const char* options = "") const {
    return own(clLinkProgram(context, 0, nullptr, options, inputs.size(), inputs.data(), nullptr,
                             nullptr, Checked()));
  }

  static Bytes binary_of(cl_program program) {
    Bytes binary(info<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
    std::uint8_t* target = binary.data();
    ok(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof target, &target, nullptr));
    return binary;
  }

  Program load(const Bytes& binary) const {
    const std::size_t size = binary.size();
    const std::uint8_t* bytes = binary.data();
    cl_int status = 1;
    Program program =
        own(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, &status, Checked()));
    EXPECT_CL(status, CL_SUCCESS);
    return program;
  }

  template <class T>
  T build_info(cl_program program, cl_program_build_info name) const {
    return info<T>(clGetProgramBuildInfo, program, device, name);
  }

  cl_program_binary_type type_of(cl_program program) const {
    return build_info<cl_program_binary_type>(program, CL_PROGRAM_BINARY_TYPE);
  }

  const std::string caller =
      std::string("int answer(void);\n#define FOUND answer()") + report_found;
};

ON_EACH_DRIVER(Programs);

TEST_P(Programs, AreMadeOfStringsWithAndWithoutLengths) {
  std::vector<const char*> strings{"#define FOUND 4 and more", "2", report_found};
  const std::vector<std::size_t> lengths{15, 0, 0};
  const Program program =
      own(clCreateProgramWithSource(context, 3, strings.data(), lengths.data(), Checked()));
  EXPECT_EQ(build_info<cl_build_status>(program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
  ok(clBuildProgram(program, 1, &device, "-cl-mad-enable", nullptr, nullptr));
  EXPECT_EQ(report_of(program), 42);
  EXPECT_EQ(info<std::string>(clGetProgramInfo, program, CL_PROGRAM_SOURCE),
            std::string("#define FOUND 42") + report_found);
  EXPECT_EQ(build_info<std::string>(program, CL_PROGRAM_BUILD_OPTIONS), "-cl-mad-enable");
  EXPECT_EQ(info<std::string>(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), "report");
  EXPECT_EQ(info<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 1);
}

TEST_P(Programs, AreBuiltAgainWithOtherOptionsAndAfterAFailure) {
  const Program program = make_program(context, report_found);
  EXPECT_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_EQ(build_info<cl_build_status>(program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
  EXPECT_THAT(build_log(program, device), testing::ContainsRegex(":2:.*FOUND"));
  for (const int value : {1, 2}) {
    ok(clBuildProgram(program, 0, nullptr, ("-DFOUND=" + std::to_string(value)).c_str(), nullptr,
                      nullptr));
    EXPECT_EQ(report_of(program), value);
  }
}

TEST_P(Programs, StayAsTheyWereWhenABuildsOptionsAreRefused) {
  if (native()) GTEST_SKIP() << "a driver may crash on a final -I, or take it";
  const Program program = build_program(context, "kernel void k(int n) {}", "-cl-kernel-arg-info");
  EXPECT_CL(clBuildProgram(program, 0, nullptr, "-I", nullptr, nullptr), CL_INVALID_BUILD_OPTIONS);
  const Kernel kernel = make_kernel(program, "k");
  EXPECT_EQ(info<std::string>(clGetKernelArgInfo, kernel, cl_uint{0}, CL_KERNEL_ARG_NAME), "n");
}

TEST_P(Programs, TellTheirCallbackWhenTheyAreBuilt) {
  for (const bool good : {true, false}) {
    std::atomic<cl_build_status> seen = CL_BUILD_NONE;
    const auto note = [](cl_program program, void* status) {
      auto* built_for = info<cl_device_id>(clGetProgramInfo, program, CL_PROGRAM_DEVICES);
      *static_cast<decltype(seen)*>(status) =
          info<cl_build_status>(clGetProgramBuildInfo, program, built_for, CL_PROGRAM_BUILD_STATUS);
    };
    const Program program = make_program(context, report_found);
    clBuildProgram(program, 0, nullptr, good ? "-DFOUND=1" : "", note, &seen);
    ASSERT_TRUE(eventually([&] { return seen != CL_BUILD_NONE; }));
    EXPECT_EQ(seen, good ? CL_BUILD_SUCCESS : CL_BUILD_ERROR);
  }
}

TEST_P(Programs, AreCompiledApartAndLinkedThroughALibrary) {
  const Program callee = compile("int answer(void) { return VALUE; }", "-DVALUE=42");
  const Program library = link({callee}, "-create-library");
  const Program whole = link({compile(caller), library});
  EXPECT_EQ(type_of(callee), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
  EXPECT_EQ(type_of(library), CL_PROGRAM_BINARY_TYPE_LIBRARY);
  EXPECT_EQ(type_of(whole), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
  EXPECT_EQ(report_of(whole), 42);
}

TEST_P(Programs, FindEmbeddedHeadersBeforeFiles) {
  files.write("inc/sub/a.h", "#error the embedded one comes first");
  files.write("inc/b.h", "#define FROM_FILE 2");
  const Program header = make_program(context, "#include <b.h>\n#define FOUND 40 + FROM_FILE");
  const char* name = "sub/a.h";
  const Program object = make_program(context, std::string("#include \"sub/a.h\"") + report_found);
  ASSERT_EQ(clCompileProgram(object, 0, nullptr, ("-I " + files / "inc").c_str(), 1, header.list(),
                             &name, nullptr, nullptr),
            CL_SUCCESS)
      << build_log(object, device);
  EXPECT_EQ(report_of(link({object})), 42);
}

TEST_P(Programs, RunFromTheirBinariesAgainAndAgain) {
  Bytes binary = binary_of(build_program(context, report_found, "-DFOUND=1"));
  for (int generation = 0; generation < 2; ++generation) {
    const Program program = load(binary);
    ok(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
    EXPECT_EQ(type_of(program), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    EXPECT_EQ(report_of(program), 1);
    binary = binary_of(program);
  }
}

TEST_P(Programs, AreLinkedFromTheBinariesOfObjects) {
  const Program callee = load(binary_of(compile("int answer(void) { return 43; }")));
  EXPECT_EQ(report_of(link({load(binary_of(compile(caller))), callee})), 43);
}

TEST_P(Programs, RefuseABinaryThatIsCutShort) {
  SKIP_NATIVE("pocl", "aborts");
  const Bytes binary = binary_of(build_program(context, report_found, "-DFOUND=1"));
  const std::uint8_t* bytes = binary.data();
  for (const std::size_t size : {std::size_t{1}, std::size_t{20}, binary.size() / 2}) {
    cl_int status = 1;
    EXPECT_CL(error_of(clCreateProgramWithBinary, context, 1, &device, &size, &bytes, &status),
              CL_INVALID_BINARY);
    EXPECT_CL(status, CL_INVALID_BINARY);
  }
}

TEST_P(Programs, AreBuiltOnlyForTheDevicesAskedFor) {
  SKIP_ON("oclgrind", "has one device");
  SKIP_NATIVE("pocl", "forgets the other devices");
  const auto both = devices();
  const Context wide = make_context(both);
  const Program program = make_program(wide, report_found);
  ok(clBuildProgram(program, 1, &both.at(1), "-DFOUND=1", nullptr, nullptr));
  EXPECT_EQ(build_info<cl_build_status>(program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_NONE);
  EXPECT_THAT(info_list<std::size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
              ElementsAre(0, testing::Gt(0)));
}

// Debian's PoCL names built-in kernels but cannot run them, so no more than this can be asked.
TEST_P(Programs, AreMadeOfTheDevicesBuiltInKernels) {
  SKIP_ON("oclgrind", "has none");
  EXPECT_THAT(info<std::string>(clGetDeviceInfo, device, CL_DEVICE_BUILT_IN_KERNELS),
              HasSubstr("pocl.add.i8"));
  const Program program =
      own(clCreateProgramWithBuiltInKernels(context, 1, &device, "pocl.add.i8", Checked()));
  EXPECT_EQ(info<cl_device_id>(clGetProgramInfo, program, CL_PROGRAM_DEVICES), device);
}

}  // namespace
}  // namespace vcl::test
