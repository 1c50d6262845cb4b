"""The settings, as `vcl config --describe` lists them, and a sample file of them."""

import re
import textwrap
from dataclasses import dataclass

from help_text import ask


@dataclass
class Setting:
    help: str
    variable: str
    syntax: str
    name: str
    default: str  # as TOML


def read_settings(vcl: str) -> list[Setting]:
    listing = ask(vcl, "config", "--describe")
    found = re.findall(r'(?m)^# (.*)\n# (VCL_\w+): (.*)\n(\w+) = (".*") +# default$', listing)
    if not found:
        raise SystemExit("'vcl config --describe' lists no setting in the layout that is expected")
    return [Setting(*parts) for parts in found]


def sample_file(settings: list[Setting]) -> str:
    lines = ["# VCL's settings, each with its default. To change one, remove the '#' before it.",
             "# 'vcl config' shows what is in force; see also vcl-settings(5).", "version = 1"]
    for setting in settings:
        text = f"{setting.help.replace('`', '')} ({setting.syntax})"
        lines += ["", *textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")]
        lines.append(f"#{setting.name} = {setting.default}")
    return "\n".join(lines) + "\n"
