"""The whole build, installed and then moved to a path with spaces."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
SCRATCH = tempfile.TemporaryDirectory(prefix="vcl-test-")
WORK = Path(SCRATCH.name)
PREFIX = WORK / "moved here/my tree"


def attempt(*command, folder=WORK, **variables):
    return subprocess.run(
        [str(word) for word in command], env={**os.environ, **variables}, cwd=folder, timeout=800,
        stdin=subprocess.DEVNULL, capture_output=True, text=True)


def run(*command, **more):
    done = attempt(*command, **more)
    if done.returncode != 0:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def install():
    run("cmake", "--install", BUILD, "--prefix", "/first", DESTDIR=str(WORK))
    PREFIX.parent.mkdir()
    (WORK / "first").rename(PREFIX)


def main():
    (WORK / "vendors").mkdir()
    (WORK / "vendors/pocl.icd").write_text("libpocl.so.2\n")
    for name in [name for name in os.environ if name.startswith(("VCL_", "MGL_", "OCL_", "LD_"))]:
        del os.environ[name]
    os.environ.update(
        OCL_ICD_VENDORS=str(WORK / "vendors"), POCL_CACHE_DIR=str(BUILD / "tests/pocl-cache"),
        VCL_SETTINGS_FILE="/dev/null", HOME=str(WORK), XDG_CONFIG_HOME=str(WORK / "config"),
        XDG_CACHE_HOME=str(WORK / "cache"), XDG_STATE_HOME=str(WORK / "state"))
    with SCRATCH:
        unittest.main(argv=sys.argv[:1] + sys.argv[2:], verbosity=2)
