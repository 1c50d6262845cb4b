#!/usr/bin/env python3
"""Run clang-tidy on the given files, through the build's own translation units.

Those are unity files, so each heavy header is read once for many sources. A unit that was clean
is passed over until a byte of its input, its flags or the lint settings change.
"""
import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vcl-tidy"
TIDY = "clang-tidy-19"


@dataclass
class Unit:
    file: Path
    folder: Path
    command: list[str]

    def sources(self) -> list[Path]:
        """The files that a unity file includes, or else the file itself."""
        if self.file.parent.name != "Unity":
            return [self.file]
        return [Path(name) for name in re.findall(r'#include "(.*)"', self.file.read_text())]

    def inputs(self) -> list[Path]:
        """Every file that the compiler reads for it; none if that fails."""
        output = self.command.index("-o")
        scan = subprocess.run(self.command[:output] + self.command[output + 2:] + ["-M"],
                              cwd=self.folder, capture_output=True, text=True)
        names = re.findall(r"(?:\\ |[^\s\\])+", scan.stdout)[1:] if scan.returncode == 0 else []
        return [self.folder / name.replace("\\ ", " ") for name in names]


def portable(text: str) -> bytes:
    """Without the checkout's own path, so that checkouts share the cache."""
    return text.replace(str(ROOT), "").encode()


@functools.cache
def digest(path: Path) -> bytes:
    content = path.read_bytes().decode(errors="replace")
    return hashlib.sha256(portable(f"{path}\0{content}")).digest()


def check(unit: Unit, tidy: list[str], version: str) -> bool:
    name = os.path.relpath(unit.sources()[0], ROOT)
    inputs = unit.inputs()
    key = hashlib.sha256(portable(shlex.join([version, *tidy, *unit.command])))
    for path in [ROOT / ".clang-tidy", *inputs]:
        key.update(digest(path))
    was_clean = CACHE / key.hexdigest()
    if was_clean.exists():
        return True

    start = time.monotonic()
    result = subprocess.run([*tidy, unit.file], capture_output=True, text=True, errors="replace")
    clean = result.returncode == 0
    print(f"tidy: {name} and {len(unit.sources()) - 1} more: {'clean' if clean else 'FAILED'} "
          f"({time.monotonic() - start:.0f} s)\n{'' if clean else result.stdout + result.stderr}",
          end="", flush=True)
    if clean and inputs:
        CACHE.mkdir(parents=True, exist_ok=True)
        was_clean.touch()
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a configured build folder")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+",
                        help="a header is checked through the sources that include it")
    args = parser.parse_args()

    build = args.build.resolve()
    wanted = {file.resolve() for file in args.files}
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [Unit(Path(e["file"]), Path(e["directory"]), shlex.split(e["command"]))
             for e in entries]
    units = [unit for unit in units if wanted.intersection(unit.sources())]

    root = re.sub(r"[][.+*?(){}|^$\\]", r"\\\g<0>", str(ROOT))
    tidy = [TIDY, "--quiet", f"-p={build}", f"--config-file={ROOT}/.clang-tidy",
            f"--header-filter=^{root}/", f"--exclude-header-filter=^{root}/build[^/]*/",
            "--extra-arg=-Wno-unknown-warning-option"]
    version = subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(lambda unit: check(unit, tidy, version), units))
    print(f"tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
