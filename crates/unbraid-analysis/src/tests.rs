use std::collections::BTreeSet;

use chrono::DateTime;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Analysis, DeviationKind, TraceBuilder, TraceEvent};

/// Each letter is an activity, with the seconds that pass before it.
type Run = Vec<(char, f64)>;

/// Cases start so many seconds apart. Those events are left out that come after `end`.
fn until(runs: &[Run], apart: f64, end: f64) -> TraceBuilder {
    let (mut builder, mut number) = (TraceBuilder::default(), 0);
    for (case, run) in (0..).zip(runs) {
        let mut seconds = f64::from(case) * apart;
        for (activity, wait) in run {
            (seconds, number) = (seconds + wait, number + 1);
            let time = DateTime::from_timestamp_millis((seconds * 1e3) as i64).map(Into::into);
            if seconds <= end {
                builder.push(TraceEvent::new(case, number, time, number), &activity.to_string());
            }
        }
    }
    builder
}

fn analyze_until(runs: &[Run], apart: f64, end: f64) -> Analysis {
    until(runs, apart, end).analyze()
}

fn analyze(variants: &[(usize, &str)]) -> Analysis {
    let run = |text: &str| Run::from_iter(text.chars().map(|activity| (activity, 10.0)));
    let runs = variants.iter().flat_map(|&(cases, text)| std::iter::repeat_n(run(text), cases));
    let mut runs = Vec::from_iter(runs);
    // No odd case is at an edge of the log.
    runs.push(runs[0].clone());
    analyze_until(&runs, 1000.0, f64::MAX)
}

fn reasons(variants: &[(usize, &str)]) -> Vec<String> {
    analyze(variants).deviations.iter().map(|it| format!("{}: {}", it.kind, it.reason)).collect()
}

fn deviating(runs: &[Run], apart: f64) -> BTreeSet<u32> {
    analyze_until(runs, apart, f64::MAX).deviations.iter().map(|it| it.case.number).collect()
}

fn assert_planted(found: &BTreeSet<u32>, planted: impl Iterator<Item = u32>, others: usize) {
    let planted = BTreeSet::from_iter(planted);
    let (missed, extra) = (&planted - found, found - &planted);
    assert!(missed.is_empty() && extra.len() <= others, "missed {missed:?}, and found {extra:?}");
}

#[test]
fn waits_have_their_figures() {
    let runs = [1.0, 2.0, 4.0, 13.0].map(|wait| vec![('A', 0.0), ('B', wait), ('C', 20.0)]);
    let waits = analyze_until(&runs, 100.0, f64::MAX).waits;
    assert_eq!((&*waits[0].from_activity, waits[0].share), ("B", Some(0.8)));
    let wait = &waits[1];
    let figures = [
        wait.total_seconds,
        wait.mean_seconds,
        wait.median_seconds,
        wait.min_seconds,
        wait.max_seconds,
    ];
    assert_eq!((wait.count, figures), (4, [20.0, 5.0, 3.0, 1.0, 13.0].map(Some)));
}

#[test]
fn the_strangest_variant_comes_last() {
    let variants = analyze(&[(50, "ABCD"), (49, "ACBD"), (1, "ABXD"), (1, "ABCBD")]).variants;
    let listed = Vec::from_iter(variants.iter().map(|it| (it.sequence.concat(), it.cases)));
    assert_eq!(
        listed,
        [("ABCD", 51), ("ACBD", 49), ("ABCBD", 1), ("ABXD", 1)].map(|it| (it.0.into(), it.1))
    );
    assert_eq!((variants[3].example, &variants[3].rare_steps[..]), (99, &[2, 3][..]));
}

#[test]
fn each_kind_has_its_reason() {
    assert_eq!(
        reasons(&[(196, "ABCD"), (1, "AB"), (1, "ACD"), (1, "ABCCD")]),
        [
            r#"unfinished: It stops after "B", without "C" and "D". Of the cases with "B", 99.4% go on."#,
            r#"skipped: It lacks "B" after "A". Of the cases with "A", 99.5% have it."#,
            r#"repeated: It has "C" 2 times. Of the cases with "C", 99.4% never have it twice in a row."#,
        ]
    );
}

