"""The examples in the manual's pages, and what can be said of them without running them."""

import dataclasses
import functools
import os
import re
import shlex
import subprocess
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VCL_BUILD", ROOT / "build")).resolve()
CODE = {"cpp", "c"}
SHELL = {"sh", "bash"}


@dataclasses.dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


def pages():
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page):
    text = page.read_text()
    return [Block(f"{page.name}:{text.count(chr(10), 0, found.start()) + 1}", found[1],
                  textwrap.dedent(found[2]))
            for found in re.finditer(r"^ *```(\S*)\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)]


@functools.cache
def texts_of(*patterns):
    return tuple(file.read_text(errors="replace") for pattern in patterns
                 for file in sorted(ROOT.glob(pattern)) if file.is_file())


@functools.cache
def _tokens(code):
    plain = re.sub(r"(?<!:)//[^\n]*|/\*.*?\*/", " ", code, flags=re.DOTALL)
    return f" {' '.join(re.findall(r'[A-Za-z0-9_]+|[!-~]', plain))} "


def is_excerpt(code, source):
    """Layout and comments are free. Code may be skipped at a blank line, and before a brace that
    starts a line."""
    rest = _tokens(source)
    for piece in re.split(r"\n\s*\n|\n(?=})", code):
        if wanted := _tokens(piece).strip():
            _, found, rest = rest.partition(f" {wanted} ")
            if not found:
                return False
            rest = " " + rest
    return True


def lines_of(block):
    """A shell block's commands, each with its comment."""
    lines, held = [], ""
    for line in block.text.replace("\\\n", " ").splitlines():
        held += line
        try:
            words = shlex.split(held, comments=True)
        except ValueError:  # a quote goes on in the next line
            held += "\n"
            continue
        lines += [held] if words else []
        held = ""
    assert not held, f"{block.place}: a quote is not closed"
    return lines


def commands_of(line):
    """The words of each program on a line, those that `vcl run` starts too."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;")
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word in {"|", "&", "&&", "||", ";", "--"}:
            commands.append([])
        else:
            commands[-1].append(word)
    return [command for command in commands if command]


@functools.cache
def _help(*command):
    return subprocess.run([*command, "--help"], capture_output=True, text=True, timeout=60,
                          cwd=ROOT, check=False).stdout


def _mentions(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def _variable_exists(name):
    """docs/settings.md is itself checked against the list of settings."""
    sources = texts_of("docs/settings.md", "mgl/**/*.cpp", "vcl-*/**/*pp", "tests/**/*pp",
                       "CMakeLists.txt", "dev")
    return any(_mentions(source, name) for source in sources)


def _unknown_words(command):
    """The subcommand and the long flags that one of our programs does not have."""
    while command and (re.match(r"\w+=", command[0]) or command[0] == "sudo"):
        command = command[1:]
    if not command:
        return []
    name, *words = command
    if name == "./dev":
        return [word for word in words[:1] if f"\n  {word} " not in _help(ROOT / "dev")]
    program = [BUILD / "bin" / Path(name).name]
    if not program[0].is_file():
        return [name] if re.match(r"build/bin/|vcl|mgl|shoc-", name) else []
    if program[0].name == "vcl" and words and not words[0].startswith("-"):
        if f"\n  {words[0]} " not in _help(*program):
            return words[:1]
        program.append(words[0])
    flags = [word.partition("=")[0] for word in words if word.startswith("--")]
    return [flag for flag in flags if not _mentions(_help(*program), flag)]


def faults_of(line):
    """What a line of shell names of ours that does not exist."""
    variables = re.findall(r"\b((?:VCL|MGL)_[A-Z_]+)=", line)
    return [name for name in variables if not _variable_exists(name)] + [
        word for command in commands_of(line) for word in _unknown_words(command)]
