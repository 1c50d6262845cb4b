"""Man pages, in the man macros of roff."""

import itertools

from help_text import Command, Option
from setting_list import Setting


def plain(text: str) -> str:
    """Text that roff prints as it is, with hyphens and quotes that can be pasted into a shell."""
    for character, escape in [("\\", "\\e"), ("-", "\\-"), ("'", "\\(aq"), ("`", "\\(ga"),
                              ("~", "\\(ti"), ("^", "\\(ha")]:
        text = text.replace(character, escape)
    return "\n".join("\\&" + line if line.startswith(".") else line for line in text.split("\n"))


def heading(name: str, section: int, version: str, summary: str) -> list[str]:
    return [f'.TH {plain(name.upper())} {section} "" "VCL {version}" "VCL manual"', ".nh", ".ad l",
            ".SH NAME", f"{plain(name)} \\- {plain(summary)}"]


def paragraph(text: str) -> list[str]:
    """Indented lines keep their layout."""
    lines = [".PP"]
    for indented, run in itertools.groupby(text.split("\n"), lambda line: line.startswith("  ")):
        part = plain("\n".join(run))
        lines += [".EX", part, ".EE"] if indented else [part]
    return lines


def option_entry(option: Option) -> list[str]:
    label = ", ".join(f"\\fB{plain(name)}\\fR" for name in option.names)
    value = f"\\fI{plain(option.value)}\\fR" if option.value else ""
    default = f" (default: {option.default})" if option.default else ""
    return [".TP", f"{label} {value}".strip(), plain(option.help + default)]


def see_also(pages: list[str]) -> list[str]:
    return [".SH SEE ALSO", ", ".join(plain(page) for page in pages), ".PP",
            "The whole manual is in \\fIshare/doc/vcl\\fR, under the prefix of the install."]


def command_page(command: Command, version: str) -> str:
    name = "-".join(command.words)
    lines = heading(name, 1, version, command.summary)
    lines += [".SH SYNOPSIS", plain(command.usage), ".SH DESCRIPTION"]
    lines += paragraph(command.description)[1:]
    for note in command.notes:
        lines += paragraph(note)
    if command.subcommands:
        lines.append(".SH COMMANDS")
        for child in command.subcommands:
            lines += [".TP", f"\\fB{plain('-'.join(child.words))}\\fR(1)", plain(child.summary)]
    lines.append(".SH OPTIONS")
    for option in command.options:
        lines += option_entry(option)
    if command.examples:
        lines += [".SH EXAMPLES", ".EX", plain("\n".join(command.examples)), ".EE"]
    others = [page for page in ("vcl(1)", "vcld(1)", "vcl-settings(5)") if page != f"{name}(1)"]
    return "\n".join(lines + see_also(others)) + "\n"


def settings_page(settings: list[Setting], version: str) -> str:
    lines = heading("vcl-settings", 5, version, "The settings of VCL programs and daemons")
    lines += [".SH DESCRIPTION", plain(
        "Each setting is taken from the environment, or else from ~/.config/vcl/settings.toml, or "
        "else from /etc/vcl/settings.toml. The files are TOML, with a line such as "
        'nodes = "gpu[01-04]" for each setting. VCL_SETTINGS_FILE names a file to read instead of '
        "both."), ".SH SETTINGS"]
    for setting in settings:
        default = "" if setting.default == '""' else f"; by default {setting.default}"
        lines += [".TP", f"\\fB{setting.name}\\fR, \\fB{setting.variable}\\fR",
                  plain(f"{setting.help.replace('`', '')} ({setting.syntax}{default})")]
    return "\n".join(lines + see_also(["vcl-config(1)", "vcld(1)"])) + "\n"
