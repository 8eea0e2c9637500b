//! One id that two files spell differently.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::orders::{Event, ORDERS, START, events, expected, lines, traces, utc};
use crate::scratch::Scratch;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Plain,
    Zeros(usize),
    Apostrophe,
    Thousands(char),
    Prefix(&'static str),
    /// Of a UUID.
    Hex,
    MarkedHex(&'static str),
    Capitals,
    Hyphens,
    Base64,
}

const NUMBERS: [Style; 8] = [
    Style::Plain,
    Style::Zeros(10),
    Style::Zeros(12),
    Style::Apostrophe,
    Style::Thousands(','),
    Style::Thousands('.'),
    Style::Prefix("Cust"),
    Style::Prefix("SO-"),
];
const UUIDS: [Style; 6] = [
    Style::Hex,
    Style::MarkedHex("0x"),
    Style::MarkedHex("\\x"),
    Style::Capitals,
    Style::Hyphens,
    Style::Base64,
];

impl Style {
    fn write(self, number: u64) -> String {
        let random = u128::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        let (mut digits, mut hex) = (number.to_string(), format!("{random:032x}"));
        match self {
            Self::Plain => digits,
            Self::Zeros(width) => format!("{number:0width$}"),
            Self::Apostrophe => format!("'{number}"),
            Self::Thousands(mark) => {
                (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, mark));
                digits
            }
            Self::Prefix(prefix) => format!("{prefix}{number}"),
            Self::Hex => hex,
            Self::MarkedHex(mark) => format!("{mark}{hex}"),
            Self::Capitals => hex.to_uppercase(),
            Self::Hyphens => {
                [20, 16, 12, 8].into_iter().for_each(|at| hex.insert(at, '-'));
                hex
            }
            Self::Base64 => base64::Engine::encode(
                &base64::engine::general_purpose::STANDARD,
                random.to_be_bytes(),
            ),
        }
    }
}

/// The shop has the first two steps of each order, and the ERP the others.
fn two_files(names: [&str; 2], id: impl Fn(usize, &Event) -> String) -> Scratch {
    let file = |side: usize| {
        let mut own = events();
        own.retain(|event| ["created", "approved"].contains(&event.step) == (side == 0));
        let line =
            |event: &Event| format!("{};{};{}", id(side, event), event.step, event.at("%F %T"));
        lines(&format!("{};activity;timestamp\n", names[side]), &own, line)
    };
    Scratch::with(&[("shop.csv", &file(0)), ("erp.csv", &file(1))])
}

fn counted(first: u64, steps: &[u64]) -> Vec<u64> {
    steps.iter().scan(first, |next, step| Some(std::mem::replace(next, *next + step))).collect()
}

