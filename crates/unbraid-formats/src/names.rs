use std::collections::{HashMap, HashSet};

/// Trims column names, and gives a missing or repeated one a name of its own: `column_3` for the
/// third column, `id_2` for the second `id`. Each such change is described in `notes`.
pub(crate) fn make_distinct<'a>(
    names: impl IntoIterator<Item = &'a mut String>,
    notes: &mut Vec<String>,
) {
    let mut names: Vec<_> = names.into_iter().collect();
    names.iter_mut().for_each(|name| **name = name.trim().to_owned());
    let mut taken: HashSet<String> = names.iter().map(|name| name.to_string()).collect();
    let mut uses = HashMap::<String, usize>::new();
    let mut renamed = Vec::new();
    for (position, name) in (1..).zip(names) {
        let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let mut fresh = match (name.as_str(), *count) {
            ("", _) => format!("column_{position}"),
            (_, 1) => continue,
            (name, count) => format!("{name}_{count}"),
        };
        while !taken.insert(fresh.clone()) {
            fresh.push('_');
        }
        renamed.push(format!("column {position} is called {fresh:?}"));
        *name = fresh;
    }
    if !renamed.is_empty() {
        let more = if renamed.len() > 5 { ", and so on" } else { "" };
        renamed.truncate(5);
        notes.push(format!("names are missing or repeated, so {}{more}", renamed.join(", ")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn given_names_win_over_made_ones() {
        let mut names = [" id", "id ", "", "id_2", "ID"].map(String::from);
        let mut notes = Vec::new();
        make_distinct(&mut names, &mut notes);
        assert_eq!(names, ["id", "id_2_", "column_3", "id_2", "ID"]);
        assert_eq!(notes.len(), 1);
    }
}
