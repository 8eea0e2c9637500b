//! Agents, their contexts, and channels.

use crate::support::{Run, compile, run};

const PLACES: &str = "
    CREATE INPUT a(k TEXT OPTIONAL, v INT); CREATE INPUT b LIKE a; CREATE INPUT c LIKE a;
    CREATE OUTPUT o(k TEXT OPTIONAL, v INT OPTIONAL); CREATE OUTPUT rest LIKE o;
    CREATE TABLE band(name TEXT KEY, low INT, high INT);
    INSERT INTO band VALUES ('small', 0, 5), ('middle', 4, 9);";

#[track_caller]
fn agent(text: &str, script: &str) -> String {
    run(&format!("{PLACES} CREATE AGENT it {text};"), script)
}

#[test]
fn a_filter_has_an_output_for_what_it_rejects() {
    assert_eq!(
        agent("FILTER a WHERE v > 1 EMIT o(a.*) OTHERWISE EMIT rest(a.*)", "1 a x 1; 2 a y 2"),
        "1 rest x 1; 2 o y 2"
    );
    assert_eq!(
        agent("FILTER a WHERE k = 'x' EMIT o(a.*) OTHERWISE EMIT rest(a.*)", "1 a _ 1"),
        "1 rest NULL 1"
    );
}

#[test]
fn transformations() {
    assert_eq!(agent("TRANSLATE a EMIT o(upper(k), v * 2)", "1 a x 4"), "1 o X 8");
    assert_eq!(agent("PROJECT a EMIT o(v AS v)", "1 a x 4"), "1 o NULL 4");
    assert_eq!(
        agent("ENRICH a LEFT JOIN band ON v < high EMIT o(name, v)", "1 a x 7; 2 a x 20"),
        "1 o middle 7; 2 o NULL 20"
    );
    assert_eq!(
        agent("SPLIT a UNNEST(range(v)) i EMIT o(k, i)", "1 a x 2; 2 a y 0"),
        "1 o x 0; 1 o x 1"
    );
    assert_eq!(
        agent("SPLIT a EMIT o(a.*) WHERE v > 1 EMIT rest(a.*) WHERE v < 3", "1 a x 2; 2 a y 3"),
        "1 o x 2; 1 rest x 2; 2 o y 3"
    );
}

#[test]
fn compose_joins_streams_within_a_sliding_window() {
    let compose = "CONTEXT SLIDING '5s' COMPOSE a, b WHERE a.k = b.k EMIT o(a.k, a.v + b.v)";
    assert_eq!(
        agent(compose, "1 a x 1; 2 a x 2; 3 b y 0; 4 b x 10; 7 b x 20; 9 a x 3"),
        "4 o x 11; 4 o x 12; 7 o x 22; 9 o x 13; 9 o x 23"
    );
}

#[test]
fn fixed_windows_hold_their_start_and_not_their_end() {
    let sum = |window| {
        agent(
            &format!("CONTEXT {window} AGGREGATE a EMIT o('sum', sum(v))"),
            "0 a x 1; 9 a x 2; 10 a x 4; 35 a x 8",
        )
    };
    assert_eq!(sum("EVERY '10s'"), "10 o sum 3; 20 o sum 4; 40 o sum 8");
    assert_eq!(sum("EVERY '10s' OFFSET '5s'"), "5 o sum 1; 15 o sum 6; 45 o sum 8");
    assert_eq!(
        sum("EVERY '10s' FOR '20s'"),
        "10 o sum 3; 20 o sum 7; 30 o sum 4; 40 o sum 8; 50 o sum 8"
    );
    assert_eq!(sum("EVERY '10s' FOR '2s'"), "2 o sum 1; 12 o sum 4");
    assert_eq!(sum("FROM '1970-01-01 00:00:09' UNTIL '1970-01-01 00:00:35'"), "35 o sum 6");
    assert_eq!(sum("EVERY 3 EVENTS"), "10 o sum 7");
}

