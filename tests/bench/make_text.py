"""Write the logs of a shop as three programs would: a web server, an application and a worker.

A request to order has an id, which the application hands on to an order and then to a job. A few
payments time out, and a few jobs never finish.
"""

import argparse
import heapq
import itertools
import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

START = 1_773_738_000
FILES = ACCESS, APP, WORKER = "access.log", "app.log", "worker.jsonl"
USERS = [f"{a}{b}" for a in ("al", "be", "cy", "do", "el", "fa") for b in ("ma", "ri", "no", "sa")]
TRACE = """java.net.SocketTimeoutException: Read timed out
\tat java.base/java.net.Socket$SocketInputStream.read(Socket.java:966)
\tat shop.payment.Gateway.charge(Gateway.java:88)
\tat shop.Checkout.place(Checkout.java:41)"""

# Its time, its file and its text.
Entry = tuple[float, str, str]


def stamp(moment: float, pattern: str = "%Y-%m-%dT%H:%M:%S") -> str:
    return time.strftime(pattern, time.gmtime(moment))


def precise(moment: float) -> str:
    return f"{stamp(moment)}.{int(moment * 1000) % 1000:03}Z"


def purchase(draw: random.Random, number: int, now: float) -> Iterator[Entry]:
    request, order, job = f"{draw.getrandbits(48):012x}", 48_000 + number, f"job-{7_000 + number}"
    thread, client = f"http-{draw.randint(1, 8)}", f"192.0.2.{draw.randint(1, 250)}"

    def app(level: str, logger: str, message: str, wait: float = 0.02) -> Entry:
        nonlocal now
        now += 0.001 + draw.expovariate(1 / wait)
        return now, APP, f"{precise(now)} {level:5} [{thread}] shop.{logger} - {message}"

    def answer(status: int) -> Entry:
        header = f"{client} - - [{stamp(now + 1, '%d/%b/%Y:%H:%M:%S')} +0000]"
        rest = f'{status} {draw.randint(200, 900)} "-" "Mozilla/5.0" request={request}'
        return now + 1, ACCESS, f'{header} "POST /checkout HTTP/1.1" {rest}'

    def worker(event: str, wait: float) -> Entry:
        nonlocal now
        now += 1 + draw.expovariate(1 / wait)
        return now, WORKER, json.dumps({"time": precise(now), "event": event, "job": job})

    yield app("INFO", "Checkout", f"Request {request} from user {draw.choice(USERS)}")
    yield app("INFO", "Checkout", f"Created order {order} for request {request}")
    yield app("DEBUG", "Stock", f"Reserved {draw.randint(1, 9)} items for order {order}")
    if draw.random() < 0.05:
        yield app("ERROR", "Payment", f"Payment for order {order} failed\n{TRACE}", 3)
        yield app("WARN", "Stock", f"Released the items of order {order}")
        yield answer(502)
        return
    yield app("INFO", "Payment", f"Charged {draw.uniform(5, 300):.2f} EUR for order {order}", 0.3)
    yield app("INFO", "Queue", f"Queued {job} to ship order {order}")
    yield answer(201)
    yield worker("started", 2)
    yield worker("label printed", 4)
    if draw.random() > 0.04:
        yield worker("finished", 8)


def entries(seed: int, lines: int, names: tuple[str, ...]) -> Iterator[Entry]:
    """Whole purchases in the order of time, until these files have so many lines."""
    draw, now, waiting = random.Random(seed), float(START), list[Entry]()
    for number in itertools.count():
        now += draw.expovariate(1 / 3)
        for entry in purchase(draw, number, now):
            if entry[1] in names:
                heapq.heappush(waiting, entry)
                lines -= 1 + entry[2].count("\n")
        while waiting and (waiting[0][0] < now or lines <= 0):
            yield heapq.heappop(waiting)
        if lines <= 0:
            return


def write(folder: Path, seed: int, lines: int, names: tuple[str, ...]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / name).open("w")) for name in names}
        for _, name, text in entries(seed, lines, names):
            files[name].write(text + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lines", type=int, default=700)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=FILES, default=FILES)
    args = parser.parse_args()
    write(args.folder, args.seed, args.lines, tuple(args.only))
