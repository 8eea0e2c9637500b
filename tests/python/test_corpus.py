"""Python gives the command's answers on the corpus, from files and from frames."""

import json

import pandas
import pyarrow.parquet
import pytest
import unbraid

from harness import SHARED

CORPUS = SHARED / "corpus"
assert CORPUS.is_dir(), f"{CORPUS} is missing: see docs/testing.md"
KINDS = {it.parent.name: json.loads(it.read_text())["kind"] for it in CORPUS.glob("*/about.json")}

pytestmark = pytest.mark.filterwarnings("ignore::unbraid.UnbraidWarning")


def ranking(answer):
    return answer["verdict"], [it | {"command": ""} for it in answer["rules"]]


@pytest.mark.parametrize("name", sorted(it for it, kind in KINDS.items() if kind != "templates"))
def test_the_ranking_and_the_cases(command, tmp_path, name):
    folder = CORPUS / name / "in"
    answer, found = command("discover", folder), unbraid.discover(folder)
    assert ranking(found.to_dict()) == ranking(answer)
    if not found.found:
        return
    command("label", folder, "--out", tmp_path / "cases.parquet")
    expected = pyarrow.parquet.read_table(tmp_path / "cases.parquet")["case_id"].to_pylist()
    assert unbraid.label(folder, found.rules[0])["case_id"].to_pylist() == expected

    files = sorted(folder.iterdir())
    if all(it.name.endswith((".csv", ".csv.gz")) for it in files):
        options = {"dtype": str, "keep_default_na": False, "sep": None, "engine": "python"}
        frames = {it.name.split(".")[0]: pandas.read_csv(it, **options) for it in files}
        labelled = pandas.concat(it.case_id for it in unbraid.label(frames).values())
        assert list(labelled.fillna("")) == [it or "" for it in expected]