#[test]
fn sliding_windows_are_evaluated_at_each_event() {
    let sum = |window| {
        agent(
            &format!("CONTEXT {window} AGGREGATE a EMIT o('sum', sum(v))"),
            "0 a x 1; 9 a x 2; 10 a x 4; 11 a x 8; 35 a x 16",
        )
    };
    assert_eq!(sum("SLIDING '10s'"), "0 o sum 1; 9 o sum 3; 10 o sum 7; 11 o sum 14; 35 o sum 16");
    assert_eq!(
        sum("SLIDING 2 EVENTS"),
        "0 o sum 1; 9 o sum 3; 10 o sum 6; 11 o sum 12; 35 o sum 24"
    );
    let burst = "CONTEXT SEGMENT BY k SLIDING '5s' PATTERN COUNT(a) >= 2 EMIT o(k, count(*))";
    assert_eq!(agent(burst, "0 a x 0; 6 a x 0; 7 a y 0; 8 a x 0; 9 a x 0"), "8 o x 2");
}

#[test]
fn a_bound_on_matches_slides_with_its_window() {
    let throttle = "CONTEXT SEGMENT BY k SLIDING '5s' POLICY SINGLE FILTER a EMIT o(a.*) OTHERWISE EMIT rest(a.*)";
    assert_eq!(
        agent(throttle, "0 a x 1; 2 a y 2; 5 a x 3; 6 a x 4"),
        "0 o x 1; 2 o y 2; 5 rest x 3; 6 o x 4"
    );
}

#[test]
fn events_open_and_close_windows() {
    let sum = |window, script: &str| {
        agent(&format!("CONTEXT {window} AGGREGATE a EMIT o(b.k, sum(a.v))"), script)
    };
    let script = "1 a x 1; 2 b p 0; 3 a x 2; 4 b q 0; 5 a x 4; 6 c x 0; 7 a x 8";
    assert_eq!(sum("OPENED BY b CLOSED BY c", script), "6 o p 6");
    assert_eq!(sum("OPENED BY EACH b CLOSED BY c", script), "6 o p 6; 6 o q 4");
    assert_eq!(sum("OPENED BY EACH b CLOSED AFTER '3s'", script), "5 o p 6; 7 o q 12");
    assert_eq!(sum("OPENED BY b WHERE k = 'q' CLOSED AFTER 2 EVENTS", script), "7 o q 12");
    assert_eq!(sum("OPENED BY b CLOSED BY b", &format!("{script}; 8 b r 0")), "4 o p 2; 8 o q 12");
    assert_eq!(
        sum(
            "OPENED BY EACH b CLOSED BY c WHERE c.k = b.k CLOSED AT b.time + '9s'",
            "1 b p 0; 2 b q 0; 3 a x 1; 4 c q 0"
        ),
        "4 o q 1; 10 o p 1"
    );
}

#[test]
fn windows_count_events_of_another_type() {
    let net = "CONTEXT SEGMENT BY k EVERY 2 EVENTS OF b AGGREGATE a EMIT o(k, count(*)) OTHERWISE EMIT rest(k, 0)";
    assert_eq!(
        agent(net, "1 a x 0; 2 b x 0; 3 b y 0; 4 a x 0; 5 b x 0; 6 b y 0; 7 a x 0"),
        "5 o x 2; 6 rest y 0"
    );
}

#[test]
fn a_deadline_is_met_by_an_event_at_its_instant() {
    let late = "CONTEXT SEGMENT BY k OPENED BY a CLOSED BY b CLOSED AFTER '5s' PATTERN ABSENCE(b) EMIT o(a.*)";
    assert_eq!(agent(late, "0 a x 1; 1 a y 2; 5 b x 0; 7 b y 0"), "6 o y 2");
    // Also by one that another deadline gives.
    let derived = format!(
        "{late}; CREATE AGENT other CONTEXT OPENED BY c CLOSED AFTER '4s' PATTERN ABSENCE(a) EMIT b(c.*)"
    );
    assert_eq!(agent(&derived, "0 a x 1; 1 c x 0"), "5 o x 1");
    assert_eq!(
        agent(
            &format!("{late}; CREATE TRANSITION t TAKE c AFTER '4s' EMIT b(c.*)"),
            "0 a x 1; 1 c x 0"
        ),
        ""
    );
}

