//! Decodes the next blocks of a list while one is being read.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use super::page::Page;
use super::{Going, Reader};
use crate::archive::error::Result;
use crate::archive::job::Jobs;
use crate::archive::record::Record;

/// A block's index, and its records.
type Decoded = (u32, Result<Arc<Vec<Record>>>);

pub(super) struct Ahead<'a> {
    reader: &'a Reader,
    blocks: &'a [u32],
    jobs: Jobs<Decoded>,
    /// Where in the list the next job is looked for.
    next: usize,
}

impl<'a> Ahead<'a> {
    pub fn new(reader: &'a Reader, blocks: &'a [u32]) -> Self {
        Self { reader, blocks, jobs: Jobs::default(), next: 0 }
    }

    /// The page for a place in the list, which was not in the cache.
    pub fn load(&mut self, at: usize) -> Going<Arc<Page>> {
        let (reader, wanted) = (self.reader, self.blocks[at]);
        loop {
            if let Some((index, records)) = self.decode(at) {
                let page = reader.keep(index, reader.budget.or_stop(records)?);
                reader.budget.check()?;
                if index == wanted {
                    return Continue(page);
                }
            }
            // Another thread may have decoded it meanwhile.
            if let Some(page) = reader.cache().get(wanted) {
                return Continue(page);
            }
        }
    }

    /// Keeps what was under way, since a probe that stops early may well be made again.
    pub fn finish(mut self) {
        while let Some((index, Ok(records))) = self.jobs.finish() {
            self.reader.keep(index, records);
        }
    }

    /// The oldest job's block, or if there is no job, the first from `at` on that the cache lacks.
    fn decode(&mut self, at: usize) -> Option<Decoded> {
        if self.jobs.len() == 0 {
            let block = &self.reader.blocks[self.blocks[at] as usize];
            if self.blocks.len() == 1 || block.segment().is_none() {
                return Some((self.blocks[at], block.records(&self.reader.projection)));
            }
            self.next = at;
        }
        self.start_jobs();
        let decoded = self.jobs.finish()?;
        self.start_jobs();
        Some(decoded)
    }

    fn start_jobs(&mut self) {
        while !self.jobs.is_full()
            && let Some(&index) = self.blocks.get(self.next)
        {
            self.next += 1;
            if !self.reader.cache().has(index) {
                let block = self.reader.blocks[index as usize].clone();
                let projection = self.reader.projection.clone();
                self.jobs.start(move || (index, block.records(&projection)));
            }
        }
    }
}
