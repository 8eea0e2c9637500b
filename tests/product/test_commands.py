"""Every command of the manual and the help is run as it is written."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from pages import BLOCK, PAGES, Command, File, examples, steps
from reader import Reader, furnish
from seaweed import environment, put

from harness import ROOT

BINARY = Path(os.environ["UNBRAID_BINARY"])

# Those that are left to another suite, which gives them what they need.
ELSEWHERE = {
    r"cargo test": ".ci/run",
    r"(cargo|pip) install|cargo package|scripts/release.py|.*unbraid-\*": "tests/release",
    r"(cd )?docker|kubectl|export UNBRAID_LOGS": "tests/cluster, as docs/cluster.md says",
    r".*(amqps?://|--queue )": "tests/intake, with a broker",
}
LOGISTICS = "unbraid index events.jsonl --into cloud --sets sets.toml"
# What a page takes for granted.
BEFORE = {
    "http.md": [LOGISTICS, "unbraid serve cloud &"],
    "memory.md": ["unbraid scheduler &"],
}


def is_elsewhere(command):
    return any(re.match(it, command.text) for it in ELSEWHERE)


@pytest.fixture
def reader():
    """Its folder is in the project, so that `cargo run` works there."""
    (ROOT / "target").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as folder:
        reader = Reader(Path(folder), BINARY)
        yield reader
        reader.leave()


def follow(reader, steps):
    for step in steps:
        if isinstance(step, File):
            (reader.folder / step.name).write_text(step.text)
        elif not is_elsewhere(step):
            printed = reader.run(step.text)
            assert step.printed is None or is_like(printed, step.printed), f"{step.text}\n{printed}"


def is_like(printed, shown):
    """A line that is only an ellipsis stands for any lines."""
    parts = map(re.escape, re.split(r"^…\n", shown, flags=re.MULTILINE))
    return re.fullmatch("(?:.*\n)*".join(parts), printed)


def test_the_tutorial(reader):
    """It gets no file but the examples, and all that it shows is compared."""
    shutil.copytree(ROOT / "examples", reader.folder / "examples")
    tutorial = list(steps(ROOT / "docs/tutorial.md"))
    compared = [it.text for it in tutorial if isinstance(it, Command) and it.printed]
    for command in ("net run", "discover", "label", "sql", "index", "search"):
        assert any(it.startswith(f"unbraid {command} ") for it in compared)
    follow(reader, tutorial)


def has_commands(page):
    commands = (it for it in steps(page) if isinstance(it, Command))
    return page.name != "tutorial.md" and not all(map(is_elsewhere, commands))


@pytest.mark.parametrize("page", list(filter(has_commands, PAGES)), ids=lambda it: it.name)
def test_a_page(reader, page, request):
    furnish(reader.folder)
    if page.name == "storage.md":
        port, s3 = request.getfixturevalue("s3_server")
        s3.create_dir("bucket")
        put(s3, "bucket/logs/a.csv", (reader.folder / "events.csv").read_bytes())
        reader.env = environment(port) | {it: reader.env[it] for it in ("HOME", "PATH")}
    follow(reader, [*map(Command, BEFORE.get(page.name, [])), *steps(page)])


def test_the_readme_shows_what_its_first_command_prints(reader):
    furnish(reader.folder)
    (_, script), (_, shown), *_ = BLOCK.findall((ROOT / "README.md").read_text())
    assert shown in reader.run(script.splitlines()[0])


def test_the_examples_of_the_help(reader):
    furnish(reader.folder)
    reader.run("mkdir -p ~/.local/share/bash-completion/completions && cp -r logs incoming")
    follow(reader, examples(BINARY))


def test_nothing_is_left_to_another_suite_in_vain():
    written = [it.text for page in PAGES for it in steps(page) if isinstance(it, Command)]
    assert [it for it in ELSEWHERE if not any(re.match(it, text) for text in written)] == []
