//! Settles an index's model from what the user said, what the index has, and what a log shows.

use std::collections::BTreeMap;
use std::mem::take;

use itertools::Itertools;
use unbraid_exec::RankedRule;
use unbraid_formats::time::TimeFormat;
use unbraid_log::infer::{Peers, Roles, TimeTexts, activity_columns, settled_times, time_warning};
use unbraid_log::live::{EventClock, time_attribute, type_note};
use unbraid_log::{Clock, Error, LabelOptions, Log, Sample, TimeColumns};
use unbraid_search::{Model, Reading, TimeAttribute};

use crate::conditions::restricting;
use crate::events::{RoleExtractor, event_clock};
use crate::ids::spellings_for;
use crate::recognition::with_fitting_derived;
use crate::{IndexSummary, Indexer, Result, StreamPosition, grammars, layouts};

impl Indexer {
    /// Applies the options to the index now, and not with the first log.
    pub fn apply_options(&mut self) -> Result<IndexSummary> {
        let mut summary = IndexSummary::default();
        self.adopt(self.model()?, &mut summary).map(|()| summary)
    }

    /// Finds out how to read each file of a log, and only then changes the index's model. Returns the
    /// log with the index's derived columns and nulls, and how each file is read.
    pub(crate) async fn settle(
        &mut self,
        log: &Log,
        position: &mut StreamPosition,
        summary: &mut IndexSummary,
    ) -> Result<(Log, Vec<RoleExtractor>)> {
        let mut model = self.model()?;
        let settled = &mut position.clocks;
        if !position.has_begun {
            layouts::remember(&mut model.reading, log, &self.options.read);
        }
        grammars::remember(&mut model.reading, log);
        if !log.conditions().is_empty() {
            model.reading.conditions = restricting(log);
        }
        let log = with_derived(log, &mut model.reading, summary).await;
        let log = log.with_fitting_nulls(&model.reading.nulls);
        let mut respelled = log.clone();
        if !position.has_begun {
            respelled = self.respell(&log, &mut model, summary).await?;
            self.find_placeholders(&respelled, &mut model, summary).await?;
        }
        if self.wants_discovery(&model) && !log.selected.is_empty() {
            let spellings = spellings_for(&log, &model);
            self.discover(&respelled.with_found_spellings(&spellings)?, &mut model, summary)
                .await?;
            self.options.skip_discovery = true;
        }
        self.learn_types(&log, &mut model, summary).await?;
        let (mut extractors, mut peers) = (Vec::new(), Peers::new(log.sources()));
        for source in log.sources() {
            if settled.is_none() || log.source_count() > 1 {
                *settled = Some(self.settled_clocks(&source, &mut peers, &model).await?);
            }
            let mut extractor = self.learn(&source, &mut peers, &mut model, summary).await?;
            extractor.clocks.extend(settled.iter().flatten().cloned());
            extractors.push(extractor);
        }
        if !self.is_settled && !self.is_following {
            self.check_time_format(&log, &extractors).await?;
        }
        if position.is_whole {
            self.settle_order(&log, &mut extractors, &mut model, summary).await?;
        }
        self.adopt(model, summary)?;
        Ok((log, extractors))
    }

    /// Those of any recipe, for one file. A recipe that names no zone leaves the index's.
    async fn settled_clocks(
        &self,
        file: &Log,
        peers: &mut Peers,
        model: &Model,
    ) -> Result<Vec<EventClock>> {
        let clock = |mut attribute: TimeAttribute| {
            let known = model.reading.times.iter().find(|known| known.name == attribute.name);
            attribute.zone = known.and_then(|known| known.zone.clone());
            event_clock(&attribute)
        };
        settled_times(file, peers, &self.options.roles).await?.into_iter().map(clock).collect()
    }

    /// Fails if a format of times was given, and every file with times has them in another.
    async fn check_time_format(&self, log: &Log, extractors: &[RoleExtractor]) -> Result<()> {
        let Some(format) = &self.options.roles.time_format else { return Ok(()) };
        let mut has_times = false;
        for (source, extractor) in log.sources().zip(extractors) {
            let own = |name: &String| source.position(name).ok().filter(|_| source.has_own(name));
            let columns = extractor.clocks.iter().find_map(|EventClock { attribute, .. }| {
                let time_of_day = attribute.time_of_day.as_ref().and_then(own);
                Some(Vec::from_iter([own(&attribute.name)?].into_iter().chain(time_of_day)))
            });
            let Some(columns) = columns else { continue };
            let sample = Sample::with_values(&source, &columns).await;
            let texts = TimeTexts::new(&sample, &columns);
            if !texts.is_empty() && (texts.are_in(format) || texts.have_other_unit(format)) {
                return Ok(());
            }
            has_times |= !texts.is_empty();
        }
        if has_times { Err(Error::UnusedTimeFormat(format.clone()).into()) } else { Ok(()) }
    }

