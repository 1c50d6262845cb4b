"""What a trace costs."""

import dataclasses
import math
import statistics
import tempfile
from pathlib import Path

import platforms
from machines import HERE
from report import Figures, table
from settings import Settings


def cost(settings: Settings) -> Figures:
    """the Stencil2D port on 2 nodes, with and without VCL_TRACE"""
    pairs = 12 * settings.rounds
    rows = []
    with (tempfile.TemporaryDirectory() as folder,
          platforms.vcl("tcp", [HERE] * 2, platforms.pocl()) as plain):
        trace = Path(folder) / "trace.json"
        traced = dataclasses.replace(plain, env={**plain.env, "VCL_TRACE": str(trace)})
        for size, steps in ((2048, 300), (512, 1000)):
            flags = [f"--rows={size}", f"--cols={size}", f"--iterations={steps}", "--no-check"]
            plain.port("shoc-stencil2d", flags)
            off, on = zip(*([platform.port("shoc-stencil2d", flags).total
                             for platform in (plain, traced)] for _ in range(pairs)))
            added = [100 * (b / a - 1) for a, b in zip(off, on)]
            error = 2 * statistics.stdev(added) / math.sqrt(pairs)
            rows.append([f"{size} x {size}", steps, f"{statistics.median(off):.3f}",
                         f"{statistics.median(on):.3f}",
                         f"{statistics.mean(added):+.1f}% ± {error:.1f}",
                         f"{trace.stat().st_size / 1e6:.1f}"])
    return [table(["matrix", "steps", "s", "s, traced", "added", "file, MB"], rows),
            f"Medians of {pairs} pairs of runs, and their mean difference with two standard "
            "errors."]
