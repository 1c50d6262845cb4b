"""Simulated speed-up: the paper's Table IV and Figure 5, and both curves up to 32 nodes."""

import model
from model import FAST, LINK_NAMES, SLOW, Run
from report import Figures, Plot, table
from settings import Settings

LENGTHS = (1000, 2000, 4000, 8000)
NODE_COUNTS = (2, 4, 8, 16, 32)
WIDE_HALO = 32

# The paper's speed-ups, by nodes and iterations.
PAPER_FFT = {4: {1000: 2.19, 2000: 2.73, 4000: 3.08, 8000: 3.29},
             8: {1000: 2.60, 2000: 3.73, 4000: 4.86, 8000: 5.74}}
PAPER_STENCIL = {2: {1000: 1.43, 8000: 1.66}, 4: {1000: 2.09, 8000: 2.67},
                 8: {1000: 2.37, 8000: 3.34}}


def _fft(nodes: int, link: float, lengths: tuple[int, ...]) -> dict[int, Run]:
    # Fewer nodes leave the processors room to run faster than the model.
    mebibytes, time_scale = (4, max(nodes, 4) / 32) if link == FAST else (16, min(nodes / 16, 1))
    return model.simulate(model.fft(mebibytes), nodes, link, lengths, time_scale)


def _beside_paper(runs: dict[tuple[float, int], dict[int, Run]],
                  paper: dict[int, dict[int, float]]) -> str:
    """`runs` is by link and nodes, then by iterations."""
    def cells(run: Run) -> list[str]:
        return [f"{run.seconds:.2f}", f"{run.speedup:.2f}"]

    header = [cell for name in LINK_NAMES.values() for cell in (f"s at {name}", "speed-up")]
    return table(["nodes", "iterations", *header, "paper's"],
                 ([nodes, length, *cells(runs[FAST, nodes][length]),
                   *cells(runs[SLOW, nodes][length]),
                   f"{paper[nodes][length]:.2f}" if length in paper[nodes] else ""]
                  for nodes in paper for length in LENGTHS))


def fft_table(_: Settings) -> Figures:
    """simulated: the paper's Table IV"""
    runs = {(link, nodes): _fft(nodes, link, LENGTHS) for link in LINK_NAMES for nodes in PAPER_FFT}
    return [_beside_paper(runs, PAPER_FFT), model.describe_link(100e6)]


def stencil_figure(_: Settings) -> Figures:
    """simulated: the paper's Figure 5"""
    work = model.stencil(1)
    time_scales = {(FAST, 2): 1, (FAST, 4): 1, (FAST, 8): 1,
                   (SLOW, 2): 0.5, (SLOW, 4): 0.5, (SLOW, 8): 1}
    runs = {(link, nodes): model.simulate(work, nodes, link, LENGTHS, time_scale)
            for (link, nodes), time_scale in time_scales.items()}
    curves = {f"{nodes} nodes": [(length, run.seconds) for length, run in runs[FAST, nodes].items()]
              for nodes in PAPER_STENCIL}
    alone = {"one device": [(length, length * work.iteration) for length in LENGTHS]}
    return [Plot("stencil-times", "Stencil2D, 8K by 8K, at 4 GB/s (simulated)", "iterations",
                 "seconds", curves, alone),
            _beside_paper(runs, PAPER_STENCIL)]


def _curves(name: str, title: str, runs: dict[str, dict[int, Run]]) -> Figures:
    """`runs` is by the curve's name, then by nodes."""
    curves = {label: [(nodes, run.speedup) for nodes, run in curve.items()]
              for label, curve in runs.items()}
    rows = [[label, nodes, f"{run.speedup:.2f}", f"{run.transfers / run.seconds:.0%}",
             f"{run.load:.0%}"] for label, curve in runs.items() for nodes, run in curve.items()]
    return [Plot(name, f"{title} (simulated)", "nodes", "speed-up", curves,
                 {"ideal": [(2, 2), (32, 32)]}, logarithmic=True),
            table(["run", "nodes", "speed-up", "time in transfers", "simulator's load"], rows)]


def fft_curve(_: Settings) -> Figures:
    """simulated: the FFT on up to 32 nodes"""
    runs = {name: {nodes: _fft(nodes, link, (1000,))[1000] for nodes in NODE_COUNTS}
            for link, name in LINK_NAMES.items()}
    return _curves("fft-scaling", "FFT, 1,000 iterations", runs)


def stencil_curve(_: Settings) -> Figures:
    """simulated: Stencil2D on up to 32 nodes, with narrow and wide halos"""
    def curve(halo: int, time_scales: dict[int, float]) -> dict[int, Run]:
        return {nodes: model.simulate(model.stencil(halo), nodes, FAST, [1000], scale)[1000]
                for nodes, scale in time_scales.items()}

    runs = {f"halo {WIDE_HALO}": curve(WIDE_HALO, dict.fromkeys(NODE_COUNTS, 1)),
            f"halo {WIDE_HALO}, slowed": curve(WIDE_HALO, {16: 4, 32: 16}),
            "halo 1": curve(1, dict.fromkeys((2, 4, 8, 16), 1)),
            "halo 1, slowed": curve(1, {16: 4, 32: 16})}
    return _curves("stencil-scaling", "Stencil2D, 1,000 steps at 4 GB/s", runs)
