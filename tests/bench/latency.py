"""What single calls and bulk transfers cost, and the paper's Table I."""

import collections
import contextlib
import functools
import statistics
from collections.abc import Callable, Mapping

import platforms
from machines import HERE, BenchError
from platforms import Platform
from report import Figures, table
from settings import Settings, note

MS, US = 1e-3, 1e-6
LARGE = 64 << 20
Opener = Callable[[int], contextlib.AbstractContextManager[Platform]]  # takes a count of nodes
Times = Mapping[str, float]

# The benchmarks of calls.cpp, by name and arguments.
ROWS = {"first_result": MS, "launch_stream/4096/1": US, "launch_wait": US, "small_job": US,
        "write_64m": MS, "read_64m": MS, "hop_4k/4096": US, "hop_64m/67108864": MS}

# Table I of the paper, in ms for 1,000 launches: bytes -> (local - native, remote - native).
PAPER = {4 << 10: (30, 81), 16 << 10: (30, 81), 64 << 10: (30, 81), 256 << 10: (30, 81),
         1 << 20: (30, 81), 4 << 20: (31, 81), 16 << 20: (33, 86), 64 << 20: (37, 91),
         256 << 20: (38, 92), 512 << 20: (37, 92)}


class Samples(collections.defaultdict[str, list[float]]):
    def __init__(self) -> None:
        super().__init__(list)

    def add(self, times: Times) -> None:
        for name, seconds in times.items():
            self[name].append(seconds)

    def medians(self) -> dict[str, float]:
        return {name: statistics.median(values) for name, values in self.items()}


def medians_of(rounds: int) -> str:
    return f"Medians of {rounds} rounds." if rounds > 1 else "From one round."


def _on_loopback(transport: str, nodes: int) -> contextlib.AbstractContextManager[Platform]:
    return platforms.vcl(transport, [HERE] * nodes, platforms.pocl())


def _columns(settings: Settings) -> dict[str, Opener]:
    columns: dict[str, Opener] = {"native": platforms.native}
    if settings.pocl_remote:
        columns["PoCL-Remote"] = functools.partial(platforms.pocl_remote, settings.pocl_remote)
    for transport in ("tls", "tcp", "shm"):
        columns[f"VCL {transport}"] = functools.partial(_on_loopback, transport)
    return columns


def _cipher_pass() -> float:
    """Seconds for one pass of the cipher over 64 MiB, at the rate that `openssl speed` gives."""
    command = ["openssl", "speed", "-mr", "-seconds", 1, "-bytes", 16384, "-evp", "aes-128-gcm"]
    return LARGE / float(HERE.run(command).rpartition(":")[2])


def _measure_rows(column: str, platform: Platform, hops: bool) -> Times:
    """A process for each row. A failure of the rival's costs it a row; one of ours ends the run."""
    times: dict[str, float] = {}
    for row in (row for row in ROWS if row.startswith("hop") == hops):
        try:
            times |= platform.calls(f"^{row}/")
        except BenchError as error:
            if column != "PoCL-Remote":
                raise
            note(f"{column}, {row}: {error}")
    return times


def pointers(settings: Settings) -> Figures:
    """launches with pointers beside those with buffers, and lists of many allocations"""
    columns: dict[str, Opener] = {"native": platforms.native,
                                  "VCL tls": functools.partial(_on_loopback, "tls")}
    samples = {name: Samples() for name in columns}
    for _ in range(settings.rounds):
        for name, open_platform in columns.items():
            with open_platform(1) as platform:
                lines = HERE.run([platforms.BUILD / "tests/bin/bench-pointers"], platform.env)
            words = map(str.split, lines.splitlines())
            samples[name].add({row: float(time) for row, time in words})
    rows = {"buffers": ("a launch with three buffers", US),
            "pointers": ("a launch with three pointers", US)}
    rows |= {f"{grain}_{length}": (f"a list of {length:,} {grain}-grained allocations", MS)
             for grain in ("coarse", "fine") for length in (1000, 10_000)}
    times = [column.medians() for column in samples.values()]
    return [table(["", "unit", *columns],
                  [[title, "ms" if unit == MS else "us",
                    *(f"{each[row] / unit:.1f}" for each in times)]
                   for row, (title, unit) in rows.items()]),
            medians_of(settings.rounds)]


