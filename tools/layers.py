#!/usr/bin/env python3
"""Check that the folders of the given files depend one way only, by their #include lines.

A subfolder counts as a folder of its own, and so does each top-level folder as a whole.
"""
import graphlib
import itertools
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath

INCLUDE = re.compile(r'^#\s*include\s+"([^"]+/[^"]+)"', re.MULTILINE)
Include = tuple[PurePath, PurePath]


def includes_of(files: Iterable[Path]) -> list[Include]:
    return [(file, PurePath(header)) for file in files
            for header in INCLUDE.findall(file.read_text())]


def find_cycle(includes: Iterable[Include], group: Callable[[PurePath], str]) -> list[Include]:
    """One include for each step of some cycle among the groups; empty if there is none."""
    examples = {(group(file), group(header)): (file, header) for file, header in includes
                if group(file) != group(header)}
    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for user, used in examples:
        sorter.add(used, user)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return [examples[step] for step in itertools.pairwise(error.args[1])]
    return []


def main() -> int:
    includes = includes_of(map(Path, sys.argv[1:]))
    cycle = (find_cycle(includes, lambda path: str(path.parent))
             or find_cycle(includes, lambda path: path.parts[0]))
    if cycle:
        print("folders depend on each other in a cycle:", file=sys.stderr)
    for file, header in cycle:
        print(f"  {file} includes {header}", file=sys.stderr)
    return 1 if cycle else 0


if __name__ == "__main__":
    sys.exit(main())
