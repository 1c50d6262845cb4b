"""What an MGL task costs, beside StarPU's and beside a bare launch."""

import functools
import re
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import platforms
from machines import HERE, BenchError
from platforms import BUILD
from report import Figures, table
from settings import Settings, note

FEW, MANY = 100_000, 1_000_000
SHAPES = ("independent", "chain")


def _tasks(backend: str, shape: str, count: int) -> tuple[float, float]:
    """Microseconds for each task, and the peak resident MiB."""
    time, kib = HERE.run([BUILD / "tests/bin/bench-tasks", backend, shape, count],
                         platforms.pocl()).split()
    return float(time), float(kib) / 1024


def _time(backend: str, shape: str) -> float:
    return _tasks(backend, shape, FEW)[0]


def _starpu(name: str, buffers: int) -> float:
    """With one buffer, which every task writes, StarPU's tasks form a chain."""
    program = next(Path("/usr/lib").glob(f"*/starpu/examples/{name}"), None)
    if program is None:
        raise BenchError("StarPU's examples are missing: install starpu-examples")
    with tempfile.TemporaryDirectory() as home:
        report = HERE.run(["sh", "-c", 'exec "$@" 2>&1', "sh", program, "-i", FEW, "-b", buffers],
                          {"STARPU_HOME": home, "STARPU_NOPENCL": "0", "STARPU_SILENT": "1"})
    time = re.search(r"^Per task: ([\d.]+) usecs", report, re.MULTILINE)
    if time is None:
        raise BenchError(f"{name} printed no time: {report}")
    return float(time[1])


def _spread(times: list[float]) -> str:
    return f"{statistics.median(times):.2f} ({min(times):.2f} to {max(times):.2f})"


def cost(settings: Settings) -> Figures:
    """an empty MGL task, beside StarPU's and a bare launch"""
    runs: dict[str, Callable[[], float]] = {}
    runs["bare launch"] = functools.partial(_time, "bare", "chain")
    for buffers, shape in enumerate(SHAPES):
        for backend in ("host", "opencl"):
            runs[f"MGL {backend}, {shape}"] = functools.partial(_time, backend, shape)
        for name in ("async_tasks_overhead", "tasks_overhead"):
            runs[f"StarPU {name}, {shape}"] = functools.partial(_starpu, name, buffers)
    times: dict[str, list[float]] = {name: [] for name in runs}
    for round_ in range(settings.rounds):
        note(f"round {round_ + 1} of {settings.rounds}")
        for name, run in runs.items():
            times[name].append(run())

    median = {name: statistics.median(values) for name, values in times.items()}
    targets = {}
    for shape in SHAPES:
        starpu = min(time for name, time in median.items()
                     if name.startswith("StarPU") and name.endswith(shape))
        targets[f"MGL host, {shape}"] = f"{starpu / 2:.2f}"
        targets[f"MGL opencl, {shape}"] = f"{median['bare launch'] + 2:.2f}"
    return [table(["empty task", "us, median (range)", "target"],
                  ([name, _spread(times[name]), targets.get(name, "")] for name in sorted(times)))]


def growth(settings: Settings) -> Figures:
    """time and memory from 100,000 MGL tasks to 1,000,000"""
    rows = []
    for backend in ("host", "opencl"):
        for shape in SHAPES:
            note(f"{backend}, {shape}")
            rounds = [_tasks(backend, shape, FEW) + _tasks(backend, shape, MANY)
                      for _ in range(settings.rounds)]
            few, few_peak, many, many_peak = map(statistics.median, zip(*rounds, strict=True))
            rows.append([f"{backend}, {shape}", f"{few:.2f}", f"{many:.2f}", f"{few_peak:.1f}",
                         f"{many_peak:.1f}"])
    return [table(["tasks", "us each of 100,000", "of 1,000,000", "peak MiB at 100,000",
                   "at 1,000,000"], rows)]
