//! Polled URLs, event streams and webhooks.

use super::site::Site;
use super::*;

const TRIG: &str = "200 OK\r\nContent-Type: application/trig";
const TURTLE: &str = "200 OK\r\nContent-Type: text/turtle";

fn polling(kind: &str, url: &str) -> String {
    format!("[source.web]\ntype = \"{kind}\"\nurl = \"{url}\"\nevery = \"100ms\"\n")
}

#[test]
fn a_polled_document_gives_each_event_once() {
    let site = Site::start();
    let document = |values: std::ops::Range<i64>| {
        let event = |n| format!("[] prov:atTime {} ; :value {n} .\n", Term::from(second(n)));
        PROLOGUE.to_owned() + &String::from_iter(values.map(event))
    };
    site.set("/feed", &[("302 Found\r\nLocation: /latest", "")]);
    site.set(
        "/latest",
        &[("503 Busy", ""), (&format!("{TURTLE}\r\nETag: \"1\""), &document(0..3))],
    );
    let config =
        polling("url", &format!("{}/feed", site.url)) + "headers.Authorization = \"Bearer key\"";
    let mut server = configured(STEADY, &config);
    server.await_values(0..3);
    let is_conditional = |it: &site::Request| it.head.contains("if-none-match: \"1\"");
    until("it asks whether that has changed", || {
        site.requests("/latest").iter().any(is_conditional)
    });

    server.restart();
    site.set("/latest", &[("304 Not Modified", ""), (TURTLE, &document(1..5))]);
    server.await_values(0..5);
    server.await_metric("repeated_total", "web", 2);
    assert!(
        site.requests("/latest").iter().all(|it| it.head.contains("authorization: Bearer key"))
    );
}

#[test]
fn an_event_stream_is_read_in_order_and_only_at_its_origin() {
    let (site, other) = (Site::start(), Site::start());
    let page = |values: &[i64], links: &[&str]| {
        let member = |&n: &i64| {
            let (at, decoy) = (Term::from(second(n)), Term::from(second(-n)));
            format!(
                "</stream> tree:member <m{n}> . <m{n}> :when {at} ; prov:atTime {decoy} ; :value {n} .\n"
            )
        };
        let link = |link: &&str| format!("<> tree:relation [ tree:node <{link}> ] .\n");
        let text = String::from_iter(values.iter().map(member).chain(links.iter().map(link)));
        format!("{PROLOGUE}PREFIX tree: <https://w3id.org/tree#>\n{text}")
    };
    let description = "<> <https://w3id.org/ldes#timestampPath> :when ; tree:view <pages/a> .";
    let immutable = format!("{TURTLE}\r\nCache-Control: public, immutable");
    site.set("/stream", &[(TURTLE, &(page(&[], &[]) + description))]);
    site.set("/pages/a", &[(&immutable, &page(&[3, 2], &["b", "../pages/c", &other.url, "gone"]))]);
    site.set("/pages/b", &[(&immutable, &page(&[0, 1, 2], &["a"]))]);
    site.set("/pages/c", &[(TURTLE, &page(&[4], &[]))]);
    site.set("/pages/gone", &[("410 Gone", "")]);
    let mut server = configured(STEADY, &polling("ldes", &format!("{}/stream", site.url)));
    server.await_values(0..5);

    server.restart();
    let json = serde_json::json!({
        "@context": { "@vocab": "http://example.org/" },
        "@id": "/stream",
        "https://w3id.org/tree#member": { "@id": "m6", "when": second(6).to_string(), "value": 6 },
    });
    site.set("/pages/d", &[("200 OK\r\nContent-Type: application/ld+json", &json.to_string())]);
    site.set("/pages/away", &[(&format!("302 Found\r\nLocation: {}", other.url), "")]);
    site.set("/pages/c", &[(TURTLE, &page(&[4, 5], &["d", "away"]))]);
    server.await_values(0..7);
    server.await_metric("failures_total", "web", 1);
    assert_eq!(server.rows("SELECT ?m { ?m :value 6 }"), [format!("{}/pages/m6", site.url)]);
    assert_eq!(["/pages/a", "/pages/b", "/pages/gone"].map(|it| site.requests(it).len()), [1; 3]);
    assert_eq!((other.requests("/").len(), server.metric("rejected_total", "web")), (0, 0));
}

#[test]
fn a_page_that_fails_is_named_without_the_secrets_of_the_url() {
    let site = Site::start();
    let links = "<> <https://w3id.org/tree#relation> [ <https://w3id.org/tree#node> <b?key=7777777&n=2> ] .";
    site.set("/7777777/a?key=7777777", &[(TURTLE, links)]);
    let server =
        configured(STEADY, &polling("ldes", &format!("{}/7777777/a?key=7777777", site.url)));
    server.await_metric("failures_total", "web", 2);
    let log = server.log();
    assert!(
        log.contains("the page …b?n=2: the answer is 404") && !log.contains("7777777"),
        "{log}"
    );
}

