//! Roles to a recipe, and back.

use itertools::Itertools;
use unbraid_common::TimeAttribute;

use super::{Peers, Roles, SerialCounter, TimeCounter, TimeTexts, era};
use crate::log::{Clock, Sample, TimeStyle};
use crate::options::time_attribute;
use crate::{Error, LabelOptions, Log, RecipeTime, Result, Settled, TimeColumns};

impl Roles {
    /// All that was given or guessed about `log`, by name.
    pub fn settled(&self, log: &Log) -> Settled {
        let activities = self.activity.iter().chain(&self.stand_ins);
        let clocks = self.clock.iter().flat_map(Clock::all);
        Settled {
            times: Some(clocks.flat_map(|clock| recorded(clock, log)).collect()),
            activities: Some(activities.map(|&at| log.columns[at].shape.name.clone()).collect()),
        }
    }

    /// Takes from a recipe what the other options leave open.
    pub(super) async fn settle(
        &mut self,
        log: &Log,
        counter: &dyn TimeCounter,
        options: &LabelOptions,
    ) -> Result<()> {
        if let (None, Some(names)) = (&options.activity, &options.settled.activities) {
            let present = names.iter().filter(|name| log.position(name).is_ok());
            let mut columns = present.map(|name| log.position_of_single(name, "the activity"));
            self.activity = columns.next().transpose()?;
            self.stand_ins = columns.try_collect()?;
            self.is_activity_settled = true;
        }
        if options.time == TimeColumns::Guess && options.settled.times.is_some() {
            self.clock = clock(log, counter, options).await?;
            self.is_time_settled = true;
        }
        Ok(())
    }
}

/// One entry for each way in which the files of `log` write the columns of `clock`.
fn recorded(clock: &Clock, log: &Log) -> Vec<RecipeTime> {
    let names: Vec<_> = clock.own_columns().map(|at| &log.columns[at].shape.name).collect();
    let mut styles = Vec::<(&TimeStyle, Vec<String>)>::new();
    for file in log.sources().filter(|file| names.iter().any(|name| file.has_own(name))) {
        let (style, name) = (clock.style_of(&file), file.source_name().to_owned());
        match styles.iter_mut().find(|(known, _)| *known == style) {
            Some((_, files)) => files.push(name),
            None => styles.push((style, vec![name])),
        }
    }
    styles.sort_by_key(|(style, _)| style.lacks_date);
    let do_differ = styles.len() > 1;
    let entry = |(style, files): (&TimeStyle, _)| {
        let names = &names[usize::from(style.lacks_date)..];
        RecipeTime {
            time_of_day: names.get(1).map(|&name| name.clone()),
            lacks_seconds: style.lacks_seconds,
            files: if do_differ { files } else { Vec::new() },
            ..RecipeTime::new(names[0], style.format.clone())
        }
    };
    styles.into_iter().map(entry).collect()
}

async fn clock(
    log: &Log,
    counter: &dyn TimeCounter,
    options: &LabelOptions,
) -> Result<Option<Clock>> {
    let clocks = options.settled.ways().map(|ways| usual_clock(log, ways[0], options));
    let mut clocks: Vec<_> = clocks.try_collect()?;
    for file in log.sources() {
        for (clock, ways) in clocks.iter_mut().zip(ways_of(&file, &options.settled).await?) {
            clock.iter_mut().for_each(|clock| clock.set_style_of(&file, style(ways[0])));
        }
    }
    for clock in clocks.iter_mut().flatten() {
        era::settle(clock, log, &mut Peers::default(), counter).await?;
    }
    let mut clocks = clocks.into_iter().flatten();
    let Some(mut first) = clocks.next() else { return Ok(None) };
    first.others = clocks.collect();
    Ok(Some(first))
}

fn style(time: &RecipeTime) -> TimeStyle {
    TimeStyle { lacks_seconds: time.lacks_seconds, ..TimeStyle::new(time.format.clone()) }
}

/// For all files alike. `None` if the log lacks the column.
fn usual_clock(log: &Log, time: &RecipeTime, options: &LabelOptions) -> Result<Option<Clock>> {
    if log.position(&time.column).is_err() {
        return Ok(None);
    }
    let columns: Vec<_> =
        time.columns().map(|name| log.position_of_single(name, "the time")).try_collect()?;
    let mut clock = Clock::new(log, &columns, style(time), options.timezone.clone());
    clock.era.start = time.start;
    Ok(Some(clock))
}

/// The times of a recipe as one file or stream writes them, for events that are read one by one.
pub async fn settled_times(
    file: &Log,
    peers: &mut Peers,
    options: &LabelOptions,
) -> Result<Vec<TimeAttribute>> {
    let mut attributes = Vec::new();
    for ways in ways_of(file, &options.settled).await? {
        let mut attribute = time_attribute(&ways, options.timezone.as_ref());
        if let Ok(Some(mut clock)) = usual_clock(file, ways[0], options) {
            era::settle(&mut clock, file, peers, &SerialCounter).await?;
            attribute.era = clock.era;
        }
        attributes.push(attribute);
    }
    Ok(attributes)
}

/// For each column of the time, the ways in which one file may write it: just one, if it has values there.
async fn ways_of<'a>(file: &Log, settled: &'a Settled) -> Result<Vec<Vec<&'a RecipeTime>>> {
    let (mut all, mut times_of_day) = (Vec::new(), Vec::new());
    for mut ways in settled.ways() {
        let is_listed = |way: &&RecipeTime| way.files.iter().any(|name| name == file.source_name());
        if ways.iter().any(is_listed) {
            ways.retain(is_listed);
        }
        // Other files may have whole times in the column where this has its time of day.
        let first = ways[0];
        if file.has_own(&first.column) && !times_of_day.contains(&&first.column) {
            ways = fitting(ways, file).await?;
            times_of_day.extend(&first.time_of_day);
        }
        all.push(ways);
    }
    Ok(all)
}

/// The one way that fits the file, or all if it shows nothing.
async fn fitting<'a>(ways: Vec<&'a RecipeTime>, file: &Log) -> Result<Vec<&'a RecipeTime>> {
    let columns: Vec<_> = ways[0].columns().filter_map(|name| file.position(name).ok()).collect();
    let sample = Sample::with_values(file, &columns).await;
    let texts = TimeTexts::new(&sample, &columns);
    let dated: Vec<_> = ways.iter().copied().filter(|way| texts.are_in(&way.format)).collect();
    // A stream may start with its only bad event.
    let is_one_flaw = sample.rows() == 1 && dated.is_empty() && texts.plain_formats().is_empty();
    if texts.is_empty() || is_one_flaw {
        return Ok(ways);
    }
    let formats = |between| ways.iter().map(|way| &way.format).join(between);
    let times = format!(
        "its times in {:?}, such as {:?},",
        ways[0].column,
        format!("{:.60}", texts.example())
    );
    let unfit = |way: &RecipeTime| texts.unfit_time_of_day(&way.format, way.lacks_seconds);
    let change = match dated.iter().filter(|way| unfit(way).is_none()).at_most_one() {
        Ok(Some(&way)) => return Ok(vec![way]),
        Ok(None) => match dated.iter().find_map(|way| unfit(way)) {
            Some(example) => format!(
                "its times of day, such as {:?}, are written in another way; see lacks_seconds and format",
                format!("{example:.60}")
            ),
            None => format!("{times} are not in the format {}", formats(" or ")),
        },
        Err(_) => format!(
            "{times} could be in any of the formats {}; add the file to the `files` of one",
            formats(", ")
        ),
    };
    Err(Error::Misfit { file: file.source_name().to_owned(), change })
}