fn pairs(styles: &'static [Style]) -> impl Strategy<Value = [Style; 2]> {
    [select(styles), select(styles)]
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn two_spellings_give_the_cases_of_the_clean_log(
        styles in prop_oneof![pairs(&NUMBERS), pairs(&UUIDS)],
        first in select(&[1, 980, 4_500_100][..]),
        gaps in prop::collection::vec(1..200_u64, ORDERS),
        is_counter: bool,
        other_name in select(&["order_id", "OrderNo", "vbeln"][..]),
    ) {
        // Of a counter with no gaps, only the names or the rule can tell that it is one id.
        let has_two_prefixes = styles.iter().all(|style| matches!(style, Style::Prefix(_)));
        let is_counter = is_counter && !has_two_prefixes;
        let numbers = counted(first, if is_counter { &[1; ORDERS] } else { &gaps });
        let scratch = two_files(["order_id", other_name], |side, event| styles[side].write(numbers[event.order]));
        let rule = if other_name == "order_id" { String::new() } else { format!("--rule 'order_id = {other_name}'") };
        let (found, said) = traces(&scratch, &format!("shop.csv erp.csv {rule}"));
        prop_assert_eq!(found, expected(&events()), "{}", said);
    }

    #[test]
    fn unrelated_counters_are_never_joined(
        styles in pairs(&NUMBERS).prop_filter("two spellings", |[a, b]| a != b && a.write(1) != b.write(1)),
        first in select(&[1, 1001, 4_500_100][..]),
        gaps in [prop::collection::vec(1..30_u64, ORDERS), prop::collection::vec(1..30_u64, ORDERS)],
        step in select(&[Some(1), Some(10), None][..]),
        names in select(&[["id", "id"], ["ticket_id", "invoice_no"], ["order_id", "order_line_id"]][..]),
    ) {
        let numbers = gaps.map(|gaps| counted(first, &step.map_or(gaps, |step| vec![step; ORDERS])));
        let scratch = two_files(names, |side, event| styles[side].write(numbers[side][event.order]));
        scratch.ok("discover shop.csv erp.csv --save r.toml");
        prop_assert!(scratch.read("r.toml").contains("\nrespell = []\n"));
        let rule = format!("shop.csv erp.csv --rule '{} OR {}'", names[0], names[1]);
        prop_assert_eq!(cases(&scratch, &rule), cases(&scratch, &format!("{rule} --keep-spellings")));
    }

    #[test]
    fn counters_of_one_name_are_joined_only_if_their_events_keep_step(
        styles in select(&[["", "000"], ["", "RET-"], ["a", "A"], ["'", "ORD-"]][..]),
        name in select(&["order_id", "case_id"][..]),
        pauses in [prop::collection::vec(1..7200_i64, 100), prop::collection::vec(1..7200_i64, 100)],
        delay in select(&[0, 90 * 86_400][..]),
        are_one: bool,
    ) {
        let ticks = |pauses: &[i64]| Vec::from_iter((1..=pauses.len()).map(|count| START + pauses[..count].iter().sum::<i64>()));
        let created = ticks(&pauses[0]);
        let waited = created.iter().zip(&pauses[1]).map(|(time, pause)| time + 10 * pause);
        let shipped = if are_one { waited.collect() } else { ticks(&pauses[1]) };
        let file = |times: &[i64], delay: i64, mark: &str, step: &str| {
            let rows = times.iter().zip(100..).map(|(time, id)| format!("{mark}{id},{step},{}\n", utc(time + delay)));
            format!("{name},activity,timestamp\n{}", String::from_iter(rows))
        };
        let (shop, erp) = (file(&created, 0, styles[0], "created"), file(&shipped, delay, styles[1], "shipped"));
        let scratch = Scratch::with(&[("shop.csv", &shop), ("erp.csv", &erp)]);
        prop_assert_eq!(cases(&scratch, &format!("shop.csv erp.csv --rule {name}")), if are_one { 100 } else { 200 });
    }
}

fn padded() -> Scratch {
    two_files(["order_id"; 2], |side, event| {
        [Style::Plain, Style::Zeros(10)][side].write(event.order as u64 + 1)
    })
}

fn cases(scratch: &Scratch, arguments: &str) -> serde_json::Value {
    scratch.json(&format!("label {arguments} --out out.csv"))["cases"].clone()
}

