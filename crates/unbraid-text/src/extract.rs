//! Applies a grammar to entries.

use foldhash::HashMap;
use regex::Regex;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::entry::{Entry, Place, Value};
use crate::grammar::{Cue, Grammar, MESSAGE, SOURCE_LINE, TEMPLATE};
use crate::header::Role;
use crate::template::Template;
use crate::token::prefix;

/// A reader remembers what so many masks have led to.
const REMEMBERED: usize = 1 << 14;

/// A [`Grammar`], ready for use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Grammar", into = "Grammar")]
pub struct Extractor {
    grammar: Grammar,
    /// The template, the parts of the header, and then the fields.
    columns: Vec<String>,
    roles: Vec<Role>,
    /// Each with the column of each of its parts.
    pub(crate) templates: Vec<(Template, Vec<Option<usize>>)>,
    /// Their positions by their number of parts. Those with the fewest holes come first.
    by_length: HashMap<usize, Vec<usize>>,
    /// For each kind of cue, the column that each text leads to.
    cues: [HashMap<String, usize>; Cue::ALL.len()],
    /// For each column, what its values lose.
    strip: Vec<Vec<String>>,
    /// Each with the column of each of its groups.
    patterns: Vec<(Regex, Vec<Option<usize>>)>,
}

impl Extractor {
    /// The error says what is wrong with the grammar.
    pub fn new(grammar: &Grammar) -> Result<Self, String> {
        let roles = Vec::from_iter(grammar.header.iter().copied());
        let mut columns = Vec::from_iter(
            [TEMPLATE].into_iter().chain(roles.iter().map(|role| role.name())).map(String::from),
        );
        let mut column = |name: &str| {
            if name.trim().is_empty() || [TEMPLATE, MESSAGE, SOURCE_LINE].contains(&name) {
                return Err(format!("a field cannot be called {name:?}"));
            }
            let known = columns.iter().position(|known| known == name);
            columns.extend(known.is_none().then(|| name.to_owned()));
            Ok(known.unwrap_or(columns.len() - 1))
        };
        let (mut cues, mut stripped) = (<[HashMap<_, _>; Cue::ALL.len()]>::default(), Vec::new());
        for field in &grammar.fields {
            let at = column(&field.name)?;
            for (cue, text) in field.cues.iter().map(|source| Cue::parse(source)) {
                cues[cue as usize].entry(text.to_owned()).or_insert(at);
            }
            stripped.push((at, &field.strip));
        }
        let mut templates = Vec::new();
        for template in grammar.templates.iter().map(|source| Template::parse(source)) {
            let mut own = vec![None; template.parts.len()];
            for (at, name) in template.names() {
                own[at] = Some(column(name)?);
            }
            templates.push((template, own));
        }
        let mut patterns = Vec::new();
        for source in &grammar.patterns {
            let pattern = Regex::new(source).map_err(|error| error.to_string())?;
            let groups = pattern.capture_names().map(|name| name.map(&mut column).transpose());
            let groups = groups.collect::<Result<Vec<_>, _>>()?;
            if groups.iter().all(Option::is_none) {
                return Err(format!(
                    "the pattern {source:?} has no named group, as in (?<order>\\d+)"
                ));
            }
            patterns.push((pattern, groups));
        }
        let mut strip = vec![Vec::new(); columns.len()];
        stripped.into_iter().for_each(|(at, prefixes)| strip[at].extend_from_slice(prefixes));
        let (mut order, mut by_length) =
            (Vec::from_iter(0..templates.len()), HashMap::<_, Vec<_>>::default());
        order.sort_by_key(|&at| templates[at].0.holes());
        order
            .into_iter()
            .for_each(|at| by_length.entry(templates[at].0.parts.len()).or_default().push(at));
        Ok(Self {
            grammar: grammar.clone(),
            columns,
            roles,
            templates,
            by_length,
            cues,
            strip,
            patterns,
        })
    }

    /// What it was made from.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The names of the columns that it fills. The first is that of the template.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// For entries of which only the columns at these positions are `wanted`.
    pub fn reader<'a>(&self, wanted: impl IntoIterator<Item = usize>) -> Reader<'_, 'a> {
        let mut is_wanted = vec![false; self.columns.len()];
        wanted.into_iter().for_each(|at| is_wanted[at] = true);
        let fills_roles = self
            .templates
            .iter()
            .flat_map(|(_, own)| own.iter().flatten())
            .chain(self.cues.iter().flat_map(HashMap::values))
            .any(|&at| at <= self.roles.len());
        let has_values = fills_roles || is_wanted[1 + self.roles.len()..].contains(&true);
        Reader {
            extractor: self,
            filled_in: vec![0; is_wanted.len()],
            has_values,
            is_wanted,
            number: 0,
            matcher: Matcher::default(),
            entry: Entry::default(),
        }
    }

    #[inline]
    pub(crate) fn cue(&self, cue: Cue, text: &str) -> Option<usize> {
        if text.is_empty() { None } else { self.cues[cue as usize].get(text).copied() }
    }

    /// The column of a value in an entry that has this `template`.
    #[inline]
    pub(crate) fn column(
        &self,
        Value { text, place, word }: Value<'_>,
        template: Option<usize>,
    ) -> Option<usize> {
        let prefixed = || self.cue(Cue::Prefix, prefix(text));
        match (place, template) {
            (Place::Key(key), _) => self.cue(Cue::Key, key).or_else(prefixed),
            (Place::Hole(at), Some(template)) => self.templates[template].1[at].or_else(prefixed),
            (Place::Segment, _) => prefixed().or_else(|| self.cue(Cue::Segment, word)),
            (Place::Context(position), _) if word.is_empty() => {
                prefixed().or_else(|| self.cue(Cue::Position, position))
            }
            _ => prefixed().or_else(|| self.cue(Cue::Word, word)),
        }
    }
}

