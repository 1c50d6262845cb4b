"""The ports on a real device: what VCL adds to the FFT, and our kernels beside SHOC's."""

import contextlib
import math
import statistics
from collections.abc import Sequence

import platforms
from machines import HERE, BenchError
from platforms import Platform
from report import Figures, Plot, table
from settings import Settings, note

LONG_RUN = 10.0  # seconds
# One core is the device, which leaves the others to the host, as a GPU would.
DRIVER = {**platforms.pocl(), "POCL_MAX_PTHREAD_COUNT": "1"}


def _fft_seconds(platform: Platform, iterations: int) -> float:
    """On the paper's buffer of 100 MB, its copy to the device included."""
    return platform.port("shoc-fft", ["--MB=100", f"--iterations={iterations}"]).total


def _iterations_in(seconds: float) -> int:
    trial = Platform(DRIVER).port("shoc-fft", ["--MB=100", "--iterations=4"], passes=3)
    return math.ceil(seconds / (trial.compute / 4))


def _percent_over(seconds: float, native: float) -> float:
    return 100 * (seconds / native - 1)


def _mean_and_error(values: Sequence[float]) -> str:
    error = statistics.stdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):+.2f}% with a standard error of {error:.2f}"


def paired(settings: Settings) -> Figures:
    """the FFT on one remote node against the native driver, in pairs of long runs"""
    iterations = _iterations_in(1.1 * LONG_RUN)
    flags = ["--MB=100", f"--iterations={iterations}"]
    pairs = []
    with platforms.vcl_remote(1, DRIVER) as remote:
        for pair in range(max(2, settings.rounds)):
            note(f"pair {pair + 1}")
            step = -1 if pair % 2 else 1  # they take turns to go first
            runs = [each.port("shoc-fft", flags) for each in (Platform(DRIVER), remote)[::step]]
            pairs.append(runs[::step])
    overheads = [_percent_over(far.total, near.total) for near, far in pairs]
    copies = [100 * (far.total - far.compute - near.total + near.compute) / near.total
              for near, far in pairs]
    natives = [near.total for near, _ in pairs]
    rows = [[number, f"{near.total:.2f}", f"{far.total:.2f}", f"{overhead:+.2f}%"]
            for number, ((near, far), overhead) in enumerate(zip(pairs, overheads), 1)]
    return [table(["pair", "native, s", "remote, s", "overhead"], rows),
            f"With {iterations} iterations a run, the mean overhead is "
            f"{_mean_and_error(overheads)} (paper: 2.73%). The transfers' part of it is "
            f"{_mean_and_error(copies)}. The native runs differ by a standard deviation of "
            f"{100 * statistics.stdev(natives) / statistics.mean(natives):.2f}%."]


def by_length(_: Settings) -> Figures:
    """the paper's Figure 1: the FFT's overhead on a local and a remote device"""
    shortest = _iterations_in(LONG_RUN / 8)
    lengths = [shortest * factor for factor in (1, 2, 4, 8)]
    with contextlib.ExitStack() as stack:
        ways = {"native": Platform(DRIVER),
                "local": stack.enter_context(platforms.vcl("auto", [HERE], DRIVER)),
                "remote": stack.enter_context(platforms.vcl_remote(1, DRIVER))}
        runs = []
        for length in lengths:
            note(f"{length} iterations")
            runs.append({name: _fft_seconds(platform, length) for name, platform in ways.items()})
    curves = {name: [(length, _percent_over(run[name], run["native"]))
                     for length, run in zip(lengths, runs)] for name in ("local", "remote")}
    paper = {"paper's mean, local": 0.31, "paper's mean, remote": 2.73}
    return [Plot("fft-overhead", "FFT: time above the native driver's", "iterations", "%", curves,
                 {name: [(lengths[0], mean), (lengths[-1], mean)] for name, mean in paper.items()}),
            table(["iterations", *(f"{name}, s" for name in ways)],
                  ([length, *(f"{seconds:.2f}" for seconds in run.values())]
                   for length, run in zip(lengths, runs)))]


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
