//! Values such as `NULL` in the columns of a rule that was given.

use itertools::Itertools;
use unbraid_core::AttributeId;
use unbraid_core::footprint::Footprint;
use unbraid_log::{LabelOptions, Log, Result};

use crate::jobs::Jobs;
use crate::plan::{self, Attribute};
use crate::{Job, RuleFinder};

pub(crate) type Found = Vec<unbraid_discover::Placeholder>;

/// Those of the attributes of some rules in which placeholders are looked for.
pub(crate) fn searched<'a>(
    log: &Log,
    attributes: impl Iterator<Item = &'a AttributeId>,
    options: &LabelOptions,
) -> Vec<AttributeId> {
    let is_searched = |id: &AttributeId| !options.keep_placeholders && id.index() != log.source();
    attributes.copied().filter(is_searched).sorted().dedup().collect()
}

/// Makes `attributes` read these as null.
pub(crate) fn read_as_null(attributes: &mut [Attribute], found: &Found) {
    for placeholder in found {
        for attribute in
            attributes.iter_mut().filter(|attribute| attribute.id == placeholder.attribute)
        {
            texts(placeholder).for_each(|text| attribute.normalizer.add_null_marker(&text));
        }
    }
}

/// The same as a recipe says it, each as `COL=TEXT`.
pub(crate) fn as_nulls(log: &Log, found: &Found) -> Vec<String> {
    let nulls = |placeholder: &unbraid_discover::Placeholder| {
        let column = &log.columns[placeholder.attribute.index()].shape.name;
        texts(placeholder).map(move |text| format!("{column}={text}"))
    };
    found.iter().flat_map(nulls).collect()
}

/// A job finds it in the form without `.0`.
fn texts(placeholder: &unbraid_discover::Placeholder) -> impl Iterator<Item = String> + use<> {
    let text = placeholder.text.clone();
    let with_ending = text.parse::<i128>().is_ok().then(|| format!("{text}.0"));
    [text].into_iter().chain(with_ending)
}

/// Whether the job that found them must run again with them as nulls, since they kept `7.0` from being `7`.
pub(crate) fn change_other_values(found: &Found) -> bool {
    found.iter().any(|placeholder| placeholder.hides_integers)
}

pub(crate) fn notes(log: &Log, found: &Found) -> Vec<String> {
    let note = |placeholder: &unbraid_discover::Placeholder| {
        let (column, text) = (
            &log.columns[placeholder.attribute.index()].shape.name,
            format!("{:.60}", placeholder.text),
        );
        format!(
            "took {text:?} as a placeholder that links nothing in {column:?} (see --keep-placeholders)"
        )
    };
    found.iter().map(note).collect()
}

impl Jobs<'_> {
    /// Finds them in a job of its own. Under a memory limit, that reads only as many of the splits as fit one task,
    /// by a `footprint` that has these attributes.
    pub(crate) async fn placeholders(
        &mut self,
        attributes: Vec<Attribute>,
        footprint: Option<&Footprint>,
    ) -> Result<Found> {
        if attributes.is_empty() {
            return Ok(Vec::new());
        }
        let ids = attributes.iter().map(|attribute| attribute.id).collect();
        let one_in = self.scan.budget.as_ref().zip(footprint).map_or(1, |(budget, footprint)| {
            footprint.discovering(&ids).div_ceil(budget.each().max(1)).max(1) as usize
        });
        let plan = |scan: &plan::Scan<'_>| {
            let splits = scan.splits.iter().step_by(one_in).cloned().collect();
            plan::placeholders(&plan::Scan { splits, ..scan.clone() })
        };
        Ok(plan::read_one(&self.run(Job::Placeholders, attributes, plan).await?)?)
    }
}

impl RuleFinder {
    /// The placeholders in the columns at these positions, each with its column, and notes on them. It fails at ids that a
    /// spreadsheet has rounded.
    #[doc(hidden)]
    pub async fn placeholders(
        &self,
        log: &Log,
        columns: &[usize],
        options: &LabelOptions,
    ) -> Result<(Vec<(String, String)>, Vec<String>)> {
        let (log, ids) = (
            &log.clone().refusing_rounded(columns),
            Vec::from_iter(columns.iter().map(|&at| AttributeId(at as u32))),
        );
        let attributes = Attribute::each(log, searched(log, ids.iter(), options).iter());
        let mut jobs = Jobs::reading(self, log, |at| columns.contains(&at)).await?;
        let mut footprint = None;
        if jobs.scan.budget.is_some() && !attributes.is_empty() {
            let profile = jobs.profile(Job::Filter, &mut attributes.clone()).await?;
            footprint = Some(Attribute::footprint(&attributes, &profile));
        }
        let found = jobs.placeholders(attributes, footprint.as_ref()).await?;
        let named = |placeholder: &unbraid_discover::Placeholder| {
            (
                log.columns[placeholder.attribute.index()].shape.name.clone(),
                placeholder.text.clone(),
            )
        };
        Ok((found.iter().map(named).collect(), notes(log, &found)))
    }
}
