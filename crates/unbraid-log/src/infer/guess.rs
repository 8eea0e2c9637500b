//! Which columns hold the time and the activity. Values decide what a column can be, and its name
//! mostly decides among those that can.

use itertools::Itertools;
use unbraid_formats::time::{
    FormatGuess, TimeFormat, Zone, hour_of_day, is_on_day_zero, is_time_of_day,
};

use super::TimeTexts;
use super::names::{
    ACTIVITY_NAMES, ACTIVITY_WORDS, ID_WORDS, TIME_NAMES, TIME_WORDS, hint, is_named_other_time,
    is_standard, is_usual,
};
use crate::Log;
use crate::log::Sample;

/// Six in ten numbers of two digits can be minutes, so this many different ones are by chance once in 165 times.
const TELLING_MINUTES: usize = 10;

/// The first of the candidates that score highest.
fn best(candidates: &[usize], score: impl Fn(usize) -> Option<f64>) -> Option<usize> {
    let scored = candidates.iter().rev().filter_map(|&at| Some((score(at)?, at)));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
}

/// The column of the time, and then that of the time of day if the first has only dates.
pub(super) fn time(
    log: &Log,
    sample: &Sample<'_>,
    candidates: &[usize],
    rule: &[usize],
) -> Vec<usize> {
    let name = |at: usize| log.columns[at].shape.name.as_str();
    let score = |at: usize| {
        let known = |file| TimeTexts::from(file).into_values();
        let (name, files) = (name(at), Vec::from_iter(sample.by_file(at).into_iter().map(known)));
        // Most columns show at once that they are not times.
        files.iter().find_map(|file| FormatGuess::new(&file[..file.len().min(16)]))?;
        if files.iter().any(|file| TimeTexts::from(file.clone()).lack_dates()) {
            return None;
        }
        let (mut times, mut guesses, mut read) = (Vec::new(), Vec::new(), 0.0);
        for (values, guess) in files.iter().filter_map(|file| Some((file, FormatGuess::new(file)?)))
        {
            let parse = |text: &&str| guess.formats[0].parse(text, None, &Zone::default());
            times.extend(values.iter().filter_map(parse));
            read += (guess.share * values.len() as f64).round();
            guesses.push(guess);
        }
        let values = files.iter().map(Vec::len).sum::<usize>() as f64;
        if 2.0 * read < values {
            return None;
        }
        let ascending =
            times.windows(2).filter(|pair| pair[0] <= pair[1]).count() as f64 / times.len() as f64;
        let named = hint(name, TIME_WORDS);
        // Any ten digits are an epoch.
        let is_bare_number = named == 0.0
            && guesses.iter().all(|guess| matches!(guess.formats[0], TimeFormat::Epoch(_)));
        let filled = times.len() as f64 / sample.rows() as f64;
        let varied = sample.counts(at).len() as f64 / values;
        // Random numbers rise in half their steps, and the times of a log in most, even if it is sorted by case.
        let is_in_order = times.is_sorted() || (ascending - 0.5).abs() > 0.2 && varied > 0.5;
        if is_bare_number && (rule.contains(&at) || hint(name, ID_WORDS) > 0.0 || !is_in_order) {
            return None;
        }
        let against = [is_bare_number, rule.contains(&at), is_named_other_time(name)];
        // Small differences are left to the order of the columns: a start comes before its end.
        let evidence = (8.0 * filled + 2.0 * ascending + 2.0 * varied).round() / 2.0;
        let standard = 10.0 * f64::from(is_standard(name, &TIME_NAMES));
        // Among whole times, `time` is when the event happened, and `delivery_time` is its data.
        let whole = f64::from(guesses.iter().any(|guess| !guess.is_date))
            * (1.0 + 2.0 * f64::from(is_usual(name, &TIME_NAMES)));
        Some(
            standard + evidence + 2.0 * named + whole
                - 3.0 * against.map(f64::from).iter().sum::<f64>(),
        )
    };
    // A column that is called the time and cannot be read must be reported, not passed over.
    let called_so = |at: usize| {
        let is_word = is_usual(name(at), &TIME_NAMES) || name(at).eq_ignore_ascii_case("date");
        (is_word && !sample.values(at).is_empty()).then_some(0.0)
    };
    let is_short_date = |at: usize| {
        let is_date = hint(name(at), "date") > 0.0 && !is_named_other_time(name(at));
        (is_date && TimeTexts::from(sample.values(at)).six_digits().is_some()).then_some(0.0)
    };
    let lacks_day = |&at: &usize| {
        sample.values(at).split_first().is_some_and(|(first, rest)| {
            is_on_day_zero(first) && rest.iter().all(|text| is_on_day_zero(text))
        })
    };
    let dated: Vec<_> = candidates.iter().copied().filter(|at| !lacks_day(at)).collect();
    let date = best(&dated, score)
        .or_else(|| best(&dated, is_short_date))
        .or_else(|| best(candidates, score));
    let Some(date) = date.or_else(|| best(candidates, called_so)) else { return Vec::new() };

    let dates = sample.by_file(date);
    let time_of_day = |at: usize| {
        let with_dates =
            sample.by_file(at).into_iter().zip(&dates).filter(|(_, dates)| !dates.is_empty());
        let values: Vec<_> = with_dates.flat_map(|(values, _)| values).collect();
        let named = hint(name(at), TIME_WORDS);
        // A spreadsheet drops the zeros in front of `081500`.
        let minutes = values.iter().filter_map(|text| Some(text.parse::<u32>().ok()? / 100 % 100));
        let lost_zeros = minutes.unique().count() >= TELLING_MINUTES
            && values.iter().any(|text| text.len() == 6)
            && values.iter().all(|text| is_time_of_day(&format!("{text:0>6}")));
        let is_short = |text: &str| {
            (named > 0.0 || lost_zeros)
                && text.len() <= 6
                && text.bytes().all(|byte| byte.is_ascii_digit())
        };
        let is_called_so = is_usual(name(at), &TIME_NAMES);
        let fits = |text: &str| {
            is_time_of_day(text)
                || is_short(text)
                || is_on_day_zero(text)
                || is_called_so && hour_of_day(text).is_some()
        };
        let fitting = values.iter().filter(|text| fits(text)).count();
        let is_beside = at.abs_diff(date) == 1;
        // Durations are written alike, but most are under an hour.
        let later = values.iter().filter(|text| text.contains(':') && hour_of_day(text) > Some(0));
        let fills_the_day = 2 * later.count() > values.len() && !is_named_other_time(name(at));
        // The same placeholder in every row is no time of day.
        let is_placeholder =
            values.len() > 1 && values.iter().all_equal() && is_on_day_zero(values[0]);
        (at != date
            && !is_placeholder
            && 10 * fitting > 9 * values.len()
            && (is_beside || named > 0.0 || fills_the_day))
            .then_some(named + f64::from(is_beside))
    };
    let is_date = TimeTexts::from(sample.values(date)).guess().is_some_and(|guess| guess.is_date);
    std::iter::once(date).chain(best(candidates, time_of_day).filter(|_| is_date)).collect()
}

