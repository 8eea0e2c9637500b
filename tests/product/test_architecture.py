"""Crates and modules depend on each other as ARCHITECTURE.md says."""

import graphlib
import re
import subprocess
import tomllib

import pytest

from harness import ROOT

# The dependencies that stand for a word in the column "Must not know".
NAMES = {
    "DataFusion": {"datafusion"},
    "Tokio": {"tokio"},
    "HTTP": {"axum", "hyper"},
    "Ballista": {"ballista-core"},
    "the terminal": {"clap", "indicatif"},
}
CRATES = sorted(it.name for it in (ROOT / "crates").iterdir())


def test_crates_depend_on_each_other_as_the_architecture_says():
    table = re.findall(
        r"^\| `(unbraid.*?)` \|.*\|(.*)\|(.*)\|$",
        (ROOT / "ARCHITECTURE.md").read_text(),
        re.MULTILINE,
    )
    assert sorted(it[0] for it in table) == sorted(it.name for it in (ROOT / "crates").iterdir())
    above = set()
    for crate, uses, unknown in table:
        needs = tomllib.loads((ROOT / f"crates/{crate}/Cargo.toml").read_text())["dependencies"]
        ours = {it for it in needs if it.startswith("unbraid")}
        assert {it.removeprefix("unbraid-") for it in ours} == set(re.findall(r"[\w-]+", uses)), (
            crate
        )
        assert ours <= above, crate
        above.add(crate)
        barred = {it for word, names in NAMES.items() if word in unknown for it in names}
        assert not barred & needs.keys(), crate


def paths(tree):
    """The paths in the tree of a `use`, such as `a::{b, c::d}`."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        leaves = (group[1] + it.strip() for it in group[2].split(",") if it.strip())
        tree = tree[: group.start()] + ",".join(leaves) + tree[group.end() :]
    return [it.strip() for it in tree.split(",")]


def module_graph(source):
    """For each top-level module, the others that it uses, directly or by the root's re-exports."""
    root = next(it for it in (source / "lib.rs", source / "main.rs") if it.exists()).read_text()
    modules = set(re.findall(r"^(?:pub\S* )?mod (\w+);", root, re.MULTILINE)) - {"tests", "testing"}
    home = {it: it for it in modules}
    for tree in re.findall(r"^(?:pub\S* )?use (?:self::|crate::)?([^;]*);", root, re.MULTILINE):
        for parts in (re.findall(r"\w+", it) for it in paths(tree)):
            if parts[0] in modules:
                home[parts[-1]] = parts[0]
    graph = {it: set() for it in modules}
    for file in source.rglob("*.rs"):
        first, *rest = file.relative_to(source).with_suffix("").parts
        if first in modules and "tests" not in file.stem:
            code = re.sub("//.*", "", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
            to_root = "crate|super" if rest in ([], ["mod"]) else "crate"
            trees = re.findall(rf"\b(?:{to_root})::(\{{[^;]*\}}|\w+)", code)
            names = {re.match(r"\w+", it)[0] for tree in trees for it in paths(tree)}
            graph[first] |= {home[it] for it in names & home.keys()} - {first}
    return graph


@pytest.mark.parametrize("crate", CRATES)
def test_modules_do_not_use_each_other_in_a_circle(crate):
    graph = module_graph(ROOT / "crates" / crate / "src")
    assert set(graphlib.TopologicalSorter(graph).static_order()) == graph.keys()


def test_a_circle_through_a_re_export_is_found(tmp_path):
    (tmp_path / "lib.rs").write_text("mod a;\nmod b;\npub use self::a::{One, Two as Other};\n")
    (tmp_path / "a.rs").write_text("use super::b::Three;\n")
    (tmp_path / "b").mkdir()
    (tmp_path / "b/inner.rs").write_text("use crate::{Error, Other};\n")
    assert module_graph(tmp_path) == {"a": {"b"}, "b": {"a"}}


@pytest.mark.parametrize("crate", ["unbraid-engine", "unbraid"])
def test_features_leave_out_their_dependencies(crate):
    def dependencies(*flags):
        command = [
            "cargo",
            "tree",
            "--locked",
            "--edges=normal",
            "--prefix=none",
            f"--package={crate}",
        ]
        tree = subprocess.run(
            [*command, *flags], cwd=ROOT, check=True, capture_output=True, text=True
        )
        return {line.split()[0] for line in tree.stdout.splitlines()}

    optional = {"delta_kernel", "tantivy", "tokio-postgres", "unbraid-net", "unbraid-search"}
    if crate == "unbraid":
        optional |= {"ballista-core", "datafusion-cli", "lapin"}
    assert optional <= dependencies()
    assert not optional & dependencies("--no-default-features")


def test_the_errors_of_libraries_name_no_flag():
    files = (ROOT / "crates").glob("unbraid-*/src/**/*.rs")
    messages = [
        message
        for file in files
        for message in re.findall(r"#\[error\((.*?)\)\]\n", file.read_text(), re.DOTALL)
    ]
    assert len(messages) > 100
    assert [it for it in messages if re.search(r"--[a-z]", it)] == []
