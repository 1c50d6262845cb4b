#!/usr/bin/env python3
"""Run piglit's OpenCL tests on the native driver, and those that pass again through VCL.

The daemon runs in a mount namespace where piglit's folder is empty, if the machine allows one.
The exit status is 0 if every test that passes natively also passes through VCL.
"""
import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PROGRAM_GROUPS = ["api", "custom", "program"]  # each test is a program
SCRIPT_GROUPS = ["build", "execute"]  # each is a file that cl-program-tester reads


@dataclass
class Test:
    name: str
    command: list[str]


@dataclass
class Verdict:
    result: str
    output: str


def find_tests(piglit: Path, group: str) -> list[Test]:
    tester = piglit / "bin/cl-program-tester"
    if group in PROGRAM_GROUPS:
        return [Test(program.name.removeprefix("cl-").replace("-", "/", 1), [str(program)])
                for program in sorted(piglit.glob(f"bin/cl-{group}-*")) if program != tester]
    scripts = piglit / "tests/cl/program"
    found = [*(scripts / group).rglob("*.cl"), *(scripts / group).rglob("*.program_test")]
    return [Test(str(script.relative_to(scripts)), [str(tester), str(script)])
            for script in sorted(found)]


def judge(command: list[str], piglit: Path, environment: dict[str, str]) -> Verdict:
    try:
        done = subprocess.run(command, cwd=piglit, env=os.environ | environment, timeout=120,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace")
    except subprocess.TimeoutExpired as late:
        return Verdict("timeout", (late.stdout or b"").decode(errors="replace"))
    result = "no result"
    for line in done.stdout.splitlines():
        if line.startswith("PIGLIT: "):
            result = json.loads(line.removeprefix("PIGLIT: ")).get("result", result)
    if done.returncode != 0:
        result += f", status {done.returncode}"
    return Verdict(result, done.stdout)


def hiding(folder: Path) -> list[str]:
    """The words that run a command with `folder` hidden from it."""
    words = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []),
             "sh", "-c", 'mount -t tmpfs hidden "$0" && exec "$@"', str(folder)]
    if subprocess.run([*words, "true"], capture_output=True).returncode == 0:
        return words
    print("note: no mount namespace is allowed here, so the daemon can see piglit's files")
    return []


@contextlib.contextmanager
def node(build: Path, piglit: Path, key: Path) -> Iterator[str]:
    """Starts a daemon, and yields its address."""
    ready, ready_for_daemon = os.pipe()
    command = ["setpriv", "--pdeathsig", "KILL", f"{build}/bin/vcld", "--key-file", str(key),
               "--listen", "127.0.0.1:0", "--ready-fd", str(ready_for_daemon)]
    with subprocess.Popen(hiding(piglit) + command, cwd=key.parent, pass_fds=[ready_for_daemon],
                          env=os.environ | {"VCL_LOG": "error", "VCL_USAGE_SIZE": "0"}) as daemon:
        try:
            os.close(ready_for_daemon)
            with open(ready) as answer:
                address = answer.readline().strip()
            if not address:
                sys.exit("vcld did not start")
            yield address
        finally:
            daemon.terminate()


@contextlib.contextmanager
def cluster(build: Path, piglit: Path, merge: bool) -> Iterator[dict[str, str]]:
    """Starts the nodes, and yields the settings that lead to them."""
    with contextlib.ExitStack() as stack:
        key = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "key"
        subprocess.run([build / "bin/vcl", "keygen", key], check=True, capture_output=True)
        nodes = [stack.enter_context(node(build, piglit, key)) for _ in range(3 if merge else 1)]
        yield {"VCL_NODES": ",".join(nodes), "VCL_KEY_FILE": str(key),
               "VCL_SETTINGS_FILE": os.devnull, "VCL_MERGE": "always" if merge else "off"}


def main() -> int:
    groups = PROGRAM_GROUPS + SCRIPT_GROUPS
    parser = argparse.ArgumentParser(prog="./dev piglit", description=__doc__)
    parser.add_argument("--group", action="append", choices=groups, help="default: all")
    parser.add_argument("--match", default="", metavar="REGEX", help="only tests with such names")
    parser.add_argument("--merge", action="store_true",
                        help="use the merged device of three nodes, and split whenever it is safe")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--piglit", type=Path, metavar="FOLDER", help="default: Debian's",
                        default=next(Path("/usr/lib").glob("*/piglit"), Path("/usr/lib/piglit")))
    args = parser.parse_args()
    build, piglit = args.build.resolve(), args.piglit.resolve()

    tests = [test for group in args.group or groups for test in find_tests(piglit, group)
             if re.search(args.match, test.name)]
    if not tests:
        sys.exit(f"no test in {piglit} matches")

    with cluster(build, piglit, args.merge) as settings, ThreadPoolExecutor(args.jobs) as pool:
        def compare(test: Test) -> bool | None:
            """Whether it passes through VCL; None if it does not pass natively."""
            native = {"PIGLIT_SOURCE_DIR": str(piglit)}
            if judge(test.command, piglit, native).result != "pass":
                return None
            remote = judge([f"{build}/bin/vcl", "run", "--", *test.command], piglit,
                           native | settings)
            if remote.result != "pass":
                print(f"--- {test.name} through VCL: {remote.result}\n{remote.output[-3000:]}")
            return remote.result == "pass"

        counted = [passed for passed in pool.map(compare, tests) if passed is not None]

    print(f"{sum(counted)} pass through VCL, of {len(counted)} that pass natively "
          f"({len(tests)} were run)")
    return 0 if counted and all(counted) else 1


if __name__ == "__main__":
    sys.exit(main())
