//! What the name of a time says of it.

use unbraid_common::names::words_of;

pub(super) const BIRTH: &str = "a date of birth";
pub(super) const DUE: &str = "a due date";
pub(super) const LOAD: &str = "a load stamp";
pub(super) const CHANGE: &str = "the time of the last change";
pub(super) const COPY: &str = "a copy of another time";

/// What a time is, if it is no event, by the starts of the words in its name. Beside English, the first two have German,
/// Dutch, French, Spanish, Portuguese and Italian.
const OTHER_TIMES: [(&str, &str); 4] = [
    (BIRTH, "birth born dob geburtsdat geboortedat naissance nacimiento nascimento nascita"),
    (
        DUE,
        "due deadline plan expect expir valid estimated requir schedul promis target limit until eta matur \
         fällig faellig geplant plandat plantermin solldat solltermin wunschdat wunschtermin voraussichtlich \
         gepland vervaldat verwacht échéance echeance prévu prevu previst estimad vencimiento vencimento scadenza",
    ),
    (LOAD, "load etl sync extract ingest import dw fivetran airbyte"),
    (CHANGE, "last updat modif write"),
];

/// What a time of this name is, if it is no event.
pub(super) fn named_otherwise(name: &str) -> Option<&'static str> {
    // `loaded` and `validated` are what happens to a lorry and to a claim, unless they name the row itself.
    let is_like = |word: &String, start: &str| {
        word.strip_prefix(start).is_some_and(|rest| match start {
            "load" | "import" | "valid" | "plan" | "due" | "dw" | "eta" | "last" => {
                ["", "date", "time", "ned"].contains(&rest)
            }
            "expir" | "matur" => rest != "ed",
            _ => true,
        })
    };
    let mut words = words_of(name);
    // `valid_from` is when a row took effect.
    if words.iter().any(|word| ["from", "since", "start"].contains(&word.as_str())) {
        words.retain(|word| word != "valid");
    }
    // `deadline_extended_at` is when something happened to the deadline, and `planned_completed_at` is a plan.
    let is_past =
        |word: &String| word.ends_with("ed") || ["sent", "made", "met", "set"].contains(&&**word);
    let deed = words.iter().position(is_past).unwrap_or(0);
    let has = |&&(what, starts): &&(&str, &str)| {
        let own = if [BIRTH, DUE].contains(&what) { &words[deed..] } else { &words };
        starts.split(' ').any(|start| own.iter().any(|word| is_like(word, start)))
    };
    OTHER_TIMES.iter().find(has).map(|(what, _)| *what)
}

/// The words of the name of a time that say what happened to a row of `table`.
pub(super) fn telling_words(name: &str, table: &str) -> Vec<String> {
    let own = words_of(table);
    let is_own =
        |word: &str| own.iter().any(|own| own.starts_with(word) && own.len() <= word.len() + 2);
    let is_empty = |word: &str| {
        word.len() < 2
            || ["at", "on", "date", "datetime", "day", "dt", "time", "timestamp", "ts", "utc"]
                .contains(&word)
    };
    let mut words = words_of(name);
    words.retain(|word| !is_empty(word) && !is_own(word));
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_no_event_but_what_happens_to_one_is() {
        for name in
            ["due_date", "planned_completed_at", "ExpectedArrival", "Fälligkeit", "fecha_prevista"]
        {
            assert_eq!(named_otherwise(name), Some(DUE), "{name}");
        }
        for name in [
            "estimate_sent_at",
            "deadline_extended_at",
            "birth_registered_on",
            "wunsch_erfasst_am",
            "expired_at",
        ] {
            assert_eq!(named_otherwise(name), None, "{name}");
        }
    }
}
