//! Finds where the rules of a file start and end, which the parsers do not tell.

use std::ops::Range;

use crate::language::lexer;

/// How deep brackets may nest. The parsers recurse, so there must be a limit.
pub(super) const DEEPEST: usize = 32;

/// A word, string, IRI or punctuation mark of SPARQL or N3.
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
    /// How many brackets are open around it.
    pub depth: usize,
}

/// All but the comments and the white space. A string that is not closed ends with its line.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut at, mut open) = (0, 0_usize);
    std::iter::from_fn(move || {
        let (span, nesting) = match lexer::tokens(&text[at..]).next()? {
            Ok(token) => (at + token.start..at + token.span().end, token.nesting()),
            Err(unclosed) => {
                let start = at + unclosed.span().start;
                (start..text[start..].find('\n').map_or(text.len(), |length| start + length), 0)
            }
        };
        let outside = open;
        (at, open) = (span.end, open.saturating_add_signed(nesting));
        Some(Token { text: &text[span.clone()], span, depth: open.min(outside) })
    })
}

/// The name in a comment such as `# too-hot` or `# too-hot: over its limit` right above a place.
pub(super) fn name_above(text: &str, at: usize) -> Option<String> {
    let mut above = text[..at].rsplit('\n');
    above.next().filter(|before| before.trim().is_empty())?;
    let comment = above.map_while(|line| line.trim().strip_prefix('#')).last()?;
    let name = comment.split(':').next()?.trim();
    (!name.is_empty() && !name.contains([' ', '#'])).then(|| name.into())
}
