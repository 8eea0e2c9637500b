//! Settles the format of the times, in which files may differ.

use itertools::Itertools;
use unbraid_core::cases::TimeTally;
use unbraid_formats::time::{FormatGuess, TimeFormat};

use super::differing::{File, differing_files};
use super::{Peers, Roles, TimeCounter, TimeTexts, era};
use crate::live::wall_clock;
use crate::log::{Clock, Sample, TimeStyle};
use crate::{Error, LabelOptions, Log, Result};

impl Roles {
    /// Reads `columns` in one way, or file by file if none fits them all.
    pub(super) async fn clock(
        &mut self,
        log: &Log,
        counter: &dyn TimeCounter,
        peers: &mut Peers,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let files = differing_files(log, columns, options.time_format.as_ref()).await;
        let mut clock = if files.is_empty() {
            self.common_clock(log, counter, peers, columns, options, matters).await?
        } else {
            let (mut parts, mut styles) = (Peers::new(log.sources()), Vec::new());
            for File { log: part, columns: own, .. } in &files {
                let style = self
                    .common_clock(part, counter, &mut parts, own, options, matters)
                    .await?
                    .style;
                styles.push(TimeStyle { lacks_date: own.len() < columns.len(), ..style });
            }
            let usual = TimeStyle { lacks_date: false, ..styles[0].clone() };
            let mut clock = Clock::new(log, columns, usual, options.timezone.clone());
            files.iter().zip(styles).for_each(|(file, style)| clock.set_style_of(&file.log, style));
            for said in [&mut self.notes, &mut self.warnings] {
                *said = said.drain(..).unique().collect();
            }
            clock
        };
        if matters {
            self.notes.extend(era::settle(&mut clock, log, peers, counter).await?);
        }
        Ok(clock)
    }

    /// With one style for all files of `log`.
    async fn common_clock(
        &mut self,
        log: &Log,
        counter: &dyn TimeCounter,
        peers: &mut Peers,
        columns: &[usize],
        options: &LabelOptions,
        matters: bool,
    ) -> Result<Clock> {
        let sample = Sample::with_values(log, columns).await;
        let name = |at: usize| log.columns[columns[at]].shape.name.as_str();
        let (column, texts) = (name(0).to_owned(), TimeTexts::new(&sample, columns));
        let (given, example) = (options.time_format.as_ref(), format!("{:.60}", texts.example()));
        let Some(mut guess) = self.formats(log, peers, &column, &texts, given).await else {
            return Err(Error::UnknownTimeFormat { column, example });
        };
        let mut style = TimeStyle::new(guess.formats[0].clone());
        if let (Some(true), Some(example)) = (texts.lack_seconds(), texts.compact().next())
            && !matches!(style.format, TimeFormat::Pattern(_))
            && !peers.drop_zeros(log, name(1)).await
        {
            style.lacks_seconds = true;
            let meaning = "as hours and minutes";
            let example = peers.example_of(meaning, example);
            self.notes.push(format!(
                "read times of day such as {example:?} {meaning} (see --time-format)"
            ));
        }
        let mut clock = Clock::new(log, columns, style, options.timezone.clone());

        // `24.03.04` has its day first by custom, unless the log would be shorter with the year first, or as long
        // and more recent.
        let year_first = texts.read_as(&TimeFormat::YearFirst);
        let has_rival = given.is_none()
            && guess.has_short_years
            && !guess.formats.contains(&TimeFormat::YearFirst)
            && year_first.share >= guess.share
            && year_first.span <= guess.span;
        guess.formats.extend(has_rival.then_some(TimeFormat::YearFirst));
        if guess.formats.len() > 1 {
            let mut tallies = Vec::new();
            for format in guess.formats {
                clock.style.format = format.clone();
                tallies.push((format, counter.tally(log, &clock).await?));
            }
            let fitting = |tally: &TimeTally| tally.parsed - tally.in_other_format;
            let most = tallies.iter().map(|(_, tally)| fitting(tally)).max();
            tallies.retain(|(_, tally)| Some(fitting(tally)) == most);
            let is_likelier = |rival: &TimeTally, customary: &TimeTally| {
                rival.range.zip(customary.range).is_some_and(|(rival, customary)| {
                    let order = (rival.1 - rival.0).cmp(&(customary.1 - customary.0));
                    order.is_lt()
                        || order.is_eq() && (customary.1 + 1..wall_clock()).contains(&rival.1)
                })
            };
            if let [customary @ .., (TimeFormat::YearFirst, rival)] = &tallies[..]
                && has_rival
                && customary.iter().any(|(_, tally)| !is_likelier(rival, tally))
            {
                tallies.pop();
            }
            if matters && tallies.iter().any(|(_, tally)| *tally != tallies[0].1) {
                let shown = peers.order(log, &column, &texts).await;
                let Some(at) =
                    tallies.iter().position(|(format, _)| Some(format) == shown.as_ref())
                else {
                    let formats = tallies.into_iter().map(|(format, _)| format).collect();
                    let file = peers.are_several().then(|| log.source_name().to_owned());
                    return Err(Error::AmbiguousDates { formats, column, example, file });
                };
                tallies.swap(0, at);
            }
            clock.style.format = tallies.swap_remove(0).0;
        }
        let is_evident =
            clock.style.format == TimeFormat::YearFirst && example.parse::<f64>().is_err();
        if given != Some(&clock.style.format) && !is_evident {
            let meaning = clock.style.format.meaning();
            let example = peers.example_of(meaning, &example);
            self.notes
                .push(format!("read times such as {example:?} {meaning} (see --time-format)"));
        }
        if let Some(zone) = options.timezone.clone()
            && let Some(example) = texts.in_other_zone(&clock.style.format, &zone)
        {
            let (example, zone) = (format!("{example:.60}"), String::from(zone));
            self.warnings.push(format!(
                "times such as {example:?} are read in the zone that they name, which is not {zone} (see --timezone)"
            ));
        }
        if matters && guess.is_local && options.timezone.is_none() {
            self.notes.push("took times with no zone as UTC (see --timezone)".to_owned());
        }
        Ok(clock)
    }

    /// The formats that `texts` may be in. Among several files, one that was given is for those that it fits.
    async fn formats(
        &mut self,
        log: &Log,
        peers: &mut Peers,
        column: &str,
        texts: &TimeTexts<'_>,
        given: Option<&TimeFormat>,
    ) -> Option<FormatGuess> {
        let is_alone = log.source_count() == 1 && !peers.are_several();
        let Some(given) = given else {
            // Beside files with dates, a small number is a bad time.
            let is_date =
                |format: &&TimeFormat| !matches!(format, TimeFormat::Epoch(_) | TimeFormat::Serial);
            if !is_alone
                && texts.are_counts()
                && let Some(format) = peers.formats(column).await.find(is_date)
            {
                return Some(texts.read_as(format));
            }
            return texts.guess();
        };
        if is_alone {
            return Some(texts.read_as(given));
        }
        let is_for_other_unit =
            texts.have_other_unit(given) && peers.formats(column).await.contains(given);
        if is_for_other_unit || !texts.fit(given) {
            return texts.guess().filter(|_| !texts.are_counts());
        }
        if texts.plain_formats().contains(given)
            && let Some(other) =
                peers.order(log, column, texts).await.filter(|shown| shown != given)
        {
            self.warnings.push(format!(
                "dates that can be read in two ways are read as --time-format {given} says, \
                 though other files have them {}",
                other.meaning()
            ));
        }
        Some(texts.read_as(given))
    }
}
