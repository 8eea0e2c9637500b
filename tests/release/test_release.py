"""Each way to get unbraid gives one that works away from the checkout.

All use the dev profile and the target folder of the other suites, so only our own crates are built.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib

import pytest

from harness import ROOT

CASE = "quote_id OR order_id OR shipment_id OR invoice_id OR invoice_id = paid_invoice"
EXAMPLE = "examples/order-to-cash.csv"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(autouse=True, scope="module")
def own_binary_again():
    """The builds below put theirs in its place."""
    yield
    run("cargo", "build", "--locked", "--workspace", cwd=ROOT)


def does_the_main_job(binary, log, folder):
    """With no environment, so that it can find nothing of the project."""
    shutil.copy(log, folder / "log.csv")
    flags = {"cwd": folder, "env": {}}
    found = run(binary, "discover", "log.csv", "--report=r.html", "--format=json", **flags)
    assert json.loads(found)["rules"][0]["rule"] == CASE
    assert "<svg" in (folder / "r.html").read_text()
    run(binary, "label", "log.csv", "--out=cases.xes", **flags)
    assert (folder / "cases.xes").read_text().count("<trace>") == 140


def test_the_archive(tmp_path):
    archive = run(ROOT / "scripts/release.py", "--profile=dev", "--out", tmp_path).strip()
    assert run("sha256sum", "--check", f"{archive}.sha256", cwd=tmp_path).endswith(": OK\n")
    install = re.search("```sh\n(tar .*?)```", (ROOT / "docs/releases.md").read_text(), re.DOTALL)
    run("bash", "-ec", install[1], cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)})
    (home,) = tmp_path.glob("unbraid-*/")
    does_the_main_job(tmp_path / ".local/bin/unbraid", home / EXAMPLE, tmp_path)

    assert (home / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    notices = (home / "THIRD-PARTY.txt").read_text()
    assert "Apache DataFusion" in notices and "University of Minnesota" in notices

    script = "source $0; COMP_WORDS=(unbraid net run --late); COMP_CWORD=3;"
    script += "_unbraid unbraid --late run; echo $COMPREPLY"
    completions = home / "share/bash-completion/completions/unbraid"
    assert run("bash", "-c", script, completions) == "--lateness\n"
    for name in ("fish/vendor_completions.d/unbraid.fish", "zsh/site-functions/_unbraid"):
        assert "lateness" in (home / "share" / name).read_text()

    pages = list((home / "share/man/man1").iterdir())
    assert {"unbraid.1", "unbraid-label.1", "unbraid-net-run.1"} <= {it.name for it in pages}
    for page in pages:
        shown = re.sub(".\b", "", run("mandoc", "-Werror", "-Tascii", page))
        assert page.stem.replace("-", " ") in shown.partition("\nEXAMPLES\n")[2]


def installs(folder, *requirement, **settings):
    """Into a fresh environment, which then runs with no Rust and nothing of the project."""
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", *requirement, cwd=folder, env=os.environ | settings)
    does_the_main_job(folder / "venv/bin/unbraid", ROOT / EXAMPLE, folder)
    program = "import unbraid; cases = unbraid.label('log.csv')"
    program += "; print(unbraid.discover(cases.drop('case_id')).rules[0], len(cases))"
    assert run(python, "-c", program, cwd=folder, env={}) == f"{CASE} 1153\n"
    return next(folder.glob("venv/lib/*/site-packages/unbraid"))


def test_the_wheel(tmp_path):
    wheel = run(ROOT / "scripts/release.py", "wheel", "--profile=dev", "--out", tmp_path).strip()
    tag = re.search(r"-cp310-abi3-(manylinux_\w+)\.whl$", wheel)[1]
    shown = " ".join(run("auditwheel", "show", wheel).split())
    assert f'is consistent with the following platform tag: "{tag}"' in shown
    package = installs(tmp_path, wheel)
    assert {"py.typed", "_native.pyi"} <= set(os.listdir(package))
    assert "pyo3" in (package / "THIRD-PARTY.txt").read_text()


def test_pip_install_from_git(tmp_path):
    """It installs the last commit. Its profile differs for the reason below."""
    profile = "--config-settings=build-args=--profile=dev"
    installs(tmp_path, profile, f"git+{ROOT.as_uri()}", CARGO_PROFILE_DEV_DEBUG="false")


# Cargo takes the builds of two checkouts for each other, unless their profiles differ.
FROM_GIT = ["--git", ROOT.as_uri(), "--config=profile.dev.debug=false"]


@pytest.mark.parametrize("source", [["--path", ROOT / "crates/unbraid"], FROM_GIT])
def test_cargo_install(tmp_path, source):
    """From git it installs the last commit, and not the working tree."""
    run("cargo", "install", "--locked", *source, "--debug", f"--root={tmp_path}", cwd=tmp_path)
    assert os.listdir(tmp_path / "bin") == ["unbraid"]
    does_the_main_job(tmp_path / "bin/unbraid", ROOT / EXAMPLE, tmp_path)


def test_the_packages_build_the_binary_and_the_program_of_the_manual(tmp_path):
    """Cargo's own check would build DataFusion anew for each. In one workspace they share it."""
    manifest = (ROOT / "Cargo.toml").read_text()
    version = tomllib.loads(manifest)["workspace"]["package"]["version"]
    names = [it.name for it in (ROOT / "crates").iterdir() if it.name != "unbraid-python"]
    flags = ["--locked", "--no-verify", "--allow-dirty", f"--target-dir={tmp_path}/packed"]
    run("cargo", "package", *flags, *(f"--package={it}" for it in names), cwd=ROOT)
    for name in names:
        with tarfile.open(tmp_path / f"packed/package/{name}-{version}.crate") as crate:
            crate.extractall(tmp_path / "crates", filter="data")
        assert {"LICENSE", "README.md"} <= set(os.listdir(tmp_path / f"crates/{name}-{version}"))

    manual = (ROOT / "docs/library.md").read_text()
    own, source, printed = (
        re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1]
        for language in ("toml", "rust", "text")
    )
    (tmp_path / "program/src").mkdir(parents=True)
    (tmp_path / "program/src/main.rs").write_text(source)
    (tmp_path / "program/Cargo.toml").write_text(own.replace("../unbraid/crates", "../packaged"))
    (tmp_path / "packaged").mkdir()
    for name in names:
        (tmp_path / f"crates/{name}-{version}").rename(tmp_path / "packaged" / name)
    (tmp_path / "Cargo.toml").write_text(
        '[workspace]\nresolver = "3"\nmembers = ["program", "packaged/*"]\n[patch.crates-io]\n'
        + "".join(f'{it} = {{ path = "packaged/{it}" }}\n' for it in names if it != "unbraid")
        + manifest[manifest.index("[profile.") :]
    )
    # The files of a package have a fixed time, by which cargo would take an old build for theirs.
    for path in (tmp_path / "packaged").rglob("*"):
        path.touch()
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    once = {"cwd": tmp_path, "env": os.environ | {"CARGO_INCREMENTAL": "0"}}
    # The workspace as a whole turns every feature on, so these two are first checked with none.
    bare = ["--package=find-cases", "--package=unbraid", "--no-default-features"]
    run("cargo", "clippy", *bare, "--", "--deny=warnings", **once)
    run("cargo", "build", "--workspace", **once)

    built = f"{os.environ['CARGO_TARGET_DIR']}/debug"
    does_the_main_job(f"{built}/unbraid", ROOT / EXAMPLE, tmp_path)
    assert run(f"{built}/find-cases", ROOT / EXAMPLE) == printed
