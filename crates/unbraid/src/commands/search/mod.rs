//! `unbraid search`.

mod print;
mod whole;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use unbraid_engine::search::{Index, Period, Rank, Search};

use crate::flags::Printing;
use crate::process::Failure;
use crate::terminal::tell;

/// Search the events of an index, or whole cases
///
/// The query is in Lucene's syntax: words, +required, -excluded, AND, OR, NOT, (groups), "phrases",
/// attribute:value, [ranges TO *], wild*cards and fuzzy~ terms. Case and accents do not matter.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid search cloud 'Jane Smith -Paris +Madrid'
  unbraid search cloud '+Vienna +status:FAILED' --rank 2
  unbraid search cloud SocketTimeoutException --whole
  unbraid search cloud 'temperature:[8 TO *]' --from 2006-10-16 --format json")]
pub(crate) struct Arguments {
    /// The folder of the index
    #[arg(value_name = "DIR")]
    index: PathBuf,

    /// What to look for; * matches everything
    #[arg(allow_hyphen_values = true)]
    query: String,

    /// Where the terms must occur together: 1 in one event, 2 in events that share one id, 3 in one case [default: the lowest that has a hit]
    #[arg(long, value_name = "1|2|3")]
    rank: Option<Rank>,

    /// Print the whole case of each hit, in the order of time and with its events as they were written
    #[arg(long, conflicts_with = "format")]
    whole: bool,

    /// How many hits to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,

    /// How many of the best hits to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,

    #[command(flatten)]
    printing: Printing,

    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Only hits that end at this time or later, such as 2006-10-16 or 2006-10-16T08:30, in UTC
    #[arg(long, value_name = "TIME", value_parser = period)]
    from: Option<String>,

    /// Only hits that start at this time or earlier; a date means all of that day
    #[arg(long, value_name = "TIME", value_parser = period)]
    to: Option<String>,

    /// Search only events of this type; may be repeated
    #[arg(long = "type", value_name = "NAME")]
    types: Vec<String>,

    /// Search no events of this type; may be repeated
    #[arg(long = "without-type", value_name = "NAME")]
    without_types: Vec<String>,

    /// Only hits in this set or bridge; may be repeated
    #[arg(long = "set", value_name = "NAME")]
    sets: Vec<String>,

    /// No hits in this set or bridge; may be repeated
    #[arg(long = "without-set", value_name = "NAME")]
    without_sets: Vec<String>,

    /// Start from the rank and the filters that were saved under this name
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

fn period(text: &str) -> Result<String, String> {
    text.parse::<Period>().map(|_| text.to_owned())
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let (index, filters) = (Index::open(&self.index)?, self.filters);
        let saved =
            filters.profile.map(|name| index.profile(&name)).transpose()?.unwrap_or_default();
        let mut search = Search::new(self.query);
        (search.rank, search.filter) = (self.rank.or(saved.rank), saved.filter);
        (search.offset, search.limit) = (self.offset, self.limit);
        let filter = &mut search.filter;
        (filter.from, filter.to) =
            (filters.from.or(filter.from.take()), filters.to.or(filter.to.take()));
        for (own, given) in [
            (&mut filter.types, filters.types),
            (&mut filter.without_types, filters.without_types),
            (&mut filter.sets, filters.sets),
            (&mut filter.without_sets, filters.without_sets),
        ] {
            if !given.is_empty() {
                *own = given;
            }
        }
        let found = index.search(&search)?;
        tell(&found.notes, &[]);
        let mut out = BufWriter::new(io::stdout().lock());
        if self.whole {
            whole::cases(&mut out, &index, &found, search.offset)?;
            return Ok(out.flush()?);
        }
        print::found(
            &mut out,
            &found,
            &index.model().reading,
            search.offset,
            self.printing.format(),
        )?;
        Ok(out.flush()?)
    }
}
