//! The `.fyke` query language: from text to syntax trees whose leaves are SPARQL's algebra.
//!
//! Fyke's own grammar is parsed here. The SPARQL inside it goes to `spargebra`, after Fyke's
//! extensions have been lowered to plain SPARQL, token by token.

mod cursor;
mod diagnostic;
pub mod lexer;
mod parse;
mod pretty;
mod reference;
mod relation;
mod size;
mod sparql;
pub mod syntax;

pub use self::diagnostic::{Diagnostic, QueryText, Span, closest};
pub use self::parse::parse;
pub use self::pretty::Printer;
pub use self::reference::Reference;
pub use self::relation::Relation;
pub use self::size::check_size;
#[cfg_attr(not(feature = "archive"), allow(unused_imports))]
pub use self::sparql::parse_sparql;

/// The result of a step of compilation.
pub type Result<T> = std::result::Result<T, Diagnostic>;
