"""Bulk transfers where the link is the limit: its use, latency beside them, LZ4 and broadcast."""

import dataclasses
import statistics

import machines
import platforms
from latency import LARGE, MS, Samples, medians_of
from machines import HERE
from platforms import BUILD, Platform
from report import Figures, table
from settings import Settings, note

GIGABIT = 125e6  # bytes a second


def _bare_over_gigabit() -> float:
    program, port = BUILD / "tests/bin/bench-tcp", machines.free_port()
    with (HERE.serve([program, "serve", HERE.address, port], port),
          platforms.link_to(f"{HERE.address}:{port}", 1, GIGABIT) as address):
        return float(HERE.run([program, "measure", *address.split(":"), LARGE]).split()[1])


def _with(platform: Platform, **variables: str) -> Platform:
    return dataclasses.replace(platform, env={**platform.env, **variables})


def gigabit(settings: Settings) -> Figures:
    """transfers and launches over a link of 1 ms and 1 Gbit/s"""
    samples = Samples()
    with (platforms.vcl("tls", [HERE], platforms.pocl()) as node,
          platforms.behind_link(node, 1, GIGABIT) as platform):
        for round_ in range(settings.rounds):
            note(f"round {round_ + 1} of {settings.rounds}")
            samples.add({"bare": _bare_over_gigabit()})
            samples.add(platform.calls("^(write_64m|read_64m|launch_beside_write)/"))
    times = samples.medians()
    rows = [[name, f"{times[row] / MS:.1f}", f"{100 * times['bare'] / times[row]:.1f}%"]
            for name, row in (("bare TCP", "bare"), ("write", "write_64m"), ("read", "read_64m"))]
    slowest = samples["launch_beside_write"]
    return [table(["64 MiB", "ms", "of bare TCP's speed"], rows),
            f"The slowest launch and finish on another queue during a write of 256 MiB: "
            f"{statistics.median(slowest) / MS:.1f} ms, and {max(slowest) / MS:.1f} ms in the "
            f"worst round. {medians_of(settings.rounds)}"]


def subflows(settings: Settings) -> Figures:
    """transfers over links that hold each connection to a quarter of their speed"""
    rows = []
    with platforms.vcl("tls", [HERE], platforms.pocl()) as node:
        for gigabits in (1, 4):
            note(f"{gigabits} Gbit/s")
            samples = Samples()
            with platforms.behind_link(node, 1, gigabits * GIGABIT, 0.25) as platform:
                for _ in range(settings.rounds):
                    for row in ("write_64m", "read_64m", "first_write_256m"):
                        samples.add(platform.calls(f"^{row}/"))
            sizes = (LARGE, LARGE, 4 * LARGE)
            rows.append([f"{gigabits} Gbit/s",
                         *(f"{size / seconds / (gigabits * GIGABIT):.0%}"
                           for size, seconds in zip(sizes, samples.medians().values()))])
    return [table(["link", "writes of 64 MiB", "reads", "a first write, of 256 MiB"], rows),
            f"Simulated; as parts of the link's speed. {medians_of(settings.rounds)}"]


def compression(settings: Settings) -> Figures:
    """LZ4 by measurement, beside none, on fast and slow links"""
    data = {"random": "write_64m", "compressible": "write_smooth_64m"}
    links = {"loopback": platforms.vcl("tcp", [HERE], platforms.pocl()),
             "1 Gbit/s": platforms.vcl_remote(1, platforms.pocl(), GIGABIT)}
    rows = []
    for link, opened in links.items():
        note(link)
        samples = {mode: Samples() for mode in ("off", "auto")}
        with opened as platform:
            for _ in range(settings.rounds * (4 if link == "loopback" else 1)):
                for mode, found in samples.items():
                    found.add(_with(platform, VCL_COMPRESSION=mode).calls("^write_(smooth_)?64m/"))
        off, auto = samples["off"].medians(), samples["auto"].medians()
        rows += [[link, kind, f"{off[row] / MS:.1f}", f"{auto[row] / MS:.1f}",
                  f"{100 * (auto[row] / off[row] - 1):+.1f}%"] for kind, row in data.items()]
    return [table(["link", "bytes", "off", "auto", "difference"], rows),
            f"Milliseconds to write 64 MiB. {medians_of(settings.rounds)} Loopback had four times "
            "as many."]


def broadcast(settings: Settings) -> Figures:
    """one buffer that 1 and 8 nodes read, on links of 200 Mbit/s"""
    samples = Samples()
    with platforms.vcl_remote(8, platforms.pocl(), 25e6) as platform:
        for _ in range(settings.rounds):
            samples.add(platform.calls("^broadcast/"))
    times = samples.medians()
    return [table(["nodes", "ms", "of one node's time"],
                  [[nodes, f"{times[f'broadcast/{nodes}'] / MS:.0f}",
                    f"{times[f'broadcast/{nodes}'] / times['broadcast/1']:.2f}"]
                   for nodes in (1, 8)]),
            f"64 MiB, until a kernel has read it on every node. {medians_of(settings.rounds)}"]
