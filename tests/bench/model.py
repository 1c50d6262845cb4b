"""The simulated cluster: paced devices on shaped links, under the real daemons and protocol.

A run may hold less data than the model and may run faster or slower than it. The links' speed
follows both, so every copy keeps its proportion to the kernels. Results are in the model's seconds.
"""

import concurrent.futures
import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path

import machines
import platforms
from machines import BenchError
from settings import note

MODEL_BYTES = 256 << 20
FAST, SLOW = 4e9, 200e6  # bytes a second: the paper's network, and what its copies achieved
LINK_NAMES = {FAST: "4 GB/s", SLOW: "200 MB/s"}


@dataclasses.dataclass(frozen=True)
class Workload:
    program: str
    flags: tuple[str, ...]
    data_bytes: int
    work_items: int  # in one iteration
    iteration: float  # the model's seconds for one, on one device


def fft(mebibytes: int) -> Workload:
    rows = (mebibytes << 20) // (512 * 8)
    items = 64 * (rows + rows + rows // 2)  # forward, inverse and check
    return Workload("shoc-fft", (f"--MB={mebibytes}",), mebibytes << 20, items, 0.040)


def stencil(halo: int) -> Workload:
    """All 8,192 rows but few columns, so that a stripe's boundaries shrink as its data does."""
    rows, cols = 8192, 256
    flags = (f"--rows={rows + 2}", f"--cols={cols + 2}", f"--halo={halo}")
    return Workload("shoc-stencil2d", flags, rows * cols * 4, rows * cols, 0.005)


@dataclasses.dataclass(frozen=True)
class Run:
    seconds: float
    transfers: float  # of those seconds
    speedup: float  # over the iterations alone on one device
    load: float  # the share of this machine's processor time that was in use


def _idle_sample() -> tuple[float, float]:
    """The time, and how long each processor has been idle."""
    uptime, idle = Path("/proc/uptime").read_text().split()
    return float(uptime), float(idle) / (os.cpu_count() or 1)


def _run(platform: platforms.Platform, work: Workload, iterations: int, time_scale: float) -> Run:
    flags = [*work.flags, f"--iterations={iterations}", "--no-check"]
    samples = [_idle_sample()]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        running = pool.submit(platform.port, work.program, flags)
        while not running.done():
            concurrent.futures.wait([running], timeout=0.05)
            samples.append(_idle_sample())
    run = running.result()
    # The timed pass is the last thing that the port does.
    end, idle_at_end = samples[-1]
    start, idle_at_start = max((s for s in samples if s[0] <= end - run.total), default=samples[0])
    seconds = run.total / time_scale
    return Run(seconds, (run.upload + run.download) / time_scale,
               iterations * work.iteration / seconds,
               1 - (idle_at_end - idle_at_start) / (end - start))


def _device(work: Workload, time_scale: float) -> dict[str, str]:
    return platforms.paced(work.iteration * time_scale * 1e9 / work.work_items)


@functools.cache
def check_pace(work: Workload) -> None:
    """Fails if a port no longer launches the work-items that `work` says it does."""
    iterations, time_scale = 5, 0.1 / work.iteration
    native = platforms.Platform(_device(work, time_scale))
    run = native.port(work.program, [*work.flags, f"--iterations={iterations}", "--no-check"])
    ratio = run.compute / (iterations * work.iteration * time_scale)
    if not 0.999 < ratio < 1.1:
        raise BenchError(f"{work.program} on one paced device takes {ratio:.2f} times its model")


def simulate(work: Workload, nodes: int, link: float, lengths: Sequence[int],
             time_scale: float = 1) -> dict[int, Run]:
    """A run for each count of iterations. One second of the model lasts `time_scale` seconds."""
    check_pace(work)
    rate = link * work.data_bytes / MODEL_BYTES / time_scale
    runs = {}
    with platforms.vcl_remote(nodes, _device(work, time_scale), rate) as platform:
        for iterations in lengths:
            runs[iterations] = run = _run(platform, work, iterations, time_scale)
            note(f"{' '.join([work.program, *work.flags])}, {nodes} nodes, {LINK_NAMES[link]}, "
                 f"{iterations} iterations: {run.speedup:.2f} times")
    return runs


def describe_link(rate: float) -> str:
    """What bare TCP gets between two machines whose links are set to that rate."""
    size = int(rate / 5)
    with machines.network(2, rate) as (client, server):
        round_trip, bulk = platforms.bare_tcp(size, client, server)
    return (f"Between two machines with links set to {rate / 1e6:.0f} MB/s, bare TCP got "
            f"{size / bulk / 1e6:.0f} MB/s and a round trip of {round_trip * 1e6:.0f} us.")
