#!/usr/bin/env python3
"""Makes the sample inputs of docs/programs.md, and its pictures by running the three programs on
three private nodes. It needs a build, and gnuplot."""

import math
import random
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = ROOT / "build/bin"
SAMPLES = ROOT / "share/examples/programs"
PICTURES = ROOT / "docs/pictures"
WIDTH, HEIGHT = 240, 160

Colour = tuple[float, float, float]
BALLS: list[tuple[float, float, float, Colour]] = [
    (62, 98, 40, (225, 70, 50)), (140, 78, 24, (245, 195, 60)), (186, 112, 30, (60, 110, 215))]


def _scene(x: float, y: float) -> Colour:
    """Three lit balls on a chequered floor."""
    for left, top, radius, (red, green, blue) in BALLS:
        across, down = (x - left) / radius, (y - top) / radius
        if (depth := 1 - across**2 - down**2) > 0:
            light = 0.35 + 0.65 * max(0, 0.66 * math.sqrt(depth) - 0.45 * across - 0.6 * down)
            return red * light, green * light, blue * light
    if y < 70:
        return 120 + 1.5 * y, 175 + 0.8 * y, 240
    distance = 260 / (y - 44)
    tile = (math.floor(distance) + math.floor((x - 120) * distance / 150)) % 2
    return (95 + y / 3, 140 + y / 3, 95) if tile else (205, 215, 190)


def _write_scene(file: Path) -> None:
    def chunk(name: bytes, data: bytes) -> bytes:
        return b"".join([struct.pack(">I", len(data)), name, data,
                         struct.pack(">I", zlib.crc32(name + data))])

    rows = bytearray()
    for y in range(HEIGHT):
        rows.append(0)
        for x in range(WIDTH):
            samples = [_scene(x + i / 3, y + j / 3) for i in range(3) for j in range(3)]
            rows.extend(round(sum(channel) / 9) for channel in zip(*samples))
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0)
    file.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header)
                     + chunk(b"IDAT", zlib.compress(rows, 9)) + chunk(b"IEND", b""))


def _write_points(file: Path) -> None:
    numbers = random.Random(1)
    clouds = [(2, 2), (4, 7), (8, 3.5)] * 100
    file.write_text("x,y\n" + "".join(f"{numbers.gauss(x, 1):.2f},{numbers.gauss(y, 1):.2f}\n"
                                      for x, y in clouds))


def _run(program: str, *arguments: object) -> None:
    command = [BIN / "vcl", "run", "--local", 3, "--", BIN / program, *arguments]
    subprocess.run(list(map(str, command)), check=True, timeout=120)


def _plot(picture: str, folder: str, script: str) -> None:
    with (PICTURES / picture).open("wb") as output:
        subprocess.run(["gnuplot"], stdout=output, cwd=folder, check=True, timeout=60, text=True,
                       input="set terminal pngcairo size 420,280 font 'sans,9'; unset key\n"
                             f"set datafile separator comma; set datafile columnheaders\n{script}")


def main() -> None:
    scene, points = SAMPLES / "scene.png", SAMPLES / "points.csv"
    _write_scene(scene)
    _write_points(points)
    _run("mgl-kmeans", "-k", 6, scene, "-o", PICTURES / "segments.png")
    _run("mgl-sobel", scene, "--gain", 3, "-o", PICTURES / "edges.png")
    with tempfile.TemporaryDirectory() as folder:
        _run("mgl-kmeans", "-k", 3, points, "-o", f"{folder}/labelled.csv")
        _plot("clusters.png", folder, "set xlabel 'x'; set ylabel 'y'\n"
              "plot 'labelled.csv' using 1:2:($3 + 1) pointtype 7 pointsize 0.5 linecolor variable")
        _run("mgl-sweep", SAMPLES / "flight.cl", "-p", "angle=1:89", "-p", "drag=lin:0:0.02:60",
             "-o", f"{folder}/flights.csv")
        _plot("flights.png", folder, "set xlabel 'angle'; set ylabel 'drag'; set cblabel 'metres'\n"
              "set palette defined (0 '#203070', 1 '#30a090', 2 '#f8e840') maxcolors 12\n"
              "set autoscale fix; plot 'flights.csv' using 1:2:3 with image")


if __name__ == "__main__":
    main()
