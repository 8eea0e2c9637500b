//! A memory limit changes how the work is done, and never the answer.

use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;
use unbraid_engine::{
    Algorithm, Error, Findings, Job, LabelOptions, LabelTarget, Log, ReadOptions, ResultFolder,
    RuleFinder, WorkDir,
};

use crate::support::{Serialising, finder, instances, non_zero, write_text};

const EVENTS: usize = 6000;

/// Three families of two columns, each of which makes chains of another length, and a key.
async fn log(folder: &TempDir) -> Log {
    let row = |row: usize| {
        let n = row * 7919 % EVENTS;
        let family = |(name, length): (&str, usize)| match n % length {
            0 => format!("{name}{n},"),
            _ => format!("{name}{n},{name}{}", n - 1),
        };
        let ids = [("a", 7), ("b", 500), ("a-long-prefix-c", EVENTS)].map(family).join(",");
        format!("{ids},{}.0,{}\n", n / 3, 1_600_000_000 + row)
    };
    let rows: String = (0..EVENTS).map(row).collect();
    let path = write_text(folder, "log.csv", &format!("a,a2,b,b2,c,c2,key,time\n{rows}"));
    let work = WorkDir::inside(folder.path().join("work")).unwrap();
    Log::open_in(&[path], &ReadOptions::default(), &work).await.unwrap()
}

fn within(bytes: u64) -> RuleFinder {
    let finder = finder(0.01, 0.5).with_partitions(non_zero(2)).with_memory_limit(bytes);
    finder.with_split_bytes(non_zero(40_000)).with_runner(Arc::new(Serialising))
}

fn jobs(findings: &Findings, job: Job) -> usize {
    findings.explain().plans.iter().filter(|plan| plan.job == job).count()
}

fn files_below(folder: &Path) -> usize {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    entries.map(|path| if path.is_dir() { files_below(&path) } else { 1 }).sum()
}

#[tokio::test(flavor = "multi_thread")]
async fn parts_run_in_waves_and_then_rules_are_split() {
    let folder = TempDir::new().unwrap();
    let log = log(&folder).await;
    let (expected, members) = finder(0.01, 0.5).find_with_instances(&log).await.unwrap();
    assert_eq!(
        expected.rules.iter().map(|rule| rule.instances).collect::<Vec<_>>(),
        [2000, 857, 12, 1]
    );

    for (bytes, waves, split) in [(1 << 30, 1, 0), (450_000, 4, 0), (60_000, 0, 4)] {
        let (found, found_members) = within(bytes).find_with_instances(&log).await.unwrap();
        assert_eq!((jobs(&found, Job::Verify), found.stats.split.len()), (waves, split));
        assert_eq!(found.stats.messages, expected.stats.messages);
        assert_eq!(found.rules, expected.rules);
        assert_eq!(instances(&found_members), instances(&members));
    }

    let counted = within(60_000).find(&log).await.unwrap();
    assert_eq!(counted.rules, expected.rules);
    let rounds: usize = counted.stats.split.iter().map(|it| it.rounds).sum();
    assert_eq!((jobs(&counted, Job::Scatter), jobs(&counted, Job::Round)), (3, rounds));
    assert_eq!(files_below(&folder.path().join("work")), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_holds_the_instances_of_parts_and_of_split_rules() {
    let folder = TempDir::new().unwrap();
    let (log, out) = (log(&folder).await, folder.path().join("out"));
    let mut result = ResultFolder::claim(&out).await.unwrap();
    let stats = within(250_000).find_into(&log, &mut result).await.unwrap().stats;
    assert_eq!((stats.parts.len(), stats.split.len()), (1, 3));

    let mut config = datafusion::prelude::SessionConfig::new();
    config.options_mut().execution.parquet.schema_force_view_types = false;
    let context = datafusion::prelude::SessionContext::new_with_config(config);
    let path = format!("{}/instances/", out.display());
    let stored = context.read_parquet(path, Default::default()).await.unwrap();
    let (_, expected) = finder(0.01, 0.5).find_with_instances(&log).await.unwrap();
    assert_eq!(instances(&stored.collect().await.unwrap()), instances(&expected));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_split_rule_gives_the_same_labels() {
    let folder = TempDir::new().unwrap();
    let log = log(&folder).await.derive("n", "substr(a, 2)").await.unwrap();
    for (rule, name) in [("a = a2", "o.xes"), ("key = n OR (a, key) = (a2, key)", "o.csv")] {
        let (rule, out) = (log.rule(rule).unwrap(), folder.path().join(name));
        let label = async |finder: RuleFinder| {
            let (mut target, options) =
                (LabelTarget::claim(&out).await.unwrap(), LabelOptions::default());
            let summary = finder.label_into(&log, &rule, &options, &mut target).await.unwrap();
            let sizes = [summary.cases, summary.min_size, summary.median_size, summary.max_size];
            (summary.split, (sizes, summary.failed_times, std::fs::read(&out).unwrap()))
        };
        let ((whole, expected), (split, found)) =
            (label(within(1 << 30)).await, label(within(60_000)).await);
        assert!(whole.is_none() && split.is_some_and(|split| split.tasks > 8 && split.rounds > 2));
        assert!(found == expected, "{rule}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn split_rules_are_evaluated_alike() {
    let folder = TempDir::new().unwrap();
    let (log, options) = (log(&folder).await, LabelOptions::default());
    let log = log.derive("some", "CASE WHEN b LIKE '%7' THEN 'NULL' ELSE substr(b, 1, 4) END");
    let log = log.await.unwrap();
    let rules = ["a = a2", "c = c2", "key OR some", "b2 AND key"].map(|it| log.rule(it).unwrap());
    let whole = within(1 << 30).evaluate(&log, "some", &rules, &options).await.unwrap();
    let split = within(100_000).evaluate(&log, "some", &rules, &options).await.unwrap();
    assert_eq!((split.events, &split.rules), (whole.events, &whole.rules));
    assert_eq!(split.notes.len(), whole.notes.len() + rules.len(), "{:?}", split.notes);
    assert_eq!(files_below(&folder.path().join("work")), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_cannot_be_split_says_which_limit_would_do() {
    const EVALUATION: &str = "evaluation with a longest gap or with shared events";
    let folder = TempDir::new().unwrap();
    let (log, plain) = (log(&folder).await, LabelOptions::default());
    let (rules, mut with_gap) = ([log.rule("a = a2").unwrap()], plain.clone());
    with_gap.max_gap = Some(std::time::Duration::from_secs(9));
    let attempt = async |work: &str, bytes| match work {
        "discovery" => within(bytes).discover(&log, &plain).await.map(drop),
        EVALUATION => within(bytes).evaluate(&log, "key", &rules, &with_gap).await.map(drop),
        "HVC" => within(bytes).with_algorithm(Algorithm::Hvc).find(&log).await.map(drop),
        "the rule a = a2" => within(bytes).label(&log, &rules[0], &plain).await.map(drop),
        _ => within(bytes).label(&log, &rules[0], &with_gap).await.map(drop),
    };
    for name in [
        "discovery",
        EVALUATION,
        "HVC",
        "the rule a = a2",
        "labelling with a longest gap or a column of the order",
    ] {
        let Err(Error::Memory { work, needed, limit, .. }) = attempt(name, 2000).await else {
            panic!("{name} was not refused");
        };
        assert_eq!((&*work, limit), (name, 2000));
        assert!(
            matches!(attempt(name, needed / 10 * 9).await, Err(Error::Memory { .. })),
            "{name}"
        );
        attempt(name, needed).await.unwrap();
    }
}