#[test]
fn a_case_must_take_one_of_the_ways_that_all_choose_between() {
    let choices = [(100, "ABE"), (100, "ACF")];
    let [stopped] = &reasons(&[choices[0], choices[1], (1, "A")])[..] else { panic!() };
    assert!(
        stopped.starts_with(r#"unfinished: It stops after "A", without "B" or "C"."#),
        "{stopped}"
    );
    let [skipped] = &reasons(&[(100, "ABD"), (100, "ACD"), (1, "AD")])[..] else { panic!() };
    assert!(skipped.starts_with(r#"skipped: It lacks "B" or "C" after "A"."#), "{skipped}");
}

#[test]
fn a_choice_is_missed_at_the_start_and_after_activities_that_run_side_by_side() {
    let found = reasons(&[
        (80, "ACDEG"),
        (80, "BDCEG"),
        (40, "ADCFHG"),
        (40, "BCDFHG"),
        (1, "ACDG"),
        (1, "CDEG"),
        (1, "ACDHG"),
    ]);
    let starts = Vec::from_iter(found.iter().map(|it| it.split_once(". ").unwrap().0));
    assert_eq!(
        starts,
        [
            r#"skipped: It lacks "A" or "B" at its start"#,
            r#"skipped: It lacks "E" or "F" after "C""#,
            r#"skipped: It lacks "F" after "D""#
        ]
    );
}

#[test]
fn a_round_of_a_loop_is_judged_by_itself() {
    let found = reasons(&[(100, "ABCDE"), (60, "ABCDBCDE"), (1, "ABCDBDE"), (1, "ABCCDBCDE")]);
    assert!(found[0].starts_with(r#"skipped: It lacks "C" after "B"."#), "{found:?}");
    assert!(found[1].starts_with(r#"repeated: It has "C" 3 times."#), "{found:?}");
    assert_eq!(found.len(), 2);
}

#[test]
fn the_last_round_of_a_loop_is_judged_too() {
    assert_eq!(
        reasons(&[(300, "ABD"), (99, "ABCBD"), (1, "ABCD")]),
        [r#"skipped: It lacks "B" after "C". Of the cases with "C", 99% go on to it."#]
    );
}

#[test]
fn the_paths_of_a_process_are_no_deviations() {
    let sound: [&[_]; 9] = [
        // A rare branch that has an activity of its own, from one place or from several.
        &[(300, "ABCD"), (2, "ABX")],
        &[(900, "ABCD"), (2, "AX"), (2, "ABX"), (2, "ABCX")],
        // A rare order of activities that run side by side.
        &[(300, "ABCD"), (2, "ACBD"), (2, "ABDC")],
        // Options that happen to be left out together.
        &[(810, "ABCD"), (90, "ABD"), (90, "ACD"), (10, "AD")],
        // An option that one branch leaves out as often as any.
        &[(3040, "ABDE"), (160, "ABE"), (760, "ACXDE"), (40, "ACXE")],
        // A rare way of one choice after a rare way of another.
        &[(900, "ABDG"), (900, "ABEG"), (30, "ABFG"), (30, "ACDG"), (30, "ACEG"), (1, "ACFG")],
        // The long tail of a loop.
        &[(300, "ABC"), (60, "ABBC"), (12, "ABBBC"), (1, "ABBBBBC")],
        &[(300, "ABC"), (30, "AB")],
        // Too few cases to tell.
        &[(10, "ABC"), (1, "AC")],
    ];
    for variants in sound {
        assert_eq!(reasons(variants), [""; 0], "{variants:?}");
    }
}

/// Seeded chance.
struct Random(u64, u64);

impl Random {
    fn share(&mut self) -> f64 {
        self.1 += 1;
        ((xxh3_64_with_seed(&self.1.to_le_bytes(), self.0) >> 11) as f64 + 0.5)
            / (1u64 << 53) as f64
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.share() * bound as f64) as usize
    }

    /// Of one of four shapes, with a mean near `scale`.
    fn wait(&mut self, shape: u64, scale: f64) -> f64 {
        let normal =
            (-2.0 * self.share().ln()).sqrt() * (std::f64::consts::TAU * self.share()).cos();
        scale
            * [-self.share().ln(), 0.5 + self.share(), (0.4 * normal).exp(), (0.9 * normal).exp()]
                [shape as usize % 4]
    }

    /// With a choice, two activities side by side, a loop, an option and a rare way out.
    fn run(&mut self) -> Run {
        let mut text = ["ABC", "ADE", "ABC"][self.below(3)].to_owned();
        if self.share() < 0.015 {
            text.push('X');
        } else {
            text += ["FG", "GF"][self.below(2)];
            text += "HI";
            while self.share() < 0.25 {
                text += "JHI";
            }
            text += if self.share() < 0.3 { "KLM" } else { "LM" };
        }
        text.chars().map(|it| (it, self.wait(self.0 + it as u64, scale(it)))).collect()
    }

    fn spoil(&mut self, run: &mut Run) -> DeviationKind {
        let at = 1 + self.below(run.len() - 2);
        match self.below(4) {
            // To leave out an option is no deviation.
            0 if run[at].0 != 'K' => (run.remove(at), DeviationKind::Skipped).1,
            1 => (run.insert(at, run[at]), DeviationKind::Repeated).1,
            2 => (run[at].1 += 60.0 * scale(run[at].0), DeviationKind::Slow).1,
            _ => (run.truncate(at), DeviationKind::Unfinished).1,
        }
    }
}

fn scale(activity: char) -> f64 {
    [60.0, 600.0, 4000.0][activity as usize % 3]
}

#[test]
fn one_case_in_a_hundred_is_found_among_sound_ones() {
    for (cases, seeds) in [(1000, 0..24), (20_000, 24..28)] {
        let (mut planted, mut found, mut named, mut others) = (0, 0, 0, 0);
        for seed in seeds {
            let mut random = Random(seed, 0);
            let mut runs = Vec::from_iter((0..cases).map(|_| random.run()));
            let spoilt = Vec::from_iter(
                (50..cases).step_by(100).map(|at| (at as u32, random.spoil(&mut runs[at]))),
            );
            let analysis = analyze_until(&runs, 3000.0, f64::MAX);
            let kinds =
                BTreeSet::from_iter(analysis.deviations.iter().map(|it| (it.case.number, it.kind)));
            let listed = spoilt.iter().filter(|own| kinds.iter().any(|it| it.0 == own.0)).count();
            (planted, found) = (planted + spoilt.len(), found + listed);
            named += spoilt.iter().filter(|own| kinds.contains(own)).count();
            others += analysis.deviating_cases as usize - listed;
        }
        let figures =
            format!("{found} of {planted} are found, {named} with their kind, and {others} others");
        println!("{figures}");
        assert!(
            100 * found >= 95 * planted && 10 * named >= 9 * planted && 4 * others <= planted,
            "{figures}"
        );
    }
}

#[test]
fn cases_that_the_end_of_the_log_cuts_are_open_and_hide_no_other() {
    let mut random = Random(1, 0);
    let mut runs = Vec::from_iter((0..2000).map(|_| random.run()));
    runs[300].truncate(2);
    // A mistyped year does not move the end.
    for strays in [&[][..], &[3e7, 3e8]] {
        let mut builder = until(&runs, 100.0, 200_000.0);
        for (case, &seconds) in (500..).zip(strays) {
            let time = DateTime::from_timestamp(seconds as i64, 0).map(Into::into);
            builder.push(TraceEvent::new(case, u32::MAX - case, time, 0), "Z");
        }
        let analysis = builder.analyze();
        let unfinished =
            analysis.deviations.iter().filter(|it| it.kind == DeviationKind::Unfinished);
        let unfinished = Vec::from_iter(unfinished.map(|it| it.case.number));
        assert!(analysis.open_cases > 100, "{}", analysis.open_cases);
        assert!(unfinished.contains(&300) && unfinished.len() <= 5, "{unfinished:?}");
    }
}

#[test]
fn nights_and_weekends_make_no_case_slow_and_hide_none() {
    const DAY: f64 = 86_400.0;
    const APART: f64 = 4001.0;
    for seed in 0..4 {
        let mut random = Random(seed, 0);
        let run = |case: u32| {
            let mut now = f64::from(case) * APART;
            let step = |(activity, scale)| {
                let delay = if activity == 'C' && case % 100 == 50 { 9.0 * DAY } else { 0.0 };
                let (before, mut time) = (now, now + delay + random.wait(seed, scale));
                // All but the first are done from 8 to 17 on five days, and what has waited is done by 10.
                while activity != 'A'
                    && (time / DAY % 7.0 >= 5.0 || !(8.0..17.0).contains(&(time % DAY / 3600.0)))
                {
                    let next = ((time - 8.0 * 3600.0) / DAY).floor() + 1.0;
                    time = next * DAY + (8.0 + 2.0 * random.share()) * 3600.0;
                }
                now = time;
                (activity, now - before)
            };
            Run::from(
                [('A', 1.0), ('B', 3000.0), ('C', 9000.0), ('D', 120.0), ('E', 600.0)].map(step),
            )
        };
        let found = deviating(&Vec::from_iter((0..3000).map(run)), APART);
        assert_planted(&found, (50..3000).step_by(100), 5);
    }
}

#[test]
fn a_delay_on_a_rare_step_is_found() {
    let mut random = Random(0, 0);
    let run = |case: u32| {
        let text = if case % 100 == 7 { "AXC" } else { "ABC" };
        let scale = |it| if it == 'X' && case == 307 { 1e5 } else { 100.0 };
        Run::from_iter(text.chars().map(|it| (it, random.wait(2, scale(it)))))
    };
    assert_planted(&deviating(&Vec::from_iter((0..1000).map(run)), 1000.0), 307..308, 1);
}

#[test]
fn one_fault_in_one_branch_is_found_if_it_is_rare_in_the_log() {
    let faults: [fn(&mut Run); 3] =
        [|run| run[2].1 *= 1000.0, |run| _ = run.remove(2), |run| run.insert(2, run[2])];
    for fault in faults {
        let mut random = Random(0, 0);
        let text = |case: usize| if case % 4 == 2 { "AXYZD" } else { "ABCD" };
        let run = |case| Run::from_iter(text(case).chars().map(|it| (it, random.wait(2, 100.0))));
        let mut runs = Vec::from_iter((0..3000).map(run));
        runs[50..].iter_mut().step_by(100).for_each(fault);
        assert_planted(&deviating(&runs, 1000.0), (50..3000).step_by(100), 3);
    }
}

#[test]
fn a_case_that_is_slow_throughout_is_found() {
    let mut random = Random(0, 0);
    let mut run = |scale| Run::from_iter(('A'..='T').map(|it| (it, random.wait(0, scale))));
    let runs = Vec::from_iter((0..500).map(|case| run(if case == 7 { 300.0 } else { 100.0 })));
    let found = analyze_until(&runs, 1000.0, f64::MAX).deviations;
    let own = found.iter().find(|it| it.case.number == 7).unwrap();
    assert!(own.activity.is_none() && own.reason.starts_with("It takes "), "{own:?}");
}

#[test]
fn events_with_no_time_come_last_and_have_no_wait() {
    let mut builder = TraceBuilder::default();
    let time = |seconds| DateTime::from_timestamp(seconds, 0).map(Into::into);
    for (number, (activity, time)) in (0..).zip([("C", None), ("B", time(5)), ("A", time(1))]) {
        builder.push(TraceEvent::new(0, number, time, number), activity);
    }
    let analysis = builder.analyze();
    assert_eq!(analysis.variants[0].sequence.concat(), "ABC");
    assert_eq!(Vec::from_iter(analysis.waits.iter().map(|it| it.mean_seconds)), [Some(4.0), None]);
    assert_eq!(TraceBuilder::default().analyze().cases, 0);
}
