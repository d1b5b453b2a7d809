//! What was loaded and not applied.

use std::collections::BTreeMap;
use std::fmt;

/// How many examples stand for a group.
const EXAMPLES: usize = 3;

/// The axioms, imports and rules that have no effect, grouped by the reason. `Display` lists them.
#[derive(Clone, Debug, Default)]
pub struct Report {
    groups: BTreeMap<String, Vec<String>>,
}

impl Report {
    /// Whether everything was applied.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Each reason, with all that it holds for.
    pub fn groups(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.groups.iter().map(|(reason, items)| (reason.as_str(), items.as_slice()))
    }

    pub(super) fn add(&mut self, reason: impl Into<String>, item: impl ToString) {
        self.groups.entry(reason.into()).or_default().push(item.to_string());
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not applied:")?;
        for (reason, items) in self.groups() {
            let mut examples: Vec<_> = Vec::new();
            for item in items {
                if examples.len() <= EXAMPLES && !examples.contains(&item.as_str()) {
                    examples.push(item.as_str());
                }
            }
            if let Some(further) = examples.get_mut(EXAMPLES) {
                *further = "...";
            }
            write!(f, "\n{:>7}  {reason}\n{:9}{}", items.len(), "", examples.join(", "))?;
        }
        Ok(())
    }
}