#[test]
fn it_is_said_and_saved_and_the_cells_stay() {
    let scratch = padded();
    let said = scratch.ok("discover shop.csv erp.csv --save r.toml").stderr;
    assert!(said.contains(r#"30 ids such as "1" in "order_id" of shop.csv and "0000000001" in "order_id" of erp.csv agree apart from leading zeros"#), "{said}");
    assert!(
        scratch
            .read("r.toml")
            .contains("[[respell]]\ncolumn = \"order_id\"\nignore = [\"zeros\"]\n")
    );
    assert_eq!(cases(&scratch, "shop.csv erp.csv --recipe r.toml"), ORDERS);
    assert!(scratch.read("out.csv").contains("\n0000000001,shipped,"));
    assert_eq!(cases(&scratch, "shop.csv erp.csv --recipe r.toml --keep-spellings"), 2 * ORDERS);
    assert_eq!(
        cases(&scratch, "shop.csv erp.csv --rule order_id --where 'length(order_id) = 10'"),
        ORDERS
    );
    let query = "SELECT count(DISTINCT case_id) FROM label_cases([''shop.csv'', ''erp.csv''])"
        .replace("''", "'");
    assert!(
        scratch.shell(&format!("$0 sql --format csv -c \"{query}\"")).stdout.ends_with("\n30\n")
    );
}

#[test]
fn an_index_keeps_a_spelling_for_later_files() {
    let scratch = padded();
    scratch.write("late.csv", "order_id;activity;timestamp\n007;returned;2024-04-01 00:00:00\n");
    scratch.ok("index shop.csv erp.csv --into index");
    scratch.ok("index late.csv --into index");
    assert_eq!(scratch.json("search index '+created +paid'")["total"], ORDERS);
    assert_eq!(scratch.json("search index '+created +returned'")["total"], 1);
}

#[test]
fn two_ids_of_one_file_never_become_one() {
    let scratch = padded();
    scratch.ok("discover shop.csv erp.csv --save r.toml");
    scratch.write("shop.csv", &(scratch.read("shop.csv") + "001;created;2024-04-01 00:00:00\n"));
    let summary = scratch.json("label shop.csv erp.csv --rule order_id --out out.csv");
    assert_eq!(summary["cases"], 2 * ORDERS + 1);
    assert!(
        summary["warnings"][0]
            .as_str()
            .unwrap()
            .ends_with(r#"would make two ids in "order_id" of shop.csv one"#)
    );
    let refusal = scratch.run("label shop.csv erp.csv --recipe r.toml --out out.csv");
    assert!(
        refusal.code == Some(2)
            && refusal.stderr.contains("shop.csv does not fit the recipe: it has ids"),
        "{refusal:?}"
    );
}

#[test]
fn a_column_that_refers_to_a_respelled_one_still_does() {
    let scratch = padded();
    scratch.write("returns.csv", "original;activity;timestamp\n0000000003;returned;2024-04-01 00:00:00\n0000000004;returned;2024-04-01 00:00:00\n");
    assert_eq!(
        cases(&scratch, "shop.csv erp.csv returns.csv --rule 'order_id OR order_id = original'"),
        ORDERS
    );
}

#[test]
fn two_prefixes_cannot_both_be_one_bare_counter() {
    let scratch =
        two_files(["doc"; 2], |side, event| format!("{}{}", ["SO-", "PO-"][side], event.order + 1));
    scratch
        .write("bare.csv", &scratch.read("erp.csv").replace("PO-", "").replace("shipped", "filed"));
    let summary = scratch.json("label shop.csv erp.csv bare.csv --rule doc --out out.csv");
    assert_eq!(summary["cases"], 3 * ORDERS);
    assert!(summary["warnings"][0].as_str().unwrap().contains("so they are kept apart"));
}

#[test]
fn rounded_ids_stop_a_run_whose_rule_uses_them() {
    let scratch = two_files(["order_id"; 2], |_, event| format!("4.5{:04}E+15", event.order));
    for command in [
        "discover shop.csv erp.csv",
        "label shop.csv erp.csv --rule order_id --out out.csv",
        "index shop.csv --rule order_id --into index",
    ] {
        let output = scratch.run(command);
        assert!(
            output.code == Some(1) && output.stderr.contains("that a spreadsheet has rounded"),
            "{output:?}"
        );
    }
    assert_eq!(cases(&scratch, "shop.csv --rule activity"), 2);
}

#[test]
fn a_placeholder_that_a_spelling_changes_still_fits_the_recipe() {
    let scratch = two_files(["order_id"; 2], |side, event| {
        [Style::Plain, Style::Zeros(10)][side].write(5000 + event.order as u64)
    });
    scratch.write(
        "erp.csv",
        &(scratch.read("erp.csv") + &"0000000000;lost;2024-04-01 00:00:00\n".repeat(3)),
    );
    scratch.ok("discover shop.csv erp.csv --save r.toml");
    for flags in ["--recipe r.toml", "--rule order_id --null order_id=0"] {
        assert_eq!(cases(&scratch, &format!("shop.csv erp.csv {flags}")), ORDERS, "{flags}");
    }
}

#[test]
fn another_series_of_numbers_under_the_same_name_stays_apart() {
    let scratch = two_files(["order_id"; 2], |side, event| {
        [format!("{}", event.order + 1), format!("RET-{}", event.order / 3 + 1)][side].clone()
    });
    assert_eq!(cases(&scratch, "shop.csv erp.csv --rule order_id"), ORDERS + ORDERS / 3);
    let scratch = two_files(["id"; 2], |side, event| {
        format!(
            "{}-2024{:02}{:02}",
            ["SO", "PO"][side],
            event.order % 12 + 1,
            9 * (event.order / 12) + 1
        )
    });
    assert_eq!(cases(&scratch, "shop.csv erp.csv --rule id"), 2 * ORDERS);
}

#[test]
fn zeros_may_first_show_at_the_end_of_a_long_file() {
    let file = |width: usize| {
        let ids = (999_900..1_040_000).rev().map(|id| format!("{id:0width$},seen\n"));
        format!("order_id,activity\n{}", String::from_iter(ids))
    };
    let scratch = Scratch::with(&[("shop.csv", &file(1)), ("erp.csv", &file(7))]);
    assert_eq!(cases(&scratch, "shop.csv erp.csv --rule order_id --join-spellings"), 40_100);
}

#[test]
fn an_index_learns_further_spellings_unless_it_was_told_not_to() {
    let scratch = padded();
    scratch.write(
        "bank.csv",
        scratch
            .read("shop.csv")
            .replace("created", "booked")
            .replace('\n', "\n'")
            .trim_end_matches('\''),
    );
    for (flag, total) in [("", ORDERS), ("--keep-spellings", 0)] {
        scratch.ok(&format!("index shop.csv erp.csv --rule order_id {flag} --into index{flag}"));
        scratch.ok(&format!("index shop.csv erp.csv bank.csv --into index{flag}"));
        assert_eq!(
            scratch.json(&format!("search index{flag} '+booked +paid'"))["total"],
            total,
            "{flag}"
        );
    }
}

#[test]
fn files_that_each_count_their_own_cases_stay_apart() {
    let file = |width: usize| {
        let line = |event: &Event| {
            format!("{:0width$},{},{}", event.order + 1, event.step, event.at("%F %T"))
        };
        lines("order_id,activity,timestamp\n", &events(), line)
    };
    let scratch = Scratch::with(&[("march.csv", &file(1)), ("may.csv", &file(3))]);
    assert_eq!(cases(&scratch, "march.csv may.csv --rule order_id"), 2 * ORDERS);
}

#[test]
fn like_names_alone_join_nothing() {
    let file = |prefix: &str, steps: [&str; 2]| {
        let rows = (1..=ORDERS).flat_map(|id| steps.map(|step| format!("{prefix}{id},{step}\n")));
        format!("order_id,activity\n{}", String::from_iter(rows))
    };
    let first = file("", ["created", "approved"]);
    let with =
        |prefix| Scratch::with(&[("a.csv", &first), ("b.csv", &file(prefix, ["shipped", "paid"]))]);
    assert_eq!(cases(&with("RET-"), "a.csv b.csv --rule order_id"), 2 * ORDERS);
    let scratch = with("ORD-");
    for command in [
        "label --rule order_id --out out.csv",
        "label --out out.csv",
        "discover",
        "index --into index",
    ] {
        assert!(
            scratch.fails(2, &format!("{command} a.csv b.csv")).contains("give --join-spellings")
        );
    }
    assert_eq!(cases(&scratch, "a.csv b.csv --rule activity"), 4);
    assert_eq!(cases(&scratch, "a.csv b.csv --rule order_id --keep-spellings"), 2 * ORDERS);
    assert_eq!(cases(&scratch, "a.csv b.csv --join-spellings"), ORDERS);
    scratch.ok("discover a.csv b.csv --join-spellings --save r.toml");
    assert_eq!(cases(&scratch, "a.csv b.csv --recipe r.toml"), ORDERS);
}

/// A file in which each id has one event, at these minutes.
fn ticking(
    step: &str,
    id: impl Fn(i64) -> String,
    minute: impl Fn(i64) -> i64,
    pattern: &str,
) -> String {
    let line =
        |n: i64| format!("{},{step},{}\n", id(n), utc(START + 60 * minute(n)).format(pattern));
    format!("order_id,activity,timestamp\n{}", String::from_iter((1..=100).map(line)))
}

#[test]
fn a_third_counter_is_not_joined_by_the_spelling_of_two_others() {
    let scratch = Scratch::with(&[
        ("shop.csv", &ticking("created", |n| format!("{n}"), |n| 10 * n, "%F %T")),
        ("erp.csv", &ticking("shipped", |n| format!("{n:08}"), |n| 10 * n + n * n % 47, "%F %T")),
        ("repair.csv", &ticking("mended", |n| format!("{n:05}"), |n| 23 * n, "%F %T")),
    ]);
    assert_eq!(cases(&scratch, "shop.csv erp.csv --rule order_id"), 100);
    let summary = scratch.json("label shop.csv erp.csv repair.csv --rule order_id --out out.csv");
    assert_eq!(summary["cases"], 300);
    assert!(summary["warnings"].to_string().contains("since that would also join"), "{summary}");
}

#[test]
fn the_events_of_counters_are_read_as_the_flags_say() {
    let scratch = Scratch::with(&[
        ("shop.csv", &ticking("created", |n| format!("{n}"), |n| 10 * n, "%d/%m/%Y %T")),
        ("repair.csv", &ticking("mended", |n| format!("{n:05}"), |n| 23 * n, "%d/%m/%Y %T")),
    ]);
    assert_eq!(cases(&scratch, "shop.csv repair.csv --rule order_id --time-format dmy"), 200);
    let untimed = "label shop.csv repair.csv --rule order_id --time none --out out.csv";
    assert!(scratch.fails(2, untimed).contains("their events do not show whether that is chance"));
}

#[test]
fn two_counters_with_one_timer_are_not_joined() {
    // It rests at night.
    let tick = |n: i64| 10 * n + 600 * (n / 30);
    let polls = ticking("polled", |n| format!("{n}"), |n| tick(n) + n * n % 3, "%F %T");
    let scratch = Scratch::with(&[
        ("shop.csv", &(polls + "7,retried,2030-01-01 00:00:00\n")),
        ("erp.csv", &ticking("synced", |n| format!("{n:05}"), |n| tick(n) + 4 + n % 2, "%F %T")),
    ]);
    let said = scratch.fails(2, "label shop.csv erp.csv --rule order_id --out out.csv");
    assert!(said.contains("their events do not show whether that is chance"), "{said}");
}

#[test]
fn a_timer_with_several_activities_joins_only_ids_that_are_handed_over() {
    let file = |width: usize, steps: [&str; 2], seconds: &dyn Fn(i64) -> [i64; 2]| {
        let lines = (1..=100).flat_map(|n| {
            let line =
                move |(step, at)| format!("{n:0width$},{step},{}\n", utc(START + 600 * n + at));
            steps.into_iter().zip(seconds(n)).map(line)
        });
        format!("order_id,activity,timestamp\n{}", String::from_iter(lines))
    };
    let (polling, syncing) = (|n: i64| 20 + n * n % 97, |n: i64| 5 + n * n * n % 23);
    let with = |start: &dyn Fn(i64) -> i64| {
        Scratch::with(&[
            ("shop.csv", &file(1, ["polled", "stored"], &|n| [0, polling(n)])),
            ("erp.csv", &file(5, ["began", "synced"], &|n| [start(n), start(n) + syncing(n)])),
        ])
    };
    let said = with(&|n| 200 + n % 3).fails(2, "label shop.csv erp.csv --out out.csv");
    assert!(said.contains("their events do not show whether that is chance"), "{said}");
    assert_eq!(cases(&with(&|n| polling(n) + 1 + n % 3), "shop.csv erp.csv"), 100);
}

#[test]
fn a_check_digit_does_not_make_a_counter_random() {
    let id = |n: i64| 10 * (1000 + n) + n * n % 10;
    let scratch = Scratch::with(&[
        ("shop.csv", &ticking("created", |n| format!("{}", id(n)), |n| 10 * n, "%F %T")),
        ("repair.csv", &ticking("mended", |n| format!("{:08}", id(n)), |n| 23 * n, "%F %T")),
    ]);
    assert_eq!(cases(&scratch, "shop.csv repair.csv --rule order_id"), 200);
}

#[test]
fn one_file_among_many_may_have_its_own_spelling_and_order() {
    let (scratch, all) = (Scratch::with(&[]), events());
    for day in 0..70 {
        let filler = (0..4)
            .map(|n| format!("{},idle,2020-01-01 00:00:0{n}\n", 9_000_000 + 977 * (4 * day + n)));
        scratch.write(
            &format!("days/{day:02}.csv"),
            &format!("order_id,activity,timestamp\n{}", String::from_iter(filler)),
        );
    }
    let is_early = |event: &Event| ["created", "approved"].contains(&event.step);
    let (early, mut late): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_early);
    late.reverse();
    for (day, events, width) in [(4, early, 1), (5, late, 10)] {
        let line = |event: &Event| {
            format!("{:0width$},{},{}", 5000 + event.order, event.step, event.at("%F %T"))
        };
        scratch.write(
            &format!("days/{day:02}.csv"),
            &lines("order_id,activity,timestamp\n", &events, line),
        );
    }
    let (mut found, said) = traces(&scratch, "days --rule order_id");
    found.retain(|trace| trace[0].0 != "idle");
    assert_eq!(found, expected(&all), "{said}");
    assert!(said.contains("days/05.csv has the newest events first"), "{said}");
}

#[test]
fn ids_are_respelled_under_a_name_that_an_activity_could_have() {
    let (first, second): (Vec<_>, Vec<_>) =
        events().into_iter().partition(|event| event.step != "paid");
    let log = |events: &[Event], spell: fn(&str) -> String| {
        let id =
            |event: &Event| spell(&format!("{:x}", 0xab_cdef_0123 + 7919 * event.order.pow(5)));
        lines("task,activity,time\n", events, |event| {
            format!("{},{},{}", id(event), event.step, event.at("%F %T"))
        })
    };
    let scratch = Scratch::with(&[
        ("a.csv", &log(&first, str::to_lowercase)),
        ("b.csv", &log(&second, str::to_uppercase)),
    ]);
    for rule in ["--rule task", ""] {
        assert_eq!(
            scratch.json(&format!("label a.csv b.csv {rule} --out cases.csv"))["cases"],
            ORDERS
        );
    }
}
