//! The limits on input. Each is far above real use, and keeps memory bounded on any bytes.

/// A line, a TriG statement or graph, a table row or a JSON record.
pub const RECORD_BYTES: usize = 64 << 20;
/// A document of RDF/XML, which is read whole.
pub const XML_BYTES: usize = 512 << 20;
/// An IRI or a literal.
pub const TERM_BYTES: usize = 8 << 20;
/// The triples of one event.
pub const EVENT_TRIPLES: usize = 1_000_000;
/// Brackets, triple terms or JSON values inside one another.
pub const NESTING: usize = 64;
/// How many times its own size a compressed file may unpack to, past [`FREELY_UNPACKED_BYTES`].
pub const UNPACKING_RATIO: u64 = 800;
/// What a compressed file may unpack to at any ratio.
pub const FREELY_UNPACKED_BYTES: u64 = 256 << 20;

/// A limit that some input passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    /// See [`RECORD_BYTES`].
    #[error(
        "the record that starts here passes the limit of {} MiB; look for a missing line end, \
         quote or bracket, or split it",
        RECORD_BYTES >> 20
    )]
    Record,
    /// See [`XML_BYTES`].
    #[error("RDF/XML is read whole, up to a limit of {} MiB; convert it to Turtle", XML_BYTES >> 20)]
    Xml,
    /// XML entities that stand for far more than the document.
    #[error("its entities pass the limit: they expand to many times the document's size")]
    Entities,
    /// See [`TERM_BYTES`].
    #[error("a term passes the limit of {} MiB", TERM_BYTES >> 20)]
    Term,
    /// See [`EVENT_TRIPLES`].
    #[error("the event that starts here passes the limit of {EVENT_TRIPLES} triples")]
    Event,
    /// See [`NESTING`].
    #[error("nesting passes the limit of {NESTING} levels")]
    Nesting,
    /// See [`UNPACKING_RATIO`].
    #[error(
        "decompression passes the limit of {UNPACKING_RATIO} times the file's size; if you trust \
         the file, unpack it first"
    )]
    Unpacking,
}
