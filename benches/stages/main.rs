//! Benchmarks of each stage, as one program so that they link once.
#![allow(missing_docs, reason = "criterion's macros make public items")]

mod archive;
mod enrich;
mod patterns;
mod read;
mod windows;
mod workload;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

criterion::criterion_group!(
    stages,
    read::bench,
    enrich::bench,
    archive::bench,
    patterns::bench,
    windows::bench
);
criterion::criterion_main!(stages);
