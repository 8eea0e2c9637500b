//! Writes a recipe as TOML, with comments for a person who edits it.

use std::collections::BTreeMap;

use chrono::DateTime;
use toml::Value;
use unbraid_common::spelling::Spelling;
use unbraid_formats::entries::Grammars;
use unbraid_formats::grammar::{Field, Grammar};

use super::Recipe;
use super::file::FORMAT_VERSION;
use crate::{RecipeTime, Reference, Table, TableEvent};

impl Recipe {
    /// The text that [`Self::from_toml`] reads. What is not set appears as an example in a comment.
    pub fn to_toml(&self) -> String {
        let mut text = format!(
            "# A recipe for unbraid: how a log is read, and what its cases are. Apply it with --recipe.\n\
             format = {FORMAT_VERSION}\n"
        );
        for (comment, key, value, example) in self.settings() {
            let line =
                value.map_or(format!("# {key} = {example}\n"), |value| line(key, Some(value)));
            text += &format!("\n# {comment}\n{line}");
        }
        if self.keep_placeholders {
            text += "\n# No other value is taken to stand for none.\nkeep_placeholders = true\n";
        }
        if self.time.as_ref().is_some_and(Vec::is_empty) {
            text += "\n# The log has no times.\ntime = []\n";
        }
        if self.respell.as_ref().is_some_and(Vec::is_empty) {
            text += "\n# Ids are compared as they are written. Without this line, spellings are looked for.\nrespell = []\n";
        }
        let Grammars { entries, columns, .. } = &self.read.grammars;
        if columns.as_ref().is_some_and(BTreeMap::is_empty) {
            text += "\n# No column has ids inside its text. Without this line, those are looked for.\ninside = {}\n";
        }
        text += &self.reading();
        if let Some(extractor) = entries {
            text += &format!(
                "\n# How the entries of text logs are taken apart.\n{}",
                grammar("text", extractor.grammar())
            );
        }
        for (column, extractor) in columns.iter().flatten() {
            let table = format!("inside.{}", Value::from(column.replace('\n', " ")));
            text += &format!(
                "\n# How the cells of this column are taken apart.\n{}",
                grammar(&table, extractor.grammar())
            );
        }

        text += "\n# Columns that SQL computes, in this order.\n";
        if self.derive.is_empty() {
            text += "# [[derive]]\n# name = \"customer\"\n# sql = \"replace(cust, 'Cust', '')\"\n";
        }
        for (name, sql) in &self.derive {
            text += &format!(
                "[[derive]]\n{}{}",
                line("name", Some(&**name)),
                line("sql", Some(&**sql))
            );
        }
        if let Some(all) = self.respell.as_ref().filter(|all| !all.is_empty()) {
            text += "\n# What is ignored when the ids of a column are compared: a prefix, and any of\n\
                     # apostrophe, base64, thousands, hyphens, case and zeros.\n";
            text.extend(all.iter().map(respell));
        }
        if let Some(times) = self.time.as_ref().filter(|times| !times.is_empty()) {
            text += "\n# The first of these that an event has is its time. A format is ymd, dmy or mdy;\n\
                     # s, ms, us or ns since 1970; excel; or a strftime pattern.\n";
            text.extend(times.iter().map(time));
        }
        if !self.tables.is_empty() {
            text += "\n# Related tables. A row gives each event for which it has a time, or one at the time_of its parent.\n\
                     # Events with one time come in this order. The rule above decides which rows are one case.\n";
            text += &Vec::from_iter(self.tables.iter().map(table)).join("\n");
        }
        if !self.sources.is_empty() {
            text += "\n# The columns of each kind of file. A file that lacks one which is used above is refused.\n";
        }
        for columns in &self.sources {
            text += &format!("[[source]]\n{}", line("columns", Some(columns.clone())));
        }
        text
    }

