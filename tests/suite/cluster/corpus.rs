//! Every case of the corpus and of the test files, in one, two and three processes.

use std::path::Path;

use fyke::testing::{Runner, export};

use super::{Site, words};

fn test_files(folder: &str) {
    let (site, mut count) = (Site::new(), 0);
    for file in Runner::find(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap() {
        for (name, arguments) in export(&file, &site.path(file.file_stem().unwrap())).unwrap() {
            eprintln!("{}: {name}", file.display());
            count += site.compare(&[1, 2, 3], &arguments).0.len();
        }
    }
    assert!(count > 100, "only {count} lines of results");
}

#[test]
fn the_examples() {
    test_files("queries");
}

#[test]
fn windows_and_queries_that_feed_queries() {
    test_files("tests/suite/windows");
}

#[test]
fn patterns() {
    let (site, mut count) = (Site::new(), 0);
    for (name, files, options) in crate::patterns::corpus::as_commands() {
        eprintln!("{name}");
        files.iter().for_each(|(file, text)| site.write(file, text));
        count += site.compare(&[1, 2, 3], &words(&options)).0.len();
    }
    assert!(count > 100, "only {count} lines of results");
}