impl TryFrom<Grammar> for Extractor {
    type Error = String;

    fn try_from(grammar: Grammar) -> Result<Self, String> {
        Self::new(&grammar)
    }
}

impl From<Extractor> for Grammar {
    fn from(extractor: Extractor) -> Self {
        extractor.grammar
    }
}

/// Finds the template of an entry by its *mask*, which is its words without its values.
#[derive(Debug, Default)]
pub(crate) struct Matcher {
    mask: String,
    known: HashMap<String, Known>,
}

#[derive(Debug)]
struct Known {
    /// The templates of that shape.
    fitting: SmallVec<[usize; 2]>,
    /// For entries that fit none of those.
    own: String,
}

impl Matcher {
    /// The position of the template, if the grammar has it, and its text.
    #[inline]
    pub(crate) fn find<'a>(
        &'a mut self,
        extractor: &'a Extractor,
        entry: &Entry<'_>,
    ) -> (Option<usize>, &'a str) {
        entry.write_mask(&mut self.mask, "\0");
        if !self.known.contains_key(&self.mask) {
            if self.known.len() == REMEMBERED {
                self.known.clear();
            }
            let alike = extractor.by_length.get(&entry.tokens.len()).into_iter().flatten().copied();
            let fitting =
                alike.filter(|&at| extractor.templates[at].0.has_shape(&entry.tokens)).collect();
            self.known.insert(self.mask.clone(), Known { fitting, own: entry.own_template() });
        }
        let Known { fitting, own } = &self.known[&self.mask];
        let template = |at: usize| &extractor.templates[at].0;
        let fits = |&at: &usize| {
            template(at).parts.len() == entry.tokens.len() && template(at).has_values(&entry.tokens)
        };
        let found = fitting.iter().copied().find(fits);
        (found, found.map_or(own, |at| &template(at).text))
    }
}

/// Reads entries that live for `'a`.
#[derive(Debug)]
pub struct Reader<'e, 'a> {
    extractor: &'e Extractor,
    is_wanted: Vec<bool>,
    /// Whether any column is wanted that the message may fill.
    has_values: bool,
    /// The number of the present entry, and for each column that of the last entry with a cell there.
    number: u64,
    filled_in: Vec<u64>,
    matcher: Matcher,
    entry: Entry<'a>,
}

impl<'a> Reader<'_, 'a> {
    /// Gives `fill` each cell of an entry, with the position of its column. Of several values for one, the first counts.
    #[inline]
    pub fn read(&mut self, text: &'a str, mut fill: impl FnMut(usize, &str)) {
        let Self { extractor, is_wanted, has_values, number, filled_in, matcher, entry } = self;
        *number += 1;
        let mut fill = |column: usize, text: &str| {
            if is_wanted[column]
                && !text.is_empty()
                && std::mem::replace(&mut filled_in[column], *number) != *number
            {
                let stripped =
                    extractor.strip[column].iter().find_map(|prefix| text.strip_prefix(&**prefix));
                fill(column, stripped.filter(|rest| !rest.is_empty()).unwrap_or(text));
            }
        };
        for (pattern, columns) in &extractor.patterns {
            let Some(groups) = pattern.captures(text) else { continue };
            let cells =
                columns.iter().zip(groups.iter()).filter_map(|(column, group)| column.zip(group));
            cells.for_each(|(column, group)| fill(column, group.as_str()));
        }
        entry.open(text);
        (1..)
            .zip(&extractor.roles)
            .for_each(|(column, &role)| fill(column, entry.header.get(role)));
        if !*has_values && !is_wanted[0] {
            return;
        }
        entry.tokenize();
        let (template, name) = matcher.find(extractor, entry);
        fill(0, name);
        if *has_values {
            let is_hole =
                |at| template.is_some_and(|template| extractor.templates[template].0.is_hole(at));
            entry.values(is_hole, |value| {
                extractor
                    .column(value, template)
                    .into_iter()
                    .for_each(|column| fill(column, value.text));
            });
        }
    }
}
