//! The examples of the two papers.

use crate::support::run;

/// "Semantic Mapping of Events", figure 3(a).
#[test]
fn failures_of_important_networks_are_critical() {
    let net = "
        CREATE TABLE network(id TEXT KEY, priority TEXT);
        INSERT INTO network VALUES ('core', 'high'), ('lab', 'low');
        CREATE INPUT netFailure(netId TEXT);
        CREATE OUTPUT criticalFailure(netId TEXT);
        CREATE TRANSITION critical FILTER netFailure f JOIN network n ON n.id = f.netId
          WHERE n.priority = 'high' EMIT criticalFailure(f.netId);";
    assert_eq!(
        run(net, "1 netFailure lab; 2 netFailure core; 3 netFailure other"),
        "2 criticalFailure core"
    );
    // What was filtered out does not come back when the table changes.
    assert_eq!(
        run(net, "1 netFailure lab; 2 network lab high; 3 netFailure lab"),
        "3 criticalFailure lab"
    );
}

const FIGURE_3B: &str = "
    CREATE TABLE network(id TEXT KEY, parent TEXT);
    INSERT INTO network VALUES ('a', 'west'), ('b', 'west'), ('c', 'east'), ('d', 'east'), ('west', 'all'), ('east', 'all');
    CREATE INPUT netDown(id TEXT);
    CREATE INPUT netOK(id TEXT) EXPIRE '0s';
    CREATE PLACE actualNetFailure(id TEXT);
    CREATE OUTPUT summarizedFailure(id TEXT);
    CREATE OUTPUT affectingComponent(id TEXT, part TEXT);

    CREATE TRANSITION T1 TAKE netDown d, netOK o WHERE d.id = o.id AND d.time < o.time;
    CREATE TRANSITION T2 TAKE netDown d AFTER '5s' EMIT actualNetFailure(d.id);
    CREATE TRANSITION T3 TAKE ALL actualNetFailure f JOIN network n ON n.id = f.id
      GROUP BY n.parent HAVING count(DISTINCT f.id) = (SELECT count(*) FROM network c WHERE c.parent = n.parent)
      EMIT actualNetFailure(n.parent), affectingComponent(n.parent, f.id);
    CREATE TRANSITION T4 TAKE actualNetFailure f AFTER '10s' EMIT summarizedFailure(f.id);";

#[test]
fn a_failure_that_ends_within_five_seconds_is_none() {
    assert_eq!(run(FIGURE_3B, "0 netDown a; 3 netOK a"), "");
    assert_eq!(run(FIGURE_3B, "0 netDown a; 5 netOK a"), "");
    assert_eq!(run(FIGURE_3B, "0 netDown a; 5.5 netOK a"), "15 summarizedFailure a");
    assert_eq!(run(FIGURE_3B, "0 netOK a; 1 netDown a; 2 netOK b"), "16 summarizedFailure a");
}

#[test]
fn failures_of_all_children_roll_up_the_tree() {
    let west = "7 affectingComponent west a; 7 affectingComponent west b";
    assert_eq!(
        run(FIGURE_3B, "0 netDown a; 2 netDown b; 3 netDown c"),
        format!("{west}; 17 summarizedFailure west; 18 summarizedFailure c")
    );
    let rest = "9 affectingComponent east c; 9 affectingComponent east d; 9 affectingComponent all west; 9 affectingComponent all east";
    assert_eq!(
        run(FIGURE_3B, "0 netDown a; 2 netDown b; 3 netDown c; 4 netDown d"),
        format!("{west}; {rest}; 19 summarizedFailure all")
    );
    assert_eq!(
        run(FIGURE_3B, "0 netDown a; 11 netDown b"),
        "15 summarizedFailure a; 26 summarizedFailure b"
    );
}

/// "Net-based Analysis of Event Processing Networks", figure 2, in a window that closes at 10.
fn figure_2(policy: &str, pattern: &str, found: &str) -> String {
    let net = format!(
        "CREATE INPUT A(name TEXT, att DOUBLE); CREATE INPUT B LIKE A; CREATE INPUT C LIKE A; CREATE INPUT D LIKE A;
         CREATE OUTPUT found(names TEXT);
         CREATE AGENT it CONTEXT FROM '1970-01-01' UNTIL '1970-01-01 00:00:10' POLICY {policy} PATTERN {pattern} EMIT found({found});"
    );
    run(
        &net,
        "1 A a1 0.2; 2 A a2 0.7; 3 A a3 0.1; 4 B b1 0; 5 B b2 0; 6 C c1 0; 7 A a4 0.4; 8 B b3 0",
    )
    .replace(" found", "")
}

