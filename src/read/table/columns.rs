//! Which column a variable stands for.

use std::path::Path;

use oxrdf::Variable;

use crate::model::Term;

/// The names of a table's columns, and its first rows.
#[derive(Default)]
pub(super) struct Sample {
    pub(super) names: Vec<String>,
    pub(super) rows: Vec<Vec<String>>,
    /// Whether each row names its own cells, as JSON does, and so may spell a name its own way.
    pub(super) is_sparse: bool,
}

/// Where a variable gets its value.
pub(super) enum Feeder {
    Column(usize),
    Constant(Term),
    RowNumber,
    Nothing,
}

impl Feeder {
    /// The value that does not come from a cell, for the record with this `number`.
    pub(super) fn value(&self, number: u64) -> Option<Term> {
        match self {
            Self::Constant(term) => Some(term.clone()),
            Self::RowNumber => Some((number as i64).into()),
            Self::Column(_) | Self::Nothing => None,
        }
    }
}

/// The letters and digits that SPARQL allows in a variable.
pub(super) fn is_name_character(character: char) -> bool {
    match character {
        '\u{80}'..'À' | '\u{300}'..'\u{370}' | '\u{2190}'..'\u{2c00}' => false,
        _ => character.is_alphanumeric(),
    }
}

/// A name without its case, spaces and punctuation.
pub(super) fn simplify(name: &str) -> String {
    name.chars()
        .flat_map(char::to_lowercase)
        .filter(|&character| is_name_character(character))
        .collect()
}

/// The name that a column has by its place.
pub(super) fn column_alias(index: usize) -> String {
    format!("column{}", index + 1)
}

impl Sample {
    /// The cells of a column that are not empty.
    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows
            .iter()
            .filter_map(move |row| row.get(column))
            .map(String::as_str)
            .filter(|cell| !cell.is_empty())
    }

    /// The columns with this simplified name.
    fn columns(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(move |&column| simplify(&self.names[column]) == name)
    }

    /// Whether several different columns have this simplified name.
    pub(super) fn has_rivals(&self, name: &str) -> bool {
        let columns: Vec<_> = self.columns(name).collect();
        let has_two = |row: &Vec<String>| {
            columns
                .iter()
                .filter(|&&column| row.get(column).is_some_and(|cell| !cell.is_empty()))
                .count()
                > 1
        };
        columns.len() > 1 && (!self.is_sparse || self.rows.iter().any(has_two))
    }

    pub(super) fn feeder(&self, variable: &Variable, file: &str) -> Result<Feeder, String> {
        let name = simplify(variable.as_str());
        let mut columns: Vec<_> = self.columns(&name).collect();
        let exact: Vec<_> = columns
            .iter()
            .copied()
            .filter(|&column| self.names[column] == variable.as_str())
            .collect();
        if exact.len() == 1 {
            columns = exact;
        } else if !self.has_rivals(&name) {
            columns.truncate(1);
        }
        Ok(match (&columns[..], name.as_str()) {
            (&[column], _) => Feeder::Column(column),
            (&[first, second, ..], _) => {
                return Err(format!(
                    "{variable} could be {:?} or {:?}; write ?{} or ?{} in the mapping",
                    self.names[first],
                    self.names[second],
                    column_alias(first),
                    column_alias(second)
                ));
            }
            (_, "file" | "filename") => Feeder::Constant(
                Term::string(&Path::new(file).file_name().unwrap_or_default().to_string_lossy())
                    .pin(),
            ),
            (_, "rownum") => Feeder::RowNumber,
            _ => (0..self.names.len())
                .find(|&column| column_alias(column) == name)
                .map_or(Feeder::Nothing, Feeder::Column),
        })
    }

    /// Says that no `column` has the variable's name, and which names there are.
    pub(super) fn lacks(&self, variable: &Variable, column: &str) -> String {
        let wanted = simplify(variable.as_str());
        let likeness =
            |name: &&String| (strsim::jaro_winkler(&simplify(name), &wanted) * 100.0) as u8;
        let hint = match self.names.iter().max_by_key(likeness).filter(|name| likeness(name) > 85) {
            Some(name) => format!("did you mean {name:?}?"),
            None => format!("there are {}", self.listed_names()),
        };
        format!("the mapping uses {variable}, but no {column} has that name; {hint}")
    }

    pub(super) fn listed_names(&self) -> String {
        const MOST: usize = 40;
        let shown = |(column, name): (usize, &String)| {
            if name.is_empty() {
                column_alias(column)
            } else {
                format!("{:?}", format!("{name:.60}"))
            }
        };
        let mut names: Vec<_> = self.names.iter().enumerate().take(MOST).map(shown).collect();
        names.extend((self.names.len() > MOST).then(|| "…".into()));
        names.join(", ")
    }
}
