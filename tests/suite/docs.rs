//! The README's example runs as written, and the queries in the reference are the tested ones.

use std::fs;
use std::process::Command;

/// The insides of a page's fenced blocks of one language.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let opened =
        text.split(&format!("```{language}\n")).skip(1).map(String::from).collect::<Vec<_>>();
    opened.iter().map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[test]
fn the_readme_example_prints_what_it_shows() {
    let script = blocks("README.md", "sh").concat().replace("\\\n", "");
    let arguments =
        script.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_fyke"))
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), blocks("README.md", "text")[0]);
}

#[test]
fn the_queries_in_the_reference_are_the_tested_files() {
    let files =
        ["overheating", "recipes/episode", "recipes/rises", "recipes/silence", "recipes/deadline"];
    let without_title = |name| {
        fs::read_to_string(format!("queries/{name}.fyke"))
            .unwrap()
            .split_once('\n')
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(blocks("docs/language.md", "sparql"), files.map(without_title));
}
