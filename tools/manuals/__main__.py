"""usage: python3 tools/manuals PROGRAM FOLDER

Writes into FOLDER the man pages and the shell completion that follow from PROGRAM's --help, and
for vcl with the settings' page and sample file too.
"""

import shutil
import sys
from pathlib import Path

from completion import bash_script, zsh_script
from help_text import ask, read_command
from man_pages import command_page, settings_page
from setting_list import read_settings, sample_file


def manuals_of(program: str) -> dict[str, str]:
    name = Path(program).name
    command = read_command(program, [name])
    version = ask(program, "--version").split("\n")[0].split()[-1]
    files = {f"bash/{name}": bash_script(command), f"zsh/_{name}": zsh_script(command)}
    for member in command.family():
        files[f"man1/{'-'.join(member.words)}.1"] = command_page(member, version)
    if name == "vcl":
        settings = read_settings(program)
        files["man5/vcl-settings.5"] = settings_page(settings, version)
        files["settings.toml"] = sample_file(settings)
    return files


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    files, folder = manuals_of(sys.argv[1]), Path(sys.argv[2])
    for part in {name.split("/")[0] for name in files}:
        shutil.rmtree(folder / part, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


main()