    pub(crate) fn wants_discovery(&self, model: &Model) -> bool {
        model.is_empty() && self.options.model.is_none() && !self.options.skip_discovery
    }

    fn adopt(&mut self, model: Model, summary: &mut IndexSummary) -> Result<()> {
        let before = self.target.index().model();
        let lost: Vec<_> =
            before.names().filter(|name| model.names().all(|other| other != *name)).collect();
        if !lost.is_empty() {
            summary.notes.push(format!("the index no longer has the sets {}", lost.join("; ")));
        }
        RoleExtractor::new(&model.reading)?;
        self.target.with_writer(|writer| writer.set_model(model))?;
        self.is_settled = true;
        Ok(())
    }

    /// The index's, with what the options say.
    pub(crate) fn model(&self) -> Result<Model> {
        let (options, known) = (&self.options, self.target.index().model());
        if self.is_settled {
            return Ok(known);
        }
        let mut model = match &options.model {
            None if options.rules.is_empty() => known.clone(),
            None => known.without_sets(),
            Some(given) => given.clone(),
        };
        model.reading =
            options.model.as_ref().map(|model| model.reading.clone()).unwrap_or_default();
        options.rules.iter().try_for_each(|rule| model.add_rule(rule))?;

        let LabelOptions { activity, time, time_format, timezone, settled, .. } = &options.roles;
        let Reading {
            types,
            times,
            id,
            nulls,
            point_zero,
            keeps_point_zero,
            derived,
            conditions,
            layouts,
            spellings,
            are_spellings_given,
            keeps_placeholders,
            ties,
            grammars,
            ..
        } = &mut model.reading;
        times.splice(..0, time.attribute().filter(|time| !time.name.is_empty()));
        times.splice(..0, settled.time_attributes(None));
        types.splice(..0, activity.iter().chain(settled.activities.iter().flatten()).cloned());
        types.extend(known.reading.types);
        let given = times.len();
        times.extend(known.reading.times.iter().cloned());
        for attribute in &mut times[..given] {
            let before = known.reading.times.iter().find(|time| time.name == attribute.name);
            let before = before.cloned().unwrap_or_default();
            let format = time_format.as_ref().map(ToString::to_string);
            attribute.format = format.or(attribute.format.take()).or(before.format);
            attribute.zone =
                timezone.clone().map(String::from).or(attribute.zone.take()).or(before.zone);
            attribute.lacks_seconds |= before.lacks_seconds;
            attribute.era.is_modern |= before.era.is_modern;
            attribute.era.start = attribute.era.start.or(before.era.start);
        }
        keep_first(types, Clone::clone);
        keep_first(times, |time| time.name.clone());
        *id = options.id.clone().or(id.take()).or(known.reading.id);
        nulls.extend(known.reading.nulls.into_iter().chain(options.nulls.iter().cloned()));
        point_zero.extend(known.reading.point_zero);
        (*ties, *grammars) = (known.reading.ties, known.reading.grammars);
        (*keeps_point_zero, *derived) = (known.reading.keeps_point_zero, known.reading.derived);
        (*conditions, *layouts) = (known.reading.conditions, known.reading.layouts);
        *are_spellings_given = options.spellings.is_some() || known.reading.are_spellings_given;
        *keeps_placeholders = options.roles.keep_placeholders || known.reading.keeps_placeholders;
        *spellings = options.spellings.clone().map_or(known.reading.spellings, BTreeMap::from_iter);
        Ok(model)
    }

