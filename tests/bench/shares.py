"""How two programs divide a paced device."""

import statistics
import tempfile
import time
from pathlib import Path

import platforms
from machines import HERE, BenchError
from platforms import BUILD
from report import Figures, table
from settings import Settings, note

SECONDS = 4
FLOOD = 2000  # kernels queued

# Milliseconds for a kernel and kernels queued, at weight 1 and at weight 3.
CASES = (((10, FLOOD), (10, 1)), ((10, 1), (10, FLOOD)), ((10, FLOOD), (10, FLOOD)),
         ((50, FLOOD), (2, 4)), ((1, FLOOD), (20, 1)))


def _divide(case: tuple[tuple[int, int], ...]) -> list[float]:
    """The part of the time that each program's kernels took, by its own count of them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        driver = {**platforms.paced(1e6), "PACED_NODE_FILE": str(folder / "timetable")}
        outputs = [folder / "light", folder / "heavy"]
        with platforms.vcl("tcp", [HERE], driver) as platform:
            programs = [HERE.start([BUILD / "tests/bin/nodes-client", ahead, length, 10**6],
                                   {**platform.env, "VCL_SHARE_WEIGHT": weight}, output)
                        for (length, ahead), weight, output in zip(case, "13", outputs)]
            try:
                deadline = time.monotonic() + 60
                while min(output.stat().st_size for output in outputs) < 8:
                    if time.monotonic() > deadline:
                        raise BenchError("a program ran no kernels")
                    time.sleep(0.01)
                before = [output.stat().st_size for output in outputs]
                start = time.monotonic()
                time.sleep(SECONDS)
                return [(output.stat().st_size - count) * length / 1e3 / (time.monotonic() - start)
                        for output, count, (length, _) in zip(outputs, before, case)]
            finally:
                for program in programs:
                    program.kill()
                    program.wait()


def _habit(length: int, ahead: int) -> str:
    return f"{length} ms, " + {FLOOD: "floods", 1: "waits for each"}.get(ahead, f"{ahead} queued")


def weights(settings: Settings) -> Figures:
    """two programs with weights 1 and 3 on one device (simulated)"""
    rows = []
    for case in CASES:
        habits = [_habit(*program) for program in case]
        note(" against ".join(habits))
        rounds = [_divide(case) for _ in range(settings.rounds)]
        ratios = [heavy / light for light, heavy in rounds]
        busy = statistics.median(light + heavy for light, heavy in rounds)
        rows.append([*habits,
                     f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                     f"{busy:.1%}"])
    heads = ["weight 1", "weight 3", "ratio of device time (simulated)", "device busy"]
    return [table(heads, rows)]
