#!/usr/bin/env python3
"""Builds unbraid for this system, as an archive or as a Python wheel. See docs/releases.md."""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "ARCHITECTURE.md"]
SHIPPED = ["LICENSE", *PAGES, "docs", "examples", "sql", "deploy"]
COMPLETIONS = {
    "bash": "bash-completion/completions/unbraid",
    "fish": "fish/vendor_completions.d/unbraid.fish",
    "zsh": "zsh/site-functions/_unbraid",
}
# The wheel has what lies in the package's folder when it is built.
WHEEL_NOTICES = ROOT / "python/unbraid/THIRD-PARTY.txt"
LEGAL = ("licen", "copying", "copyright", "notice", "unlicense")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def build(profile: str) -> Path:
    flags = [f"--profile={profile}", "--message-format=json-render-diagnostics"]
    lines = output("cargo", "build", "--locked", "--package=unbraid", *flags).splitlines()
    (binary,) = filter(None, (json.loads(line).get("executable") for line in lines))
    return Path(binary)


def host() -> str:
    return output("rustc", "--print=host-tuple").strip()


def metadata() -> Any:
    flags = ["--locked", "--format-version=1", f"--filter-platform={host()}"]
    return json.loads(output("cargo", "metadata", *flags))


def third_party(crate: str) -> str:
    """The licences and notices of the crates in one of ours, and of the C code inside them."""
    tree = output("cargo", "tree", "--locked", f"--package={crate}", "-e=normal", "--prefix=none")
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    listed, users = [], defaultdict(list)
    for package in metadata()["packages"]:
        if package["source"] and (package["name"], f"v{package['version']}") in used:
            name = f"{package['name']} {package['version']}"
            listed.append(f"{name}: {package['license'] or 'see below'}")
            for path in sorted(Path(package["manifest_path"]).parent.rglob("*")):
                if path.name.lower().startswith(LEGAL) and path.is_file() and path.suffix != ".rs":
                    users[path.read_text(encoding="utf-8", errors="replace").strip()].append(name)
    texts = (f"{'=' * 80}\n{', '.join(names)}\n\n{text}" for text, names in users.items())
    return "\n\n".join(["unbraid is built from these crates.", "\n".join(listed), *texts]) + "\n"


def made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def fill(folder: Path, binary: Path) -> None:
    shipped = shutil.copy(binary, made(folder / "bin" / binary.name))
    # On Windows the symbols are in a file of their own.
    if sys.platform != "win32":
        output("strip", shipped)
    output(binary, "man", "--out", folder / "share/man/man1")
    for shell, name in COMPLETIONS.items():
        made(folder / "share" / name).write_text(output(binary, "completions", shell), "utf-8")
    # Only what git knows, so that no one's own logs are packed.
    for name in output("git", "ls-files", "-z", *SHIPPED).split("\0")[:-1]:
        shutil.copyfile(ROOT / name, made(folder / name))
    (folder / "THIRD-PARTY.txt").write_text(third_party("unbraid"), "utf-8")


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def archive(profile: str, out: Path) -> Path:
    binary = build(profile)
    name = f"unbraid-{output(binary, '--version').split()[1]}-{host()}"
    path = made(out / f"{name}.tar.gz")
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder), binary)
        with tarfile.open(path, "w:gz", compresslevel=6) as tar:
            tar.add(folder, name, filter=anonymous)
    return path


def notices() -> Path:
    WHEEL_NOTICES.write_text(third_party("unbraid-python"), "utf-8")
    return WHEEL_NOTICES


def wheel(profile: str, out: Path) -> Path:
    with tempfile.TemporaryDirectory() as folder:
        try:
            notices()
            output("maturin", "build", f"--profile={profile}", f"--out={folder}")
        finally:
            WHEEL_NOTICES.unlink(missing_ok=True)
        (built,) = Path(folder).iterdir()
        return Path(shutil.copy(built, made(out / built.name)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = "notices writes only the licences, for a wheel that another tool builds"
    parser.add_argument("what", nargs="?", choices=["archive", "wheel", "notices"], help=kinds)
    parser.add_argument("--profile", default="release", help="cargo's profile (default: release)")
    parser.add_argument("--out", type=Path, help="the folder of the file (default: target/dist)")
    arguments = parser.parse_args()
    if arguments.what == "notices":
        print(notices())
        return

    if output("git", "status", "--porcelain", "--untracked-files=no"):
        print("warning: it will have changes that are not committed", file=sys.stderr)
    out = arguments.out or Path(metadata()["target_directory"], "dist")
    path = (wheel if arguments.what == "wheel" else archive)(arguments.profile, out)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    path.with_name(f"{path.name}.sha256").write_bytes(f"{digest}  {path.name}\n".encode())
    print(path)


if __name__ == "__main__":
    main()
