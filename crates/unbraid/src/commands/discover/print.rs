//! The ranking, as text.

use std::io::{self, Write};

use itertools::Itertools;
use serde_json::json;
use unbraid_engine::{Analysis, Discovery, RankedRule, TableRole, TableUse, Verdict, Wait};
use unbraid_web::{duration, percent};

use crate::flags::Format;
use crate::terminal::{count, counted, json_text, printable};

/// Prose is wrapped at this width. A rule and a command never are, so that they can be copied.
const WIDTH: usize = 100;
const INDENT: usize = 14;
/// So many steps of a sequence are shown.
const STEPS: usize = 12;

pub(super) fn print(out: &mut dyn Write, discovery: &Discovery, format: Format) -> io::Result<()> {
    let rules = discovery.rules.iter();
    match format {
        Format::Json => json_text(out, discovery),
        Format::Csv(csv) => {
            let header = "rule,score,convincing,cases,coverage,single_event_cases,min_size,\
                          median_size,max_size,sequence,why,command";
            let rows = rules.map(|rule| {
                let sizes =
                    [rule.single_event_cases, rule.min_size, rule.median_size, rule.max_size];
                (
                    &rule.rule,
                    rule.score,
                    rule.convincing,
                    rule.cases,
                    rule.coverage,
                    sizes,
                    rule.sequence.join(" → "),
                    &rule.why,
                    &rule.command,
                )
            });
            csv.write(out, header, rows)
        }
        Format::Table => {
            let events = counted(discovery.events, "event");
            if !discovery.found {
                let end = if discovery.rules.is_empty() { ": no rule links any two." } else { "." };
                writeln!(out, "No convincing case in {events}{end}")?;
            }
            for (at, rule) in rules.enumerate() {
                let is_first_miss =
                    !rule.convincing && (at == 0 || discovery.rules[at - 1].convincing);
                if is_first_miss {
                    writeln!(out, "\nNearest misses:")?;
                }
                if at > 0 || is_first_miss {
                    writeln!(out)?;
                }
                writeln!(out, "{}. {}", at + 1, printable(&rule.rule))?;
                for (heading, text) in lines(discovery, rule) {
                    writeln!(out, "   {heading:<11}{}", wrapped(&printable(&text)))?;
                }
                writeln!(out, "   {:<11}{}", "next", rule.command)?;
            }
            tables(out, &discovery.tables)?;
            match discovery.verdict {
                Verdict::Clear => writeln!(out, "\nThe answer is clear: `label` takes rule 1."),
                Verdict::Several => writeln!(
                    out,
                    "\nSeveral views are sound. `label` takes rule 1; for another, run its command."
                ),
                _ if discovery.rules.is_empty() => Ok(()),
                _ => writeln!(out, "\nThe evidence is too thin, so `label` needs --rule."),
            }
        }
    }
}

/// Each related table, with what its rows give.
fn tables(out: &mut dyn Write, tables: &[TableUse]) -> io::Result<()> {
    for (at, table) in tables.iter().enumerate() {
        let role = match table.role {
            TableRole::Root => "root",
            TableRole::Part => "part",
            TableRole::Shared => "shared",
            TableRole::Master => "master",
            _ => "unrelated",
        };
        let mut text = format!("{}, {}", table.table, counted(table.rows, "row"));
        let events = Vec::from_iter(table.events.iter().map(|event| &*event.activity));
        match &table.activity {
            _ if events.is_empty()
                || matches!(table.role, TableRole::Master | TableRole::Unrelated) => {}
            Some(column) => text += &format!(": the activities in {column}"),
            None => text += &format!(": {}", events.join(", ")),
        }
        writeln!(
            out,
            "{}   {role:<11}{}",
            if at == 0 { "\nTables:\n" } else { "" },
            wrapped(&printable(&text))
        )?;
    }
    Ok(())
}