    async fn discover(
        &self,
        log: &Log,
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<()> {
        let mut options = self.options.roles.clone();
        options.keep_placeholders = model.reading.keeps_placeholders;
        options.activity =
            model.reading.types.iter().find(|kind| log.column(kind).is_ok()).cloned();
        let discovery = self.finder.discover(log, &options).await?;
        if let Some(activity) =
            discovery.activity.filter(|activity| !model.reading.types.contains(activity))
        {
            summary.notes.push(type_note(&activity));
            model.reading.types.push(activity);
        }
        let is_plain = |first: &&RankedRule| {
            first.max_gap.is_none() && !first.parsed.attaches() && discovery.tables.is_empty()
        };
        let Some(first) = discovery.rules.first().filter(|_| discovery.found).filter(is_plain)
        else {
            let warning = "found no convincing case that ids alone give, so only single events can be searched (see --rule and --sets)";
            summary.warnings.push(warning.to_owned());
            return Ok(());
        };
        model.add_rule(&first.parsed)?;
        first
            .placeholders
            .iter()
            .for_each(|placeholder| model.add_placeholder(&placeholder.column, &placeholder.text));
        summary.notes.push("took the first rule of discover (see --rule and --sets)".to_owned());
        Ok(())
    }

    /// Adds the columns that labelling would take for the activity of `log` to those of the index's type.
    async fn learn_types(
        &self,
        log: &Log,
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<()> {
        let (given, types) = (&self.options.roles, &model.reading.types);
        let has_type = |file: Log| types.iter().any(|name| file.has_own(name));
        if given.settled.activities.is_some() || self.is_settled && log.sources().all(has_type) {
            return Ok(());
        }
        let known = types.iter().find(|name| log.has_own(name)).cloned();
        let in_sets =
            Vec::from_iter(model.mentions()[1].iter().filter_map(|name| log.position(name).ok()));
        for at in activity_columns(log, known.as_deref(), &in_sets).await? {
            let name = &log.columns[at].shape.name;
            if !model.reading.types.contains(name) {
                summary.notes.push(type_note(name));
                model.reading.types.push(name.clone());
            }
        }
        Ok(())
    }

    /// How to read one file. If it has none of the index's columns of the time, those that it seems to have are
    /// added to them.
    async fn learn(
        &self,
        log: &Log,
        peers: &mut Peers,
        model: &mut Model,
        summary: &mut IndexSummary,
    ) -> Result<RoleExtractor> {
        let own = |name: &str| log.position(name).ok().filter(|_| log.has_own(name));
        let in_sets: Vec<_> = model.mentions()[1].iter().filter_map(|name| own(name)).collect();
        if in_sets.is_empty() && !model.is_empty() && !self.is_settled {
            let name = log.source_name();
            summary.warnings.push(format!(
                "{name} has none of the columns in the index's rules, so its events are in no case"
            ));
        }
        let known_time = model.reading.times.iter().position(|time| own(&time.name).is_some());
        let mut options = self.options.roles.clone();
        (options.activity, options.order, options.max_gap) = (None, None, None);
        // What a recipe has settled is not looked for.
        let times = options.settled.times.take();
        options.settled.activities = Some(Vec::new());
        let has_time = options.time != TimeColumns::None && times.is_none();
        options.time = if has_time { TimeColumns::Guess } else { TimeColumns::None };

        let mut known_clock = None;
        if let Some(attribute) = known_time.map(|at| &model.reading.times[at]).filter(|_| has_time)
        {
            let (clock, at) = (event_clock(attribute)?, log.position(&attribute.name)?);
            let time_of_day = attribute.time_of_day.as_deref().and_then(own);
            let columns = Vec::from_iter([at].into_iter().chain(time_of_day));
            let sample = Sample::with_values(log, &columns).await;
            let texts = TimeTexts::new(&sample, &columns);
            let shown = peers.order(log, &attribute.name, &texts).await;
            let fits = |format: &TimeFormat| {
                let is_contradicted = shown.as_ref().is_some_and(|shown| shown != format)
                    || texts.have_other_unit(format);
                texts.read_as(format).share >= 0.9 && (self.is_explicit(format) || !is_contradicted)
            };
            // One file of 1230 may follow those of 81230 in an earlier run; one of 0805 does not.
            let may_differ =
                peers.are_several() || texts.compact().any(|text| text.starts_with('0'));
            let is_overridden = options.time_format.is_some()
                || options.timezone.is_some()
                || (may_differ && texts.lack_seconds() == Some(!attribute.lacks_seconds));
            options.time_format = options.time_format.or(clock.format.clone().filter(fits));
            options.timezone =
                options.timezone.or(attribute.zone.as_ref().map(|_| clock.zone.clone()));
            options.time = match &attribute.time_of_day {
                _ if !is_overridden && clock.format.as_ref().is_some_and(fits) => TimeColumns::None,
                Some(time) if own(time).is_some() => {
                    TimeColumns::DateAndTime(attribute.name.clone(), time.clone())
                }
                _ if clock.format.is_some() && texts.lack_dates() => TimeColumns::Guess,
                _ => TimeColumns::One(attribute.name.clone()),
            };
            known_clock = Some(at);
        }
        let (mut found, mut others) = (None, Vec::new());
        let zone = options.timezone.clone().map(String::from);
        if options.time != TimeColumns::None {
            let taken = [&in_sets[..], known_clock.as_slice()].concat();
            let roles = self.roles(log, peers, options, &taken, summary).await?;
            let clocks = roles.clock.iter().flat_map(Clock::all);
            let mut times = clocks.map(|clock| time_attribute(log, clock, zone.clone()));
            (found, others) = (times.next(), times.collect());
        }
        // Times with no year stay in the year in which the index has put the earlier ones.
        if let Some((at, found)) = known_time.zip(found.as_mut()) {
            found.era.start =
                found.era.start.and(model.reading.times[at].era.start).or(found.era.start);
        }
        match (known_time.map(|at| &mut model.reading.times[at]), found.clone()) {
            (Some(known), Some(found)) if known.format.is_none() => *known = found,
            // What a run states holds for the runs after it.
            (Some(known), Some(found)) if known.name == found.name => {
                let LabelOptions { time_format, timezone, .. } = &self.options.roles;
                if timezone.is_some() {
                    known.zone = found.zone;
                }
                if time_format.as_ref().map(ToString::to_string) == found.format {
                    known.format = found.format;
                }
            }
            (None, Some(found)) => model.reading.times.push(found),
            _ => {}
        }
        others.retain(|other| model.reading.times.iter().all(|known| known.name != other.name));
        model.reading.times.append(&mut others);
        let mut extractor = RoleExtractor::new(&model.reading)?;
        extractor.clocks.splice(..0, found.as_ref().map(event_clock).transpose()?);
        extractor.clocks.retain(|_| has_time);
        Ok(extractor)
    }

    /// Whether the sets that were given name this format.
    fn is_explicit(&self, format: &TimeFormat) -> bool {
        let mut times = self.options.model.iter().flat_map(|model| &model.reading.times);
        times.any(|time| time.format == Some(format.to_string()))
    }

    /// A time that cannot be read fails nothing here, unless its dates could be read in two ways: the
    /// events would be stored with no time, and telling the format afterwards would not mend that.
    async fn roles(
        &self,
        log: &Log,
        peers: &mut Peers,
        mut options: LabelOptions,
        taken: &[usize],
        summary: &mut IndexSummary,
    ) -> Result<Roles> {
        let mut roles = match Roles::among(peers, log, &self.finder, &options, true, taken).await {
            Err(error @ Error::UnknownTimeFormat { .. }) => {
                // For a column that is known to be the time, reading the rows will say so.
                summary
                    .warnings
                    .extend((options.time == TimeColumns::Guess).then(|| time_warning(&error)));
                options.time = TimeColumns::None;
                Roles::among(peers, log, &self.finder, &options, true, taken).await?
            }
            roles => roles?,
        };
        let (notes, warnings) = (take(&mut roles.notes), take(&mut roles.warnings));
        summary.add(IndexSummary { notes, warnings, ..IndexSummary::default() });
        Ok(roles)
    }
}

/// Gives a log those derived columns of the index that fit it, and the index those of the log.
async fn with_derived(log: &Log, reading: &mut Reading, summary: &mut IndexSummary) -> Log {
    let given: Vec<_> =
        log.derivations().map(|(name, sql)| (name.to_owned(), sql.to_owned())).collect();
    let is_given = |(name, _): &(String, String)| given.iter().any(|(other, _)| other == name);
    let log = with_fitting_derived(log.clone(), reading).await;
    let note = |(name, sql): (&str, &str)| {
        format!("derived {name:?} as {}, as before (see --derive)", sql.trim())
    };
    summary.notes.extend(log.derivations().skip(given.len()).map(note));
    let place = reading.derived.iter().position(is_given).unwrap_or(reading.derived.len());
    reading.derived.retain(|derived| !is_given(derived));
    reading.derived.splice(place..place, given);
    log
}

fn keep_first<T>(items: &mut Vec<T>, key: impl Fn(&T) -> String) {
    *items = items.drain(..).unique_by(key).collect();
}
