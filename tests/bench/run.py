#!/usr/bin/env python3
"""Runs the project's benchmarks and the paper's experiments. docs/performance.md has the method.

Tables are printed, and are written with their plots to build/bench.
"""

import argparse
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import applications
import directives
import hybrid
import latency
import links
import machines
import merging
import migration
import overhead
import planning
import recovery
import report
import scaling
import scheduling
import shares
import staging
import tasks
import tracing
from machines import BenchError
from platforms import BUILD, ROOT
from settings import Settings

EXPERIMENTS: dict[str, Callable[[Settings], report.Figures]] = {
    "calls": latency.calls,
    "pointers": latency.pointers,
    "programs": applications.real,
    "small-loops": applications.small_loops,
    "merge": merging.real,
    "merge-scaling": merging.simulated,
    "move-pause": migration.pause,
    "survive-cost": migration.cost,
    "disturbed": migration.programs,
    "gigabit": links.gigabit,
    "subflows": links.subflows,
    "compression": links.compression,
    "broadcast": links.broadcast,
    "staging": staging.beside_direct,
    "gpu": staging.on_a_gpu,
    "planning": planning.growth,
    "tracing": tracing.cost,
    "table1": latency.launches,
    "figure1": overhead.by_length,
    "overhead": overhead.paired,
    "kernels": overhead.kernels,
    "task-cost": tasks.cost,
    "task-growth": tasks.growth,
    "checkpoints": recovery.checkpoints,
    "table4": scaling.fft_table,
    "figure5": scaling.stencil_figure,
    "fft-curve": scaling.fft_curve,
    "stencil-curve": scaling.stencil_curve,
    "shares": shares.weights,
    "key-shares": shares.keys,
    "unequal": scheduling.unequal,
    "node-count": scheduling.node_count,
    "urgency": scheduling.urgency,
    "kmeans": hybrid.kmeans,
    "translation": directives.translation,
    "directives": directives.stencil,
}
#: The experiments whose figures stand on another page than performance.md.
PAGES = {"translation": "pragmas.md", "directives": "pragmas.md", "merge": "merge.md",
         "merge-scaling": "merge.md", "move-pause": "moving.md", "survive-cost": "moving.md",
         "disturbed": "moving.md", "pointers": "pointers.md"}


def _parse() -> argparse.Namespace:
    listing = "\n".join(f"  {name:15}{run.__doc__}" for name, run in EXPERIMENTS.items())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     epilog=f"experiments:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    pocld = shutil.which("pocld")
    parser.add_argument("experiments", nargs="*", metavar="EXPERIMENT", help="all by default")
    parser.add_argument("--rounds", type=int, default=5, help="repeats of real measurements (5)")
    parser.add_argument("--pocl-remote", type=Path, metavar="PREFIX",
                        default=pocld and Path(pocld).resolve().parents[1],
                        help="where PoCL-Remote is installed, if pocld is not on the PATH")
    parser.add_argument("--shoc", type=Path, metavar="FOLDER", help="a checkout of SHOC")
    parser.add_argument("--publish", action="store_true",
                        help="also put the figures into the docs")
    args = parser.parse_args()
    if unknown := [name for name in args.experiments if name not in EXPERIMENTS]:
        parser.error(f"no experiment {unknown[0]!r}; choose from {', '.join(EXPERIMENTS)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.pocl_remote and not (args.pocl_remote / "bin/pocld").exists():
        parser.error(f"there is no bin/pocld under {args.pocl_remote}")
    return args


def main() -> int:
    args = _parse()
    machines.isolate()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # stops the daemons
    settings = Settings(args.rounds, args.pocl_remote and args.pocl_remote.resolve(), args.shoc)
    status = 0
    for name in args.experiments or [n for n in EXPERIMENTS if n != "kernels" or args.shoc]:
        print(f"\n## {name}: {EXPERIMENTS[name].__doc__}\n", flush=True)
        try:
            print(report.save(name, EXPERIMENTS[name](settings), BUILD / "bench"))
            if args.publish:
                page = ROOT / "docs" / PAGES.get(name, "performance.md")
                report.publish(name, BUILD / "bench", page)
        except BenchError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