/// A column that most events have, of a few words that repeat.
pub(super) fn activity(log: &Log, sample: &Sample<'_>, candidates: &[usize]) -> Option<usize> {
    best(candidates, |at| {
        let (name, counts) = (log.columns[at].shape.name.as_str(), sample.counts(at));
        if is_standard(name, &ACTIVITY_NAMES) || name.eq_ignore_ascii_case("activity") {
            return (!counts.is_empty())
                .then_some(100.0 + f64::from(is_standard(name, &ACTIVITY_NAMES)));
        }
        if log.has_templates_in(at) && at < log.source() {
            return (!counts.is_empty()).then_some(99.0);
        }
        let cells: usize = counts.values().sum();
        let share = |wanted: fn(&str) -> bool| {
            counts.keys().filter(|value| wanted(value)).count() as f64 / counts.len() as f64
        };
        let named = if log.has_templates_in(at) { 0.5 } else { hint(name, ACTIVITY_WORDS) };
        let filled = cells as f64 / sample.rows() as f64;
        let has_letters = share(|value| value.contains(char::is_alphabetic)) > 0.5;
        if cells == 0
            || filled < 0.5 && named == 0.0
            || counts.len() > 20.max(cells / 2)
            || !has_letters && named == 0.0
        {
            return None;
        }
        let wordy = share(|value| !value.contains(|c: char| c.is_ascii_digit()));
        let variety = counts.len().min(30) as f64 / 30.0;
        let against = f64::from(counts.len() == 1) + f64::from(hint(name, ID_WORDS) > 0.0);
        Some(4.0 * named + 3.0 * filled + 2.0 * wordy + variety - 3.0 * against)
    })
}

/// For a reader that knows the activities, as a net knows its inputs. Only a column that has some of them
/// can be the activity. Among those with a usual name it is guessed as ever, and among others it is the one
/// that has them most often.
pub fn activity_with_values(
    log: &Log,
    sample: &Sample<'_>,
    candidates: &[usize],
    is_activity: impl Fn(&str) -> bool,
) -> Option<usize> {
    let known =
        |at: usize| sample.values(at).into_iter().filter(|value| is_activity(value)).count();
    let most = |candidates: &[usize]| {
        best(candidates, |at| Some(known(at) as f64).filter(|&known| known > 0.0))
    };
    let mut usual = candidates.to_vec();
    usual.retain(|&at| is_usual(&log.columns[at].shape.name, &ACTIVITY_NAMES) && known(at) > 0);
    activity(log, sample, &usual).or_else(|| most(&usual)).or_else(|| most(candidates))
}
