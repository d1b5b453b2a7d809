//! `REGEX` and `REPLACE`. Oxigraph would compile the pattern again on every call.

use std::cell::RefCell;

use hashbrown::HashMap;
use regex::{Regex, RegexBuilder};

use super::shortcuts::{like, text};
use crate::model::Term;

/// How many patterns that are not constants a thread remembers, and the bytes that each may take.
const MOST_KEPT: usize = 512;
const LARGEST_KEPT: usize = 1 << 17;

/// By the pattern and the flags. `None` leaves a pattern to the library.
type Kept = HashMap<(Term, Option<Term>), Option<Pattern>>;

thread_local! {
    static KEPT: RefCell<Kept> = RefCell::default();
}

/// The flags are kept so that `Debug` tells plans apart.
#[derive(Debug)]
pub(in crate::plan) struct Pattern {
    regex: Regex,
    _flags: String,
}

impl Pattern {
    /// Compiles a pattern with XPath's flags.
    pub fn new(pattern: &str, flags: &str) -> Result<Self, String> {
        Self::build(pattern, flags, None)
    }

    fn build(pattern: &str, flags: &str, largest: Option<usize>) -> Result<Self, String> {
        if let Some(flag) = flags.chars().find(|&flag| !"smixq".contains(flag)) {
            return Err(format!("`{flag}` is not one of the flags s, m, i, x and q"));
        }
        let pattern = if flags.contains('q') { &regex::escape(pattern) } else { pattern };
        let mut builder = RegexBuilder::new(pattern);
        builder.dot_matches_new_line(flags.contains('s')).multi_line(flags.contains('m'));
        builder.case_insensitive(flags.contains('i')).ignore_whitespace(flags.contains('x'));
        if let Some(bytes) = largest {
            builder.size_limit(bytes).dfa_size_limit(bytes);
        }
        let regex = builder.build().map_err(|error| {
            let message = error.to_string();
            message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        Ok(Self { regex, _flags: flags.into() })
    }

    /// `REPLACE` if there is a replacement, and else `REGEX`.
    pub(super) fn apply(&self, subject: &Term, replacement: Option<&Term>) -> Option<Term> {
        let text = text(subject)?;
        Some(match replacement {
            Some(replacement) => {
                like(subject, &self.regex.replace_all(text, replacement.as_string()?))
            }
            None => self.regex.is_match(text).into(),
        })
    }
}

/// The same as [`Pattern::apply`], for a pattern that comes from the knowledge or an event.
pub(super) fn apply(
    subject: &Term,
    pattern: &Term,
    replacement: Option<&Term>,
    flags: Option<&Term>,
) -> Option<Term> {
    let (source, letters) = (pattern.as_string()?, flags.map_or(Some(""), Term::as_string)?);
    if source.len() + letters.len() > LARGEST_KEPT {
        return None;
    }
    KEPT.with_borrow_mut(|kept| {
        if kept.len() > MOST_KEPT {
            kept.clear();
        }
        let build = || Pattern::build(source, letters, Some(LARGEST_KEPT)).ok();
        let known = kept.entry((pattern.clone(), flags.cloned())).or_insert_with(build);
        known.as_ref()?.apply(subject, replacement)
    })
}