#[test]
fn silence_is_found_in_each_window_of_a_segment() {
    let silent = "CONTEXT SEGMENT BY k EVERY '10s' PATTERN ABSENCE(a) EMIT o(k, 0)";
    assert_eq!(
        agent(silent, "1 a x 0; 2 a y 0; 10 a x 0; 25 a x 0; 31 a y 0"),
        "20 o y 0; 30 o y 0; 40 o x 0"
    );
    assert_eq!(
        agent(
            "CONTEXT EVERY '10s' PATTERN COUNT(a) < 2 EMIT o('few', count(*))",
            "11 a x 0; 21 a x 0; 22 a x 0"
        ),
        "10 o few 0; 20 o few 1"
    );
}

#[test]
fn null_is_a_segment_of_its_own() {
    assert_eq!(
        agent(
            "CONTEXT SEGMENT BY k PATTERN ALL(a, b) EMIT o(k, a.v + b.v)",
            "1 a _ 1; 2 b x 2; 3 b _ 4; 4 a x 8"
        ),
        "3 o NULL 5; 4 o x 10"
    );
}

#[test]
fn an_event_is_in_each_region_that_holds_it() {
    let net = "CONTEXT REGION band ON v >= low AND v < high BY name EVERY '10s' AGGREGATE a EMIT o(name, count(*))";
    assert_eq!(agent(net, "1 a x 1; 2 a x 4; 3 a x 20"), "10 o small 2; 10 o middle 1");
}

#[test]
fn a_state_context_follows_global_state() {
    let net = "CONTEXT WHILE (SELECT v FROM mode) = 1 FILTER a EMIT o(a.*);
        CREATE STATE mode(name TEXT KEY, v INT);
        CREATE AGENT switch TRANSLATE b EMIT mode('alarm', v)";
    assert_eq!(agent(net, "1 a x 1; 2 b x 1; 3 a x 2; 4 b x 0; 5 a x 3"), "3 o x 2");
}

#[test]
fn a_sequence_needs_its_order_and_keeps_the_times() {
    let net = "CONTEXT EVERY '10s' POLICY DEFERRED PATTERN SEQUENCE(a, b) WHERE b.time - a.time < '3s' EMIT o(a.k, b.v)";
    assert_eq!(agent(net, "0 b x 1; 1 a p 0; 4 a q 0; 5 b x 2; 9 b x 3"), "10 o q 2");
    assert_eq!(
        agent(
            "POLICY EVERY, REUSE PATTERN ALL(a x, a y) WHERE x.v < y.v EMIT o(x.k || y.k, 0)",
            "1 a p 2; 2 a q 1; 3 a r 3"
        ),
        "2 o qp 0; 3 o pr 0; 3 o qr 0"
    );
}

#[test]
fn derived_events_reach_agents_one_by_one_in_their_order() {
    let net = "SPLIT c EMIT b(k, 1), a(k, 2), b(k, 3);
        CREATE AGENT pairs PATTERN SEQUENCE(a, b) EMIT o(a.k, b.v)";
    assert_eq!(agent(net, "1 c x 0"), "1 o x 3");
}

