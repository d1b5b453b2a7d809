//! `fyke infer`: what follows from data, knowledge and rules.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use fyke::enrich::Explainer;
use fyke::model::Triple;
use fyke::output::{Format, Writer};

use crate::knowledge::KnowledgeArgs;
use crate::output::{OutputArgs, spare_inputs};
use crate::text::{counted, printable};

/// Print the triples that follow from data, knowledge and rules, with counts and time per rule
#[derive(clap::Args)]
#[command(mut_arg("format", |format| format.help("How to write the triples [default: by the extension of --output, else turtle]")))]
pub struct Infer {
    /// Data: RDF files or folders, all taken as one graph
    #[arg(value_name = "FILE", required_unless_present_any = ["knowledge", "rules"])]
    files: Vec<PathBuf>,
    /// Print the asserted triples too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    knowledge: KnowledgeArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Infer {
    pub fn run(self) -> miette::Result<ExitCode> {
        spare_inputs("--output", self.output.path(), &self.files)?;
        let began = Instant::now();
        let explainer = self.knowledge.explain(&self.files)?;
        let knowledge = explainer.knowledge();
        let mut triples: Vec<Triple> =
            explainer.inferred().filter(|triple| triple.is_rdf()).cloned().collect();
        let (asserted, inferred) =
            (knowledge.asserted().count(), counted(triples.len() as u64, "triple"));
        let summary = format!("{inferred} inferred from {asserted} in {:.1?}", began.elapsed());
        triples.extend(knowledge.asserted().filter(|triple| self.all && triple.is_rdf()).cloned());
        triples.sort_by(|a, b| (&a.subject, &a.predicate).cmp(&(&b.subject, &b.predicate)));

        let prefixes: Vec<_> =
            knowledge.prefixes().iter().map(|(name, iri)| (name.into(), iri.into())).collect();
        let (sink, format) = (self.output.sink()?, self.output.format_or(Format::Turtle));
        let write = || {
            let mut writer = Writer::for_triples(sink, format, &prefixes)?;
            writer.write_triples(&triples)?;
            writer.finish()?.finish()
        };
        write().map_err(|error| self.output.error(error))?;
        report(&explainer);
        eprintln!("{summary}");
        Ok(ExitCode::SUCCESS)
    }
}

/// Lists the built-in rules that inferred something, and all the user's own.
fn report(explainer: &Explainer) {
    let mut rules = explainer.rules();
    rules.retain(|usage| usage.triples > 0 || !usage.is_built_in);
    rules.sort_by_key(|usage| Reverse(usage.triples));
    if !rules.is_empty() {
        eprintln!("{:>9} {:>9}  rule", "triples", "ms");
    }
    for usage in rules {
        let (time, rule) = (usage.time.as_secs_f64() * 1e3, printable(&usage.rule.to_string()));
        let remark = if usage.has_fired { "" } else { ", which never fired" };
        eprintln!("{:>9} {time:>9.2}  {rule}{remark}", usage.triples);
    }
}
