"""What the command line asks of every experiment."""

import dataclasses
import sys
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Settings:
    rounds: int
    pocl_remote: Path | None  # the prefix under which it is installed
    shoc: Path | None  # a checkout of SHOC


def note(text: str) -> None:
    """Tells the person who is waiting."""
    print(f"  {text}", file=sys.stderr, flush=True)
