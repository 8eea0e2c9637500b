//! Texts that stand for no value.

/// The name of an attribute, and the pattern that it may be.
type Names = (String, Option<glob::Pattern>);

/// Each marker with the attributes that it applies to, unless it does to all.
#[derive(Debug, Default)]
pub(crate) struct Nulls(Vec<(Option<Names>, String)>);

impl Nulls {
    /// Each is `TEXT`, `=TEXT` or `COL=TEXT`.
    pub(crate) fn new<'a>(markers: impl IntoIterator<Item = &'a String>) -> Self {
        let null = |marker: &String| {
            let (name, text) = marker.split_once('=').unwrap_or(("", marker));
            let names =
                (!name.is_empty()).then(|| (name.to_owned(), glob::Pattern::new(name).ok()));
            (names, text.trim().to_owned())
        };
        Self(markers.into_iter().map(null).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `value` is trimmed.
    pub(crate) fn is_null(&self, name: &str, value: &str) -> bool {
        let applies = |(own, pattern): &Names| {
            own == name || pattern.as_ref().is_some_and(|it| it.matches(name))
        };
        value.is_empty()
            || self
                .0
                .iter()
                .any(|(names, text)| text == value && names.as_ref().is_none_or(applies))
    }
}
