//! Whether the files of a log write their times in different ways.

use itertools::Itertools;
use unbraid_formats::time::TimeFormat;

use super::formats::{fits, has_other_unit, lacks_seconds, plain_formats, separator};
use crate::Log;
use crate::log::Sample;

/// Of more files than this, not each is sampled.
const MOST_FILES: usize = 256;

/// A file that has times, and what its sample shows.
pub(super) struct File<'a> {
    pub(super) log: Log,
    /// Only the second if it lacks the date, and has whole times there.
    pub(super) columns: &'a [usize],
    formats: Vec<TimeFormat>,
    separator: Option<char>,
    lacks_seconds: Option<bool>,
}

/// The files that plainly have times in the columns `all`, unless one style fits them all.
pub(super) async fn differing_files<'a>(
    log: &Log,
    all: &'a [usize],
    given: Option<&TimeFormat>,
) -> Vec<File<'a>> {
    let mut files = Vec::new();
    if !(2..=MOST_FILES).contains(&log.source_count()) {
        return files;
    }
    for log in log.sources() {
        let has = |&at: &usize| log.has_own(&log.columns[at].shape.name);
        let Some(columns) = all.iter().position(has).map(|first| &all[first..]) else { continue };
        let sample = Sample::with_values(&log, columns).await;
        let values = sample.values(columns[0]);
        let is_right = |it: &&TimeFormat| fits(it, &values) && !has_other_unit(it, &values);
        let formats = match given.filter(|_| !values.is_empty()).filter(is_right) {
            Some(format) => vec![format.clone()],
            None => plain_formats(&values),
        };
        let (lacks_seconds, separator) = (lacks_seconds(&sample, columns), separator(&values));
        if !formats.is_empty() {
            files.push(File { log, columns, formats, separator, lacks_seconds });
        }
    }
    let fits_all = |format| files.iter().all(|it| it.formats.contains(format));
    let are_alike = given
        .map_or_else(|| files.iter().take(1).flat_map(|it| &it.formats).any(fits_all), fits_all)
        && files.iter().all(|it| it.columns == all)
        && files.iter().filter_map(|it| it.lacks_seconds).all_equal()
        && (files.iter().all(|it| it.formats.len() == 1)
            || files.iter().map(|it| it.separator).all_equal());
    if are_alike { Vec::new() } else { files }
}