#[test]
fn a_channel_copies_each_event_to_each_route_that_it_meets() {
    let net = format!("{PLACES} CREATE CHANNEL it FROM a, b TO o WHERE v > 1 TO c WHERE k = 'x' OTHERWISE TO rest;
        CREATE AGENT tenfold TRANSLATE c EMIT o(k, 10 * v);");
    assert_eq!(run(&net, "1 a x 2; 2 b y 2; 3 a _ 0"), "1 o x 2; 1 o x 20; 2 o y 2; 3 rest NULL 0");
}

#[test]
fn a_match_names_its_own_events_and_its_opener() {
    let causes = |text: &str, script| {
        let mut run = Run::new(&compile(&format!("{PLACES} CREATE AGENT it {text};")));
        run.with_causes = true;
        run.finish(script).unwrap()
    };
    assert_eq!(
        causes("POLICY LAST PATTERN ALL(a, b) EMIT o(a.*)", "1 a x 1; 2 a y 2; 3 b z 0"),
        "3 o y 2 <- [2, 3]"
    );
    assert_eq!(
        causes(
            "CONTEXT OPENED BY b CLOSED BY c PATTERN HIGHEST(a, a.v, 1) EMIT o(a.*)",
            "1 b p 0; 2 a x 5; 3 a y 1; 4 c p 0"
        ),
        "4 o x 5 <- [1, 2, 4]"
    );
}

#[test]
fn nothing_is_left_when_the_windows_have_closed() {
    for text in [
        "CONTEXT SEGMENT BY k SLIDING '2s' POLICY BOUNDED 2 PATTERN SEQUENCE(a, b) EMIT o(a.*)",
        "CONTEXT SEGMENT BY k EVERY '4s' FOR '8s' POLICY DEFERRED, SINGLE, EVERY, REUSE PATTERN ALL(a, b) EMIT o(a.*)",
        "CONTEXT OPENED BY EACH c CLOSED AFTER 9 EVENTS OF b CLOSED AFTER '3s' AGGREGATE a EMIT o('n', count(*))",
        "CONTEXT SEGMENT BY k SLIDING 3 EVENTS FILTER a WHERE v > 5 EMIT o(a.*)",
    ] {
        let mut run = Run::new(&compile(&format!("{PLACES} CREATE AGENT it {text};")));
        let before = run.engine.size();
        assert_ne!(run.finish("1 c x 0; 1 a x 6; 2 a y 1; 3 b x 1; 4 b z 1").unwrap(), "");
        assert_eq!(run.engine.size(), before, "{text}");
    }
}

#[test]
fn equal_parts_pairs_and_ranks_are_all_emitted() {
    assert_eq!(agent("SPLIT a UNNEST([7, 7]) i EMIT o(k, i)", "1 a x 1"), "1 o x 7; 1 o x 7");
    let script = "1 a x 5; 2 a x 5; 3 a x 1; 4 b x 0";
    assert_eq!(agent("COMPOSE a, b WHERE a.v = 5 EMIT o(a.*)", script), "4 o x 5; 4 o x 5");
    assert_eq!(
        agent("CONTEXT EVERY '9s' PATTERN HIGHEST(a, v, 2) EMIT o(a.*)", script),
        "9 o x 5; 9 o x 5"
    );
    assert_eq!(agent("PATTERN COUNT(a) >= 3 EMIT o(k, 3)", script), "3 o x 3");
}

#[test]
fn a_threshold_waits_for_its_window_if_a_later_event_could_undo_it() {
    let fixed = |pattern| {
        agent(
            &format!("CONTEXT EVERY '9s' PATTERN {pattern} EMIT o('x', 0)"),
            "1 a x 60; 2 a x 0; 3 a x 0",
        )
    };
    assert_eq!(["AVERAGE(a, v) > 50", "MIN(a, v) > 3", "COUNT(a) = 2"].map(fixed), [""; 3]);
    assert_eq!(["AVERAGE(a, v) < 50", "MAX(a, v) > 50"].map(fixed), ["9 o x 0", "1 o x 0"]);
}

#[test]
fn a_heartbeat_does_not_answer_itself() {
    let silent =
        "CONTEXT OPENED BY a s CLOSED BY a CLOSED AFTER '5s' PATTERN ABSENCE(a) EMIT o(s.*)";
    assert_eq!(agent(silent, "0 a x 1; 3 a x 2; 20 a x 3"), "8 o x 2; 25 o x 3");
}

#[test]
fn two_routes_to_one_place_send_an_event_once() {
    let net = format!("{PLACES} CREATE CHANNEL it FROM a TO o WHERE v > 0 TO rest, o WHERE v > 1;");
    assert_eq!(run(&net, "1 a x 2; 2 a y 1"), "1 o x 2; 1 rest x 2; 2 o y 1");
}
