//! What the report shows of one rule's cases.

use minijinja::{Value, context};
use unbraid_engine::{Analysis, Case, Deviation, DeviationKind, Excerpt, Variant, Wait, case_id};

use super::follows::Follows;
use super::map::{self, Measure};
use super::{COLOURS, charts};
use crate::text;

/// So many waits are listed,
const WAITS: usize = 100;
/// and so many kinds of deviation at an activity.
const GROUPS: usize = 100;
/// A case goes by so many cells of its first event.
const NAMING_CELLS: usize = 2;
/// The name of an activity is cut after so many characters.
const NAME: usize = 120;

struct Page<'a> {
    analysis: &'a Analysis,
    excerpt: &'a Excerpt,
    are_dates: bool,
}

pub(super) fn describe(analysis: &Analysis, excerpt: &Excerpt) -> Value {
    let cases =
        analysis.deviations.iter().map(|deviation| &deviation.case).chain(&analysis.examples);
    let mut times = cases.flat_map(|case| &case.events).filter_map(|event| event.micros);
    let page = Page { analysis, excerpt, are_dates: times.all(|time| time % 86_400_000_000 == 0) };
    let follows = (excerpt.has_activities && analysis.cases > 0).then(|| Follows::new(analysis));
    let timed = Vec::from_iter(
        analysis.waits.iter().filter(|wait| wait.share.is_some_and(|share| share > 0.0)),
    );
    let follows_in_time = follows.as_ref().filter(|_| !timed.is_empty());
    context! {
        has_activities => excerpt.has_activities,
        has_times => !analysis.durations.is_empty(),
        map => follows.as_ref().map(|follows| map::draw(follows, Measure::Count)),
        time_map => follows_in_time.map(|follows| map::draw(follows, Measure::Time)),
        waits => Vec::from_iter(timed.iter().take(WAITS).map(|wait| page.wait(wait))),
        more_waits => timed.len().saturating_sub(WAITS),
        variants => page.variants(),
        deviations => page.deviations(),
        sizes => charts::sizes(&analysis.sizes),
        durations => charts::durations(&analysis.durations),
        examples => Vec::from_iter(analysis.examples.iter().map(|case| page.case(case, None))),
    }
}

impl Page<'_> {
    fn step(&self, name: &str) -> Value {
        let mut commonest = self.analysis.activities.iter().take(COLOURS);
        let colour = commonest.position(|activity| *activity.activity == *name);
        let more = name.chars().nth(NAME).map(|_| '…');
        context! { name => String::from_iter(name.chars().take(NAME).chain(more)), colour }
    }

    fn wait(&self, wait: &Wait) -> Value {
        let [median, mean, p90, max] =
            [wait.median_seconds, wait.mean_seconds, wait.p90_seconds, wait.max_seconds]
                .map(|seconds| seconds.map(text::seconds));
        let [from, to] = [&wait.from_activity, &wait.to_activity].map(|name| self.step(name));
        context! { from, to, median, mean, p90, max, count => wait.count, share => wait.share }
    }

    fn variants(&self) -> Value {
        let [commonest, rarest] = self.excerpt.variants_of(self.analysis);
        let all = &self.analysis.variants;
        let between = &all[commonest.len()..all.len() - rarest.len()];
        let listed = |variants: &[Variant]| {
            Vec::from_iter(variants.iter().map(|variant| self.variant(variant)))
        };
        context! {
            all => all.len(),
            singles => all.iter().filter(|variant| variant.cases == 1).count(),
            commonest => listed(commonest),
            rarest => listed(rarest),
            between => between.len(),
            cases_between => between.iter().map(|variant| variant.cases).sum::<u64>(),
        }
    }

    fn variant(&self, variant: &Variant) -> Value {
        let (mut steps, mut shown) = (Vec::new(), 0);
        for run in variant.sequence.chunk_by(|a, b| a == b).take(Excerpt::VARIANT_STEPS) {
            let is_rare =
                variant.rare_steps.iter().any(|at| (shown..shown + run.len()).contains(at));
            steps.push(context! { times => run.len(), is_rare, ..self.step(&run[0]) });
            shown += run.len();
        }
        context! {
            steps,
            more => variant.size - shown as u64,
            cases => variant.cases,
            share => variant.share,
            median => variant.median_seconds.map(text::seconds),
            example => self.name(variant.example),
        }
    }

    fn deviations(&self) -> Value {
        let Analysis { deviations: all, deviating_cases, open_cases, cases, .. } = self.analysis;
        let (mut groups, mut start) = (Vec::new(), 0);
        let alike =
            Vec::from_iter(all.chunk_by(|a, b| (a.kind, &a.activity) == (b.kind, &b.activity)));
        for own in &alike {
            let shown =
                self.excerpt.deviations.iter().filter(|at| (start..start + own.len()).contains(at));
            groups.push((own, Vec::from_iter(shown.map(|&at| &all[at]))));
            start += own.len();
        }
        groups.sort_by_key(|(own, _)| std::cmp::Reverse(own.len()));
        let group = |(own, shown): &(&&[Deviation], Vec<&Deviation>)| {
            let case =
                |it: &&Deviation| context! { reason => it.reason, ..self.case(&it.case, Some(it)) };
            context! {
                kind => own[0].kind,
                step => own[0].activity.as_ref().map(|name| self.step(name)),
                all => own.len(),
                cases => Vec::from_iter(shown.iter().map(case)),
            }
        };
        let kinds = all.chunk_by(|a, b| a.kind == b.kind).map(|own| (own[0].kind, own.len()));
        context! {
            cases => deviating_cases,
            share => *deviating_cases as f64 / (*cases).max(1) as f64,
            open => open_cases,
            kinds => Vec::from_iter(kinds),
            groups => Vec::from_iter(groups.iter().take(GROUPS).map(group)),
            more_groups => groups.len().saturating_sub(GROUPS),
        }
    }

    /// Its id, and the ids by which the log knows it.
    fn name(&self, case: u32) -> Value {
        let cells = self.excerpt.cells.get(&case).into_iter().flatten();
        context! { id => case_id(case), cells => Vec::from_iter(cells.take(NAMING_CELLS)) }
    }

    fn case(&self, case: &Case, deviation: Option<&Deviation>) -> Value {
        let position = deviation.and_then(|deviation| deviation.position);
        let is_gap = deviation.is_some_and(|it| {
            matches!(it.kind, DeviationKind::Skipped | DeviationKind::Unfinished)
        });
        let event = |at: usize| {
            let (event, before) =
                (&case.events[at], at.checked_sub(1).and_then(|at| case.events[at].micros));
            let is_focus = position == Some(case.offset + at);
            context! {
                number => event.event,
                time => event.micros.map(|micros| text::time(micros, self.are_dates)),
                wait => before.zip(event.micros).map(|(before, own)| text::duration(own.abs_diff(before))),
                step => self.step(&event.activity),
                cells => self.excerpt.cells.get(&event.event).map_or(&[][..], Vec::as_slice),
                is_marked => is_focus && !is_gap,
                has_gap_after => is_focus && is_gap,
            }
        };
        context! {
            before => case.offset,
            after => case.size - (case.offset + case.events.len()) as u64,
            has_gap_before => is_gap && position.is_none(),
            events => Vec::from_iter((0..case.events.len()).map(event)),
            ..self.name(case.number)
        }
    }
}
