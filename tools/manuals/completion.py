"""Completion scripts for bash and zsh."""

import re
import shlex

from help_text import Command, Option

# What completes a value, by a word in its name: an action of bash's compgen, and a zsh function.
COMPLETERS = {
    "FILE|PATH|SOURCE|INPUT|OUTPUT|KERNEL|IMAGE|CSV|PNG": ("file", "_files"),
    "DIR|FOLDER": ("directory", "_files -/"),
    "HOST|NODE": ("hostname", "_hosts"),
    "ACCOUNT": ("user", "_users"),
    "COMPILER|COMMAND": ("command", "_command_names -e"),
}


def completer(option: Option) -> tuple[str, str]:
    matching = (pair for words, pair in COMPLETERS.items() if re.search(words, option.value))
    return next(matching, ("", ""))


def function_name(command: Command) -> str:
    return "_" + "_".join(command.words).replace("-", "_")


def positional(command: Command) -> Option:
    """A compiler names none, and takes files."""
    found = (option for option in command.options if not option.names)
    return next(found, Option([], "FILE" if "FILE" in command.usage else "", [], "", ""))


def bash_source(option: Option) -> str:
    if option.choices:
        return f"from=(-W {shlex.quote(' '.join(option.choices))})"
    action = completer(option)[0]
    return f"from=(-A {action})" if action else "return"


def bash_cases(command: Command) -> list[str]:
    path = " ".join(command.words)
    lines = []
    for option in command.options:
        if option.names and option.value:
            patterns = " | ".join(shlex.quote(f"{path}:value:{name}") for name in option.names)
            lines.append(f"{patterns}) {bash_source(option)} ;;")
    flags = " ".join(name for option in command.options for name in option.names)
    lines.append(f"{shlex.quote(path + ':')}*:dash) from=(-W {shlex.quote(flags)}) ;;")
    rest = Option([], "", [child.words[-1] for child in command.subcommands], "", "")
    if command.runs_a_command:
        rest.value = "COMMAND"
    elif not command.subcommands:
        rest = positional(command)
    lines.append(f"{shlex.quote(path + ':')}*) {bash_source(rest)} ;;")
    return lines


def bash_script(program: Command) -> str:
    name = program.words[0]
    family = program.family()
    paths = " | ".join(shlex.quote(" ".join(member.words)) for member in family)
    cases = "\n      ".join(line for member in family for line in bash_cases(member))
    return f"""\
# Completion for {name}, made from its --help.
{function_name(program)}() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} path={name} from i
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; ++i)); do
    if [[ ${{COMP_WORDS[i]}} == -- ]]; then
      if declare -F _command_offset >/dev/null; then
        _command_offset $((i + 1))
        return
      fi
      from=(-A file)
      if ((i + 1 == COMP_CWORD)); then from=(-A command); fi
      break
    fi
    case "$path ${{COMP_WORDS[i]}}" in {paths}) path+=" ${{COMP_WORDS[i]}}" ;; esac
  done

  # bash makes three words of --name=value.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then
    before=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  if [[ $word == -* ]]; then before+=:dash; fi
  if [[ ! -v from ]]; then
    case "$path:value:$before" in
      {cases}
    esac
  fi
  if [[ ${{from[1]}} == file || ${{from[1]}} == directory ]]; then
    compopt -o filenames 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen "${{from[@]}}" -- "$word")
}}
complete -F {function_name(program)} {name}
"""


def zsh_value(option: Option) -> str:
    action = f"({' '.join(option.choices)})" if option.choices else completer(option)[1] or " "
    return ":" + option.value.replace(":", "\\:") + ":" + action


def zsh_function(command: Command) -> str:
    specifications = []
    for option in command.options:
        text = re.sub(r"([\[\]\\])", r"\\\1", option.help)
        for name in option.names:
            joined = ("=" if name.startswith("--") else "+") if option.value else ""
            specifications.append(f"*{name}{joined}[{text}]" + (joined and zsh_value(option)))
    if command.subcommands:
        specifications += [":command:->command", "*::argument:->argument"]
    elif command.runs_a_command:
        specifications.append("*:::command:_normal")
    elif positional(command).choices or completer(positional(command))[1]:
        specifications.append("*" + zsh_value(positional(command)))

    lines = [f"{function_name(command)}() {{", "  local context state state_descr line",
             "  local -A opt_args",
             " \\\n    ".join(["  _arguments -S", *map(shlex.quote, specifications)])]
    if command.subcommands:
        listed = " ".join(shlex.quote(f"{child.words[-1]}:{child.summary}")
                          for child in command.subcommands)
        lines += [f"  local -a names=({listed})", "  case $state in",
                  "    command) _describe command names ;;",
                  f"    argument) _call_function - {function_name(command)}_${{words[1]//-/_}} ;;",
                  "  esac"]
    return "\n".join(lines + ["}"])


def zsh_script(program: Command) -> str:
    functions = "\n\n".join(map(zsh_function, program.family()))
    return (f"#compdef {program.words[0]}\n# Made from its --help.\n\n{functions}\n\n"
            f'{function_name(program)} "$@"\n')
