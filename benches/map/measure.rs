//! Turns runs into figures, and checks that the interfaces agree.

use std::time::Duration;

use crate::inputs::{self, Inputs};
use crate::job::{Job, Run};
use crate::through::{command, http, library};

/// The statements of a small input.
const SMALL: u64 = 5000;
/// A job is not repeated once its runs have taken this long.
const ENOUGH: Duration = Duration::from_millis(1200);

pub struct Bench {
    pub inputs: Inputs,
    /// Whether to run each job once, on a fifth of its events.
    pub is_quick: bool,
}

/// What the command line makes of a job.
#[derive(Clone, Copy)]
pub struct Process {
    /// The whole process on the small input.
    pub small: Option<Duration>,
    pub large: Run,
    /// Events a second, start-up apart.
    pub rate: f64,
    pub nanos_a_triple: f64,
}

pub struct Figures {
    /// Events a second.
    pub library: f64,
    pub http: Option<f64>,
    pub process: Process,
}

impl Bench {
    pub fn figures(&mut self, job: &Job) -> Figures {
        let (process, job) = (self.process(job), self.sized(job));
        let library = self.fastest(2, |inputs| library::run(&job, inputs));
        let http = http::run(&job, &mut self.inputs);
        assert!(library.results > 0, "there are no results");
        assert_eq!(
            process.large.results, library.results,
            "the command line and the library differ"
        );
        assert!(http.is_none_or(|http| http.results == library.results), "the server differs");
        let (events, _) = self.size(&job);
        let rate = |run: Run| events / run.time.as_secs_f64();
        Figures { library: rate(library), http: http.map(rate), process }
    }

    /// The rate is that of the events which the large input has more than the small one.
    pub fn process(&mut self, job: &Job) -> Process {
        let job = self.sized(job);
        let (events, triples) = self.size(&job);
        let few = (SMALL as f64 * events / triples).round();
        let small = job.shortened(|_| few as u64).map(|small| self.whole_process(&small).time);
        let large = self.whole_process(&job);
        let rate = match small.filter(|&small| small < large.time) {
            Some(small) => (events - few) / (large.time - small).as_secs_f64(),
            None => events / large.time.as_secs_f64(),
        };
        Process { small, large, rate, nanos_a_triple: 1e9 / rate * events / triples }
    }

    pub fn whole_process(&mut self, job: &Job) -> Run {
        self.fastest(3, |inputs| command::run(job, inputs))
    }

    /// Events a second through the library.
    pub fn library_rate(&mut self, job: &Job) -> f64 {
        let job = self.sized(job);
        let run = self.fastest(3, |inputs| library::run(&job, inputs));
        assert!(run.results > 0, "there are no results");
        self.size(&job).0 / run.time.as_secs_f64()
    }

    pub fn sized(&self, job: &Job) -> Job {
        job.shortened(|events| if self.is_quick { events / 5 } else { events })
            .unwrap_or(job.clone())
    }

    /// The events and their statements, of which one is each event's time.
    fn size(&mut self, job: &Job) -> (f64, f64) {
        if let Some(workload) = job.workload() {
            return (workload.events as f64, (workload.events * workload.triples) as f64);
        }
        let events = inputs::read(job, self.inputs.path(job));
        let triples: usize = events.iter().map(|event| event.triples().len() + 1).sum();
        (events.len() as f64, triples as f64)
    }

    /// Whatever else the machine does can only slow a run down, so the fastest says the most.
    fn fastest(&mut self, most: usize, mut run: impl FnMut(&mut Inputs) -> Run) -> Run {
        let mut runs = vec![run(&mut self.inputs)];
        while !self.is_quick
            && runs.len() < most
            && runs.iter().map(|run| run.time).sum::<Duration>() < ENOUGH
        {
            runs.push(run(&mut self.inputs));
        }
        runs.into_iter().min_by_key(|run| run.time).unwrap()
    }
}
