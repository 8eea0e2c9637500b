"""A queue of Debian's RabbitMQ, which runs on loopback from a scratch folder."""

import json
import os
import random
import subprocess
from collections import Counter

from servers import wait_for


def test_kills_lose_and_repeat_nothing(rabbit, serve, cloud, sets, exported):
    """The events are alike in pairs, so only the ids of their messages tell them apart."""
    flags, chance, sent = (
        (cloud, sets, "--queue=kills", f"--amqp={rabbit.url}"),
        random.Random(3),
        0,
    )
    interrupted = 0
    for _ in range(6):
        batch = range(sent, sent := sent + 3000)
        rabbit.publish("kills", ((str(it), json.dumps({"order": it // 2})) for it in batch))
        server = serve(*flags)
        goal = server.total("*") + chance.randrange(1, 1500)
        wait_for("events", lambda server=server, goal=goal: server.total("*") >= goal)
        server.stop()
        interrupted += len(exported()) < sent
    assert interrupted > 0

    server = serve(*flags)
    wait_for("all events", lambda: server.total("*") >= sent and not rabbit.waiting("kills"), 90)
    rabbit.publish("kills", [("last", '{"order": -1}')])
    wait_for("the last event", lambda: server.total("order:<0"))
    assert Counter(it["order"] for it in exported()) == Counter(it // 2 for it in range(-1, sent))


def test_bad_messages_are_set_aside_and_a_lost_broker_is_found_again(
    rabbit, serve, cloud, sets, rejects
):
    server = serve(cloud, sets, "--queue=new", env=os.environ | {"UNBRAID_AMQP_URL": rabbit.url})
    wait_for("the consumer", lambda: 'reading the queue "new"' in server.log)
    rabbit.publish("new", [(None, "{oops"), (None, "<Start><order>1</order></Start>")])
    wait_for("the event", lambda: server.total("_type:start"))
    assert [(it["source"], it["event"]) for it in rejects()] == [("queue new", "{oops")]

    rabbit.stop()
    wait_for("a warning", lambda: "trying again" in server.log)
    assert server.total("*") == 1
    rabbit.start()
    rabbit.publish("new", [(None, '{"order": 1, "what": "after"}')])
    wait_for("the later event", lambda: server.total("+_type:start +after", rank=2))
    assert (server.total("*"), "guest" in server.log) == (2, False)


def test_a_wrong_password_ends_the_server(rabbit, binary, cloud):
    url = rabbit.url.replace(":guest@", ":hunter2@")
    command = [binary, "serve", cloud, "--bind-port=0", "--queue=q", f"--amqp={url}"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (run.returncode, "hunter2" in run.stderr) == (1, False)
    assert f'error: cannot use the queue "q" at 127.0.0.1:{rabbit.port}' in run.stderr
    assert "ACCESS" in run.stderr
