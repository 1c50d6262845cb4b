"""What MGL's readiness for a lost node costs when none is lost."""

import json
import re
import statistics

import platforms
from machines import BenchError, Environment
from platforms import BUILD, Platform
from report import Figures, table
from settings import Settings, note

NODES = 4
SIDE = 2048
STEP = 0.050  # seconds, on all the nodes together: long enough to hide a late wake-up
WAYS: dict[str, Environment] = {
    "recovery off": {"MGL_RECOVERY": "off"},
    "default": {},
    "checkpoints as often as allowed": {"MGL_CHECKPOINT_INTERVAL": "0.001"},
}


def _stencil(platform: Platform, way: Environment, steps: int) -> tuple[float, int]:
    """The seconds that a pass takes with its transfers, and the number of checkpoints."""
    command = ["sh", "-c", 'exec "$@" 2>&1', "sh", BUILD / "bin/shoc-stencil2d", "--json",
               "--verbose", "--no-check", "--precision=single", "--passes=1", f"--rows={SIDE}",
               f"--cols={SIDE}", f"--parts={NODES}", f"--iterations={steps}"]
    output = platform.client.run(command, {**platform.env, **way, "MGL_SPEEDS": "off"})
    count = re.search(r"^(\d+) checkpoints", output, re.MULTILINE)
    if count is None:
        raise BenchError(f"shoc-stencil2d did not count its checkpoints: {output}")
    result = json.loads(output[output.index("\n{"):])["results"][0]
    return result["seconds"]["total"], int(count[1])


def checkpoints(settings: Settings) -> Figures:
    """Stencil2D with and without checkpoints (simulated)"""
    rows = []
    driver = platforms.paced(STEP * NODES / SIDE**2 * 1e9)
    with platforms.vcl_remote(NODES, driver, 1e9) as platform:
        for steps in (4, 200):
            runs: dict[str, list[tuple[float, int]]] = {name: [] for name in WAYS}
            for round_ in range(settings.rounds):
                note(f"{steps} steps, round {round_ + 1} of {settings.rounds}")
                for name, way in WAYS.items():
                    runs[name].append(_stencil(platform, way, steps))
            seconds = {name: statistics.median(time for time, _ in runs[name]) for name in WAYS}
            rows += [[name, str(steps), str(statistics.median_low(n for _, n in runs[name])),
                      f"{seconds[name]:.3f}", f"{seconds[name] / seconds['recovery off'] - 1:+.1%}"]
                     for name in WAYS]
    return [table(["run", "steps", "checkpoints", "seconds", "added"], rows),
            f"Medians of {settings.rounds} rounds."]
