"""An install that has been moved, as its users meet it."""

import os
import re
import shlex
import shutil
import unittest

from installed import BUILD, PREFIX, SOURCE, WORK, attempt, install, main, run

USER = SOURCE / "tests/install/user"
EXAMPLES = PREFIX / "share/vcl/examples"
setUpModule = install


def library_folder():
    return next(PREFIX.rglob("libmgl.so")).parent


def on_two_nodes(*command):
    return run(PREFIX / "bin/vcl", "run", "--local", "2", "--", *command)


class MovedTree(unittest.TestCase):
    def assert_is_saxpy(self, program, libraries):
        self.assertEqual(on_two_nodes(program), "3 * 2 + 1 = 7\n")
        found = re.search(r"libmgl\.so\.0 => (.*) \(", run("ldd", program))[1]
        self.assertEqual(os.path.realpath(os.path.dirname(found)), str(libraries))

    def test_names_neither_its_first_place_nor_the_build(self):
        self.assertEqual(attempt("grep", "-rIlF", "-e", "/first", "-e", SOURCE, PREFIX).stdout, "")
        for program in (PREFIX / "bin").iterdir():
            libraries = run("ldd", program)
            self.assertNotIn(str(BUILD), libraries)
            self.assertNotIn("not found", libraries)
            self.assertEqual("LLVM" in libraries, program.name == "mglc")

    def test_runs_its_own_programs_on_its_own_daemons(self):
        self.assertIn(str(PREFIX), on_two_nodes("printenv", "OCL_ICD_VENDORS"))
        self.assertEqual(on_two_nodes("clinfo", "-l").count("Device #"), 2)
        on_two_nodes(PREFIX / "bin/shoc-stencil2d", "--rows=64", "--cols=64", "--iterations=4",
                     "--passes=1", "--precision=single")

    def test_has_an_icd_file_that_the_loader_takes(self):
        listing = on_two_nodes("env", "-u", "OCL_ICD_FILENAMES",
                               f"LD_LIBRARY_PATH={library_folder()}",
                               f"OCL_ICD_VENDORS={PREFIX}/etc/OpenCL/vendors", "clinfo", "-l")
        self.assertEqual(listing.count("Device #"), 2)

    def test_serves_find_package(self):
        linked = WORK / "linked"  # as Debian's /lib leads to /usr/lib
        linked.mkdir()
        (linked / "lib").symlink_to(library_folder())
        run("cmake", "-GNinja", "-S", USER, "-B", "linked/build", f"-DCMAKE_PREFIX_PATH={linked}")
        run("cmake", "-GNinja", "-S", USER, "-B", "found", f"-DCMAKE_PREFIX_PATH={PREFIX}")
        run("cmake", "--build", "found")
        self.assert_is_saxpy(WORK / "found/user", library_folder())

    def test_serves_pkg_config(self):
        flags = run("pkg-config", "--cflags", "--libs", "mgl", "vcl",
                    PKG_CONFIG_PATH=str(library_folder() / "pkgconfig"))
        run("c++", EXAMPLES / "tasks/saxpy.cpp", "-DCL_TARGET_OPENCL_VERSION=300", "-include",
            "CL/cl_vcl.h", *shlex.split(flags), "-o", "flagged")
        self.assert_is_saxpy(WORK / "flagged", library_folder())

    @unittest.skipUnless((BUILD / "lib/vcl").exists(), "the analyser is not built")
    def test_merges_devices(self):
        listing = run(PREFIX / "bin/vcl", "run", "--local", "2", "--merge", "--", "clinfo", "-l")
        self.assertIn("merged: 2 x", listing)

    @unittest.skipUnless((BUILD / "bin/mglc").exists(), "the translator is not built")
    def test_serves_mglc(self):
        run(PREFIX / "bin/mglc", EXAMPLES / "directives/figure2.cpp", "-o", "translated")
        self.assertEqual(on_two_nodes(WORK / "translated"), "0 2 4 ... 510\n")
        self.assertIn(str(PREFIX), run("ldd", "translated"))

    def test_has_libraries_with_versions_that_export_only_their_api(self):
        for name, api, sample in [
                ("libmgl.so.0", r"((typeinfo|typeinfo name|vtable) for )?MGL::", "MGL::Task::"),
                ("libvcl.so.1", r"cl(GetExtensionFunction|GetPlatformInfo|IcdGet)", "clIcd")]:
            library = library_folder() / name
            self.assertIn(f"Library soname: [{name}]", run("readelf", "-d", library, LC_ALL="C"))
            symbols = run("nm", "-DC", "--defined-only", "--just-symbols", library)
            self.assertIn(sample, symbols)
            self.assertEqual([line for line in symbols.splitlines() if not re.match(api, line)], [])

    def test_has_sample_settings_that_change_nothing_even_with_every_line_in_force(self):
        sample = (PREFIX / "share/vcl/settings.toml").read_text()
        (WORK / "all.toml").write_text(re.sub(r"(?m)^#(?=\w)", "", sample))

        def values(file):
            listing = run(PREFIX / "bin/vcl", "config", VCL_SETTINGS_FILE=file, XDG_CONFIG_HOME="",
                          XDG_CACHE_HOME="", XDG_STATE_HOME="")
            return dict(re.findall(r'(?m)^(\w+) = (".*") +#', listing))

        defaults = values("/dev/null")
        self.assertEqual(re.findall(r"(?m)^#(\w+) =", sample), list(defaults))
        self.assertEqual(values(str(WORK / "all.toml")), defaults)

    @unittest.skipUnless(shutil.which("systemd-analyze"), "systemd is not installed")
    def test_has_a_sound_and_hardened_unit(self):
        text = (PREFIX / "lib/systemd/system/vcld.service").read_text()
        unit = WORK / "vcld.service"
        unit.write_text(text.replace("ExecStart=vcld", f'ExecStart="{PREFIX}/bin/vcld"'))
        done = attempt("systemd-analyze", "verify", "--recursive-errors=no", unit)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
        run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


class FetchContent(unittest.TestCase):
    def test_takes_the_library_alone_from_a_git_url(self):
        origin = WORK / "origin"
        shutil.copytree(SOURCE, origin, ignore=lambda folder, names: [
            name for name in names if folder == str(SOURCE) and re.match(r"\.|build($|-)", name)])
        run("git", "init", "--initial-branch=main", folder=origin)
        run("git", "add", ".", folder=origin)
        run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All",
            folder=origin)

        build = WORK / "fetched it"
        run("cmake", "-GNinja", "-S", USER, "-B", build, f"-DMGL_URL=file://{origin}")
        commands = run("ninja", "-t", "commands", folder=build)
        self.assertEqual([os.path.basename(shlex.split(line.split(" -o ")[1])[0])
                          for line in commands.splitlines()
                          if " -o " in line and " -c " not in line], ["libmgl.so.0.1.0", "user"])
        own = next(line for line in commands.splitlines() if "user.dir" in line)
        self.assertNotIn("-Wall", own)
        run("cmake", "--build", build)
        MovedTree().assert_is_saxpy(build / "user", build / "_deps/mgl-build/lib")


main()
