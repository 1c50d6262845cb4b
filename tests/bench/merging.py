"""The merged device under `auto`, against the best single device."""

import contextlib
import dataclasses
import os
import statistics
from collections.abc import Iterator, Sequence

import machines
import platforms
from machines import BenchError, Environment, Machine
from model import FAST
from platforms import BUILD, Platform
from report import Figures, table
from settings import Settings, note


@dataclasses.dataclass(frozen=True)
class Program:
    title: str
    workload: str  # "nbody", or one of one_device.cpp's
    size: int
    launches: int

    def items(self) -> int:
        return self.size if self.workload == "nbody" else self.size ** 2

    def run(self, platform: Platform, merge: bool) -> tuple[float, str]:
        """Its seconds from the first upload to the last download, and its result."""
        command = ([f"{BUILD}/examples/nbody"] if self.workload == "nbody" else
                   [f"{BUILD}/tests/bin/bench-one-device", self.workload])
        env = {**platform.env, "VCL_MERGE": "auto" if merge else "off"}
        words = platform.client.run([*command, self.size, self.launches], env).split()
        return float(words[0]), words[-1]


def _pinned(core: int) -> Machine:
    return dataclasses.replace(machines.HERE, core=core)


def _pairs(program: Program, platform: Platform, rounds: int) -> tuple[float, float, float]:
    """The median seconds on one device and on the merged one, and the median of their ratios."""
    note(program.title)
    results = {program.run(platform, merge)[1] for merge in (False, True)}  # fills the caches
    if len(results) != 1:
        raise BenchError(f"{program.title} gives another result on the merged device: {results}")
    pairs = [[program.run(platform, merge)[0] for merge in (False, True)] for _ in range(rounds)]
    return (statistics.median(one for one, _ in pairs),
            statistics.median(many for _, many in pairs),
            statistics.median(one / many for one, many in pairs))


def real(settings: Settings) -> Figures:
    """the merged device on two real nodes with one core each"""
    programs = [Program("N-body, 16,384 bodies, 8 steps", "nbody", 16384, 8),
                Program("one matrix product, 1,280 x 1,280", "product", 1280, 1),
                Program("stencil, 2,048 x 2,048, 300 steps", "stencil", 2048, 300),
                Program("100 transposes, 1,024 x 1,024", "transposes", 1024, 100),
                Program("50 x upload, scale and download 16 MiB", "streams", 2048, 50),
                Program("100,000 tiny launches", "launches", 32, 100_000),
                Program("10,000 tiny launches, each awaited", "waits", 32, 10_000)]
    nodes = [_pinned(core) for core in sorted(os.sched_getaffinity(0))[:2]]
    with platforms.vcl("tcp", nodes, {**platforms.pocl(), "POCL_MAX_PTHREAD_COUNT": "1"}) as two:
        rows = [(program.title, *_pairs(program, two, settings.rounds)) for program in programs]
    return [table(["program", "one node, s", "merged, s", "speed-up"],
                  ([title, f"{alone:.3f}", f"{merged:.3f}", f"{ratio:.2f}"]
                   for title, alone, merged, ratio in rows))]


@contextlib.contextmanager
def _cluster(drivers: Sequence[Environment]) -> Iterator[Platform]:
    with (machines.network(1 + len(drivers), FAST) as (client, *nodes),
          platforms.vcl("tcp", nodes, drivers, client) as platform):
        yield platform


def _simulated_rows(program: Program, launch_seconds: float,
                    clusters: Sequence[Sequence[int]]) -> Iterator[list[str]]:
    """`launch_seconds` is on the fastest device, which is what the others are compared with."""
    pace = launch_seconds * 1e9 / program.items()
    with _cluster([platforms.paced(pace)]) as one:
        alone = program.run(one, False)[0]
    for speeds in clusters:
        note(f"{program.title} on {len(speeds)} nodes")
        with _cluster([platforms.paced(pace * max(speeds) / speed) for speed in speeds]) as many:
            dataclasses.replace(program, launches=0).run(many, True)  # fills the caches
            # The shorter a run's parts, the more this machine's own delays disturb it.
            rounds = 3 if len(set(speeds)) == 1 else 1
            merged = statistics.median(program.run(many, True)[0] for _ in range(rounds))
        devices = str(len(speeds)) if len(set(speeds)) == 1 else ":".join(map(str, speeds))
        yield [program.title, devices, f"{alone:.2f}", f"{merged:.2f}", f"{alone / merged:.2f}",
               f"{sum(speeds) / max(speeds):.2f}"]


def simulated(_: Settings) -> Figures:
    """simulated: the merged device on up to 32 nodes, and on unequal ones"""
    unequal = (1, 1, 4, 16)
    cases: list[tuple[Program, float, Sequence[Sequence[int]]]] = [
        (Program("N-body, 65,536 bodies, 2 steps", "nbody", 1 << 16, 2), 10, [[1] * 8, unequal]),
        (Program("N-body, 65,536 bodies, 12 steps", "nbody", 1 << 16, 12), 10, [[1] * 32]),
        (Program("one matrix product, 2,048 x 2,048", "product", 2048, 1), 30,
         [[1] * 8, [1] * 32, unequal]),
        (Program("5 matrix products, 2,048 x 2,048", "product", 2048, 5), 30, [[1] * 32]),
        (Program("stencil, 8K x 8K, 20,000 steps", "stencil", 8192, 20_000), 0.005,
         [[1] * 4, unequal])]
    rows = [row for case in cases for row in _simulated_rows(*case)]
    return [table(["program", "nodes, or their speeds", "best device, s", "merged, s", "speed-up",
                   "ideal"], rows)]
