"""What the benchmarks share: logs, measured processes, options and the verdict."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SHARED = Path(os.environ.get("UNBRAID_SHARED", ROOT.parent / "shared"))
EVENTS = 1_012_500
SPANS = "--rule=span = parent"

# Whether each thing holds, by what is wrong if it does not.
Checks = dict[str, bool]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    stdout: str
    stderr: str

    @property
    def answer(self) -> Any:
        return json.loads(self.stdout)


def measure(*command: str | Path) -> Run:
    """Run a whole process. A child's peak counts this process's size, so keep this one small."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * unit / 2**20, out.read(), err.read())


def one_core() -> list[str]:
    """What comes before a command that may use only one."""
    return ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]


def seconds(runs: Iterable[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def peak_mib(runs: Iterable[Run]) -> float:
    return max(run.peak_mib for run in runs)


def generated(folder: Path, name: str, events: int, seed: int, attributes: int = 38) -> Path:
    kind, extension = name.split(".", 1)
    path = folder / f"{kind}-{events}-{attributes}-{seed}.{extension}"
    if not path.exists():
        partial = path.with_name(f"partial.{extension}")
        arguments = [kind, str(partial), f"--events={events}", f"--seed={seed}"]
        arguments.append(f"--attributes={attributes}")
        subprocess.run([sys.executable, HERE / "make_log.py", *arguments], check=True)
        partial.rename(path)
    return path


@dataclass(frozen=True)
class Options:
    binary: Path
    folder: Path
    only: list[str]
    events: int
    seed: int
    repeats: int


def options(command: str, description: str, names: list[str]) -> Options:
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument("--binary", type=Path, required=True, help="default: the release build")
    parser.add_argument("--folder", type=Path, required=True, help="where the logs are kept")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--events", type=int, default=EVENTS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3, help="times are medians of this many")
    args = Options(**vars(parser.parse_args()))
    args.folder.mkdir(parents=True, exist_ok=True)
    return args


def conclude(problems: list[str]) -> None:
    print("", *problems or ["All answers agree, and all targets are met."], sep="\n")
    sys.exit(1 if problems else 0)


def run_parts(
    command: str, description: str, parts: Mapping[str, Callable[[Options, Path], Checks]]
) -> None:
    """Run the parts that the command line names, each with a scratch folder, and conclude."""
    args, problems = options(command, description, list(parts)), []
    for name in args.only:
        with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
            checks = parts[name](args, Path(scratch))
        problems += [f"{name}: {problem}" for problem, holds in checks.items() if not holds]
    conclude(problems)
