//! Turns tests into files and command lines, to run what they are given through the program itself.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf, absolute};

use miette::IntoDiagnostic;

use super::parse;
use super::script::{ENTAILMENTS, Given, Input, Material, Query};
use crate::enrich::{Document, Syntax};
use crate::model::vocab::fyke;
use crate::model::{Event, Term};

/// For each test of a file that has a query: its name, and the arguments of a `fyke run` with its
/// queries, knowledge and events. What the test states in place is written below `folder`.
pub fn export(file: &Path, folder: &Path) -> miette::Result<Vec<(String, Vec<OsString>)>> {
    let script = parse::script(&Document::open(file)?)?;
    let mut commands = Vec::new();
    for test in script.tests.iter().filter(|test| !test.given.queries.is_empty()) {
        let mut command =
            Command { folder: folder.join(test.line.to_string()), arguments: Vec::new() };
        command.fill(&test.given).into_diagnostic()?;
        commands.push((test.name.clone(), command.arguments));
    }
    Ok(commands)
}

/// An event in N-Quads, with its interval and its stream.
pub fn to_nquads(event: &Event) -> String {
    let Event { name, interval, stream, .. } = event;
    let mut notes =
        vec![(&*fyke::START, interval.start.into()), (&*fyke::END, interval.end.into())];
    notes.extend((*stream != *fyke::INPUT).then(|| (&*fyke::STREAM, stream.clone())));
    let mut text = String::new();
    notes.iter().for_each(|(property, value): &(_, Term)| {
        _ = writeln!(text, "{name} {property} {value} .")
    });
    event.asserted().iter().for_each(|triple| _ = writeln!(text, "{triple} {name} ."));
    text
}

struct Command {
    folder: PathBuf,
    arguments: Vec<OsString>,
}

impl Command {
    fn fill(&mut self, given: &Given) -> std::io::Result<()> {
        for query in &given.queries {
            let path = match query {
                Query::Path(path) => absolute(path)?,
                // A query with no name of its own has that of its file.
                Query::Text(text) => {
                    let name = Path::new(text.name()).file_name().unwrap_or_default();
                    self.write(name, text.text())?
                }
            };
            self.arguments.push(path.into());
        }
        for material in &given.knowledge {
            let (option, path) = match material {
                Material::KnowledgePath(path) => ("--knowledge", absolute(path)?),
                Material::RulesPath(path) => ("--rules", absolute(path)?),
                Material::Triples(triples) => {
                    let text: String =
                        triples.iter().map(|triple| format!("{triple} .\n")).collect();
                    ("--knowledge", self.write("knowledge.nt", &text)?)
                }
                Material::Rules(rules, Syntax::Sparql) => {
                    ("--rules", self.write("rules.rq", rules.text())?)
                }
                Material::Rules(rules, _) => ("--rules", self.write("rules.n3", rules.text())?),
            };
            self.option(option, path);
        }
        let are_events =
            |a: &Input, b: &Input| matches!((a, b), (Input::Event(_), Input::Event(_)));
        given.inputs.chunk_by(are_events).try_for_each(|inputs| self.input(inputs))?;
        if given.inputs.is_empty() {
            self.input(&[])?;
        }
        if let Some(until) = given.until {
            self.option("--until", until.to_string());
        }
        if let Some((name, _)) = ENTAILMENTS.iter().find(|(_, it)| given.entailment == Some(*it)) {
            self.option("--entailment", name);
        }
        Ok(())
    }

    /// One file, or some events.
    fn input(&mut self, inputs: &[Input]) -> std::io::Result<()> {
        let mut text = String::new();
        for input in inputs {
            match input {
                Input::Event(event) => text += &to_nquads(event),
                Input::File { path, stream, mapping } => {
                    let stream = stream.as_ref().map(|iri| format!("{iri}=")).unwrap_or_default();
                    let mapping = mapping.iter().map(|path| ("--mapping", path));
                    for (option, path) in [("--input", path)].into_iter().chain(mapping) {
                        self.option(option, format!("{stream}{}", absolute(path)?.display()));
                    }
                    return Ok(());
                }
            }
        }
        self.write("events.nq", &text).map(|path| self.option("--input", path))
    }

    fn option(&mut self, name: &str, value: impl Into<OsString>) {
        self.arguments.extend([name.into(), value.into()]);
    }

    fn write(&self, name: impl AsRef<Path>, text: &str) -> std::io::Result<PathBuf> {
        let folder = self.folder.join(self.arguments.len().to_string());
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(&name), text).map(|()| folder.join(name))
    }
}
