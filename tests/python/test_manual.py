"""The example notebook and the programs of the manual are run as they are written."""

import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from harness import ROOT


def test_the_notebook(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    notebook = nbformat.read(tmp_path / "notebook.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [it for cell in notebook.cells for it in cell.get("outputs", [])]
    pages = "".join(it.get("data", {}).get("text/html", "") for it in outputs)
    assert "<iframe" in pages and "Slowest steps" in pages and "median_seconds" in pages
    assert not [it for it in outputs if "Warning" in it.get("text", "")]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/analysis.md"])
def test_the_programs_of_a_page(tmp_path, page):
    """Those for Spark and a cluster are what test_elsewhere.py runs."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    own = [it for it in blocks if "spark" not in it and "scheduler=" not in it]
    os.symlink(ROOT / "examples", tmp_path / "examples")
    assert own
    subprocess.run([sys.executable, "-c", "\n".join(own)], cwd=tmp_path, check=True)
