//! The terms of a few recent events, in hash tables. They cost a fraction of a tantivy segment, which sorts
//! and compresses them.

use foldhash::HashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::terms::{GAP, Shelf, terms_of, texts_of};
use crate::Event;
use crate::text::{folded, push_folded};

/// Where a term occurs, ascending: the number of an event in its piece, and a position in that.
pub(crate) type Places = SmallVec<[(u32, u32); 2]>;

/// The folded terms of one attribute on one shelf.
pub(crate) type Drawer = HashMap<SmolStr, Places>;

/// For the folded name of each attribute, a drawer on each shelf.
pub(crate) struct Draft(Vec<(String, [Drawer; 3])>);

impl Draft {
    pub(super) fn new(events: &[Event]) -> Self {
        let (mut fields, mut term) = (Vec::<(String, [Drawer; 3])>::new(), String::new());
        let (mut by_name, mut by_folded) = (HashMap::default(), HashMap::default());
        for (number, event) in (0..).zip(events) {
            let mut position = 0;
            for (name, text) in texts_of(event) {
                let field = *by_name.entry(name).or_insert_with(|| {
                    *by_folded.entry(folded(name)).or_insert_with_key(|name: &String| {
                        fields.push((name.clone(), Default::default()));
                        fields.len() - 1
                    })
                });
                terms_of(text, |shelf, text| {
                    term.clear();
                    push_folded(text, &mut term);
                    position += u32::from(shelf == Shelf::Words);
                    let (drawer, place) =
                        (&mut fields[field].1[shelf as usize], (number, position));
                    match drawer.get_mut(term.as_str()) {
                        Some(places) => places.push(place),
                        None => drop(drawer.insert(term.as_str().into(), [place][..].into())),
                    }
                });
                position = position.wrapping_add(GAP as u32);
            }
        }
        Self(fields)
    }

    /// Those of a shelf that have any term, each with its attribute.
    pub(crate) fn drawers(&self, shelf: Shelf) -> impl Iterator<Item = (&str, &Drawer)> {
        self.0.iter().map(move |it| (&*it.0, &it.1[shelf as usize])).filter(|it| !it.1.is_empty())
    }
}
