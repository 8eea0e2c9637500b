"""`unbraid discover` with no flags on the corpus of logs whose cases are known."""

import json
import os
import subprocess

from shared_tools import tool

from harness import SHARED

KINDS = {"flat", "none", "structured"}
COMPOSITE = ["bpic2019", "made-late-link", "ocel-orders"]


def test_flat_keyless_caseless_and_structured_logs_are_right():
    corpus = SHARED / "corpus"
    kinds = {
        it.parent.name: json.loads(it.read_text())["kind"] for it in corpus.glob("*/about.json")
    }
    names = [name for name, kind in kinds.items() if kind in KINDS]
    said = tool("score_corpus.py", corpus, *names, *COMPOSITE)
    for kind, count in {
        "flat": 5,
        "keyless": 5,
        "none": 3,
        "structured": 5,
        "composite": 3,
    }.items():
        assert f"{kind}: {count} of {count} right" in said


def test_a_purchasing_log_has_its_items_and_its_documents():
    command = [
        os.environ["UNBRAID_BINARY"],
        "discover",
        SHARED / "corpus/bpic2019/in",
        "--format=json",
    ]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert answer["verdict"] == "several"
    assert [it["rule"] for it in answer["rules"][:2]] == ["col_x AND col_y", "col_x"]


def test_text_logs_are_right_and_their_lines_are_grouped():
    corpus = SHARED / "corpus"
    kinds = {
        it.parent.name: json.loads(it.read_text())["kind"] for it in corpus.glob("*/about.json")
    }
    names = [name for name, kind in kinds.items() if kind in {"text", "templates"}]
    said = tool("score_corpus.py", corpus, *names)
    assert "text: 5 of 5 right" in said
    assert float(said.split("templates: 8 of 8 right, 0 wrong, mean ")[1].split()[0]) >= 0.85
