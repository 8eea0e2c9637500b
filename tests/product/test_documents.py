"""The documents agree with each other, and with the code."""

import re
import subprocess

import pytest
from pages import BLOCK, PAGES

from harness import ROOT


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda it: it.name
)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"{page.name})" in (ROOT / "README.md").read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_each_stored_format_has_its_sample():
    text = (ROOT / "docs/releases.md").read_text()
    formats = re.findall(r"^\| .*? \| (\d+) \|.*\| (`.*`) \|$", text, re.MULTILINE)
    tracked = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True).stdout
    assert len(formats) == 6
    for version, samples in formats:
        folders = re.findall(r"`(\S+)`", samples)
        versions = {int(re.search(r"-(\d+)", it)[1]) for it in folders}
        assert versions == set(range(1, int(version) + 1))
        assert all(f"\n{folder}/" in tracked for folder in folders)
