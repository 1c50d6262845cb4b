#!/usr/bin/env python3
"""Draw part of a file that VCL_TRACE wrote as an SVG picture, for the manual."""
import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

WIDTH, MARGIN, ROW = 900, 190, 20
COLOURS = {"kernel": "#4c8fd6", "transfer": "#e8933a", "task": "#69b36d", "api": "#a68ac9",
           "wait": "#d5d5d5"}


@dataclass(frozen=True)
class Slice:
    process: int
    track: str
    category: str
    name: str
    start: float  # microseconds
    end: float


def read(path: Path) -> list[Slice]:
    """A node's transfers share a track, and so do the program's threads."""
    slices = []
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["ph"] != "X":
            continue
        process, category = event["pid"], event["cat"]
        where = "program" if process == 1 else f"node {process - 1}"
        what = {"kernel": "device", "transfer": "incoming"}.get(category, "calls")
        slices.append(Slice(process, f"{where}: {what}", category, event["name"], event["ts"],
                            event["ts"] + event["dur"]))
    return slices


def draw(slices: list[Slice], start: float, end: float) -> str:
    shown = [one for one in slices if one.end > start and one.start < end]
    tracks = [track for _, track in sorted({(one.process, one.track) for one in shown})]
    height = ROW * (len(tracks) + 2)

    def x(time: float) -> float:
        return MARGIN + (WIDTH - MARGIN - 10) * (min(max(time, start), end) - start) / (end - start)

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
             'font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>']
    parts += [f'<text x="8" y="{ROW * row + 19}">{track}</text>'
              for row, track in enumerate(tracks)]
    for one in sorted(shown, key=lambda one: (one.start, -one.end)):
        left, top = x(one.start), ROW * tracks.index(one.track) + 6
        width = max(x(one.end) - left, 1)
        parts.append(f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{ROW - 3}" '
                     f'fill="{COLOURS[one.category]}"/>')
        if width > 7 * len(one.name) + 6:
            parts.append(f'<text x="{left + 3:.1f}" y="{top + 13}">{escape(one.name)}</text>')
    for time, anchor in ((start, "start"), (end, "end")):
        parts.append(f'<text x="{x(time):.0f}" y="{height - 12}" text-anchor="{anchor}">'
                     f"{time / 1000:.0f} ms</text>")
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--kernels", type=int, default=24, help="how many of the last to show")
    args = parser.parse_args()
    slices = read(args.trace)
    kernels = sorted(one.start for one in slices if one.category == "kernel")
    if not kernels:
        parser.error(f"{args.trace} has no kernel")
    end = max(one.end for one in slices if one.category in ("kernel", "transfer"))
    args.picture.write_text(draw(slices, kernels[-args.kernels:][0], end))


if __name__ == "__main__":
    main()
