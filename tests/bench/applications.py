"""Others' programs, unmodified: natively, and under tls over links of 0.1 and 1 ms."""

import contextlib
import hashlib
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import platforms
from latency import MS, Samples, medians_of
from machines import HERE, BenchError, Command
from platforms import ROOT, Platform
from report import Figures, table
from settings import Settings, note

TEN_GIGABITS = 1.25e9  # bytes a second
DELAYS = {"0.1 ms": 0.1, "1 ms": 1.0}


def workload(name: str, *arguments: object) -> Command:
    return ["/usr/bin/python3", ROOT / "tests/workloads" / name, *arguments]


HASHCAT: Command = [
    "hashcat", "--force", "--quiet", "--potfile-disable", "--restore-disable", "--logfile-disable",
    "--markov-disable", "-O", "-m", 0, "-a", 3,
    hashlib.md5(b"zzzzxq7").hexdigest(), "?l?l?l?l?l?l?d"]  # among the last that the mask gives
FFMPEG: Command = [
    "ffmpeg", "-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl",
    "-f", "lavfi", "-i", "testsrc2=size=640x360:duration=12", "-vf",
    "format=rgba,hwupload,avgblur_opencl,sobel_opencl,hwdownload,format=rgba",
    "-f", "framemd5", "-"]
PROGRAMS = {"hashcat": HASHCAT, "FFmpeg": FFMPEG, "PyOpenCL": workload("arrays.py", 1 << 19, 500),
            "OpenCV": workload("vision.py"), "CLBlast's GEMM": workload("gemm.py")}


@contextlib.contextmanager
def _columns() -> Iterator[dict[str, Platform]]:
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(platforms.vcl("tls", [HERE], platforms.pocl()))
        yield {"native": stack.enter_context(platforms.native()),
               **{name: stack.enter_context(platforms.behind_link(node, delay, TEN_GIGABITS))
                  for name, delay in DELAYS.items()}}


def _mean_kernel(command: Command, platform: Platform) -> float:
    """Seconds, by a trace."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        HERE.run(command, {**platform.env, "VCL_TRACE": str(trace)})
        events = json.loads(trace.read_text())["traceEvents"]
    lengths: list[float] = [event["dur"] for event in events if event.get("cat") == "kernel"]
    if not lengths:
        raise BenchError(f"{command[0]} ran no kernel")
    return statistics.mean(lengths) * 1e-6


def _row(name: str, columns: dict[str, Platform], rounds: int) -> list[str]:
    command = PROGRAMS[name]
    note(f"{name}, to fill the caches")
    expected = HERE.run(command, columns["native"].env)
    HERE.run(command, columns["1 ms"].env)
    kernel = _mean_kernel(command, columns["0.1 ms"])
    samples = Samples()
    for round_ in range(rounds):
        note(f"{name}, round {round_ + 1} of {rounds}")
        for column in list(columns)[::-1 if round_ % 2 else 1]:
            start = time.monotonic()
            output = HERE.run(command, columns[column].env)
            samples.add({column: time.monotonic() - start})
            if not output or output != expected:
                raise BenchError(f"{name} gave another output, {column}")
    times = samples.medians()
    row = [name, f"{kernel / MS:.1f}", f"{times['native']:.2f}"]
    for column in DELAYS:
        ratios = [ours / native for ours, native in zip(samples[column], samples["native"])]
        row += [f"{times[column]:.2f}", f"{statistics.median(ratios) - 1:+.1%}"]
    return row


def real(settings: Settings) -> Figures:
    """hashcat, FFmpeg, PyOpenCL, OpenCV and CLBlast: native, and under tls over 0.1 and 1 ms"""
    with _columns() as columns:
        rows = [_row(name, columns, settings.rounds) for name in PROGRAMS]
    header = ["program", "mean kernel, ms", "native, s",
              *(cell for name in DELAYS for cell in (f"{name}, s", "added"))]
    return [table(header, rows), f"The links are simulated. {medians_of(settings.rounds)}"]


def small_loops(settings: Settings) -> Figures:
    """two PyOpenCL loops of tiny commands, on the same platforms"""
    loops = ["`a += 1`", "a blocking write of 1 KiB"]
    with _columns() as columns:
        samples = {column: Samples() for column in columns}
        for _ in range(settings.rounds):
            for column, platform in columns.items():
                seconds = map(float, HERE.run(workload("small_loops.py"), platform.env).split())
                samples[column].add(dict(zip(loops, seconds, strict=True)))
    times = {column: found.medians() for column, found in samples.items()}
    rows = [[loop, *(f"{found[loop] / MS:.1f}" for found in times.values()),
             f"{times['1 ms'][loop] / times['native'][loop]:.2f}"] for loop in loops]
    return [table(["ms for 1,000 x", *times, "1 ms / native"], rows),
            f"The links are simulated. {medians_of(settings.rounds)}"]
