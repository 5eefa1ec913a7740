"""Reads the examples of a page, and runs them in order in one folder.

A comment before a block says how to treat it. `file: NAME` saves the block. `needs ...` is for what cannot run here,
whose flags are still checked. `with ...` gives flags that make a long job short, and its output is then not compared.
"""

import os
import re
import shlex
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

import click

from leakbench.cli import main
from tests.commands import invoke
from tests.manual.given import NAMES, supply

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    note: str
    language: str
    text: str

    def commands(self):
        """Return each command with the lines of output that the page shows for it."""
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [(line, []) for line in text.splitlines()]
        parts = re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] if self.language == "console" else []
        return [(part.splitlines()[0], part.splitlines()[1:]) for part in parts]


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text(encoding="utf-8"))]


def run_examples(page):
    """Yield each command, what the page shows of its output, and its real output."""
    names = dict(NAMES)
    for block in blocks(page):
        if block.language == "toml":
            tomllib.loads(block.text)
        if block.note.startswith("file: "):
            Path(block.note.removeprefix("file: ")).write_text(block.text, encoding="utf-8")
        elif block.note.startswith("needs "):
            for command, _ in block.commands():
                _check_flags(shlex.split(command, comments=True))
        elif block.language == "python":
            supply(block.text)
            exec(compile(block.text, page.name, "exec"), names)
        else:
            shorter = block.note.removeprefix("with ")
            for command, shown in block.commands():
                yield command, [] if shorter else shown, _output(command, shlex.split(shorter))


def missing_lines(shown, output):
    """Numbers depend on the compiler's version, so only the words are compared. Dots stand for what is left out."""
    printed = _words(output)
    return [part for line in shown for part in line.split("...") if _words(part) not in printed]


def _words(text):
    return " ".join(re.sub(r"-?\d[\d,.]*\d|\d|─+", "#", text).split())


def _output(command, further):
    supply(command)
    words = shlex.split(command, comments=True)
    if words[0] != "leakbench":
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stderr)
        return done.stdout
    result = invoke(*words[1:], *further)
    assert result.exit_code == 0, (command, result.output)
    return result.stdout.replace(f"{Path.cwd()}{os.sep}", "")


def _check_flags(words):
    if words[0] == "leakbench":
        main.get_command(click.Context(main), words[1]).make_context(words[1], words[2:])
