"""The reports of `unbraid discover` and `unbraid net simulate`, in a browser."""

import csv
import itertools
import random
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By

import make_process

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "order-to-cash.csv"


@pytest.fixture
def report(browser, unbraid, tmp_path):
    """Open a report with every section unfolded, and give the JSON of the same run."""

    def open_report(*arguments, width=1280, command="discover"):
        answer = unbraid(*command.split(), *arguments, "--report", tmp_path / "report.html")
        browser.set_window_size(width, 900)
        browser.get((tmp_path / "report.html").as_uri())
        browser.execute_script("document.querySelectorAll('details').forEach(it => it.open = true)")
        # A blocked request or a bad attribute would be logged.
        assert browser.get_log("browser") == []
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
        return answer

    return open_report


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent.trim())"
    return browser.execute_script(script, selector)


def numbers(browser, selector):
    return [int(it.replace(",", "")) for it in texts(browser, selector)]


def boxes(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])]"
    return browser.execute_script(script + ".map(it => it.getBoundingClientRect())", selector)


def is_within(a, b):
    sides = [("left", 1), ("top", 1), ("right", -1), ("bottom", -1)]
    return all(sign * (a[side] - b[side]) >= -1 for side, sign in sides)


def overlap(a, b):
    across = a["left"] < b["right"] and b["left"] < a["right"]
    return across and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def test_the_page_shows_the_cases_that_label_writes(browser, report, unbraid, tmp_path):
    answer = report(EXAMPLE)
    first = answer["rules"][0]
    assert texts(browser, "h1") == [f"A case is {first['rule']}"]
    assert texts(browser, "#ranking a") == [it["rule"] for it in answer["rules"]]
    assert texts(browser, ".command") == [it["command"] for it in answer["rules"]]
    assert "nests in 1" in texts(browser, "#ranking .remark")[1]
    assert texts(browser, "#columns td:last-child") == [it["why"] for it in answer["columns"]]
    assert texts(browser, "#graph .reference")[0].startswith("invoice_id = paid_invoice")

    unbraid("label", EXAMPLE, "--out", tmp_path / "cases.csv")
    cases = defaultdict(list)
    with (tmp_path / "cases.csv").open() as file:
        for row in csv.DictReader(file):
            cases[row["case_id"]].append(row["activity"])
    variants = Counter(map(tuple, cases.values())).most_common(8)
    assert numbers(browser, "#rule-1 .variants td:first-child") == [n for _, n in variants]
    assert texts(browser, "#rule-1 .variants tr:first-child .chip") == list(variants[0][0])
    sizes = Counter(map(len, cases.values()))
    bars = (numbers(browser, f"#rule-1 .sizes {it}") for it in ("th", "td:last-child"))
    assert +Counter(dict(zip(*bars, strict=True))) == sizes
    assert len(texts(browser, "#rule-1 .durations tr")) == 8

    steps = Counter(
        step for case in cases.values() for step in itertools.pairwise(["start", *case, "end"])
    )
    arrows = texts(browser, "#rule-1 .counts .edge title")
    assert len(arrows) > 10
    assert set(arrows) <= {f"{a} → {b}: {n}" for (a, b), n in steps.items()}
    sample = texts(browser, "#rule-1 .examples .case")[0]
    assert texts(browser, "#rule-1 .examples tbody:first-of-type .chip") == cases[sample]

    browser.find_elements(By.CSS_SELECTOR, "#ranking a")[1].click()
    assert abs(boxes(browser, "#rule-2")[0]["top"]) < 2


def test_the_slowest_step_every_variant_and_each_deviating_case_are_shown(
    browser, report, tmp_path
):
    odd = {100: "ab", 200: "acd", 300: "abbcd", 400: "abxcd"}
    with (tmp_path / "log.csv").open("w") as file:
        print("time,activity,ticket", file=file)
        for case in range(600):
            time = 1_700_000_000 + 500 * case
            for step in odd.get(case, "abcd"):
                time += (900 if step == "c" else 60) * (50 if case == 500 else 1) + case % 7
                print(time, step, f"T{case}", sep=",", file=file)
    analysis = report(tmp_path / "log.csv")["rules"][0]["analysis"]
    assert texts(browser, "#rule-1 .times .edge.slow title") == ["b → c: 15 min"]
    assert texts(browser, "#rule-1 .waits td:first-child")[0] == "b→ c"
    rows = texts(browser, "#rule-1 .all-variants .path")
    assert set(rows) == {"abcd", "ab", "ab \u00d72cd", "acd", "abxcd"}
    assert sorted(texts(browser, "#rule-1 .all-variants .rare")) == ["b \u00d72", "c", "c", "x"]
    reasons = [it["reason"] for it in analysis["deviations"]]
    assert texts(browser, "#rule-1 .deviation .reason") == reasons
    assert texts(browser, "#rule-1 .deviation summary code") == ["T100", "T200", "T300", "T500"]
    assert texts(browser, "#rule-1 .group:nth-child(2) .events .chip") == list("acd")
    assert texts(browser, "#rule-1 .marked .chip") == ["b", "c"]


@pytest.mark.parametrize("width", [800, 1100, 1280])
def test_no_column_of_the_waits_is_hidden(browser, report, width):
    report(EXAMPLE, width=width)
    table, frame = (boxes(browser, f"#waits-1 {it}")[0] for it in (".waits", ".scroll"))
    assert is_within(table, frame)


