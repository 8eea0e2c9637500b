//! Zip files. An archive is read like a folder.

use std::io::{Read, Seek};
use std::path::Path;

use zip::ZipArchive;

use super::readers::spool;
use super::{Unpacker, workbook};
use crate::locate::{is_hidden, is_named_like_a_log};
use crate::{Problem, Result};

impl Unpacker<'_> {
    pub(super) fn archive(&mut self, input: &mut dyn Read, name: &str, depth: usize) -> Result<()> {
        let failed = |problem: Problem| problem.in_file(name);
        let damaged = |error| failed(Problem::damaged("zip", error));
        let mut zip =
            ZipArchive::new(spool(input).map_err(|it| failed(it.into()))?).map_err(damaged)?;
        let claimed = zip.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX);
        self.expansion.allow(claimed).map_err(failed)?;

        let has = |member| zip.index_for_name(member).is_some();
        if has("xl/workbook.xml") {
            return self.workbook(zip, name);
        } else if has("[Content_Types].xml") || has("META-INF/manifest.xml") {
            return Err(failed(Problem::Unsupported("an office document other than .xlsx")));
        }
        let names = zip.file_names().map(|it| it.map(String::from));
        let mut members: Vec<_> = names
            .zip(0..)
            .map(|(it, at)| Ok((it?, at)))
            .collect::<Result<_, _>>()
            .map_err(damaged)?;
        members.retain(|(it, _)| !it.ends_with('/') && !Path::new(it).ancestors().any(is_hidden));
        members.sort_by(|a, b| Path::new(&a.0).cmp(Path::new(&b.0)));
        let (alone, mut any) = (members.len() == 1, false);
        for (member, index) in members {
            let name = format!("{name}/{member}");
            if !alone && !is_named_like_a_log(Path::new(&member)) {
                self.stager.note(&name, "left out, as it is not named like a log".to_owned());
                continue;
            }
            any = true;
            let content =
                zip.by_index(index).map_err(|it| Problem::damaged("zip", it).in_file(&name))?;
            self.layer(&mut self.expansion.output("zip", content), &name, depth)?;
        }
        if any { Ok(()) } else { Err(failed(Problem::NoFiles)) }
    }

    fn workbook(&mut self, mut zip: ZipArchive<impl Read + Seek>, name: &str) -> Result<()> {
        let mut members = 0..zip.len();
        // The workbook's reader holds all its strings, and the sizes that a zip states may be lies.
        let mut measure = |index| {
            let content = zip.by_index(index).map_err(|it| Problem::damaged("zip", it))?;
            Ok(std::io::copy(&mut self.expansion.output("zip", content), &mut std::io::sink())?)
        };

        members
            .try_for_each(|index| measure(index).map(drop))
            .map_err(|it: Problem| it.in_file(name))?;
        workbook::read(zip.into_inner(), name, self.options, self.stager)
    }
}
