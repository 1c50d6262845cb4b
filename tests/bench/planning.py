"""How the client's planning grows with the work."""

import statistics

import platforms
from machines import HERE
from platforms import BUILD, Platform
from report import Figures, table
from settings import Settings, note

SLOT = 1024  # the bytes of a buffer of the case "evictions"

#: The cases of planning.cpp, with what they count and how many of that at first.
CASES = {
    "sub_buffers": ("launches, each on its own sub-buffer of a pool", 2_000),
    "random_writes": ("writes of 64 bytes, at random places", 20_000),
    "adjacent_writes": ("writes of 64 bytes, side by side", 20_000),
    "evictions": ("buffers that take twice the memory limit, used twice", 1_000),
    "polls": ("pending events, polled newest first", 2_000),
    "maps": ("regions mapped at once", 10_000),
    "columns": ("columns of 1,000 rows, written as rectangles", 500),
    "rows": ("rows that lie on another node, one byte written in each", 1_000_000),
}


def _run(platform: Platform, case: str, count: int) -> list[float]:
    """The client's CPU seconds, the seconds that pass, and the KiB that stay."""
    limit = {"VCL_DEVICE_MEMORY_LIMIT": str(count * SLOT // 2)} if case == "evictions" else {}
    said = HERE.run([BUILD / "tests/bin/bench-planning", case, count], {**platform.env, **limit})
    return [float(word) for word in said.split()]


def growth(settings: Settings) -> Figures:
    """the client's cost for awkward programs, and for ten times their size"""
    rows = []
    with platforms.vcl("tcp", [HERE, HERE], platforms.pocl()) as platform:
        for case, (what, count) in CASES.items():
            note(case)
            # The sizes alternate, because a machine's speed drifts.
            runs = [_run(platform, case, count) + _run(platform, case, 10 * count)
                    for _ in range(settings.rounds)]
            columns = zip(*runs, strict=True)
            cpu, wall, _, more_cpu, _, kib = [statistics.median(of) for of in columns]
            rows.append([f"{count:,} {what}", f"{wall:.3f}", f"{cpu:.3f}", f"{more_cpu:.3f}",
                         f"{more_cpu / cpu:.1f}", f"{kib / 1024:.1f}"])
    return [table(["program", "s", "CPU s", "at 10 x", "ratio", "MiB left at 10 x"], rows)]
