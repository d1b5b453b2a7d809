//! Messages that point at a spot in a query.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use miette::{LabeledSpan, NamedSource, Severity, SourceCode};

/// A range of bytes in a query's text.
pub type Span = Range<usize>;

/// The text of a query, and the name of the file that it came from.
#[derive(Clone, Debug)]
pub struct QueryText(Arc<NamedSource<String>>);

impl QueryText {
    /// `file` appears in messages, and its stem names a query that has no `REGISTER`.
    pub fn new(file: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        Self(Arc::new(NamedSource::new(
            file,
            text.as_ref().trim_start_matches('\u{feff}').to_owned(),
        )))
    }

    /// Reads a file.
    pub fn read(path: impl AsRef<Path>) -> std::io::Result<Self> {
        Ok(Self::new(path.as_ref().to_string_lossy(), std::fs::read_to_string(&path)?))
    }

    /// The file's name.
    pub fn file(&self) -> &str {
        self.0.name()
    }

    /// The text.
    pub fn text(&self) -> &str {
        self.0.inner()
    }
}

/// An error or a warning about a query: what, where, and how to mend it.
///
/// `Display` gives `file:line:column: message`; `miette` can draw the underlined text.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    severity: Severity,
    message: String,
    help: Option<String>,
    span: Span,
    text: Option<QueryText>,
}

impl Diagnostic {
    pub(crate) fn error(span: &Span, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            severity: Severity::Error,
            message: message.into(),
            help: None,
            span: span.clone(),
            text: None,
        }))
    }

    pub(crate) fn warning(span: &Span, message: impl Into<String>) -> Self {
        let mut warning = Self::error(span, message);
        warning.0.severity = Severity::Warning;
        warning
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Names the likely intention in place of other help, if there is one.
    pub(crate) fn suggest(self, name: Option<impl Display>) -> Self {
        match name {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub(crate) fn within(mut self, text: &QueryText) -> Self {
        self.0.text.get_or_insert_with(|| text.clone());
        self
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How to mend it.
    pub fn advice(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The bytes of [`QueryText::text`] that it is about.
    pub fn span(&self) -> Span {
        self.0.span.clone()
    }

    /// The line and column where the span starts, both from 1.
    pub fn position(&self) -> (usize, usize) {
        let before = self
            .0
            .text
            .as_ref()
            .and_then(|text| text.text().get(..self.0.span.start))
            .unwrap_or_default();
        (
            before.matches('\n').count() + 1,
            before.chars().rev().take_while(|&c| c != '\n').count() + 1,
        )
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(text) = &self.0.text {
            let (line, column) = self.position();
            write!(f, "{}:{line}:{column}: ", text.file())?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Diagnostic {}

impl miette::Diagnostic for Diagnostic {
    fn severity(&self) -> Option<Severity> {
        Some(self.0.severity)
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(self.advice()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&*self.0.text.as_ref()?.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(LabeledSpan::underline(self.span()))))
    }
}

/// The known name that a mistyped one is most like, if any is close.
pub fn closest<T: AsRef<str>>(typed: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    let distance = |name: &T| {
        strsim::damerau_levenshtein(&typed.to_lowercase(), &name.as_ref().to_lowercase())
    };
    let tolerance = (typed.chars().count() / 3).min(3);
    known
        .into_iter()
        .filter(|name| {
            name.as_ref().len().abs_diff(typed.len()) <= 8 && distance(name) <= tolerance
        })
        .min_by_key(distance)
}
