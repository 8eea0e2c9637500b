//! Reasons, in plain words.

use std::collections::BTreeMap;

use unbraid_core::quote_name;
use unbraid_discover::{Doubt, Evidence, Form, PRECISE, Shape, View};

use super::run::Run;
use super::{Placeholder, RankedRule};

/// How a view of a log of events links them.
pub(super) fn link(run: &Run<'_>, view: &View) -> String {
    let names: Vec<_> = view.columns.iter().map(|&id| quote_name(run.name(id))).collect();
    let names = listed(&names);
    let link = match view.shape {
        Shape::Key => format!("Events share a value of {names}"),
        Shape::Conjunction => format!("Events share the values of {names} together"),
        Shape::Reference => format!("Events refer to each other through {names}"),
        Shape::TupleReference => "Events refer to each other by an id and its qualifier".to_owned(),
        Shape::Leading => {
            let leader = view.rule.leader().map(|&id| quote_name(run.name(id))).unwrap_or_default();
            format!(
                "A case is one of {leader} with the events that go on from it, and those of several cases are shared"
            )
        }
        Shape::Disjunction | Shape::Root => format!("Events are linked through any of {names}"),
    };
    let gap =
        view.gap.map(|gap| format!(", with no pause of over {}", humantime::format_duration(gap)));
    link + &gap.unwrap_or_default()
}

/// It starts with how the view does `link` events.
pub(super) fn why(link: &str, view: &View, has_activities: bool) -> String {
    match view.doubt {
        Some(it) => format!("{link}, but {}.", doubt(it, &view.evidence, has_activities)),
        None if has_activities => format!("{link}. {}", by_activity(view)),
        None => format!("{link}. {}", by_weaker_signs(view.evidence)),
    }
}

fn by_activity(view: &View) -> String {
    let Evidence { order, mix, once, brief, .. } = view.evidence;
    let pattern = match (order >= 0.25 * mix, mix >= 0.25 * order) {
        (true, true) => "come in a regular order and seldom repeat",
        (true, false) => "come in a regular order",
        (false, _) => "repeat less than in a random group",
    };
    let runs = match once >= PRECISE {
        true => format!(
            "Activities that a run has only once show {:.0}% of its links to be within one run",
            100.0 * once
        ),
        false => format!(
            "Its cases are brief, which puts {:.0}% of its links within one run, or within one batch of runs",
            100.0 * brief
        ),
    };
    let form = match view.form {
        Form::Id => String::new(),
        form => format!(" Its values look like {}, which lowers its score.", plural(form)),
    };
    let bits = order + mix;
    format!(
        "Within a case, activities {pattern}, which saves {bits:.2} bits an event. {runs}.{form}"
    )
}

fn by_weaker_signs(Evidence { closeness, agreement, pointer, .. }: Evidence) -> String {
    let signs = [
        (closeness, "are much closer together than by chance"),
        (agreement, "agree in another column"),
        (pointer, "name other events by an id that only those have"),
    ];
    let most = closeness.max(agreement).max(pointer);
    let signs: Vec<_> =
        signs.iter().filter(|(bits, _)| *bits >= 0.25 * most).map(|(_, words)| words).collect();
    format!("The events of a case {}.", listed(&signs))
}

pub(super) fn doubt(doubt: Doubt, evidence: &Evidence, by_activity: bool) -> String {
    match doubt {
        Doubt::Giant => "one of its cases dwarfs the others or has half of its events",
        Doubt::Sparse => "it gives too few of the events a partner",
        Doubt::OneActivity => "most of its events are in cases of a single activity",
        Doubt::NoPattern if by_activity => {
            let bits = evidence.order + evidence.mix;
            return format!("the activities of its cases save only {bits:.2} bits an event, which is too little to rely on");
        }
        Doubt::NoPattern => "the events of a case are not much closer together than by chance",
        Doubt::Counters => "its numbers rise twice over, with a lag that drifts, as between two unrelated counters",
        Doubt::Coincidence => "attributes of unrelated cases would differ as often by chance, so this may be no id",
        Doubt::SeveralRuns if by_activity => {
            return format!(
                "its cases may each hold several runs, as a customer holds orders: the activities show only {:.0}% of its \
                 links to be within one",
                100.0 * evidence.once
            );
        }
        Doubt::SeveralRuns => "its values come back far apart in the log, as those of a customer or a machine do",
        Doubt::Variation => "it only comes near to the cases of a better rule",
        Doubt::Fragment => "its cases are only pieces of those of a better rule",
        Doubt::Crossing => "it cuts across the cases of a better rule",
        Doubt::NotAnId(form) => {
            return format!("its values look like {}, and such a column must show far more to stand for an id", plural(form));
        }
    }
    .to_owned()
}

fn plural(form: Form) -> &'static str {
    match form {
        Form::Id => "ids",
        Form::Prose => "sentences",
        Form::Amount => "amounts",
        Form::Time => "times",
    }
}

/// `a`, `a and b`, or `a, b and c`.
pub(super) fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// One for each text that a listed rule has in its columns.
pub(super) fn null_notes(placeholders: &[Placeholder], rules: &[RankedRule]) -> Vec<String> {
    let mut columns = BTreeMap::<_, Vec<_>>::new();
    for Placeholder { column, text, .. } in placeholders {
        columns.entry(text).or_default().push(format!("{column:?}"));
    }
    let matters = |placeholder: &&Placeholder| {
        rules.iter().any(|rule| rule.columns.contains(&placeholder.column))
    };
    columns.retain(|&text, _| {
        placeholders.iter().filter(matters).any(|placeholder| placeholder.text == *text)
    });
    let notes = columns.into_iter().map(|(text, mut columns)| {
        if columns.len() > 4 {
            let others = columns.split_off(3).len();
            columns.push(format!("{others} more columns"));
        }
        format!("took {text:?} as a placeholder that links nothing in {}", listed(&columns))
    });
    notes.collect()
}

pub(super) fn warnings(run: &Run<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    if run.profile.events() == 0 {
        return vec!["the log has no events".to_owned()];
    }
    if run.roles.clock.is_none() && run.roles.order.is_none() {
        warnings.push(
            "found no time, so events are in the order of the rows and the ranking is weaker \
             (see --time and --order)"
                .to_owned(),
        );
    }
    if !run.found.by_activity {
        let cause = match run.found.activity {
            Some(id) => format!("no case shows a pattern in the activity {:?}", run.name(id)),
            None => "found no activity".to_owned(),
        };
        warnings.push(format!("{cause}, so the ranking is weaker (see --activity)"));
    }
    let unread = super::columns::unread(run);
    warnings.extend((unread > 0).then(|| {
        format!("the log is too wide, so {unread} less promising columns were not searched (see --columns)")
    }));
    warnings
}
