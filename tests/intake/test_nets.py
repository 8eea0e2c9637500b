"""`unbraid net run` on live input and live tables, and under kills."""

import json
import random
import shutil
import signal
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from brokers import Postgres

import make_events
from servers import Server, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
KEPT = Path(__file__).parents[1] / "kept"
FLAP = """
CREATE PARAMETER patience INTERVAL DEFAULT '500ms';
CREATE INPUT down(id INT);
CREATE INPUT up(id INT) EXPIRE '1h';
CREATE OUTPUT outage(id INT);
CREATE TRANSITION flap TAKE down d, up u WHERE d.id = u.id;
CREATE TRANSITION confirm TAKE down d AFTER patience EMIT outage(d.id);
"""


def event(kind, number, second=0):
    moment = datetime(2024, 3, 1, tzinfo=UTC) + timedelta(seconds=second)
    return {"type": kind, "time": moment.isoformat(), "id": number}


def live(kind, number, ahead=0):
    moment = datetime.now(UTC) + timedelta(seconds=ahead)
    return {"type": kind, "time": moment.isoformat(), "id": number}


def ids(path):
    return [it["id"] for it in read(path)]


def read(path):
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(it) for it in lines if it.endswith("\n")]


def awaited(path, count):
    return wait_for(f"{count} events", lambda: len(read(path)) >= count and read(path))


def send(run, text):
    run.process.stdin.write(text + "\n")
    run.process.stdin.flush()


@pytest.fixture
def flap(tmp_path):
    (tmp_path / "flap.net").write_text(FLAP)
    return tmp_path / "flap.net"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def start(binary, tmp_path):
    """Start a run whose standard input stays open."""
    started = []

    def run(*arguments, stdin=subprocess.PIPE):
        started.append(Server([binary, "net", "run", *arguments], stdin=stdin, cwd=tmp_path))
        return started[-1]

    yield run
    for it in started:
        it.stop()