/// What became of one column, beside the first rule.
pub(super) fn why(
    out: &mut dyn Write,
    discovery: &Discovery,
    name: &str,
    format: Format,
) -> io::Result<()> {
    let column = discovery.columns.iter().find(|column| column.column == name);
    let (score, why) = column
        .map_or((None, "It was not among the columns to search."), |used| (used.score, &used.why));
    let is_other = |first: &&RankedRule| discovery.found && first.columns != [name];
    let winner = discovery.rules.first().filter(is_other);
    let (rule, best) = winner.map(|first| (&first.rule, first.score)).unzip();
    match format {
        Format::Json => json_text(
            out,
            &json!({"column": name, "score": score, "why": why, "beaten_by": rule, "beaten_by_score": best}),
        ),
        Format::Csv(csv) => csv.write(
            out,
            "column,score,why,beaten_by,beaten_by_score",
            [(name, score, why, rule, best)],
        ),
        Format::Table => {
            let score = score.map_or("none".to_owned(), |score| format!("{score:.2}"));
            let winner = winner
                .map(|first| ("beaten by", format!("{}, with {:.2}", first.rule, first.score)));
            writeln!(out, "{}", printable(name))?;
            for (heading, text) in
                [("score", score), ("why", why.to_owned())].into_iter().chain(winner)
            {
                writeln!(out, "   {heading:<11}{}", wrapped(&printable(&text)))?;
            }
            Ok(())
        }
    }
}

fn lines(discovery: &Discovery, rule: &RankedRule) -> Vec<(&'static str, String)> {
    let [min, median, max] = [rule.min_size, rule.median_size, rule.max_size].map(count);
    let (coverage, events) = (percent(rule.coverage), counted(discovery.events, "event"));
    let sizes = if min == max { min } else { format!("{min} to {max}") };
    let mut lines = vec![
        ("score", format!("{:.2}", rule.score)),
        ("cases", format!("{}, with {coverage} of {events}", count(rule.cases))),
        ("sizes", format!("{sizes} events, median {median}")),
    ];
    lines.extend(rule.max_gap.map(|gap| ("max gap", humantime::format_duration(gap).to_string())));
    if !rule.sequence.is_empty() {
        let name = |activity: &String| {
            if activity.is_empty() { "(none)".to_owned() } else { activity.clone() }
        };
        let mut steps: Vec<_> = rule.sequence.iter().take(STEPS).map(name).collect();
        let more = rule.sequence_events - steps.len() as u64;
        steps.extend((more > 0).then(|| format!("{} more", count(more))));
        let cases = counted(rule.sequence_cases, "case");
        lines.push(("commonest", format!("{} ({cases})", steps.join(" → "))));
    }
    lines.extend(rule.analysis.iter().flat_map(findings));
    lines.push(("why", rule.why.clone()));
    let ranks = (1..).zip(&discovery.rules).filter(|(_, other)| rule.nests_in(other));
    let ranks: Vec<_> = ranks.map(|(rank, _)| format!("rule {rank}")).collect();
    lines.extend((!ranks.is_empty()).then(|| ("nests in", ranks.join(", "))));
    lines.extend((!rule.same_cases.is_empty()).then(|| ("same as", rule.same_cases.join("; "))));
    lines
}

/// Where most of the time goes, and how many cases deviate.
fn findings(analysis: &Analysis) -> Vec<(&'static str, String)> {
    let slowest = analysis.waits.first().and_then(|wait| {
        let (share, median) = (wait.share.filter(|&share| share > 0.0)?, wait.median_seconds?);
        let [share, median] = [percent(share), duration((median * 1e6) as u64)];
        let Wait { from_activity: from, to_activity: to, .. } = wait;
        Some(("slowest", format!("{from} → {to}: {share} of the time, median {median}")))
    });
    let kinds = analysis.deviations.chunk_by(|a, b| a.kind == b.kind);
    let kinds =
        kinds.map(|alike| format!("{} {}", count(alike.len() as u64), alike[0].kind)).join(", ");
    let deviating = match analysis.deviating_cases {
        0 => "none".to_owned(),
        cases => format!("{}: {kinds}", counted(cases, "case")),
    };
    let variants = count(analysis.variants.len() as u64);
    [("variants", variants)].into_iter().chain(slowest).chain([("deviating", deviating)]).collect()
}

fn wrapped(text: &str) -> String {
    let (mut lines, mut width) = (String::new(), INDENT);
    for word in text.split(' ') {
        let length = word.chars().count();
        if width > INDENT && width + length > WIDTH {
            lines.pop();
            lines += &format!("\n{:INDENT$}", "");
            width = INDENT;
        }
        lines += word;
        lines.push(' ');
        width += length + 1;
    }
    lines.trim_end().to_owned()
}
