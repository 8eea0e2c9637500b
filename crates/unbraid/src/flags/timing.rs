//! The flags that say what happened at an event, and when.

use unbraid_engine::{LabelOptions, Log, Recipe, RecipeTime, TimeColumns, TimeFormat, Zone};

use crate::process::Failure;

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Activity and time")]
pub(crate) struct Roles {
    /// The column of the activity [default: guessed]
    #[arg(long, value_name = "COL")]
    activity: Option<String>,

    /// The column of the time, or those of the date and the time of day, or "none" [default: guessed]
    #[arg(long, value_name = "COL[,COL]")]
    time: Option<String>,

    /// ymd, dmy or mdy; s, ms, us or ns since 1970; excel; or a strftime pattern [default: guessed]
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<TimeFormat>,

    /// The zone of times that give none, such as Europe/Berlin or +01:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Zone>,
}

// The same, and what else matters for cases.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Activity and time")]
pub(crate) struct Timing {
    #[command(flatten)]
    roles: Roles,

    /// The column that orders events with no time or the same time; for a file with the newest first, also "rows" or "reversed-ties" [default: detected]
    #[arg(long, value_name = "ORDER")]
    order: Option<String>,

    /// Do not guess that values such as NULL or 0 mean "none"; only --null then makes a value null
    #[arg(long, help_heading = "Input")]
    keep_placeholders: bool,

    /// Take ids such as 007 and 7 in columns with like names for one id, whatever their events show
    #[arg(long, help_heading = "Input")]
    join_spellings: bool,
}

impl Timing {
    /// Those that were given, each with its value.
    pub(crate) fn flags(&self) -> impl Iterator<Item = (String, String)> {
        let Roles { activity, time, time_format, timezone } = &self.roles;
        let flags = [
            ("--activity", activity.clone()),
            ("--time", time.clone()),
            ("--time-format", time_format.as_ref().map(ToString::to_string)),
            ("--timezone", timezone.clone().map(String::from)),
            ("--order", self.order.clone()),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), value?)))
    }

    /// Those that were given, and have no value.
    pub(crate) fn switches(&self) -> impl Iterator<Item = String> {
        let all = [
            ("--keep-placeholders", self.keep_placeholders),
            ("--join-spellings", self.join_spellings),
        ];
        all.into_iter().filter(|(_, is_given)| *is_given).map(|(flag, _)| flag.to_owned())
    }

    /// Puts these flags in place of what a recipe says.
    pub(crate) fn over(&self, recipe: Recipe) -> Recipe {
        let mut recipe = self.roles.over(recipe);
        recipe.order = self.order.clone().or(recipe.order);
        recipe.keep_placeholders |= self.keep_placeholders;
        recipe
    }

    /// `recipe` has been through [`Self::over`].
    pub(crate) fn options(&self, log: &Log, recipe: &Recipe) -> Result<LabelOptions, Failure> {
        self.options_for(Some(log), recipe)
    }

    /// With no log yet, any name is taken for a column.
    pub(crate) fn options_for(
        &self,
        log: Option<&Log>,
        recipe: &Recipe,
    ) -> Result<LabelOptions, Failure> {
        let mut options = self.roles.options_for(log)?;
        let order =
            |order: &String| column(log.filter(|log| !log.means_rows(order)), "--order", order);
        options.order = self.order.as_ref().map(order).transpose()?;
        options.keep_placeholders = self.keep_placeholders;
        options.join_spellings = self.join_spellings;
        Ok(recipe.complete(options))
    }
}

fn column(log: Option<&Log>, flag: &'static str, name: &str) -> Result<String, Failure> {
    log.map_or(Ok(name.trim().to_owned()), |log| super::column(log, flag, name))
}

impl Roles {
    /// Takes from a recipe what these flags replace.
    pub(crate) fn over(&self, mut recipe: Recipe) -> Recipe {
        recipe.activity.take_if(|_| self.activity.is_some());
        recipe.timezone = self.timezone.clone().or(recipe.timezone);
        if let Some(given) = &self.time {
            let is_given = |time: &RecipeTime| time.columns().eq(given.split(',').map(str::trim));
            recipe.time.take_if(|times| !times.first().is_some_and(is_given));
        }
        let Some(format) = &self.time_format else { return recipe };
        recipe.time.take_if(|times| times.is_empty());
        // It is for the first column in all files, unless the recipe has it for some already.
        if let Some(times) = &mut recipe.time
            && times.iter().all(|time| time.format != *format)
        {
            let mut first = times[0].clone();
            times.retain(|time| time.column != first.column);
            (first.format, first.files) = (format.clone(), Vec::new());
            first.lacks_seconds &= !matches!(format, TimeFormat::Pattern(_));
            times.insert(0, first);
        }
        recipe
    }

    pub(crate) fn options_for(&self, log: Option<&Log>) -> Result<LabelOptions, Failure> {
        let mut options = LabelOptions::default();
        options.activity = self
            .activity
            .as_ref()
            .map(|activity| column(log, "--activity", activity))
            .transpose()?;
        options.time_format.clone_from(&self.time_format);
        options.timezone.clone_from(&self.timezone);
        let column = |name| column(log, "--time", name);
        options.time = match self.time.as_deref().map(|time| (time, time.split_once(','))) {
            None => TimeColumns::Guess,
            Some((name, _)) if log.is_some() && column(name).is_ok() => {
                TimeColumns::One(column(name)?)
            }
            Some(("none", _)) => TimeColumns::None,
            Some((_, Some((date, time)))) => TimeColumns::DateAndTime(column(date)?, column(time)?),
            Some((name, None)) => TimeColumns::One(column(name)?),
        };
        Ok(options)
    }
}
