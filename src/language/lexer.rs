//! Tokens, and the limits that keep every later pass quick and shallow.

use super::{Diagnostic, Result, Span};

const MOST_BYTES: usize = 1 << 20;
const DEEPEST: usize = 32;
const MOST_OPERATORS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Iri,
    /// A prefixed name or a blank node label.
    Prefixed,
    Variable,
    Word,
    Number,
    String,
    Language,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn span(&self) -> Span {
        self.start..self.start + self.text.len()
    }

    /// Whether this is the given symbol, or the given keyword in any case.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(text)
    }

    /// 1 for an opening bracket, -1 for a closing one, else 0.
    pub fn nesting(&self) -> isize {
        match (self.kind, self.text) {
            (Kind::Symbol, "(" | "[" | "{") => 1,
            (Kind::Symbol, ")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

/// The span from the first token to the last.
pub fn span_of(tokens: &[Token<'_>]) -> Option<Span> {
    Some(tokens.first()?.start..tokens.last()?.span().end)
}

/// Splits a query into tokens whose brackets match.
pub fn lex(text: &str) -> Result<Vec<Token<'_>>> {
    check_length(text)?;
    let tokens = tokens(text).collect::<Result<Vec<_>>>()?;
    check_brackets(&tokens)?;
    Ok(tokens)
}

/// Refuses SPARQL that is too long or too deep to parse safely. Other mistakes are left to its parser.
pub fn check_size(text: &str) -> Result<()> {
    check_length(text)?;
    let (mut depth, mut operators) = (0, 0);
    tokens(text).map_while(Result::ok).try_for_each(|token| {
        depth += token.nesting();
        check_depth(depth.max(0) as usize, &token)?;
        count_operator(&mut operators, &token)
    })
}

fn check_length(text: &str) -> Result<()> {
    if text.len() <= MOST_BYTES {
        return Ok(());
    }
    Err(Diagnostic::error(&(0..0), "the query is longer than 1 MiB")
        .help("put long lists of values in the knowledge"))
}

fn check_depth(depth: usize, token: &Token<'_>) -> Result<()> {
    if depth <= DEEPEST {
        return Ok(());
    }
    Err(Diagnostic::error(&token.span(), format!("brackets are nested more than {DEEPEST} deep"))
        .help("name inner parts with BIND"))
}

/// Adds a token to a count of those that deepen the algebra, which is walked by recursion.
pub fn count_operator(count: &mut usize, token: &Token<'_>) -> Result<()> {
    *count += usize::from(
        token.kind == Kind::Symbol && "{[.;&|+-*/!<".contains(token.text)
            || token.is("AS")
            || token.is("FILTER"),
    );
    if *count <= MOST_OPERATORS {
        return Ok(());
    }
    let message =
        format!("this part of the query has more than {MOST_OPERATORS} patterns and operators");
    Err(Diagnostic::error(&token.span(), message)
        .help("list alternatives with IN or VALUES, or put them in the knowledge"))
}

pub fn tokens(text: &str) -> impl Iterator<Item = Result<Token<'_>>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        let start = text.len() - rest.len();
        let Some((kind, length)) = measure(rest, rest.chars().next()?) else {
            rest = "";
            return Some(Err(Diagnostic::error(
                &(start..start + 1),
                "this string is never closed",
            )
            .help("end it with the same quote, on the same line")));
        };
        let token = Token { kind, text: &rest[..length], start };
        rest = &rest[length..];
        Some(Ok(token))
    })
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '\u{b7}' | '\u{300}'..='\u{36f}')
}

/// The length of the longest start of `text` whose characters all pass.
fn run(text: &str, passes: impl Fn(char) -> bool) -> usize {
    text.find(|c| !passes(c)).unwrap_or(text.len())
}

fn measure(text: &str, first: char) -> Option<(Kind, usize)> {
    let after = &text[first.len_utf8()..];
    Some(match first {
        '"' | '\'' => (Kind::String, string(text)?),
        '?' | '$' if after.starts_with(is_name) => (Kind::Variable, 1 + run(after, is_name)),
        '@' => (Kind::Language, 1 + run(after, |c| c.is_ascii_alphanumeric() || c == '-')),
        '0'..='9' => (Kind::Number, number(text)),
        '.' if after.starts_with(|c: char| c.is_ascii_digit()) => (Kind::Number, number(text)),
        '<' => match run(after, |c| c > ' ' && !"<>\"{}|^`".contains(c)) {
            length if after[length..].starts_with('>') => (Kind::Iri, length + 2),
            _ => (Kind::Symbol, 1),
        },
        _ if first == ':' || is_name(first) => name(text),
        _ => (Kind::Symbol, first.len_utf8()),
    })
}

fn string(text: &str) -> Option<usize> {
    let quote =
        if text.starts_with("\"\"\"") || text.starts_with("'''") { &text[..3] } else { &text[..1] };
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => drop(characters.next()),
            '\n' if quote.len() == 1 => return None,
            _ if text[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => {}
        }
    }
    None
}

fn number(text: &str) -> usize {
    let digits_after = |at: usize, marks: &[&str]| {
        let lengths = marks.iter().filter_map(|mark| {
            Some((mark.len(), run(text[at..].strip_prefix(mark)?, |c| c.is_ascii_digit())))
        });
        lengths
            .filter(|&(_, digits)| digits > 0)
            .map(|(mark, digits)| at + mark + digits)
            .max()
            .unwrap_or(at)
    };
    digits_after(digits_after(digits_after(0, &[""]), &["."]), &["e", "E", "e+", "E+", "e-", "E-"])
}

fn name(text: &str) -> (Kind, usize) {
    let prefix = run(text, |c| is_name(c) || c == '-' || c == '.');
    if !text[prefix..].starts_with(':') || text[..prefix].ends_with('.') {
        let word = run(text, is_name);
        // The seconds of a duration may have decimals: PT0.5S.
        let decimals = text.starts_with("PT")
            && text[word..]
                .strip_prefix('.')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        return (
            Kind::Word,
            if decimals { word + 1 + run(&text[word + 1..], is_name) } else { word },
        );
    }
    let (mut end, mut escaped) = (prefix, false);
    for (at, c) in text[prefix..].char_indices() {
        if !(escaped || is_name(c) || "-.:%\\".contains(c)) {
            break;
        }
        if escaped || c != '.' {
            end = prefix + at + c.len_utf8();
        }
        escaped = !escaped && c == '\\';
    }
    (Kind::Prefixed, end)
}

fn check_brackets(tokens: &[Token<'_>]) -> Result<()> {
    let closer = |opener: &Token<'_>| match opener.text {
        "(" => ")",
        "[" => "]",
        _ => "}",
    };
    let unclosed = |opener: &Token<'_>| {
        Diagnostic::error(&opener.span(), format!("this `{}` is never closed", opener.text))
            .help(format!("add the `{}` that ends it", closer(opener)))
    };
    let mut open = Vec::new();
    for token in tokens {
        match token.nesting() {
            1 => {
                open.push(token);
                check_depth(open.len(), token)?;
            }
            -1 => match open.pop() {
                Some(opener) if closer(opener) == token.text => {}
                Some(opener) if open.iter().any(|outer| closer(outer) == token.text) => {
                    return Err(unclosed(opener));
                }
                _ => {
                    return Err(Diagnostic::error(
                        &token.span(),
                        format!("this `{}` closes nothing", token.text),
                    )
                    .help("remove it, or add the bracket that opens it"));
                }
            },
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |opener| Err(unclosed(opener)))
}
