"""The commands in the manual and in the help."""

import re
import subprocess
from dataclasses import dataclass

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
# In prose, a command has something to work on, and no word in capitals that stands for another.
INLINE = re.compile(r"`((?:tail [^`]*)?unbraid (?:net \w+|(?!net)\w+) (?!--)[^`]+)`")


@dataclass
class Command:
    text: str
    printed: str | None = None


@dataclass
class File:
    name: str
    text: str


def commands(script):
    """A line, with those that a backslash or an open quote joins to it."""
    pattern = r"""(?:[^\n\\"'#]|\\.|"(?:[^"\\]|\\.)*"|'[^']*'|#[^\n]*)+"""
    return [Command(it.strip()) for it in re.findall(pattern, script, re.DOTALL)]


def steps(page):
    """In order: each command, and each file that the reader is told to save."""
    parts = BLOCK.split(page.read_text())
    for prose, language, block in zip(
        parts[::3], [*parts[1::3], ""], [*parts[2::3], ""], strict=True
    ):
        for text in INLINE.findall(prose):
            if not re.search(r" [A-Z]{3,}\b", text):
                yield Command(text.replace("\\|", "|"))
        if saved := re.search(r"this as `([^`]+)`:\s*$", prose):
            yield File(saved[1], block)
        elif language == "sh":
            yield from commands(block)
        elif language == "console":
            for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                text = commands(part)[0].text
                yield Command(text, part.removeprefix(text + "\n"))


def examples(binary, path=()):
    """Those of the help of a command, and of all below it."""
    # They must survive a narrow terminal, at which long lines are wrapped.
    help = subprocess.check_output([binary, *path, "-h"], env={"COLUMNS": "80"}, text=True)
    yield from commands(re.split(r"\nExamples?:\n", help)[1])
    listed = re.search(r"\nCommands:\n(.*?)\n\n", help, re.DOTALL)
    for name in re.findall(r"^  (?!help)(\w+)", listed[1] if listed else "", re.MULTILINE):
        yield from examples(binary, (*path, name))
