//! `oxttl`'s TriG parser, for directives and for the statements that `terse` leaves to it.

use std::fmt::Write;
use std::sync::Arc;

use memchr::memchr;
use oxrdf::Quad;
use oxttl::trig::{LowLevelTriGParser, TriGParser};

use super::BASE;
use super::statements::Statement;
use super::terse::Prefixes;

/// The prefixes and the base that are in force at some place.
#[derive(Clone)]
pub(super) struct Prologue {
    /// Lenient, since `Terms` validates each IRI once rather than at every use.
    parser: TriGParser,
    prefixes: Arc<Prefixes>,
    pub(super) text: Arc<str>,
}

impl Prologue {
    fn of(parser: &LowLevelTriGParser) -> Self {
        let mut prefixes: Vec<_> = parser.prefixes().collect();
        prefixes.sort_unstable();
        let mut prologue = Self::based_on(parser.base_iri().unwrap_or(BASE));
        let (mut text, mut valid) = (prologue.text.to_string(), Prefixes::new());
        for (name, iri) in prefixes {
            if oxiri::Iri::parse(iri).is_ok() {
                prologue.parser = prologue.parser.with_prefix(name, iri).unwrap_or_default();
                valid.insert(format!("{name}:").into(), iri.into());
                _ = writeln!(text, "PREFIX {name}: <{iri}>");
            }
        }
        Self { text: text.into(), prefixes: valid.into(), ..prologue }
    }

    pub(super) fn based_on(base: &str) -> Self {
        Self {
            parser: TriGParser::new().lenient().with_base_iri(base).unwrap_or_default(),
            prefixes: Arc::default(),
            text: if base == BASE { "".into() } else { format!("BASE <{base}>\n").into() },
        }
    }
}

/// A parser that is fed whole statements, and starts afresh after a wrong one.
pub(super) struct Parser {
    inner: LowLevelTriGParser,
    /// `None` since a directive has changed it.
    prologue: Option<Prologue>,
    /// Always up to date, unlike the prologue, which takes long to make.
    pub(super) prefixes: Arc<Prefixes>,
    pub(super) quads: Vec<Quad>,
    bytes_fed: u64,
}

/// What is wrong with a statement, and how far into it.
pub(super) struct Mistake {
    pub(super) reason: String,
    pub(super) at: usize,
}

impl From<String> for Mistake {
    fn from(reason: String) -> Self {
        Self { reason, at: 0 }
    }
}

impl Parser {
    pub(super) fn new(prologue: Prologue) -> Self {
        let inner = prologue.parser.clone().low_level();
        Self {
            inner,
            prefixes: prologue.prefixes.clone(),
            prologue: Some(prologue),
            quads: Vec::new(),
            bytes_fed: 0,
        }
    }

    pub(super) fn prologue(&mut self) -> &Prologue {
        self.prologue.get_or_insert_with(|| Prologue::of(&self.inner))
    }

    /// Leaves the quads of a statement in `self.quads`.
    fn feed(&mut self, text: &[u8]) -> Result<(), Mistake> {
        // A broken escape can swallow a closing quote and leave the lexer waiting in silence.
        // So after any escape, a quad of our own must come out.
        let is_probed = memchr(b'\\', text).is_some();
        let ending: &[u8] = if is_probed { b"\n<x:s> <x:p> <x:o> .\n" } else { b"\n" };
        self.inner.extend_from_slice(text);
        self.inner.extend_from_slice(ending);
        let outcome = self.drain(text.len(), is_probed);
        self.bytes_fed += (text.len() + ending.len()) as u64;
        if outcome.is_err() {
            *self = Self::new(self.prologue().clone());
        }
        outcome
    }

    fn drain(&mut self, length: usize, is_probed: bool) -> Result<(), Mistake> {
        self.quads.clear();
        while let Some(quad) = self.inner.parse_next() {
            self.quads.push(quad.map_err(|error| {
                Mistake {
                    reason: error.message().into(),
                    at: length
                        .min(error.location().start.offset.saturating_sub(self.bytes_fed) as usize),
                }
            })?);
        }
        if is_probed && self.quads.pop().is_none_or(|quad| quad.predicate != "x:p") {
            return Err("an escape is incomplete".to_owned().into());
        }
        Ok(())
    }

    pub(super) fn statement(&mut self, statement: &Statement, bytes: &[u8]) -> Result<(), Mistake> {
        if let Some(flaw) = statement.flaw {
            return Err(flaw.to_string().into());
        }
        let text = &bytes[statement.span.clone()];
        if !statement.is_directive {
            return self.feed(text);
        }
        self.prologue = None;
        self.feed(text)?;
        let start = text.split(|&byte| byte == b':').next().filter(|start| !start.contains(&b'#'));
        let name = start.and_then(|start| start.rsplit(u8::is_ascii_whitespace).next());
        let declared = self.inner.prefixes().find(|(prefix, _)| Some(prefix.as_bytes()) == name);
        match declared.map(|(prefix, iri)| (format!("{prefix}:").into(), iri.into())) {
            Some((prefix, iri)) => _ = Arc::make_mut(&mut self.prefixes).insert(prefix, iri),
            None => self.prefixes = self.prologue().prefixes.clone(),
        }
        Ok(())
    }
}
