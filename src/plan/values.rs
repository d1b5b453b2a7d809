//! `VALUES`.

use indexmap::IndexMap;

use super::execute::{Emit, join};
use super::{Flow, Row, Slot};
use crate::model::Term;

/// Up to this many rows, a scan is as quick as a look-up.
const FEW: usize = 4;

/// The rows that have each term.
type Index = IndexMap<Term, Vec<usize>, hashbrown::DefaultHashBuilder>;

#[derive(Debug)]
pub(super) struct Values {
    slots: Vec<Slot>,
    rows: Vec<Vec<Option<Term>>>,
    /// For each column with no `UNDEF`.
    indexes: Vec<(Slot, Index)>,
}

impl Values {
    pub fn new(slots: Vec<Slot>, rows: Vec<Vec<Option<Term>>>) -> Self {
        let index = |(column, &slot): (usize, &Slot)| {
            let mut index = Index::default();
            for (number, row) in rows.iter().enumerate() {
                index.entry(row[column].clone()?).or_default().push(number);
            }
            Some((slot, index))
        };
        Self { indexes: slots.iter().enumerate().filter_map(index).collect(), slots, rows }
    }

    /// Each slot that all rows bind, with its terms.
    pub fn columns(&self) -> impl Iterator<Item = (Slot, Vec<&Term>)> {
        self.indexes.iter().map(|(slot, index)| (*slot, index.keys().collect()))
    }

    pub fn run(&self, row: &mut Row, next: &mut Emit<'_>) -> Flow {
        let mut indexes = self.indexes.iter().filter(|_| self.rows.len() > FEW);
        let fitting = indexes.find_map(|(slot, index)| Some(index.get(row[*slot].as_ref()?)));
        let mut take = |number: usize| {
            let values = self.rows[number].iter().map(Option::as_ref);
            join(self.slots.iter().copied().zip(values), row, next)
        };
        match fitting {
            Some(numbers) => numbers.into_iter().flatten().try_for_each(|&number| take(number)),
            None => (0..self.rows.len()).try_for_each(take),
        }
    }
}
