"""MGL's default policy on paced devices. Every figure is simulated."""

import statistics

import machines
import platforms
from platforms import BUILD, Platform
from report import Figures, table
from settings import Settings, note

SPEEDS = (1, 1, 4, 16)
SLOW_LINK = 50e6  # bytes a second
NODES = 8


def _job(platform: Platform, arguments: list[object], placement: str = "") -> list[float]:
    """A fresh process, which knows no speeds."""
    command = [BUILD / "tests/bin/bench-scheduling", *arguments]
    output = platform.client.run(command, {**platform.env, "MGL_PLACEMENT": placement})
    return [float(word) for word in output.split()]


def _over(seconds: float, best: float) -> str:
    return f"{100 * (seconds / best - 1):+.1f}%"


def unequal(settings: Settings) -> Figures:
    """1,000 tasks and a stencil on devices of speeds 1, 1, 4 and 16 (simulated)"""
    slowest_ns, items = 32.0, 1_000_000
    jobs: dict[str, tuple[list[object], int, str]] = {
        "1,000 tasks": (["tasks", 1000, items], 1000 * items, "+10%"),
        **{f"stencil of {side}, {steps} steps": (["stencil", steps, side], steps * side**2, "+15%")
           for side, steps in ((2048, 400), (4096, 400))},
    }
    drivers = [platforms.paced(slowest_ns / speed) for speed in SPEEDS]
    rows = []
    with platforms.vcl("tcp", [machines.HERE] * len(SPEEDS), drivers) as platform:
        for name, (arguments, work, target) in jobs.items():
            note(name)
            ideal = work * slowest_ns * 1e-9 / sum(SPEEDS)
            learned = statistics.median(_job(platform, arguments)[0]
                                        for _ in range(settings.rounds))
            in_turn = _job(platform, arguments, "round-robin")[0]
            rows.append([name, f"{ideal:.2f}", f"{learned:.2f}", _over(learned, ideal), target,
                         f"{in_turn:.2f}", _over(in_turn, ideal)])
    return [table(["simulated", "ideal, s", "MGL, s", "over ideal", "target", "round-robin, s",
                   "over ideal"], rows)]


def node_count(_: Settings) -> Figures:
    """the number of nodes that MGL chooses, beside every other (simulated)"""
    steps, items, table_bytes = 20, 100_000, 1 << 20
    rows = []
    for percent in (1, 10, 50):
        alone = 0.1  # seconds of a step on one node, without transfers
        driver = platforms.paced(alone * (1 - percent / 100) * 1e9 / items)
        job: list[object] = ["serial", steps, items, round(alone * percent * 1e4), table_bytes]
        with platforms.vcl_remote(NODES, driver, SLOW_LINK) as remote:
            note(f"{percent}% serial")
            platform = Platform({**remote.env, "VCL_COMPRESSION": "off"}, remote.client)
            tried = [_job(platform, [*job, parts])[0] for parts in range(1, NODES + 1)]
            seconds, count = _job(platform, [*job, 0])
        best = min(tried)
        rows.append([f"{percent}% serial", *(f"{each:.2f}" for each in tried), round(count),
                     _over(tried[round(count) - 1], best), f"{seconds:.2f}", _over(seconds, best)])
    counts = [str(count) for count in range(1, NODES + 1)]
    return [table(["simulated; seconds on", *counts, "MGL chose", "over best", "its own run",
                   "over best"], rows)]


def urgency(_: Settings) -> Figures:
    """how many tasks an urgent one waits for (simulated)"""
    rows = []
    for nodes in (1, 4):
        with platforms.vcl("tcp", [machines.HERE] * nodes, platforms.paced(10)) as platform:
            most, longest = _job(platform, ["urgent", 200 * nodes, 1_000_000])
        rows.append([nodes, round(most), f"{longest * 1e3:.0f}"])
    return [table(["nodes (simulated)", "most tasks waited for", "longest time to finish, ms"],
                  rows)]
