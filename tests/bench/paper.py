"""Repeat the experiments of the RF-GraP paper, beside its baseline HVC.

Exits with 1 if an answer differs or a target is missed.
"""

import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import figures
from harness import Options, conclude, generated, measure, options
from servers import Cluster


@dataclass(frozen=True)
class Result:
    seconds: float
    answer: dict[str, Any]

    @property
    def stats(self) -> Any:
        return self.answer["stats"]

    @property
    def verification_bytes(self) -> int:
        return sum(part["bytes"] for part in self.stats["parts"])

    def __str__(self) -> str:
        """Balance is the messages of the fullest part over the mean."""
        messages = [part["messages"] for part in self.stats["parts"]] or [1]
        return (
            f"{self.seconds:>8.2f}{self.stats['messages'] / 1e6:>8.1f}"
            f"{self.stats['shuffle_bytes'] / 1e6:>8.0f}"
            f"{max(messages) / statistics.mean(messages):>6.2f}"
        )


class Experiments:
    def __init__(self, args: Options) -> None:
        self.args, self.binary = args, args.binary
        self.problems: list[str] = []

    def log(self, kind: str, scale: float = 1, attributes: int = 38) -> Path:
        events = int(self.args.events * scale)
        return generated(self.args.folder, f"{kind}.parquet", events, self.args.seed, attributes)

    def run(self, log: Path, *flags: str, once: bool = False) -> Result:
        command: list[str | Path] = [self.binary, "rules", log, "--format=json", *flags]
        runs = [measure(*command) for _ in range(1 if once else self.args.repeats)]
        return Result(statistics.median(run.seconds for run in runs), runs[0].answer)

    def check(self, holds: bool, problem: str) -> None:
        if not holds:
            self.problems.append(problem)

    def beside_hvc(self, name: str, log: Path, *flags: str, target: bool = False) -> None:
        ours = self.run(log, *flags)
        hvc = self.run(log, *flags, "--algorithm=hvc", once=not target)
        speed = hvc.seconds / ours.seconds
        saving = hvc.stats["shuffle_bytes"] / ours.stats["shuffle_bytes"]
        print(f"{name:<16}{ours}  {hvc}  {speed:>6.1f}x{saving:>6.1f}x", flush=True)
        self.check(figures(ours.answer) == figures(hvc.answer), f"{name}: the answers differ")
        self.check(not target or speed >= 11, f"{name}: under 11x the speed of HVC")
        self.check(not target or saving >= 43, f"{name}: under 43x fewer bytes than HVC")

    def scm(self) -> None:
        columns = f"{'s':>8}{'M msgs':>8}{'MB':>8}{'bal.':>6}"
        print(
            f"{'':<16}{'RF-GraP':^30}  {'HVC':^30}\n{'scm':<16}{columns}  {columns}   speed  bytes"
        )
        self.beside_hvc("alpha 1%", self.log("scm"), target=True)
        for parts in (8, 32):
            self.beside_hvc(
                f"{parts} partitions", self.log("scm"), f"--partitions={parts}", target=True
            )
        for percent in (2, 5, 10):
            self.beside_hvc(f"alpha {percent}%", self.log("scm"), f"--alpha={percent / 100}")
        for scale in (0.5, 2):
            self.beside_hvc(f"events x{scale}", self.log("scm", scale))
        for scale in (0.5, 2):
            self.beside_hvc(f"attributes x{scale}", self.log("scm", 1, int(38 * scale)))

    def cluster(self) -> None:
        with tempfile.TemporaryDirectory() as folder, Cluster(self.binary, Path(folder)) as cluster:
            flag = f"--scheduler={cluster.url}"
            for name in ("1 executor", "2 executors"):
                cluster.add_executor()
                self.beside_hvc(name, self.log("scm"), flag)
            embedded, spread = self.run(self.log("dense")), self.run(self.log("dense"), flag)
        ratio = spread.seconds / embedded.seconds
        print(
            f"\ndense: {embedded.seconds:.2f} s embedded, {spread.seconds:.2f} s on two "
            f"one-core executors: {ratio:.2f}x"
        )
        self.check(figures(embedded.answer) == figures(spread.answer), "dense: the answers differ")
        self.check(ratio <= 2, "dense: the cluster takes over twice the embedded time")

    def placement(self) -> None:
        for parts in (4, 8):
            flags = [f"--partitions={parts}"]
            metis = self.run(self.log("linked"), *flags, once=True)
            hashed = self.run(self.log("linked"), *flags, "--partitioner=hash", once=True)
            ratio = metis.verification_bytes / hashed.verification_bytes
            print(
                f"linked, {parts} parts: job 2 ships {metis.verification_bytes / 1e6:.0f} MB "
                f"by METIS, {hashed.verification_bytes / 1e6:.0f} MB by hash: {ratio:.2f}x"
            )
            self.check(figures(metis.answer) == figures(hashed.answer), "linked: answers differ")
            self.check(ratio <= 0.5, f"linked, {parts} parts: METIS ships over half")


def main() -> None:
    args = options("tests/bench/run paper", __doc__, ["scm", "cluster", "placement"])
    experiments = Experiments(args)
    for name in args.only:
        getattr(experiments, name)()
    conclude(experiments.problems)


if __name__ == "__main__":
    main()
