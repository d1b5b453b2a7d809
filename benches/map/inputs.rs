//! The files, request bodies and archives that jobs read, each made when it is first needed.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;

use fyke::model::Event;
use fyke::output::Format;
use fyke::read::{Input, Options};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::job::{Data, Job};
use crate::syntax::{self, Syntax};
use crate::workload::{Packing, Workload};

/// How many statements a request has.
const BODY: u64 = 25_000;
/// How many workloads are kept for later jobs.
const KEPT: usize = 4;

pub struct Inputs {
    /// The latest is last.
    made: Vec<Made>,
}

struct Made {
    workload: Workload,
    folder: TempDir,
    bodies: Option<Rc<[Vec<u8>]>>,
}

impl Inputs {
    pub fn new() -> Self {
        Self { made: Vec::new() }
    }

    pub fn path(&mut self, job: &Job) -> PathBuf {
        let workload = match &job.data {
            Data::Real(path, _) => return path.clone(),
            Data::Made(workload) => workload,
        };
        let packed = match workload.packing {
            Packing::Gzip => ".gz",
            Packing::Zstd => ".zst",
            Packing::None | Packing::Shuffled => "",
        };
        let name = format!("events.{}{packed}", workload.syntax.names().0);
        let path = self.made(workload).folder.path().join(name);
        if !path.exists() {
            write(workload, File::create(&path).unwrap()).unwrap();
        }
        path
    }

    /// An archive with all the job's events.
    pub fn archive(&mut self, job: &Job) -> PathBuf {
        let input = self.path(job);
        let (archive, query) = (input.with_file_name("archive"), input.with_file_name("none.fyke"));
        if !archive.exists() {
            std::fs::write(&query, "SELECT * WHERE { SEQ(A) DEFINE A { ?s <urn:none> ?o } }")
                .unwrap();
            let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
            command.arg("run").arg(query).arg("--input").arg(input);
            let made = command.args(["--keep=all", "--archive"]).arg(&archive).output().unwrap();
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        archive
    }

    /// The media type and the bodies of requests that post the job's events in order.
    pub fn bodies(&mut self, job: &Job) -> (&'static str, Rc<[Vec<u8>]>) {
        let Some(workload) = job.workload() else {
            let events = read(job, self.path(job));
            let body = |events: &[Event]| syntax::rdf(Format::Trig, events.iter().cloned());
            return (Syntax::TriG.names().1, events.chunks(BODY as usize / 5).map(body).collect());
        };
        let bodies = &mut self.made(&workload).bodies;
        let bodies = bodies.get_or_insert_with(|| documents(&workload).into());
        (workload.syntax.names().1, bodies.clone())
    }

    fn made(&mut self, workload: &Workload) -> &mut Made {
        let made = match self.made.iter().position(|made| made.workload == *workload) {
            Some(place) => self.made.remove(place),
            None => Made { workload: *workload, folder: TempDir::new().unwrap(), bodies: None },
        };
        self.made.drain(..self.made.len().saturating_sub(KEPT - 1));
        self.made.push_mut(made)
    }
}

pub fn read(job: &Job, path: PathBuf) -> Vec<Event> {
    let mapping = job.mapping().map(|text| text.parse().unwrap());
    let batch =
        fyke::order::read_all(Input::path(path), &Options { mapping, ..Options::default() });
    batch.unwrap().events
}

/// The workload, cut into whole documents.
pub fn documents(workload: &Workload) -> Vec<Vec<u8>> {
    let size = BODY / workload.triples;
    let document =
        |nth| syntax::document(workload, nth * size..workload.events.min((nth + 1) * size));
    (0..workload.events.div_ceil(size)).into_par_iter().map(document).collect()
}

fn write(workload: &Workload, mut file: File) -> std::io::Result<()> {
    // A prime, so that multiplying by it visits every event once.
    let stride = if workload.packing == Packing::Shuffled { 1_618_033 } else { 1 };
    let parts = match (workload.syntax, stride) {
        (Syntax::NQuads, 1) => documents(workload),
        _ => {
            let numbers = (0..workload.events).map(|nth| nth * stride % workload.events);
            vec![syntax::document(workload, numbers)]
        }
    };
    let mut out: Box<dyn Write> = match workload.packing {
        Packing::Gzip => Box::new(flate2::write::GzEncoder::new(&mut file, Default::default())),
        Packing::Zstd => Box::new(zstd::Encoder::new(&mut file, 3)?.auto_finish()),
        Packing::None | Packing::Shuffled => Box::new(&mut file),
    };
    parts.iter().try_for_each(|part| out.write_all(part))
}
