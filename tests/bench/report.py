"""An experiment's figures as Markdown and plots, and their place in docs/performance.md."""

import dataclasses
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from machines import BenchError

Points = Sequence[tuple[float, float]]


@dataclasses.dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, Points]
    references: Mapping[str, Points] = dataclasses.field(default_factory=dict)  # drawn dashed
    logarithmic: bool = False

    def markdown(self) -> str:
        return f"![{self.title}](plots/{self.name}.svg)"

    def draw(self, folder: Path) -> None:
        styles = [f"'-' title {_quoted(name)} with linespoints linewidth 2 pointtype 7"
                  for name in self.curves]
        styles += [f"'-' title {_quoted(name)} with lines linecolor 'gray30' dashtype {dashes}"
                   for dashes, name in enumerate(self.references, 2)]
        script = ["set terminal svg size 760,400 font 'sans,13' background 'white' noenhanced",
                  f"set title {_quoted(self.title)}", f"set xlabel {_quoted(self.x_label)}",
                  f"set ylabel {_quoted(self.y_label)}", "set key outside right top", "set grid",
                  "set pointsize 0.6", "set logscale xy 2" if self.logarithmic else "",
                  "plot " + ", ".join(styles)]
        for points in [*self.curves.values(), *self.references.values()]:
            script += [*(f"{x} {y}" for x, y in points), "e"]
        try:
            drawn = subprocess.run(["gnuplot"], input="\n".join(script), capture_output=True,
                                   text=True, timeout=60, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            raise BenchError(f"cannot draw {self.name}: {error}") from error
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.name}.svg").write_text(drawn.stdout)


Figures = list[str | Plot]


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned, so that it reads well on a terminal too."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    padded = ([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def save(name: str, figures: Figures, folder: Path) -> str:
    """Writes NAME.md and its plots, and returns the text."""
    text = "\n\n".join(part if isinstance(part, str) else part.markdown() for part in figures)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(text + "\n")
    for plot in figures:
        if isinstance(plot, Plot):
            plot.draw(folder / "plots")
    return text


def publish(name: str, folder: Path, page: Path) -> None:
    """Puts what `save` wrote between the page's two markers for that name."""
    text = (folder / f"{name}.md").read_text()
    start, end = f"<!-- bench {name} -->\n", "<!-- end -->"
    before, found, rest = page.read_text().partition(start)
    if not found or end not in rest:
        raise BenchError(f"{page} has no place for {name}")
    page.write_text(before + start + text + rest[rest.index(end):])
    for plot in re.findall(r"\((plots/[^)]+)\)", text):
        (page.parent / plot).parent.mkdir(exist_ok=True)
        shutil.copyfile(folder / plot, page.parent / plot)