def calls(settings: Settings) -> Figures:
    """latency and bandwidth: native, bare TCP, PoCL-Remote and VCL"""
    columns = _columns(settings)
    samples = {name: Samples() for name in columns}
    floors = []
    platforms.Platform(platforms.pocl()).calls("first_result")  # fills the driver's kernel cache
    for round_ in range(settings.rounds):
        note(f"round {round_ + 1} of {settings.rounds}")
        floors.append((*platforms.bare_tcp(LARGE), _cipher_pass()))
        for name, open_platform in columns.items():
            for nodes in (1, 2):
                with open_platform(nodes) as platform:
                    samples[name].add(_measure_rows(name, platform, hops=nodes == 2))

    round_trip, bulk, cipher = (statistics.median(floor[i] for floor in floors) for i in range(3))
    times = {name: column.medians() for name, column in samples.items()}
    rows = []
    for row, unit in ROWS.items():
        target = 1.15 * (bulk + cipher if "_64m" in row else times["VCL tcp"][row])
        cells = [f"{column[row] / unit:,.1f}" if row in column else "failed"
                 for column in times.values()]
        verdict = "met" if times["VCL tls"][row] <= target else "missed"
        rows.append([f"`{row.partition('/')[0]}`", "ms" if unit == MS else "us", *cells,
                     f"{target / unit:.1f}", verdict])
    return [table(["row", "unit", *times, "target for tls", ""], rows),
            f"Bare TCP in the same run: {round_trip / US:.1f} us for a round trip, and "
            f"{bulk / MS:.1f} ms for 64 MiB. One pass of the cipher over those: "
            f"{cipher / MS:.1f} ms. {medians_of(settings.rounds)}"]


def _streams(platform: Platform, pattern: str, rounds: int) -> Callable[[int, int], float]:
    """Milliseconds for 1,000 launches, by the buffer's bytes and the count of devices."""
    samples = Samples()
    for _ in range(rounds):
        samples.add(platform.calls(pattern))
    medians = samples.medians()
    return lambda size, devices: medians[f"launch_stream/{size}/{devices}"] * 1000 / MS


def launches(settings: Settings) -> Figures:
    """the paper's Table I, also with 2 to 4 devices"""
    def measure(name: str, opened: contextlib.AbstractContextManager[Platform],
                pattern: str) -> Callable[[int, int], float]:
        note(name)
        with opened as platform:
            return _streams(platform, pattern, settings.rounds)

    sizes, several = "launch_stream/[0-9]+/1/", "launch_stream/4096/"
    native = measure("native", platforms.native(), sizes)
    local = measure("local", _on_loopback("auto", 1), sizes)
    remote = measure("remote", platforms.vcl_remote(1, platforms.pocl()), sizes)
    by_size = []
    for size, (paper_local, paper_remote) in PAPER.items():
        alone, near, far = native(size, 1), local(size, 1), remote(size, 1)
        by_size.append([f"{size >> 20} MiB" if size >> 20 else f"{size >> 10} KiB", f"{alone:.1f}",
                        f"{near:.1f}", f"{near - alone:+.1f}", f"+{paper_local}",
                        f"{far:.1f}", f"{far - alone:+.1f}", f"+{paper_remote}"])

    layouts = {"native": platforms.native(4),
               "on one remote node": platforms.vcl_remote(1, platforms.pocl(4)),
               "one on each node": platforms.vcl_remote(4, platforms.pocl())}
    columns = [measure(f"several devices, {name}", opened, several)
               for name, opened in layouts.items()]
    by_count = [[count, *(f"{column(4096, count):.1f}" for column in columns)]
                for count in range(1, 5)]
    return [table(["buffer", "native", "local", "difference", "paper's", "remote", "difference",
                   "paper's"], by_size),
            table(["devices", *layouts], by_count),
            f"Milliseconds for 1,000 launches. {medians_of(settings.rounds)}"]
