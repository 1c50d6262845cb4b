"""How programs divide a paced device."""

import statistics
import tempfile
import time
from collections.abc import Sequence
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
# The same, for each of one key's eight programs and for the other key's only one.
KEY_CASES: tuple[tuple[tuple[float, int], tuple[float, int]], ...] = (
    ((10, FLOOD), (10, FLOOD)), ((10, FLOOD), (10, 1)), ((10, 1), (10, 1)), ((50, 4), (2, 4)),
    ((1, 1), (1, 1)), ((0.1, 1), (0.1, 1)))


def _divide(programs_wanted: Sequence[tuple[float, int, int, str]]) -> list[float]:
    """The part of the time that each program's kernels took, by its own count of them. Each has its
    kernels' milliseconds, how many it queues, its weight, and its user's key or none."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        users = sorted({user for *_, user in programs_wanted if user})
        driver = platforms.paced(1e4)
        if not users:  # they can share no file, and with turns they need none
            driver["PACED_NODE_FILE"] = str(folder / "timetable")
        outputs = [folder / str(place) for place in range(len(programs_wanted))]
        with platforms.vcl("tcp", [HERE], driver, users=users) as platform:
            main_key = platform.env["VCL_KEY_FILE"]
            programs = [
                HERE.start([BUILD / "tests/bin/nodes-client", ahead, round(100 * length), 10**8],
                           {**platform.env, "VCL_SHARE_WEIGHT": str(weight),
                            "VCL_KEY_FILE": f"{main_key}.d/{user}.key" if user else main_key},
                           output)
                for (length, ahead, weight, user), output in zip(programs_wanted, outputs)]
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
                        for output, count, (length, *_) in zip(outputs, before, programs_wanted)]
            finally:
                for program in programs:
                    program.kill()
                    program.wait()


def _habit(length: float, ahead: int) -> str:
    return f"{length} ms, " + {FLOOD: "floods", 1: "waits for each"}.get(ahead, f"{ahead} queued")


def weights(settings: Settings) -> Figures:
    """two programs with weights 1 and 3 on one device (simulated)"""
    rows = []
    for case in CASES:
        habits = [_habit(*program) for program in case]
        note(" against ".join(habits))
        programs = [(*habit, weight, "") for habit, weight in zip(case, (1, 3))]
        rounds = [_divide(programs) for _ in range(settings.rounds)]
        ratios = [heavy / light for light, heavy in rounds]
        busy = statistics.median(light + heavy for light, heavy in rounds)
        rows.append([*habits,
                     f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                     f"{busy:.1%}"])
    heads = ["weight 1", "weight 3", "ratio of device time (simulated)", "device busy"]
    return [table(heads, rows)]


def keys(settings: Settings) -> Figures:
    """a key with eight programs and a key with one, on one device (simulated)"""
    rows = []
    for many, one in KEY_CASES:
        habits = [_habit(*many), _habit(*one)]
        note(" against ".join(habits))
        programs = [(*one, 1, "one"), *[(*many, 1, "eight")] * 8]
        rounds = [_divide(programs) for _ in range(settings.rounds)]
        parts = [100 * times[0] / sum(times) for times in rounds]
        rows.append([*habits,
                     f"{statistics.median(parts):.1f}% ({min(parts):.1f} to {max(parts):.1f})",
                     f"{statistics.median(sum(times) for times in rounds):.1%}"])
    heads = ["each of the eight", "the one", "the one's part (simulated)", "device busy"]
    return [table(heads, rows)]
