//! The manual's examples, run as they are written but for the ports.

use super::*;
use crate::docs::blocks;

fn example(page: &str, language: &str, word: &str) -> String {
    blocks(page, language).into_iter().find(|block| block.contains(word)).unwrap()
}

/// Runs the part of an example after the line that starts the server, and gives what it prints.
fn run(server: &Server, example: &str) -> String {
    let script = example.split_once("&\n").map_or(example, |(_, rest)| rest);
    // A stream of results never ends.
    let script = script.replace("curl -N", "! curl --max-time 1 -N");
    shell(server.folder.path(), &script.replace("localhost:7878", &server.address))
}

#[test]
#[ignore = "needs curl and rdflib"]
fn curl_and_rdflib_work_as_the_manual_shows() {
    let rule = format!("{PROLOGUE}CONSTRUCT {{ ?x a :Limited }} WHERE {{ ?x :limit [] }}");
    let files = [("plant.ttl", &*format!("{PROLOGUE}:press :limit 80 .")), ("faults.rq", &rule)];
    let server = Server::with_files("--max-delay 0s", &files);
    let printed = run(&server, &example("docs/server.md", "sh", "queries/rise"));
    let shown = example("docs/server.md", "text", "urn:fyke:match:");
    assert!(shown.trim().split('…').all(|part| printed.contains(part)), "{printed}");

    assert!(!run(&server, &example("docs/server.md", "sh", "plant.ttl")).contains("error"));
    assert_eq!(server.rows("SELECT ?n { [] a :Limited ; :limit ?n }"), ["90"]);
    let printed =
        run(&server, &format!("python3 <<'.'\n{}.", example("docs/server.md", "python", "rdflib")));
    assert!(printed.starts_with("urn:fyke:match:") && printed.contains("00:00:02"), "{printed}");
}

#[test]
#[ignore = "needs mosquitto"]
fn mosquitto_pub_works_as_the_manual_shows() {
    let broker = Peer::start("exec mosquitto -p PORT", "");
    let port = broker.address.rsplit(':').next().unwrap();
    let example =
        |language| example("docs/connectors.md", language, "plant/").replace("1883", port);
    let server = configured("--max-delay 0s", &example("toml"));
    server.await_metric("up", "plant", 1);
    let printed = run(&server, &example("sh"));
    assert!(printed.contains(r#""rows":[{"celsius":93}]"#), "{printed}");
}
