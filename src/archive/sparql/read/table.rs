//! Solutions that are worked out once and then joined many times.

use std::cell::OnceCell;

use hashbrown::HashMap;

use super::Reader;
use crate::model::{Number, Selector, Term, Triple};
use crate::plan::{Flow, MORE, Triples};

/// A table as the triples `row column value`, where a row is an integer and a column an IRI like `<0>`.
pub(in crate::archive::sparql) struct Table<'a> {
    reader: &'a Reader,
    rows: Vec<Vec<Option<Term>>>,
    /// For each column, the rows of each value.
    indexes: Vec<OnceCell<HashMap<Term, Vec<usize>>>>,
}

impl<'a> Table<'a> {
    pub(in crate::archive::sparql) fn new(
        reader: &'a Reader,
        rows: Vec<Vec<Option<Term>>>,
    ) -> Self {
        Self { reader, indexes: vec![OnceCell::new(); rows.first().map_or(0, Vec::len)], rows }
    }

    fn rows_with(&self, column: usize, value: &Term) -> &[usize] {
        let index = self.indexes[column].get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (row, cells) in self.rows.iter().enumerate() {
                cells[column]
                    .iter()
                    .for_each(|cell| index.entry(cell.clone()).or_default().push(row));
            }
            index
        });
        index.get(value).map_or(&[], Vec::as_slice)
    }
}

fn number(term: &Term) -> Option<usize> {
    if let Number::Integer(number) = term.as_number()? { number.try_into().ok() } else { None }
}

impl Triples for Table<'_> {
    fn matching(
        &self,
        [row, column, value]: Selector<'_>,
        each: &mut dyn FnMut(&Triple) -> Flow,
    ) -> Flow {
        let number_of =
            |column: &Term| column.as_iri()?.parse().ok().filter(|&at| at < self.indexes.len());
        let (Some(predicate), Some(column)) = (column, column.and_then(number_of)) else {
            return MORE;
        };
        let mut offer = |row: usize| match &self.rows[row][column] {
            Some(cell) if value.is_none_or(|value| value == cell) => {
                self.reader.budget.step()?;
                each(&Triple::new((row as i64).into(), predicate.clone(), cell.clone()))
            }
            _ => MORE,
        };
        match (row.and_then(number), value) {
            (Some(row), _) => offer(row),
            (None, Some(value)) => {
                self.rows_with(column, value).iter().copied().try_for_each(offer)
            }
            (None, None) => (0..self.rows.len()).try_for_each(offer),
        }
    }
}