    /// Each key at the top, with its comment, its value and an example.
    fn settings(&self) -> [(&str, &str, Option<Value>, &str); 9] {
        let text = |text: &Option<String>| text.clone().map(Value::from);
        let zone = self.timezone.clone().map(String::from);
        let gap = self.max_gap.map(|gap| humantime::format_duration(gap).to_string());
        [
            ("What makes events one case.", "rule", text(&self.rule), r#""order_id""#),
            ("A longer pause than this starts a new case.", "max_gap", text(&gap), r#""30m""#),
            (
                "The first of these columns that an event has is its activity.",
                "activity",
                self.activity.clone().map(Value::from),
                r#"["step"]"#,
            ),
            (
                "The column that orders events with no time or the same time, in place of their rows.",
                "order",
                text(&self.order),
                r#""sequence""#,
            ),
            (
                "The zone of times that give none, in place of UTC.",
                "timezone",
                text(&zone),
                r#""Europe/Berlin""#,
            ),
            (
                "Texts that stand for no value, as TEXT or COLUMN=TEXT.",
                "null",
                list(&self.nulls),
                r#"["NULL", "order_id=0"]"#,
            ),
            (
                "Only events that meet all these SQL conditions are kept.",
                "where",
                list(&self.filters),
                r#"["level <> 'DEBUG'"]"#,
            ),
            (
                "The only columns to search for a rule.",
                "columns",
                list(&self.columns),
                r#"["*_id"]"#,
            ),
            ("Columns not to search for a rule.", "ignore", list(&self.ignore), r#"["amount"]"#),
        ]
    }

    fn reading(&self) -> String {
        let mut text = "\n# How files are read: input_format, encoding, sheet, records, separator, header_line and skip_lines.\n\
                        # What is left out is told from each file.\n[read]\n"
            .to_owned();
        for (key, value) in self.read.settings() {
            text += &match key {
                "header_line" | "skip_lines" | "tables" => format!("{key} = {value}\n"),
                "sheet" if value.contains('/') => line(key, Some(self.read.sheets())),
                _ => line(key, Some(value)),
            };
        }
        text
    }
}

fn grammar(table: &str, Grammar { header, templates, patterns, fields, .. }: &Grammar) -> String {
    let each = |texts: &[String]| {
        String::from_iter(texts.iter().map(|text| format!("  {},\n", Value::from(&**text))))
    };
    let header = Vec::from_iter(header.iter().map(|role| role.name().to_owned()));
    let mut text = format!(
        "[{table}]\n{}\
         # <*> stands for any word or value, and <*name> for one that goes in that column.\n\
         templates = [\n{}]\n\
         # Regular expressions whose named groups fill columns, such as 'ticket (?<ticket>\\d+)'.\n\
         patterns = [\n{}]\n",
        line("header", list(&header)),
        each(templates),
        each(patterns)
    );
    if !fields.is_empty() {
        text += "# A column's values also stand after a key=, a prefix, a folder/ or a word, or at a place in the header.\n";
    }
    for Field { name, cues, strip, .. } in fields {
        text += &[
            format!("[[{table}.field]]\n"),
            line("name", Some(&**name)),
            line("cues", list(cues)),
            line("strip", list(strip)),
        ]
        .concat();
    }
    text
}

fn respell((column, spelling): &(String, Spelling)) -> String {
    let ignore = spelling.ignore.iter().map(|difference| difference.names().0.to_owned());
    [
        "[[respell]]\n".to_owned(),
        line("column", Some(&**column)),
        line("ignore", list(&Vec::from_iter(ignore))),
        line("prefix", list(&Vec::from_iter(spelling.prefixes.iter().cloned()))),
    ]
    .concat()
}

fn time(time: &RecipeTime) -> String {
    [
        "[[time]]\n".to_owned(),
        line("column", Some(&*time.column)),
        line("time_of_day", time.time_of_day.clone()),
        line("format", Some(time.format.to_string())),
        line("lacks_seconds", time.lacks_seconds.then_some(true)),
        line(
            "start",
            time.start
                .and_then(|start| DateTime::from_timestamp(start, 0))
                .map(|start| start.naive_utc().to_string()),
        ),
        line("files", list(&time.files)),
    ]
    .concat()
}

fn table(Table { name, key, activity, events, references }: &Table) -> String {
    let mut lines = vec![
        "[[table]]\n".to_owned(),
        line("name", Some(&**name)),
        line("key", list(key)),
        line("activity", activity.clone()),
    ];
    for TableEvent { activity, column, time_of_day, format, time_of } in events {
        lines.extend(["[[table.event]]\n".to_owned(), line("activity", Some(&**activity))]);
        let settings = [
            ("column", column),
            ("time_of_day", time_of_day),
            ("format", format),
            ("time_of", time_of),
        ];
        lines.extend(settings.map(|(key, value)| line(key, value.clone())));
    }
    for Reference { columns, table, to, when, .. } in references {
        lines.extend([
            "[[table.reference]]\n".to_owned(),
            line("columns", list(columns)),
            line("table", Some(&**table)),
            line("to", list(to)),
            line("when", when.clone().map(|(column, text)| vec![column, text])),
        ]);
    }
    lines.concat()
}

fn list(texts: &[String]) -> Option<Value> {
    (!texts.is_empty()).then(|| texts.to_vec().into())
}

fn line(key: &str, value: Option<impl Into<Value>>) -> String {
    value.map(|value| format!("{key} = {}\n", value.into())).unwrap_or_default()
}
