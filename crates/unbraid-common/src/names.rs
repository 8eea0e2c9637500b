//! The words in the names of columns and tables.

/// Those that say that a column has ids, the most telling first.
pub const ID_WORDS: &str = "id uuid guid no nr num number key instance";

/// The words of a name in lower case: `order` and `id` for `orderId` and `ORDER_ID`.
pub fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    spaced
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// For each event of the rows of a table, what follows the activity that a row names itself: ` started` for `tasks started`,
/// and nothing if there is only one.
pub fn endings(table: &str, activities: &[String]) -> Vec<String> {
    let ending = |activity: &String| match activities.len() {
        1 => String::new(),
        _ => format!(" {}", activity.strip_prefix(table).unwrap_or(activity).trim()),
    };
    activities.iter().map(ending).collect()
}

/// Whether a word says that a column has ids, and not of what.
pub fn is_id_word(word: &str) -> bool {
    ID_WORDS.split(' ').chain(["ref", "code", "column"]).any(|other| other == word)
}
