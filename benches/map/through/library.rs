//! Through the library, on one thread.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use fyke::archive::{self, Archive, Policy, Recorder, Replay, Snapshot, Span};
use fyke::enrich::{Entailment, Knowledge};
use fyke::model::Event;
use fyke::output::Writer;
use fyke::{Engine, Functions, Keep, QueryText, Settings};
use rayon::prelude::*;

use crate::inputs::{self, Inputs};
use crate::job::{Job, Mode, Run, UNTIL};
use crate::syntax::Syntax;
use crate::workload::Packing;

/// How many events are pushed before the results are taken.
const BATCH: usize = 4096;

/// The events are parsed beforehand, unless it is their format that the job is about.
pub fn run(job: &Job, inputs: &mut Inputs) -> Run {
    let workload = job.workload();
    match job.mode {
        Mode::Sparql => sparql(&job.queries[0], &inputs.archive(job)),
        Mode::Replay => {
            let replay = Replay::open(&inputs.archive(job), Span::ALL).unwrap();
            let batches = || replay.events(&[], None).unwrap();
            drive(job, || batches().flat_map(|batch| batch.unwrap().events))
        }
        _ => match workload.map(|workload| (workload, workload.syntax, workload.packing)) {
            Some((workload, Syntax::NQuads, Packing::None)) => {
                let numbers = (0..workload.events).into_par_iter();
                let events: Vec<_> = numbers.map(|number| workload.event(number)).collect();
                drive(job, || events)
            }
            Some(_) => {
                let path = inputs.path(job);
                drive(job, || inputs::read(job, path))
            }
            None => {
                let events = inputs::read(job, inputs.path(job));
                drive(job, || events)
            }
        },
    }
}

pub fn engine(job: &Job, keep: Keep) -> Engine {
    let mut builder = Knowledge::builder(Entailment::default(), &Functions::default());
    builder.knowledge_text("knowledge.ttl", &job.knowledge).unwrap();
    builder.rules_text("rules.rq", &job.rules).unwrap();
    let knowledge = builder.build().unwrap();
    let mut engine = Engine::new(Settings { knowledge, keep, ..Settings::default() });
    for (number, query) in job.queries.iter().enumerate() {
        let text = QueryText::new(format!("q{number}"), query);
        engine.register(&text).unwrap_or_else(|error| panic!("{error}"));
    }
    engine.preparer();
    engine
}

fn drive<I: IntoIterator<Item = Event>>(job: &Job, events: impl FnOnce() -> I + Send) -> Run {
    let policy: Option<Policy> =
        if let Mode::Archive(keep) = job.mode { keep.parse().ok() } else { None };
    let mut engine = engine(job, policy.as_ref().map_or(Keep::Nothing, Policy::keep));
    let folder = tempfile::tempdir().unwrap();
    on_one_thread(|| {
        let mut recorder = policy.map(|policy| {
            Recorder::new(Archive::create(&folder).unwrap(), policy, &mut engine).unwrap()
        });
        let shapes: Vec<_> = engine.shapes().cloned().collect();
        let mut writer = Writer::for_matches(std::io::sink(), job.output, &shapes).unwrap();
        let (mut results, mut recorded) = (0, Vec::new());
        let mut take = |engine: &mut Engine| {
            recorder
                .iter_mut()
                .for_each(|recorder| recorder.collect(engine, &mut recorded).unwrap());
            for found in recorded.drain(..).chain(engine.results()) {
                writer.write_match(&found).unwrap();
                results += 1;
            }
        };
        let began = Instant::now();
        for (count, event) in (1..).zip(events()) {
            engine.push(event).unwrap();
            if count % BATCH == 0 {
                take(&mut engine);
            }
        }
        engine.advance(UNTIL.parse().unwrap());
        engine.finish();
        take(&mut engine);
        recorder.iter_mut().for_each(|recorder| recorder.commit(&mut engine, &[]).unwrap());
        Run { time: began.elapsed(), results, memory: None }
    })
}

fn sparql(query: &str, folder: &Path) -> Run {
    let query = archive::Query::parse(&QueryText::new("q0", query), &Functions::default()).unwrap();
    on_one_thread(|| {
        let (began, mut results) = (Instant::now(), 0);
        let count = |answer: archive::Answer<'_>| {
            results += u64::from(matches!(answer, archive::Answer::Row(_)));
            ControlFlow::Continue(())
        };
        query.run(&Snapshot::open(folder).unwrap(), archive::Limits::default(), count).unwrap();
        Run { time: began.elapsed(), results, memory: None }
    })
}

fn on_one_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(work)
}
