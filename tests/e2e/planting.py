"""Plants a bug in a copy of one source file, which is then linked ahead of the real one."""

import json
import shlex
import subprocess

from harness import BINARY, ROOT

BUILD = BINARY.parent


def replace_once(text, old, new):
    assert text.count(old) == 1, f"the place for the bug has moved: {old}"
    return text.replace(old, new)


def run_with(command, options, *more):
    """Runs one of the build's commands with other values for some options."""
    words = shlex.split(command)
    for option, value in options.items():
        words[words.index(option) + 1] = str(value)
    subprocess.run([*words, *more], cwd=BUILD, check=True)


def planted(target, path, edits, directory):
    """One of the build's programs, made in directory with those replacements in that file."""
    text = (ROOT / path).read_text()
    for old, new in edits.items():
        text = replace_once(text, old, new)
    source, compiled, program = (directory / name for name in ("bug.c", "bug.o", "program"))
    source.write_text(text)

    commands = json.loads((BUILD / "compile_commands.json").read_text())
    (compiling,) = (each["command"] for each in commands if each["file"] == str(ROOT / path))
    run_with(compiling, {"-c": source, "-o": compiled}, "-Wno-error")
    steps = subprocess.check_output(["ninja", "-t", "commands", "-s", target], cwd=BUILD)
    (linking,) = (step for step in steps.decode().split("&&") if " -o " in step)
    run_with(replace_once(linking, " -o ", f" {shlex.quote(str(compiled))} -o "), {"-o": program})
    return program