@pytest.fixture(params=["pipe", "messages"])
def feed(request, start, serve, flap, out, tmp_path):
    """Start a run of the flap net. It has `give`, which sends it an event."""

    def run(*flags):
        flags = (flap, "--out", out, *flags)
        if request.param == "pipe":
            running = start(*flags)
            running.give = lambda it: send(running, json.dumps(it))
            running.give({"type": "hello", "time": "2024-03-01T00:00:00Z"})
            wait_for("the start", lambda: "hello" in running.log or "going on" in running.log)
        else:
            running = serve(*flags, command="net run", cwd=tmp_path)
            running.give = running.post
        return running

    return run


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.mark.parametrize("form", ["file", "pipe", "two files"])
def test_twenty_kills_leave_the_files_of_an_unbroken_run(start, tmp_path, form):
    chance, log = random.Random(form), tmp_path / "in.jsonl"
    lines = make_events.flowers(tmp_path, 2500, 1).splitlines(keepends=True)
    for at in chance.sample(range(len(lines) - 50), 500):
        lines.insert(at + chance.randrange(50), lines.pop(at))
        lines[at] = lines[at].replace(b"_id", b"_Id") if chance.random() < 0.1 else lines[at]
    log.write_bytes(b"".join(lines[:: 1 + (form == "two files")]))
    (tmp_path / "odd.json").write_bytes(b"[" + b",".join(lines[1::2]) + b"]")
    inputs = {"file": ["-i", log], "pipe": [], "two files": ["-i", log, "odd.json"]}[form]
    flags = [
        EXAMPLES / "flowers" / "flowers.net",
        "--tables=.",
        "--lateness=20s",
        "--causes",
        "--idle=never",
        *inputs,
    ]

    def run(*more):
        with log.open() as stdin:
            return start(*flags, *more, stdin=stdin)

    assert run("--out=whole.jsonl").process.wait() == 0
    broken, size = tmp_path / "broken.jsonl", (tmp_path / "whole.jsonl").stat().st_size
    resuming, state = (
        ("--out=broken.jsonl", "--checkpoint=state", "--checkpoint-every=10ms"),
        tmp_path / "state",
    )
    states = set()

    def has_restarted(running):
        """A run says nothing of a checkpoint that has no events yet, but soon replaces it."""
        return not states or "going on" in running.log or state.read_bytes() not in states

    for goal in sorted(chance.sample(range(size * 4 // 5), 20)):
        running = run(*resuming)
        wait_for("the restart", lambda run=running: has_restarted(run), 120)
        while not broken.exists() or broken.stat().st_size < goal:
            assert running.process.poll() is None, running.log
            time.sleep(0.001)
        time.sleep(chance.random() / 200)
        assert running.stop() == -signal.SIGKILL
        states.add(state.read_bytes())
    assert len(states) >= 10
    assert run(*resuming).process.wait() == 0
    for kind in ("jsonl", "rejects"):
        assert (tmp_path / f"broken.{kind}").read_bytes() == (
            tmp_path / f"whole.{kind}"
        ).read_bytes()


@pytest.mark.parametrize("is_csv", [False, True])
def test_a_timer_fires_while_a_pipe_is_quiet(start, flap, out, is_csv):
    def line(it):
        return ",".join(map(str, it.values())) if is_csv else json.dumps(it)

    run = start(flap, "--out", out, "--idle=200ms")
    send(run, "type,time,id\n" * is_csv + line(event("down", 1)))
    assert awaited(out, 1) == [{"type": "outage", "time": "2024-03-01T00:00:00.500Z", "id": 1}]
    send(run, line(event("down", 2, 0.2)) + "\n" + line(event("down", 3, 1)))
    assert [it["id"] for it in awaited(out, 2)] == [1, 3]
    assert "it is 300ms late" in read(out.with_suffix(".rejects"))[0]["reason"]
    run.process.stdin.close()
    assert run.process.wait(30) == 0


@pytest.mark.parametrize("age", [60, 10**8])
def test_a_replay_that_stalls_derives_no_outage(feed, out, age):
    down, up, later = live("down", 1, -age), live("up", 1, 0.1 - age), live("down", 2, 1 - age)
    run = feed("--checkpoint=state")
    run.give(down)
    time.sleep(2)
    run.stop()
    run = feed("--checkpoint=state")
    time.sleep(2)
    for it in (up, later, live("up", 3, 5 - age)):
        run.give(it)
    wait_for("the true outage", lambda: 2 in ids(out))
    assert ids(out) == [2]
    assert not out.with_suffix(".rejects").exists()


def test_timers_of_live_events_fire_in_a_silence_and_after_a_restart(feed, out):
    run = feed("--checkpoint=state")
    run.give(event("up", 0))
    run.give(live("down", 1))
    awaited(out, 1)
    run.give(live("down", 2))
    run.give(live("ping", 0))
    wait_for("the events", lambda: "ping" in run.log)
    assert run.stop(signal.SIGTERM) in (0, 128 + signal.SIGTERM, -signal.SIGTERM)
    feed("--checkpoint=state")
    wait_for("the outages", lambda: ids(out) == [1, 2])


@pytest.mark.parametrize("is_first", [True, False])
def test_an_event_from_the_future_makes_no_other_late(feed, out, is_first):
    run = feed()
    if not is_first:
        run.give(live("up", 0))
    for number, ahead in [(9, 23 * 3600), (8, 120), (3, 2), (1, 0), (2, 0)]:
        run.give(live("down", number, ahead))
    awaited(out, 3)
    run.stop(signal.SIGTERM)
    assert ids(out) == [1, 2, 3]
    assert not out.with_suffix(".rejects").exists()
    assert "in the future" in run.log


def test_a_sender_whose_clock_is_fast_is_only_delayed(feed, out):
    run = feed()
    # All are stamped before any is sent, so that a slow sending makes no outage.
    for it in [live(kind, number, 2) for kind, number in [("down", 1), ("up", 1), ("down", 2)]]:
        run.give(it)
    assert [it["id"] for it in awaited(out, 1)] == [2]


def test_events_with_no_time_and_a_periodic_timer_follow_the_wall(start, tmp_path, out):
    (tmp_path / "a.net").write_text("""
        CREATE INPUT hit(); CREATE OUTPUT rate(hits INT); CREATE TIMER tick EVERY '200ms';
        CREATE TRANSITION t TAKE tick LEFT TAKE ALL hit EMIT rate(count(hit.time));""")
    run = start("a.net", "--out", out, "--time=none")
    first = awaited(out, 2)[0]
    assert abs(datetime.fromisoformat(first["time"]) - datetime.now(UTC)) < timedelta(seconds=30)
    send(run, '{"page": 1}\n{"page": 2}')
    wait_for("the hits", lambda: sum(it["hits"] for it in read(out)) == 2)


def test_a_post_is_acknowledged_once_it_is_in_the_checkpoint(serve, start, flap, out, tmp_path):
    flags = (flap, "--out", out, "--checkpoint", tmp_path / "state", "--parameter=patience=1m")
    server = serve(*flags, command="net run")
    batch = [event("down", 1), event("down", "x"), event("down", 2, 1), event("down", 9, 10**10)]
    receipt = server.post(batch, idempotency_key="a").json
    assert (receipt["stored"], [it["position"] for it in receipt["rejected"]]) == (2, [1, 3])
    second = start(*flags)
    assert second.process.wait(30) == 1
    wait_for("the refusal", lambda: "another run is using it" in second.log)

    server.stop()
    server = serve(*flags, command="net run")
    again = server.post(batch, idempotency_key="a").json
    assert (again["duplicates"], again["rejected"]) == (2, receipt["rejected"])
    assert (
        server.post(b'<up id="1" time="2024-03-01T00:00:09Z"/>', "application/xml").json["stored"]
        == 1
    )
    server.post(event("down", 3, 100))
    assert [it["id"] for it in read(out)] == [2]
    assert server.stop(signal.SIGTERM) == 0
    assert start(*flags, stdin=subprocess.DEVNULL).process.wait(30) == 0
    assert [it["id"] for it in read(out)] == [2, 3]
    assert len(read(out.with_suffix(".rejects"))) == 2


def test_a_server_is_durable_by_default(serve, start, flap, out, tmp_path):
    def restarted(*flags):
        return serve(flap, "--out", out, *flags, command="net run")

    server, state = restarted(), tmp_path / "out.jsonl.checkpoint"
    server.post([event("down", 1), event("down", 2, 1)])
    server.stop()
    restarted().stop()
    assert ids(out) == [1]
    server = restarted()
    server.post(event("down", 3, 2))
    server.stop()
    assert ids(out) == [1, 2]
    assert f"keeping the state of the run in {state}" in server.log

    for flags in [("--bind-port=0", "--no-checkpoint"), ("--input=/dev/null",)]:
        assert start(flap, "--out", out, *flags).process.wait(30) == 2
    # Starting afresh forgets the token of 3, and none of the results.
    for number, flags in [(4, ()), (5, ("--no-checkpoint",))]:
        state.unlink()
        server = restarted(*flags)
        server.post([event("down", number), event("up", 0, 9)])
        server.stop()
    assert ids(out) == [1, 2, 4, 5]
    assert not state.exists()


def test_a_server_survives_what_others_do_to_its_output(serve, flap, out):
    def run(number):
        server = serve(flap, "--out", out, command="net run")
        server.post(event("down", number, number))
        server.stop()

    run(1)
    run(2)
    out.unlink()
    run(3)
    with out.open("a") as file:
        file.write('{"id": 99}\n')
    run(4)
    assert (ids(out), ids(out.with_suffix(".jsonl.cut"))) == ([2, 3], [99])


def test_a_server_that_writes_to_standard_output_keeps_its_tokens(serve, flap, out, tmp_path):
    for number in (1, 2):
        with out.open("a") as stdout:
            server = serve(flap, command="net run", cwd=tmp_path, stdout=stdout)
        server.post(event("down", number, number))
        server.stop()
    assert ids(out) == [1]


def test_a_consumer_of_a_queue_is_durable_by_default(rabbit, start, flap, out):
    for number in (1, 2):
        run = start(flap, f"--amqp={rabbit.url}", "--queue=durable", "--out", out)
        events = [event("down", number, number), event("down", -number, number + 0.6)]
        rabbit.publish("durable", [(f"{number}", json.dumps(events))])
        wait_for("the outage", lambda number=number: number in ids(out))
        assert run.stop(signal.SIGTERM) == 0
    assert ids(out) == [1, -1, 2]


def test_a_receipt_tells_the_truth_when_a_message_comes_again(serve, flap, out):
    server = serve(flap, "--out", out, command="net run")
    server.post(event("down", 1, 9))
    for key, bad in [("type", event("down", "x", 9)), ("late", event("down", 2)), ("json", b"{")]:
        first, second = (server.post(bad, idempotency_key=key) for _ in range(2))
        assert (first.status, second.status, second.json) == (422, 422, first.json)
    assert len(read(out.with_suffix(".rejects"))) == 3

    batch = [event("down", 3, 9), event("ping", 4, 9)]
    receipts = [server.post(batch, idempotency_key="ping").json for _ in range(2)]
    assert receipts == [
        {"stored": 1, "duplicates": 0, "passed_over": 1, "rejected": []},
        {"stored": 0, "duplicates": 1, "passed_over": 1, "rejected": []},
    ]
    server.stop()
    flap.write_text(FLAP + "CREATE INPUT ping(id INT) EXPIRE '1s';")
    receipt = serve(flap, "--out", out, command="net run").post(batch, idempotency_key="ping").json
    assert (receipt["stored"], receipt["duplicates"]) == (1, 1)


def test_a_checkpoint_of_format_1_knows_its_messages(serve, tmp_path):
    shutil.copytree(KEPT / "checkpoint-1-messages", tmp_path, dirs_exist_ok=True)
    server = serve("flap.net", "--checkpoint=state", command="net run", cwd=tmp_path)
    receipt = server.post((tmp_path / "message.json").read_bytes(), idempotency_key="a").json
    assert (receipt["stored"], receipt["duplicates"], len(receipt["rejected"])) == (0, 1, 1)


def test_no_event_is_taken_twice_however_many_messages_lie_between(rabbit, start, flap, out):
    first = ("first", json.dumps(event("down", 1)))
    between = [(str(it), json.dumps(event("up", 0))) for it in range(10_001)]
    start(flap, f"--amqp={rabbit.url}", "--queue=many", "--out", out)
    wait_for("the start", out.exists)
    last = json.dumps([event("down", 2), event("up", 0, 9)])
    rabbit.publish("many", [first, *between, first, ("last", last)])
    wait_for("the last outage", lambda: 2 in ids(out), 120)
    assert ids(out) == [1, 2]


def test_mappers_chain_by_queue_and_survive_kills(rabbit, start, flap, out, tmp_path):
    (tmp_path / "next.net").write_text("""
        CREATE INPUT outage(id INT); CREATE OUTPUT ticket LIKE outage;
        CREATE AGENT a TRANSLATE outage EMIT ticket(id);""")
    broker, chance = f"--amqp={rabbit.url}", random.Random(5)
    commands = [
        (flap, broker, "--queue=raw", "--publish=outages", "--checkpoint=first", "--idle=never"),
        ("next.net", broker, "--queue=outages", "--out", out, "--checkpoint=second"),
    ]
    runs = [start(*it) for it in commands]
    for batch in range(6):
        numbers = range(batch * 500, batch * 500 + 500)
        rabbit.publish("raw", [(str(it), json.dumps(event("down", it, it))) for it in numbers])
        awaited(out, batch * 500 + 1)
        time.sleep(chance.random() / 20)
        runs[batch % 2].stop()
        runs[batch % 2] = start(*commands[batch % 2])
    assert [it["id"] for it in awaited(out, 2999)] == list(range(2999))
    assert not list(tmp_path.glob("*.rejects"))


def test_a_table_in_postgresql_is_polled_through_an_outage(postgres, start, tmp_path, out):
    postgres.sql("""
        CREATE TABLE "order"(id int PRIMARY KEY, "Name" text, tags text[], due timestamptz,
                             took interval, price numeric);
        INSERT INTO "order"
        VALUES (1, 'it''s "a"', '{x,"y z"}', '2024-03-01 12:00+01', '1 day 90 s', 2.50)""")
    (tmp_path / "a.net").write_text("""
        CREATE PARAMETER db TEXT DEFAULT '';
        CREATE TABLE "order" KEY (id) FROM db POLL '100ms';
        CREATE TABLE dear(id INT) FROM db
          QUERY 'SELECT id FROM "order" WHERE price > 5;' POLL '100ms';
        CREATE OUTPUT changed FOR CHANGES OF "order";
        CREATE INPUT down(id INT) EXPIRE '1h'; CREATE OUTPUT costly(id INT);
        CREATE TRANSITION t TAKE down d JOIN dear ON dear.id = d.id EMIT costly(d.id);""")
    run = start("a.net", f"--parameter=db={postgres.url}", "--out", out)
    wait_for("the start", out.exists)
    postgres.sql('UPDATE "order" SET price = 3')
    row = {
        "Name": 'it\'s "a"',
        "tags": ["x", "y z"],
        "due": "2024-03-01T11:00:00Z",
        "took": "86490s",
    }
    assert (
        awaited(out, 1)[0].items()
        >= {**row, "change": "update", "price": 3, "old_price": 2.5}.items()
    )

    send(run, json.dumps({"type": "down", "time": datetime.now(UTC).isoformat(), "id": 2}))
    postgres.stop()
    wait_for("a warning", lambda: "it keeps its rows until it can be read" in run.log)
    postgres.start()
    postgres.sql('DELETE FROM "order"; INSERT INTO "order"(id, price) VALUES (2, 9)')
    later = sorted((it.get("change", it["type"]), it["id"]) for it in awaited(out, 4)[1:])
    assert later == [("costly", 2), ("delete", 1), ("insert", 2)]
    assert "secret" not in run.log


@pytest.mark.parametrize(
    ("change", "query", "error"),
    [
        (("secret", "hunter2"), "t", "password authentication failed"),
        (("", ""), "nil", 'relation "nil" does not exist'),
        (("", ""), "SELECT nextval(''numbers'') AS id", "read-only transaction"),
        (("/postgres", "/postgres?sslmode=verify-full"), "t", "TLS"),
    ],
)
def test_a_database_that_refuses_is_quoted(postgres, start, tmp_path, change, query, error):
    postgres.sql("CREATE SEQUENCE IF NOT EXISTS numbers")
    url = postgres.url.replace(*change)
    (tmp_path / "a.net").write_text(f"CREATE TABLE t(id INT) FROM '{url}' QUERY '{query}';")
    run = start("a.net")
    assert run.process.wait(30) == 1
    wait_for("the error", lambda: "cannot read the table t" in run.log)
    assert error in run.log and "hunter2" not in run.log and "secret" not in run.log


def test_a_polled_file_changes_a_replay_without_making_it_late(start, tmp_path, out):
    (tmp_path / "a.net").write_text("""
        CREATE TABLE t(id INT KEY) FROM 't.csv' POLL '50ms';
        CREATE INPUT down(id INT) EXPIRE '1h'; CREATE OUTPUT known(id INT);
        CREATE TRANSITION x TAKE down d JOIN t ON t.id = d.id EMIT known(d.id);""")
    (tmp_path / "t.csv").write_text("id\n1\n")
    run = start("a.net", "--out", out)
    send(run, json.dumps(event("down", 2)) + "\n" + json.dumps(event("down", 1)))
    awaited(out, 1)
    (tmp_path / "new.csv").write_text("id\n1\n2\n")
    (tmp_path / "new.csv").rename(tmp_path / "t.csv")
    awaited(out, 2)
    send(run, json.dumps(event("down", 1, 0.001)))
    assert [it["id"] for it in awaited(out, 3)] == [1, 2, 1]
