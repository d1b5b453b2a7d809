//! Writes matches, events and SPARQL results in the formats that people and programs read.
//!
//! ```
//! use fyke::model::Term;
//! use fyke::output::{Format, Writer};
//!
//! let mut writer = Writer::for_rows(Vec::new(), Format::Csv, &["speed".into()], &[])?;
//! writer.write_row(&[Some(Term::from(42))])?;
//! assert_eq!(writer.finish()?, b"speed\r\n42\r\n");
//! # Ok::<(), std::io::Error>(())
//! ```

mod csv;
mod format;
mod graphs;
mod layout;
mod relay;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod turtle;
mod writer;

pub use format::{Format, UnknownFormat};
pub use writer::{Writer, write_boolean};

/// Prefix names and their IRIs, which shorten IRIs in tables, TriG and Turtle.
pub type Prefixes = [(String, String)];