const LIST: &str = "string_agg(A.name, ' ')";

fn a_and_b(policy: &str) -> String {
    figure_2(policy, "ALL(A, B)", "A.name || B.name")
}

#[test]
fn the_basic_patterns() {
    assert_eq!(figure_2("SINGLE", "ALL(A, B, C)", "A.name || B.name || C.name"), "6 a1b1c1");
    assert_eq!(figure_2("SINGLE", "ANY(A, B, C) x", "x.name"), "1 a1");
    assert_eq!(figure_2("SINGLE", "ABSENCE(D)", "'no D'"), "10 no D");
    assert_eq!(figure_2("SINGLE", "ABSENCE(C)", "'no C'"), "");
    assert_eq!(
        figure_2("SINGLE", "SEQUENCE(A x, A y, B)", "x.name || y.name || B.name"),
        "4 a1a2b1"
    );
}

#[test]
fn the_threshold_patterns() {
    assert_eq!(figure_2("SINGLE", "COUNT(A) >= 3", LIST), "3 a1 a2 a3");
    assert_eq!(figure_2("SINGLE", "MAX(A, att) > 0.5", LIST), "2 a1 a2");
    assert_eq!(figure_2("IMMEDIATE, SINGLE", "AVERAGE(A, att) > 0.5", LIST), "");
    assert_eq!(figure_2("IMMEDIATE, SINGLE", "AVERAGE(A, att) > 0.4", LIST), "2 a1 a2");
    assert_eq!(figure_2("SINGLE", "MIN(A, att) < 0.15", LIST), "3 a1 a2 a3");
    assert_eq!(figure_2("SINGLE", "HIGHEST(A, att, 2)", LIST), "10 a2 a4");
    assert_eq!(figure_2("SINGLE", "LOWEST(A, att, 2)", "A.name"), "10 a3; 10 a1");
}

#[test]
fn the_evaluation_policy() {
    assert_eq!(a_and_b("IMMEDIATE, SINGLE"), "4 a1b1");
    assert_eq!(a_and_b("DEFERRED, SINGLE"), "10 a1b1");
    assert_eq!(a_and_b("DEFERRED, SINGLE, LAST"), "10 a4b3");
}

#[test]
fn the_cardinality_policy() {
    assert_eq!(a_and_b("UNRESTRICTED"), "4 a1b1; 5 a2b2; 8 a3b3");
    assert_eq!(a_and_b("UNRESTRICTED, OVERRIDE"), "4 a3b1; 7 a4b2");
    assert_eq!(a_and_b("UNRESTRICTED, LAST"), "4 a3b1; 5 a2b2; 8 a4b3");
    assert_eq!(a_and_b("BOUNDED 2"), "4 a1b1; 5 a2b2");
    // The paper's two matches, {a1, b1} and {a4, b3}, are among all that there are.
    let all = a_and_b("UNRESTRICTED, EVERY, REUSE");
    assert_eq!(
        all,
        "4 a1b1; 4 a2b1; 4 a3b1; 5 a1b2; 5 a2b2; 5 a3b2; 7 a4b1; 7 a4b2; 8 a1b3; 8 a2b3; 8 a3b3; 8 a4b3"
    );
    assert_eq!(a_and_b("BOUNDED 4, EVERY, REUSE"), "4 a1b1; 4 a2b1; 4 a3b1; 5 a1b2");
}

#[test]
fn the_repeated_type_policy() {
    assert_eq!(a_and_b("SINGLE, FIRST"), "4 a1b1");
    assert_eq!(a_and_b("SINGLE, LAST"), "4 a3b1");
    assert_eq!(a_and_b("SINGLE, OVERRIDE"), "4 a3b1");
    assert_eq!(a_and_b("EVERY"), "4 a1b1; 4 a2b1; 4 a3b1; 7 a4b2");
}

#[test]
fn the_consumption_policy() {
    assert_eq!(a_and_b("LAST, REUSE, BOUNDED 2"), "4 a3b1; 5 a3b2");
    assert_eq!(a_and_b("LAST, CONSUME, BOUNDED 2"), "4 a3b1; 5 a2b2");
}

/// Section 4.5: a match for each group of events.
#[test]
fn a_deferred_count_with_every_matches_each_group() {
    assert_eq!(figure_2("DEFERRED, EVERY", "COUNT(A) >= 2", LIST), "10 a1 a2; 10 a3 a4");
    assert_eq!(figure_2("DEFERRED", "COUNT(A) >= 2", LIST), "10 a1 a2 a3 a4");
    assert_eq!(figure_2("DEFERRED, LAST", "COUNT(A) >= 3", LIST), "10 a4 a3 a2");
}
