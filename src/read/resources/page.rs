//! What a page of a Linked Data Event Stream says of itself and of the other pages.

use std::collections::HashMap;

use super::Resources;
use super::ldes::{LDES, TREE, is_membership};
use crate::model::{Term, Time};
use crate::read::piece::Piece;
use crate::read::source::Source;
use crate::read::{Input, Options, ReadError, TimePath};

#[derive(Default)]
pub(crate) struct Page {
    /// The first page of each way through the stream.
    pub views: Vec<String>,
    /// The pages that it leads to, each with the earliest time of its members if that is known.
    pub links: Vec<(String, Option<Time>)>,
    pub has_members: bool,
    pub is_immutable: bool,
    pub time_path: Option<TimePath>,
}

impl Page {
    /// Reads the default graph of the page at `url`. It fails if there is nothing but mistakes.
    pub fn read(input: &Input, url: &str, options: &Options) -> Result<Self, ReadError> {
        let (mut page, mut notes, mut document) = (Self::default(), Vec::new(), None);
        for chunk in Source::new(input, options)?.chunks() {
            let (chunk, mut mistake) = (chunk?, None);
            chunk.parse(&mut |piece| match piece {
                Piece::Note(note) => notes.push(note),
                Piece::Rejected(reject) => _ = mistake.get_or_insert(reject),
                _ => {}
            });
            if let Some(reject) = mistake.filter(|_| notes.is_empty()) {
                let reason = format!("line {}: {}", reject.line, reject.reason);
                return Err(ReadError::Unusable { file: reject.file, reason });
            }
            document = Some(chunk.document.clone());
        }
        let (mut nodes, mut values, mut floors) = (Vec::new(), HashMap::new(), Vec::new());
        for triple in notes.iter().map(|note| &note.triple) {
            let (subject, object) = (&triple.subject, &triple.object);
            page.has_members |= is_membership(triple);
            match local_name(&triple.predicate).or_else(|| local_name(object)) {
                Some("view") => page.views.extend(object.as_iri().map(String::from)),
                Some("node") => nodes.extend(object.as_iri().map(|iri| (subject, iri))),
                Some("value") => _ = values.insert(subject, object.as_timestamp()),
                Some("GreaterThanRelation" | "GreaterThanOrEqualToRelation") => {
                    floors.push(subject)
                }
                Some("immutable") if subject.as_iri() == Some(url) => {
                    page.is_immutable = object.as_boolean() == Some(true);
                }
                _ => {}
            }
        }
        let floor = |relation| Some((relation, (*values.get(relation)?)?.time()));
        let floors: HashMap<_, _> = floors.into_iter().filter_map(floor).collect();
        page.links.extend(nodes.iter().map(|(of, iri)| ((*iri).into(), floors.get(of).copied())));
        if let Some(document) = document {
            let (file, mut resources) = (document.name.clone(), Resources::new(document));
            let path = resources.describe(notes).and_then(|()| resources.follow_timestamp_path());
            page.time_path = path.map_err(|cause| ReadError::Io { file, cause })?;
        }
        Ok(page)
    }
}

fn local_name(term: &Term) -> Option<&str> {
    [TREE, LDES].iter().find_map(|namespace| term.as_iri()?.strip_prefix(namespace))
}