#[test]
fn the_time_that_a_source_is_out_of_touch_is_no_silence() {
    let site = Site::start();
    site.set("/", &[(TRIG, &trig(&[(0, 0)])), ("503 Busy", "")]);
    let server = configured("--max-delay 0s --idle 100ms", &polling("url", &site.url));
    server.await_metric("failures_total", "web", 3);
    site.set("/", &[(TRIG, &trig(&[(0, 0), (1, 1)]))]);
    server.await_values(0..2);
    let clock =
        || server.get("/clock").json(200)["clock"].as_str().unwrap().parse::<Time>().unwrap();
    until("polls that bring nothing move the clock", || clock() > second(1));
}

#[test]
fn a_webhook_gets_every_match_in_order_whatever_fails() {
    let site = Site::start();
    let path = "/hook/7777777";
    site.set(
        path,
        &[
            ("200 OK", ""),
            ("500 Oops", ""),
            ("200 OK", ""),
            ("422 No", "too cold"),
            ("401 Who", ""),
        ],
    );
    let config =
        format!("[sink.hook]\ntype = \"webhook\"\nquery = \"each\"\nurl = \"{}{path}\"", site.url);
    let mut server = configured(STEADY, &config);
    server.put("each", EACH).json(201);
    server.post(&[(0, 0), (1, 1), (2, 2), (3, 3), (4, 4)]);
    until("it is stuck", || site.requests(path).len() > 5);
    let counts = ["up", "passed_total", "rejected_total"].map(|what| server.metric(what, "hook"));
    assert_eq!(counts, [0, 2, 1]);
    assert!(server.rejects()[0]["reason"].as_str().unwrap().ends_with("too cold"));

    server.restart();
    server.await_metric("failures_total", "hook", 2);
    site.set(path, &[("204 Fine", "")]);
    server.await_metric("passed_total", "hook", 2);
    let requests = site.requests(path);
    let mut values = Vec::from_iter(requests.iter().map(|request| value_of(&request.body)));
    values.dedup();
    assert_eq!(values, [0, 1, 2, 3, 4]);
    assert!(
        requests[1].head == requests[2].head && requests[1].head.contains("key: urn:fyke:match:")
    );
    let log = server.log();
    assert!(log.contains("sink hook works again") && !log.contains("7777777"), "{log}");
}

#[cfg(unix)]
#[test]
fn a_match_that_is_under_way_at_sigterm_is_not_sent_again() {
    use std::io::Write;

    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hook.local_addr().unwrap());
    let mut server = configured(
        STEADY,
        &format!(r#"sink.hook = {{ type = "webhook", query = "each", url = "{url}" }}"#),
    );
    server.put("each", EACH).json(201);
    server.post(&[(0, 0), (1, 1)]);
    let next = || {
        let (mut socket, mut lines) = (hook.accept().unwrap().0, String::new());
        while !lines.ends_with("]}") {
            let mut part = [0; 512];
            let length = socket.read(&mut part).unwrap();
            assert!(length > 0, "{lines}");
            lines += str::from_utf8(&part[..length]).unwrap();
        }
        (socket, value_of(lines.lines().last().unwrap().as_bytes()))
    };
    let (mut socket, first) = next();
    server.terminate();
    until("it has begun to stop", || server.attempt("GET /healthz", &[], b"").is_err());
    socket.write_all(b"HTTP/1.1 204 Fine\r\nConnection: close\r\n\r\n").unwrap();
    assert!(server.process.wait().unwrap().success());
    server.restart();
    assert_eq!([first, next().1], [0, 1]);
}

#[test]
fn one_server_can_feed_another() {
    let second = Server::start(STEADY);
    let mut first = configured(STEADY, "");
    first
        .put("copy", "CONSTRUCT { [] :value ?v } WHERE { SEQ(A) DEFINE A { [] :value ?v } }")
        .json(201);
    first.post(&[(0, 0), (1, 1)]);
    let config = format!(
        "[sink.on]\ntype = \"webhook\"\nquery = \"copy\"\nformat = \"trig\"\nstart = \"first\"\nurl = \"http://{}/events\"",
        second.address
    );
    std::fs::write(first.folder.path().join("fyke.toml"), config).unwrap();
    first.restart();
    first.post(&[(2, 2)]);
    second.await_values(0..3);
}

#[test]
fn a_url_is_an_input_as_a_file_is() {
    let (site, folder) = (Site::start(), tempfile::tempdir().unwrap());
    site.set("/data?day=1", &[("302 Found\r\nLocation: /moved", "")]);
    site.set("/moved", &[(TRIG, &trig(&[(60, 2), (0, 1)]))]);
    std::fs::write(folder.path().join("each.fyke"), format!("{PROLOGUE}{EACH}")).unwrap();
    let run = |input: String| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
        command.args(["run", "each.fyke", "--format", "csv", "--input", &input]);
        command.current_dir(&folder).output().unwrap()
    };
    for stream in ["", "urn:fyke:input="] {
        assert_eq!(run(format!("{stream}{}/data?day=1", site.url)).stdout, b"v\r\n1\r\n2\r\n");
    }
    assert_eq!(site.requests("/moved").len(), 2);
    let said = String::from_utf8(run(format!("{}/none?key=7777777", site.url)).stderr).unwrap();
    assert!(said.contains("404") && !said.contains("7777777"), "{said}");
}