def test_the_slowest_step_is_on_the_map_however_rare(browser, report, tmp_path):
    chance = random.Random(1)
    with (tmp_path / "log.csv").open("w") as file:
        print("activity,ticket,time", file=file)
        for case in range(300):
            time = 1_767_225_600 + 5000 * case
            for step in [*"abcdefghijklmnopqr", *["escalate", "decide"][: 2 * (case % 10 == 0)]]:
                time += chance.randint(1, 60) * (10_000 if step == "decide" else 1)
                print(f"{step},T{case},{time}", file=file)
    report(tmp_path / "log.csv")
    [slowest] = texts(browser, "#waits-1 .edge.slow")
    assert slowest.startswith("escalate → decide: ") and slowest.endswith("days")


def test_a_page_stays_small_and_keeps_the_rarest_variant(browser, report, tmp_path):
    chance = random.Random(1)
    with (tmp_path / "log.csv").open("w") as file:
        print("activity,ticket", file=file)
        for case in range(9000):
            middle = ["panic"] if case == 4000 else chance.choices("uvwxyz", k=8)
            file.writelines(
                f"{it},T{case}\n" for it in ["open", "assign", *middle, "solve", "close"]
            )
    analysis = report(tmp_path / "log.csv")["rules"][0]["analysis"]
    shown = texts(browser, "#rule-1 .all-variants .path")
    assert len(analysis["variants"]) > 8000 > 4 * len(shown) and "panic" in shown[-1]
    assert sum(numbers(browser, "#rule-1 .all-variants td:first-child")) == 9000
    assert (tmp_path / "report.html").stat().st_size < 2_000_000


@pytest.mark.parametrize("measure", ["counts", "times"])
@pytest.mark.parametrize(("seed", "width"), [(0, 1280), (2, 1280), (3, 1280), (5, 500), (14, 800)])
def test_maps_can_be_read(browser, report, tmp_path, seed, width, measure):
    make_process.write(seed, tmp_path / "log.csv")
    report(tmp_path / "log.csv", "--ignore=truth", width=width)
    (frame,) = boxes(browser, f"#rule-1 .{measure} svg")
    nodes = boxes(browser, f"#rule-1 .{measure} .node rect")
    assert len(nodes) >= 2
    assert not any(overlap(a, b) for a, b in itertools.combinations(nodes, 2))
    assert all(
        is_within(it, frame) for it in boxes(browser, f"#rule-1 .{measure} svg :is(text, rect)")
    )
    for line in boxes(browser, f"#rule-1 .{measure} .node text:not(.again)"):
        assert any(is_within(line, node) for node in nodes)


def test_log_text_stays_text(browser, report, tmp_path):
    key = '<img src=x onerror="document.title=1">'
    steps = ["</text><script>alert(1)</script>", "{{ 7 * 7 }} &amp; <b>", "]]></svg><!--"]
    path = tmp_path / "<i>log.csv"
    with path.open("w", newline="") as file:
        rows = [[f"<u>{case}", step] for case in range(40) for step in steps]
        csv.writer(file).writerows([[key, "activity"], *rows])
    answer = report(path)
    assert answer["found"]
    assert texts(browser, "#rule-1 .variants .chip") == steps
    assert key in texts(browser, "#columns code")
    assert texts(browser, ".examples td code")[0].startswith("<u>")
    assert browser.title == f"Cases in {path}"
    assert texts(browser, "script, img, u, i, b") == []


@pytest.mark.parametrize("text", ["a,b\n", "a,b\n1,x\n2,y\n", "a,b\n1,x\n1,y\n2,y\n2,x\n3,x\n"])
def test_a_log_with_no_case(browser, report, tmp_path, text):
    (tmp_path / "log.csv").write_text(text)
    answer = report(tmp_path / "log.csv")
    assert texts(browser, "h1") == ["No convincing case"]
    assert len(texts(browser, "#ranking tr.miss")) == len(answer["rules"])
    assert texts(browser, "#columns td:first-child") == ["a", "b"]


@pytest.mark.parametrize("width", [1280, 420])
def test_the_bars_of_a_simulation_are_its_figures(browser, report, width):
    net = EXAMPLE.parent / "queue" / "queue.net"
    flags = ("--duration=6h", "--vary=arrival_gap=1m,2m")
    answer = report(net, *flags, width=width, command="net simulate")
    many, few = (it["places"][0]["events"]["mean"] for it in answer["settings"])
    long, short = (it["width"] for it in boxes(browser, "#events tbody:first-child rect"))
    assert short / long == pytest.approx(few / many, abs=0.01)
    assert texts(browser, "#events .chip") == ["arrival_gap=1m", "arrival_gap=2m"]


def test_related_tables_are_drawn_apart_with_their_roles_and_events(browser, report):
    answer = report(EXAMPLE.parent / "purchasing")
    assert texts(browser, "h1") == ["A case is a row of orders"]
    assert texts(browser, ".table.root .name") == ["orders"]
    assert texts(browser, ".table.shared .name") == ["payment_runs"]
    assert "orders approved" in texts(browser, ".table.root text")
    keys = sum(len(table["references"]) for table in answer["tables"])
    assert len(texts(browser, "#tables .edge")) == keys == 9
    assert "due_date is a due date, and no event" in texts(browser, "#tables td div")
    for a, b in itertools.combinations(boxes(browser, ".table rect"), 2):
        assert not overlap(a, b)
