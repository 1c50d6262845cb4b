"""Every installed program's help, and the man pages and completion that are made from it."""

import os
import pty
import re
import select
import shlex
import sys
import time
import unittest

from installed import PREFIX, SOURCE, WORK, attempt, install, main, run

sys.path.append(str(SOURCE / "tools/manuals"))
from help_text import read_command, read_option  # noqa: E402

COMMANDS = []


def setUpModule():
    install()
    for program in sorted((PREFIX / "bin").iterdir()):
        COMMANDS.extend(read_command(str(program), [program.name]).family())
    (WORK / "some file").touch()


def flags_in_help(command):
    """Found apart from the generator's own parser."""
    text = run(PREFIX / "bin" / command.words[0], *command.words[1:], "--help")
    return {flag for names in re.findall(r"(?m)^  (-\S+)", text)
            for flag in re.findall(r"--?\w[\w-]*", names)}


def bash_offers(*words):
    script = PREFIX / "share/bash-completion/completions" / words[0]
    return run("bash", "-c", f"""source {shlex.quote(str(script))}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        $(complete -p "$1" | cut -d ' ' -f 3)
        printf '%s\\n' "${{COMPREPLY[@]}}" """, "bash", *words).strip("\n").splitlines()


def zsh_lines(*typed):
    """What an interactive zsh makes of each line at a press of Tab."""
    (WORK / ".zshrc").write_text(
        f"fpath=('{PREFIX}/share/zsh/site-functions' $fpath); autoload compinit; compinit -uD\n"
        'show() { print -r -- "<<$BUFFER>>"; BUFFER= }; zle -N show; bindkey ^G show; PS1=ready\n')
    child, terminal = pty.fork()
    if child == 0:
        os.chdir(WORK)
        os.execvpe("zsh", ["zsh", "-di"], {**os.environ, "TERM": "xterm", "ZDOTDIR": str(WORK)})
    text, sent, deadline = "", False, time.monotonic() + 120
    try:
        while text.count(">>") < len(typed) and time.monotonic() < deadline:
            if select.select([terminal], [], [], 1)[0]:
                text += os.read(terminal, 4096).decode(errors="replace")
            if not sent and "\x1b[?2004h" in text:  # its line editor has the terminal
                sent = os.write(terminal, "".join(line + "\t\x07" for line in typed).encode())
    finally:
        os.kill(child, 9)
        os.waitpid(child, 0)
    return [line.strip() for line in re.findall("<<(.*?)>>", text)] or text


class Manuals(unittest.TestCase):
    def test_each_program_gives_its_name_and_version(self):
        programs = [command.words[0] for command in COMMANDS if len(command.words) == 1]
        self.assertLessEqual({"vcl", "vcld", "shoc-fft", "shoc-stencil2d"}, set(programs))
        for name in programs:
            self.assertRegex(run(PREFIX / "bin" / name, "--version"), rf"^{name} \d+\.\d+\.\d+\n")

    def test_each_help_has_examples_and_explains_each_option(self):
        for command in COMMANDS:
            with self.subTest(command.words):
                self.assertIn(" ".join(command.words), "\n".join(command.examples))
                self.assertEqual([option for option in command.options if not option.help], [])

    def test_each_page_is_sound_roff_and_has_every_flag_and_example(self):
        for command in COMMANDS:
            with self.subTest(command.words):
                page = PREFIX / f"share/man/man1/{'-'.join(command.words)}.1"
                done = attempt("groff", "-man", "-ww", "-k", "-Tascii", "-P-cbou", "-rLL=300n",
                               page)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                for text in *flags_in_help(command), *command.examples:
                    self.assertIn(text, done.stdout)

    def test_a_default_is_told_from_the_form_of_a_value(self):
        for text, meant in [("--size NAME=N ...", ("NAME=N", "")),
                            ("--env NAME[=VALUE] Needs: --ssh", ("NAME[=VALUE]", "")),
                            ("--listen HOST[:PORT]=127.0.0.1", ("HOST[:PORT]", "127.0.0.1")),
                            ("--grace FLOAT:INT in [0 - 9]=2", ("NUMBER", "2")),
                            ("--split :{stripes,blocks}=blocks", ("stripes|blocks", "blocks"))]:
            option = read_option(text, "")
            self.assertEqual((option.value, option.default), meant)

    def test_the_settings_have_a_page(self):
        page = PREFIX / "share/man/man5/vcl-settings.5"
        done = attempt("groff", "-man", "-ww", "-k", "-Tascii", "-P-cbou", page)
        self.assertEqual(done.stderr, "")
        self.assertIn("node_timeout, VCL_NODE_TIMEOUT", done.stdout)

    def test_bash_offers_exactly_the_flags_of_each_command(self):
        for command in COMMANDS:
            self.assertEqual(set(bash_offers(*command.words, "-")), flags_in_help(command))

    def test_bash_offers_commands_choices_and_files(self):
        for words, offers in [(("vcl", "key"), ["keygen"]),
                              (("vcl", "keygen", "som"), ["some file"]),
                              (("vcl", "run", "--local", ""), []),
                              (("vcl", "run", "--local", "2", "--", "clinf"), ["clinfo"]),
                              (("vcld", "--key-file", "=", "som"), ["some file"]),
                              (("shoc-stencil2d", "--split", ""), ["stripes", "blocks"])]:
            self.assertEqual(list(dict.fromkeys(bash_offers(*words))), offers, words)

    def test_zsh_completes_commands_flags_choices_and_files(self):
        lines = {"vcl key": "vcl keygen", "vcl run --slu": "vcl run --slurm",
                 "vcl run --local 2 -- clinf": "vcl run --local 2 -- clinfo",
                 "vcld --key-file som": "vcld --key-file some\\ file",
                 "shoc-stencil2d --split=b": "shoc-stencil2d --split=blocks",
                 **{" ".join(command.words) + " --hel": " ".join(command.words) + " --help"
                    for command in COMMANDS}}
        self.assertEqual(zsh_lines(*lines), list(lines.values()))


main()
