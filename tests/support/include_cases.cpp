#include "tests/support/include_cases.hpp"

#include <filesystem>

namespace vcl::test {

std::vector<IncludeCase> write_include_tree(const Scratch& root) {
  const std::vector<std::pair<std::string, int>> leaves{
      {"work/here.h", 1},    {"work/both.h", 2},    {"lib/both.h", 3},
      {"lib/one.h", 4},      {"lib/sub/both.h", 5}, {"my lib/inc/spaced.h", 6},
      {"my lib/above.h", 7}, {"outside.h", 8},      {"lib2/one.h", 9},
      {"lib/pick_10.h", 10}, {"lib/pick_11.h", 11}, {"real/beside.h", 12},
      {"work/a b/c d.h", 13}};
  for (const auto& [path, value] : leaves)
    root.write(path, "#define FOUND " + std::to_string(value));
  root.write("lib/sub/nested.h", "#include \"both.h\"\n");
  root.write("lib/absolute.h", "#include \"" + root / "outside.h" + "\"\n");
  root.write("lib/once.h", "#pragma once\nenum { FOUND = 14 };\n");
  root.write("lib/windows.h", "\uFEFF # /* c */ inc\\\r\nlude \\ \r\n <one.h> // d\r\n");
  root.write("lib/loop.h",
             "#ifndef LOOP\n#define LOOP\n#include <loop.h>\n#include <one.h>\n#endif\n");
  root.write("lib/next.h", "#include_next <next.h>\n");
  root.write("lib2/next.h", "#define FOUND 15\n");
  root.write("lib/names.h", "#define LATER <one.h>\n");
  root.write("real/inc/up.h", "#include \"../beside.h\"\n");
  root.folder("lib/empty");
  std::filesystem::create_directory_symlink(root / "real/inc", root / "lib/link");

  const std::string lib = "-I " + root / "lib";
  const std::string text = "#define S(x) #x\n#define TEXT(x) S(x)\n";
  return {
      {"working folder", R"(#include "here.h")", "", 1},
      {"working folder first", R"(#include "both.h")", lib, 2},
      {"above the working folder", R"(#include "../outside.h")", "", 8},
      {"spaces in the name", R"(#include "a b/c d.h")", "", 13},
      {"relative -I", "#include <one.h>", "-I../lib/", 4},
      {"order of -I", "#include <one.h>", "-I ../none -I ../lib2 " + lib, 9},
      {"-I with spaces", "#include <spaced.h>", "-I \"" + root / "my lib/inc\"", 6, false},
      {"above -I with spaces", "#include <../above.h>", R"(-I"../my lib/inc")", 7, false},
      {"beside its includer first", "#include <sub/nested.h>", lib, 5},
      {"through an empty folder", "#include <empty/../one.h>", lib, 4},
      {"through a symbolic link", "#include <link/up.h>", lib, 12},
      {"absolute", "#include \"" + root / "my lib/above.h\"", "", 7},
      {"absolute in a header", "#include <absolute.h>", lib, 8},
      {"absolute in a macro", "#define H \"" + root / "outside.h\"\n#include H", "", 8},
      {"-D names the header", "#include H", lib + " -DH=<one.h>", 4},
      {"-D names the folder", "#include TEXT(DIR/above.h)",
       "-D S(x)=#x -D TEXT(x)=S(x) -D DIR=\"" + root / "my lib\"", 7},
      {"pasted, on a branch that only the compiler knows",
       text + "#define GLUE(a, b) a##b\n#define PICK(n) GLUE(pick_, n)\n"
              "#ifndef __OPENCL_VERSION__\n#define N 10\n#else\n#define N 11\n#endif\n"
              "#include TEXT(PICK(N).h)",
       lib, 11},
      {"a word that is a macro only later", text + "#include TEXT(one.h)\n#define one 1", lib, 4},
      {"a macro from a header", "#include <names.h>\n#include LATER", lib, 4},
      {"once, by two names", "#include <once.h>\n#include \"../lib/once.h\"", lib, 14},
      {"saved on Windows", "#include <windows.h>", lib, 4},
      {"a loop", "#include <loop.h>", lib, 4},
      {"include_next", "#include <next.h>", lib + " -I ../lib2", 15},
      {"has_include",
       "#if __has_include(<one.h>) && !__has_include(\"none.h\")\n#define FOUND 16\n#endif", lib,
       16},
      {"missing on a dead branch", "#if 0\ndon't\n#include <none.h>\n#endif\n#include <one.h>", lib,
       4},
  };
}

}  // namespace vcl::test
