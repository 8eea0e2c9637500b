//! Finds the time and the type of the events of one file or stream.

use unbraid_formats::time::TimeFormat;
use unbraid_log::infer::{
    ACTIVITY_NAMES, Peers, Roles, SerialCounter, TIME_NAMES, TimeTexts, activities_in_other_rows,
    activity_with_values, is_named_time, is_usual,
};
use unbraid_log::live::{EventClock, time_attribute, type_note};
use unbraid_log::{Clock, LabelOptions, Log, Sample, TimeColumns, TimeStyle};

use super::Opener;
use crate::reading::Reading;
use crate::{Error, NetOptions, Result};

/// How much of a source a log has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    /// It has all the columns of the source.
    AllColumns,
    /// It has the first lines of JSON, and later ones may bring other attributes.
    FirstLines,
}

impl Opener {
    /// Applies the inference that every command uses to one source.
    pub(super) async fn reading(
        &self,
        log: &Log,
        coverage: Coverage,
        peers: &mut Peers,
    ) -> Result<Reading> {
        let name = log.source_name();
        // A flag names a column of the files that have it, and the others are guessed.
        let mut options = NetOptions::clone(&self.options);
        let is_for_others = |name: &String| !log.has_own(name) && peers.have(name);
        options.roles.activity.take_if(|column| is_for_others(column));
        if let TimeColumns::One(name) | TimeColumns::DateAndTime(name, _) = &options.roles.time
            && is_for_others(name)
        {
            options.roles.time = TimeColumns::Guess;
        }
        let sample = Sample::with_values(log, &log.selected).await;
        let (mut reading, given) = (Reading::new(&self.net, &options, name), &options.roles);
        let missing = given.activity.as_ref().filter(|_| sample.rows() > 0);
        match missing.and_then(|column| Some((column, log.position(column).err()?))) {
            Some((_, error)) if coverage == Coverage::AllColumns => {
                return Err(Error::setting("activity", name, error));
            }
            Some((column, _)) => self.notifier.warn_once(format!(
                "the first events of {name} have no {column:?} (see --activity)"
            )),
            None => {}
        }
        if given.settled.times.is_some() {
            reading.settle_times(log, peers, given).await?;
        } else if given.time != TimeColumns::None && sample.rows() > 0 {
            let (clocks, fits_format) = self.clocks(name, log, &sample, given, peers).await?;
            reading.set_clocks(clocks);
            reading.fits_format = fits_format;
        }
        reading.sampled =
            log.selected.iter().map(|&at| log.columns[at].shape.name.clone()).collect();
        if given.settled.activities.is_none() {
            self.find_type(log, &sample, given.activity.as_deref(), &mut reading);
        }
        Ok(reading)
    }

    /// The first that applies reads the time. With [`Reading::fits_format`].
    async fn clocks(
        &self,
        name: &str,
        log: &Log,
        sample: &Sample<'_>,
        given: &LabelOptions,
        peers: &mut Peers,
    ) -> Result<(Vec<EventClock>, Option<bool>)> {
        let mut options = given.clone();
        (options.activity, options.settled) = Default::default();
        let mut roles = match Roles::among(peers, log, &SerialCounter, &options, true, &[]).await {
            Err(error @ unbraid_log::Error::UnknownColumn { .. }) => {
                return Err(Error::setting("time", name, error));
            }
            roles => roles?,
        };
        roles.guess_again(log, None, &options);
        // Among several files, the events of one with an empty column of times are rejected.
        let is_blank = |&&at: &&usize| {
            is_named_time(&log.columns[at].shape.name) && sample.values(at).is_empty()
        };
        let blank = log.selected.iter().find(is_blank).filter(|_| peers.are_several());
        let unread = |&at| Clock::new(log, &[at], TimeStyle::new(TimeFormat::YearFirst), None);
        let clock = roles
            .clock
            .take()
            .or_else(|| blank.map(unread))
            .ok_or_else(|| Error::NoTime(name.to_owned()))?;
        let attribute =
            |clock| time_attribute(log, clock, given.timezone.clone().map(String::from));
        let attributes = Vec::from_iter(clock.all().map(attribute));
        if attributes[0].time_of_day.is_none() && is_usual(&attributes[0].name, &TIME_NAMES) {
            roles.take_for_granted(log, &clock);
        }
        roles.notes.into_iter().for_each(|note| self.notifier.note(note));
        roles.warnings.into_iter().for_each(|warning| self.notifier.warn_once(warning));
        let texts = TimeTexts::new(sample, &Vec::from_iter(clock.own_columns()));
        let format = given.time_format.as_ref().filter(|_| !texts.is_empty());
        let fits_format =
            format.map(|format| clock.style.format == *format && texts.read_as(format).share > 0.0);
        let clocks = attributes.iter().map(EventClock::new).collect::<Result<_, _>>();
        Ok((clocks.map_err(Error::Usage)?, fits_format))
    }

    /// Takes for the type the column that was `given`, or else the one whose values name inputs of the net.
    fn find_type(
        &self,
        log: &Log,
        sample: &Sample<'_>,
        given: Option<&str>,
        reading: &mut Reading,
    ) {
        let name = |at: usize| &*log.columns[at].shape.name;
        let mut candidates = log.selected.clone();
        candidates.retain(|&at| !reading.is_data(name(at)));
        let found = match given {
            Some(given) => log.position(given).ok(),
            None => activity_with_values(log, sample, &candidates, |kind| reading.takes(kind)),
        };
        let others = activities_in_other_rows(log, sample, &candidates, found);
        for name in found.into_iter().chain(others).rev().map(name) {
            reading.set_type(name);
            if !is_usual(name, &ACTIVITY_NAMES) && given != Some(name) {
                self.notifier.note(type_note(name));
            }
        }
    }
}
