"""Files that version 1 of each format wrote, in v1/, against today's programs.

The samples of the program binary and of MGL's speeds file are beside their readers' tests.
"""
import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1))
SAMPLES = Path(__file__).parent / "v1"
VCL = BUILD / "bin/vcl"


def run(*command, **variables):
    own = {name: value for name, value in os.environ.items() if not name.startswith("VCL_")}
    own |= {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "MGL_SPEEDS": "off",
            "VCL_SETTINGS_FILE": "/dev/null", "POCL_CACHE_DIR": str(BUILD / "tests/pocl-cache")}
    return subprocess.run(command, env=own | variables, check=True, capture_output=True, text=True,
                          timeout=200)


def fields(value, path=""):
    """Every leaf's path and kind."""
    if isinstance(value, dict):
        return set().union(*(fields(item, f"{path}.{name}") for name, item in value.items()))
    if isinstance(value, list):
        return set().union({(path, "list")}, *(fields(item, path + "[]") for item in value))
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {(path, "any" if path.endswith("temperature") or value is None else kind)}


class Version1(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_has_all_of(self, sample, output):
        old = json.loads((SAMPLES / sample).read_text())
        self.assertEqual(fields(old) - fields(json.loads(output)), set())

    def test_a_key_file_is_taken(self):
        key = self.folder / "key"
        shutil.copy(SAMPLES / "key.txt", key)
        key.chmod(0o600)
        self.assertIn("main", run(VCL, "keygen", "--list", key).stdout)

    def test_a_settings_file_gives_the_same_values(self):
        shown = run(VCL, "config", VCL_SETTINGS_FILE=str(SAMPLES / "settings.toml"))
        self.assertEqual(shown.stderr, "")

        def values(text):
            return {line.split("#")[0].strip() for line in text.splitlines()}
        expected = values((SAMPLES / "settings.txt").read_text())
        self.assertEqual(expected - values(shown.stdout), set())

    def test_the_ports_json_and_the_profile_keep_their_fields(self):
        profile = self.folder / "profile.csv"
        for port in ("fft", "stencil2d"):
            done = run(VCL, "run", "--local", "1", "--", BUILD / f"bin/shoc-{port}", "--json",
                       "--passes=1", "--precision=single", "--iterations=2",
                       MGL_PROFILE=str(profile))
            self.assert_has_all_of(f"{port}.json", done.stdout)
        old, new = (next(csv.reader(file.read_text().splitlines()))
                    for file in (SAMPLES / "profile.csv", profile))
        self.assertEqual(new[:len(old)], old)

    def test_the_status_keeps_its_fields(self):
        script = shlex.join([str(BUILD / "tests/bin/icd-client"), "stay"]) + (
            " > held & until grep -q holding held; do sleep 0.05; done; "
            f"{shlex.quote(str(VCL))} status --json; kill $!")
        done = run(VCL, "run", "--local", "1", "--", "sh", "-c",
                   f"cd {shlex.quote(str(self.folder))}; {script}")
        self.assert_has_all_of("status.json", done.stdout)


unittest.main()
