//! The mappings of streams that no input stands for.

use fyke::model::Term;
use fyke::read::Mapping;

use super::ReadArgs;

impl ReadArgs {
    /// Each stream that has a mapping of its own.
    pub fn stream_mappings(&self) -> miette::Result<Vec<(Term, Mapping)>> {
        let mut mappings = Vec::new();
        for stream in self.mapping_files().filter_map(|(stream, _)| stream) {
            mappings.extend(self.mapping(Some(stream))?.map(|own| (Term::iri(stream), own)));
        }
        Ok(mappings)
    }
}
