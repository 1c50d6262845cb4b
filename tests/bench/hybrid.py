"""K-means on simulated CPUs and GPUs together. docs/performance.md has the method."""

import statistics
from collections.abc import Sequence

import platforms
from latency import Samples, medians_of
from machines import HERE
from platforms import BUILD
from report import Figures, table
from settings import Settings, note

NODES = 2
POINTS = 1 << 21
ITERATIONS = 6
GPU_NS_PER_ITEM = 50_000
RATIOS = (1, 2, 5, 10, 30, 100)


def _run(devices: Sequence[tuple[str, float]]) -> tuple[list[float], list[float]]:
    """Seconds for each iteration, and each device's share of the points. Every node has the given
    devices, each as its type and how many times slower than a GPU it is."""
    driver = {**platforms.paced(0), "PACED_SKIP": "0",
              "PACED_TYPE": ",".join(kind for kind, _ in devices),
              "PACED_NS_PER_ITEM": ",".join(str(GPU_NS_PER_ITEM * ratio) for _, ratio in devices),
              "POCL_WORK_GROUP_SPECIALIZATION": "0"}
    with platforms.vcl("tcp", [HERE] * NODES, driver) as platform:
        lines = HERE.run([BUILD / "tests/bin/bench-kmeans", POINTS, ITERATIONS],
                         {**platform.env, "MGL_SPEEDS": "off"}).splitlines()
    return [float(word) for word in lines[0].split()], [float(word) for word in lines[1].split()]


def kmeans(settings: Settings) -> Figures:
    """simulated: k-means on CPUs and GPUs together"""
    _run([("gpu", 0), ("cpu", 0)])  # fills the driver's cache of kernels
    samples = Samples()
    for round_ in range(settings.rounds):
        note(f"round {round_ + 1} of {settings.rounds}")
        for ratio in (0, *RATIOS):
            seconds, shares = _run([("gpu", 1), ("cpu", ratio)] if ratio else [("gpu", 1)])
            samples.add({f"first {ratio}": seconds[0], f"share {ratio}": sum(shares[1::2]),
                         f"later {ratio}": statistics.median(seconds[1:])})
    found = samples.medians()
    gpus = found["later 0"]
    rows = [["GPUs alone", f"{1000 * found['first 0']:.0f}", f"{1000 * gpus:.0f}", "", "", "", ""]]
    for ratio in RATIOS:
        together = found[f"later {ratio}"]
        ideal = gpus / (1 + 1 / ratio)
        rows.append([f"CPUs {ratio} times slower", f"{1000 * found[f'first {ratio}']:.0f}",
                     f"{1000 * together:.0f}", f"{gpus / together:.3f}", f"{1000 * ideal:.0f}",
                     f"{together / ideal - 1:+.1%}", f"{found[f'share {ratio}']:.1%}"])
    return [table(["simulated", "first iteration, ms", "later ones, ms", "gain", "ideal, ms",
                   "over the ideal", "points on CPUs"], rows), medians_of(settings.rounds)]
