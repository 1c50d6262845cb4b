"""What the Debian packages hold. clean_root.sh installs them."""

import shutil
import unittest

from installed import BUILD, WORK, main, run


def package(name):
    return next(WORK.glob(f"vcl-{name}_*.deb"))


def files_of(name):
    """Each with its mode and owner."""
    rows = [line.split() for line in run("dpkg-deb", "--contents", package(name)).splitlines()]
    return {row[5].removeprefix("."): row[:2] for row in rows if not row[5].endswith("/")}


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "this is not Debian")
class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", WORK)

    def test_are_one_for_each_component_and_share_no_file(self):
        names = ["analyser"] * (BUILD / "lib/vcl").exists() + ["client", "daemon", "dev"]
        self.assertEqual(sorted(path.name.split("_")[0] for path in WORK.glob("*.deb")),
                         [f"vcl-{name}" for name in names])
        files = [files_of(name) for name in names]
        self.assertEqual(sum(map(len, files)), len(set().union(*files)))
        for path, (mode, owner) in (entry for part in files for entry in part.items()):
            self.assertIn(mode, ("-rw-r--r--", "-rwxr-xr-x", "lrwxrwxrwx"), path)
            self.assertEqual(owner, "root/root")

    def test_put_things_where_debian_looks(self):
        for name, paths in {
                "client": ["/etc/OpenCL/vendors/vcl.icd", "/etc/vcl/settings.toml", "/usr/bin/vcl",
                           "/usr/share/man/man1/vcl-run.1.gz",
                           "/usr/share/zsh/vendor-completions/_vcl"],
                "daemon": ["/usr/bin/vcld", "/lib/systemd/system/vcld.service", "/etc/default/vcld",
                           "/usr/share/bash-completion/completions/vcld"],
                "dev": ["/usr/include/mgl/mgl.hpp", "/usr/include/CL/cl_vcl.h"]}.items():
            self.assertEqual(set(paths) - set(files_of(name)), set())

    def test_need_no_llvm_on_a_node_or_a_client(self):
        for name in "client", "daemon":
            needs = run("dpkg-deb", "--field", package(name), "Depends", "Recommends")
            self.assertIn("libssl3", needs)
            self.assertNotRegex(needs, "llvm|clang|pocl|vcl-dev")


main()
