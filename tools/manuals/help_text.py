"""A program's commands and options, as its --help gives them in CLI11's layout."""

import os
import re
import subprocess
from dataclasses import dataclass, field

HELP_COLUMN = 30


@dataclass
class Option:
    names: list[str]  # none for a positional argument
    value: str  # what it takes, such as FILE; empty for a flag
    choices: list[str]
    default: str
    help: str


@dataclass
class Command:
    words: list[str]  # such as ["vcl", "run"]
    description: str
    usage: str
    options: list[Option] = field(default_factory=list)
    subcommands: list["Command"] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # paragraphs
    examples: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """The first sentence."""
        return re.split(r"\.(?:\s|$)", " ".join(self.description.split()))[0]

    @property
    def runs_a_command(self) -> bool:
        return "-- COMMAND" in self.usage

    def family(self) -> list["Command"]:
        return [self] + [member for child in self.subcommands for member in child.family()]


def ask(program: str, *arguments: str) -> str:
    """What it prints for nobody in particular, with no settings."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("VCL_")
                   and not name.startswith("XDG_")}
    environment.update(HOME="~", VCL_SETTINGS_FILE="/dev/null")
    return subprocess.run([program, *arguments], env=environment, stdout=subprocess.PIPE,
                          text=True, check=True, timeout=300).stdout


def entries(lines: list[str]) -> list[tuple[str, str]]:
    """The two columns of a list, whose second may go on in deeply indented lines."""
    rows: list[list[str]] = []
    for line in lines:
        if line.startswith(" " * 8):
            rows[-1].append(line.strip())
        else:
            rows.append([line])
    pairs = []
    for first, *more in rows:
        columns = re.split(r" {2,}", first.strip(), maxsplit=1)
        if len(columns) == 1 and not more and first[HELP_COLUMN - 1:HELP_COLUMN] == " ":
            columns = [first[:HELP_COLUMN].strip(), first[HELP_COLUMN:]]
        pairs.append((columns[0], " ".join(columns[1:] + more)))
    return pairs


def read_option(specification: str, text: str) -> Option:
    specification = re.sub(r" (Needs:|Excludes:|REQUIRED|\(Env:).*| \.\.\.| x \d+", "",
                           specification)
    match = re.match(r"(-[^\s,=]+(?:, ?-[^\s,=]+)*)[ =]?(.*)", specification)
    if match:
        names = [re.sub(r"\{.*", "", name.strip()) for name in match[1].split(",")]
        value = match[2]
    else:
        names, value = [], specification.split()[0].upper()

    # NAME=VALUE is what it takes, but N=10 is that and a default.
    default = re.search(r"(?<!NAME)=(?![A-Z]{2})([^=]+)$", value)
    value = value[:default.start()] if default else value
    listed = re.search(r"\{(.*?)\}", value)
    choices = [choice.split("->")[0] for choice in listed[1].split(",")] if listed else []
    if re.fullmatch(r"\w+(\|\w+)+", value) and value.islower():
        choices = value.split("|")
    if choices:
        value = "|".join(choices)
    elif kind := re.match(r"(UINT|INT|FLOAT|TEXT)\b(:FILE|:DIR)?", value):
        value = kind[2][1:] if kind[2] else {"TEXT": "TEXT", "FLOAT": "NUMBER"}.get(kind[1], "N")
    else:
        value = re.sub(r":(POSITIVE|NONNEGATIVE|NUMBER|FILE|DIR|PATH|\w+ in ).*", "", value)
    return Option(names, value, choices, default[1] if default else "", text)


def read_command(program: str, words: list[str]) -> Command:
    """`words` are the program's name, and then its subcommands."""
    text = ask(program, *words[1:], "--help")
    usage = re.search(r"(?im)^usage: (.*)\n", text)
    if not usage:
        raise SystemExit(f"{' '.join(words)} --help has no line that starts with 'Usage:'")
    command = Command(words, text[:usage.start()].strip(), usage[1])

    for paragraph in re.split(r"\n{2,}", text[usage.end():].strip("\n")):
        heading, *lines = paragraph.split("\n")
        listing = heading.endswith(":") and bool(lines) and lines[0].startswith("  ")
        if heading.startswith("In full: "):
            command.usage = heading.removeprefix("In full: ")
        elif listing and heading.startswith("Example"):
            command.examples += [line.removeprefix("  ") for line in lines]
        elif listing and heading == "Subcommands:":
            names = [entry[0].split(",")[0] for entry in entries(lines)]
            command.subcommands += [read_command(program, words + [name]) for name in names]
        elif listing and (heading == "Positionals:" or lines[0].startswith("  -")):
            command.options += [read_option(*entry) for entry in entries(lines)]
        elif paragraph:
            command.notes.append(paragraph)
    return command
