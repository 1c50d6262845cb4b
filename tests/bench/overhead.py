"""The ports on a real device: what VCL adds to the FFT, and our kernels beside SHOC's."""

import csv
import dataclasses
import math
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import platforms
from machines import HERE, BenchError
from platforms import Platform
from report import Figures, Plot, table
from settings import Settings, note

LONG_RUN = 10.0  # seconds
# One core is the device, which leaves the others to the host, as a GPU would.
DRIVER = {**platforms.pocl(), "POCL_MAX_PTHREAD_COUNT": "1"}


@dataclasses.dataclass(frozen=True)
class FftRun:
    """A shared machine's kernels vary in speed by far more than VCL costs. The time that is not
    spent in them is steady, and holds every copy, message and wait that VCL adds."""

    total: float
    outside_kernels: float

    def longer_than(self, native: "FftRun") -> float:
        return 100 * (self.total - native.total) / native.total

    def idler_than(self, native: "FftRun") -> float:
        return 100 * (self.outside_kernels - native.outside_kernels) / native.total


def _fft(platform: Platform, iterations: int) -> FftRun:
    """On the paper's buffer of 100 MB, its copy to the device included."""
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile.csv"
        profiled = Platform({**platform.env, "MGL_PROFILE": str(profile)}, platform.client)
        total = profiled.port("shoc-fft", ["--MB=100", f"--iterations={iterations}"]).total
        tasks = list(csv.DictReader(profile.read_text().splitlines()))
    # The timed pass runs from the last copy to the last check.
    first, last = (max(i for i, task in enumerate(tasks) if task["name"] == name)
                   for name in ("copy", "compare_halves"))
    in_kernels = sum(float(task["end"]) - float(task["start"]) for task in tasks[first:last + 1])
    return FftRun(total, total - in_kernels)


def _iterations_in(seconds: float) -> int:
    flags = ["--MB=100", "--iterations=2", "--no-check"]
    trial = Platform(DRIVER).port("shoc-fft", flags, passes=3)
    return math.ceil(seconds / (trial.compute / 2))


def _mean_and_error(percents: Sequence[float]) -> str:
    error = statistics.stdev(percents) / math.sqrt(len(percents))
    return f"{statistics.mean(percents):+.2f}% ± {error:.2f}"


def paired(settings: Settings) -> Figures:
    """the FFT on one remote node against the native driver, in pairs of long runs"""
    iterations = _iterations_in(1.2 * LONG_RUN)
    pairs = []
    with platforms.vcl_remote(1, DRIVER) as remote:
        for pair in range(max(2, settings.rounds)):
            note(f"pair {pair + 1}")
            step = -1 if pair % 2 else 1  # they take turns to go first
            runs = [_fft(way, iterations) for way in (Platform(DRIVER), remote)[::step]]
            pairs.append(runs[::step])
    rows = [[number, f"{near.total:.2f}", f"{far.total:.2f}", f"{far.longer_than(near):+.2f}%",
             f"{near.outside_kernels * 1e3:.0f}", f"{far.outside_kernels * 1e3:.0f}",
             f"{far.idler_than(near):+.2f}%"] for number, (near, far) in enumerate(pairs, 1)]
    rows.append(["mean", "", "", _mean_and_error([far.longer_than(near) for near, far in pairs]),
                 "", "", _mean_and_error([far.idler_than(near) for near, far in pairs])])
    return [table(["pair", "native, s", "remote, s", "difference", "outside kernels: native, ms",
                   "remote, ms", "difference"], rows),
            f"Runs of {iterations} iterations. Means are given with their standard errors."]


def by_length(_: Settings) -> Figures:
    """the paper's Figure 1: the FFT's overhead on a local and a remote device"""
    shortest = _iterations_in(LONG_RUN / 16)
    runs = {}
    with (platforms.vcl("auto", [HERE], DRIVER) as local,
          platforms.vcl_remote(1, DRIVER) as remote):
        for length in (shortest * factor for factor in (1, 2, 4, 8)):
            note(f"{length} iterations")
            runs[length] = {"native": _fft(Platform(DRIVER), length),
                            "local": _fft(local, length), "remote": _fft(remote, length)}
    curves = {way: [(length, run[way].idler_than(run["native"])) for length, run in runs.items()]
              for way in ("local", "remote")}
    paper = {"paper's mean, local": 0.31, "paper's mean, remote": 2.73}
    return [Plot("fft-overhead", "FFT: time added outside kernels", "iterations",
                 "% of the native run", curves,
                 {name: [(min(runs), mean), (max(runs), mean)] for name, mean in paper.items()}),
            table(["iterations", "native, s", "local, s", "remote, s", "added, local", "remote"],
                  ([length, *(f"{each.total:.2f}" for each in run.values()),
                    *(f"{run[way].idler_than(run['native']):+.2f}%" for way in curves)]
                   for length, run in runs.items()))]


def kernels(settings: Settings) -> Figures:
    """our kernels beside SHOC's on the native driver (needs --shoc)"""
    if settings.shoc is None:
        raise BenchError("give --shoc a checkout of SHOC")
    native = Platform(platforms.pocl())
    rows = []
    for name, iterations in (("fft", 2), ("stencil2d", 20)):
        theirs = settings.shoc / "src/opencl/level1" / name / f"{name}.cl"
        for size in (1, 2):
            for precision in ("single", "double"):
                flags = [f"--size={size}", f"--iterations={iterations}"]
                own, shoc = (native.port(f"shoc-{name}", each, precision, settings.rounds).gflops
                             for each in (flags, [*flags, f"--shoc-kernel={theirs}"]))
                rows.append([f"`shoc-{name} -s {size}`", precision, f"{own:.1f}", f"{shoc:.1f}",
                             f"{own / shoc:.1f}"])
    return [table(["program", "precision", "ours, GFLOP/s", "SHOC's kernel", "ratio"], rows)]
