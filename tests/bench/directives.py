"""The translator's speed, and directives beside code by hand. docs/pragmas.md has both."""

import array
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import platforms
from machines import BenchError, Command
from platforms import BUILD, ROOT, Platform
from report import Figures, table
from settings import Settings, note

MGLC = BUILD / "bin/mglc"
EXAMPLES = ROOT / "share/examples/directives"


def _in_turns(ways: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """The median of each. They alternate, so that a change in the machine's load hits all alike."""
    samples = [[way() for way in ways] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples)]


def _timer(command: Command, platform: Platform = Platform({})) -> Callable[[], float]:
    def seconds() -> float:
        start = time.perf_counter()
        platform.client.run(command, platform.env)
        return time.perf_counter() - start
    return seconds


def _program_of(tasks: int) -> str:
    """One function with that many tasks on 10 kernels, and a wait after every tenth."""
    lines = ["#include <vector>"]
    for kernel in range(10):
        lines += [f"#pragma mgl kernel target(opencl) implements(k{kernel})",
                  f"kernel void k{kernel}(global const float* a, global float* b, float c) {{",
                  "  b[get_global_id(0)] = c * a[get_global_id(0)];", "}"]
    lines += ["int main(int n, char**) {", "  std::vector<float> a(n), b(n);"]
    for task in range(tasks):
        lines += ["#pragma mgl task input(a) output(b[0:n]) global(n)",
                  f"  k{task % 10}(a, b, {task});"] + ["#pragma mgl taskwait"] * (task % 10 == 9)
    return "\n".join([*lines, "}", ""])


def translation(settings: Settings) -> Figures:
    """mglc --translate beside g++ -O0 on what it writes"""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        sources = {f"`{path.name}`": path for path in sorted(EXAMPLES.glob("*.cpp"))}
        for tasks in (100, 300, 1000):
            sources[f"{tasks} tasks"] = Path(folder) / f"tasks{tasks}.cpp"
            sources[f"{tasks} tasks"].write_text(_program_of(tasks))
        translated = Path(folder) / "translated.cpp"
        for name, source in sources.items():
            note(name)
            translating, compiling = _in_turns(
                [_timer([MGLC, "--translate", source, "-o", translated]),
                 _timer(["g++", "-std=gnu++20", "-fopenmp", f"-I{ROOT}/mgl/include", "-c",
                         translated, "-o", "/dev/null"])], settings.rounds)
            rows.append([name, f"{1000 * translating:.0f}", f"{1000 * compiling:.0f}",
                         f"{translating / compiling:.2f}"])
    return [table(["source", "translating, ms", "compiling, ms", "ratio"], rows)]


def _stencil_row(name: str, platform: Platform, rounds: int) -> list[str]:
    """Whole processes, each of which reads a matrix, smooths it and writes it."""
    side, steps = 2048, 2000
    note(name)
    with tempfile.TemporaryDirectory() as folder:
        source, ours, ports = (Path(folder) / file for file in ("source", "ours", "ports"))
        numbers = random.Random(1)
        source.write_bytes(array.array("f", (numbers.random() for _ in range(side * side))))
        ways = [_timer([BUILD / "examples/directives-stencil", side, side, steps, source, ours],
                       platform),
                _timer([BUILD / "bin/shoc-stencil2d", f"--rows={side}", f"--cols={side}",
                        f"--iterations={steps}", "--warmupPasses=0", "--no-check",
                        "--weights=0.2,0.15,0.05", f"--input={source}", f"--output={ports}"],
                       platform)]
        _in_turns(ways, 1)  # fills the driver's cache of kernels
        in_directives, ported = _in_turns(ways, rounds)
        if ours.read_bytes() != ports.read_bytes():
            raise BenchError("the two stencils disagree")
    return [name, f"{in_directives:.2f}", f"{ported:.2f}",
            f"{100 * (in_directives / ported - 1):+.1f}%"]


def _loop_rows(rounds: int) -> list[list[str]]:
    """One process times both ways in turns, and fails if their results differ."""
    note("parallel loops")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "by_hand"
        native = Platform(platforms.pocl())
        native.client.run([MGLC, "-O2", ROOT / "tests/mglc/speed/by_hand.cpp", "-o", program], {})
        output = native.client.run([program, rounds], native.env)
    return [[name, f"{float(loop):.3f}", f"{float(by_hand):.3f}",
             f"{100 * (float(loop) / float(by_hand) - 1):+.1f}%"]
            for name, by_hand, loop in (line.split(";") for line in output.splitlines())]


def stencil(settings: Settings) -> Figures:
    """the stencil in directives beside shoc-stencil2d, and parallel loops beside kernels"""
    rows = [_stencil_row("native", Platform(platforms.pocl()), settings.rounds)]
    with platforms.vcl_remote(3, {**platforms.pocl(), "POCL_MAX_PTHREAD_COUNT": "1"}) as remote:
        rows.append(_stencil_row("3 nodes", remote, settings.rounds))
    return [table(["platform", "directives, s", "port, s", "difference"], rows),
            table(["loop", "parallel for, s", "by hand, s", "difference"],
                  _loop_rows(settings.rounds))]
