//! Sources and sinks. Those in `peers` need other programs, and run only with `--ignored`.

#[cfg(feature = "kafka")]
mod kafka;
mod local;
mod peers;
mod site;
mod web;

use std::io::Read;
use std::net::TcpListener;

use super::*;

/// Reports the value of each event.
const EACH: &str = "SELECT ?v WHERE { SEQ(A) DEFINE A { [] :value ?v } }";

fn configured(arguments: &str, config: &str) -> Server {
    Server::with_files(&format!("{arguments} --config fyke.toml"), &[("fyke.toml", config)])
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn value_of(found: &[u8]) -> i64 {
    serde_json::from_slice::<Value>(found).unwrap()["rows"][0]["v"].as_i64().unwrap()
}

impl Server {
    /// A connector's line in the metrics.
    fn metric(&self, what: &str, name: &str) -> u64 {
        let (text, start) = (self.get("/metrics").text(200), format!("fyke_connector_{what}{{"));
        let mut lines = text.lines().filter(|line| line.starts_with(&start));
        let value = lines.find_map(|line| line.split_once(&format!("name=\"{name}\"}} ")));
        value.expect(&text).1.parse().unwrap()
    }

    fn await_metric(&self, what: &str, name: &str, least: u64) {
        until(&format!("{what} of {name} is {least}"), || self.metric(what, name) >= least);
    }

    /// Waits until it has just these values, each once, and none was late.
    #[track_caller]
    fn await_values(&self, expected: impl IntoIterator<Item = i64>) {
        let expected = Vec::from_iter(expected.into_iter().map(|value| value.to_string()));
        let count = |what| self.get("/clock").json(200)[what].as_u64().unwrap() as usize;
        until("the events have come", || count("accepted") + count("late") >= expected.len());
        until("the clock has reached them", || count("waiting") == 0);
        let values = self.rows("SELECT ?v { GRAPH ?event { [] :value ?v } } ORDER BY ?v");
        assert_eq!(
            (values, count("accepted"), count("late")),
            (expected.clone(), expected.len(), 0)
        );
    }

    fn rejects(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.folder.path().join("data/rejected.jsonl"));
        text.unwrap().lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Ends it, and gives its log from where it began to listen.
    fn log(mut self) -> String {
        let mut log = String::new();
        self.process.kill().unwrap();
        self.process.stderr.take().unwrap().read_to_string(&mut log).unwrap();
        log
    }
}

#[test]
fn settings_that_cannot_work_are_refused_without_showing_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let peer = TcpListener::bind("127.0.0.1:0").unwrap();
    let mqtt = r#"type = "mqtt", url = "mqtt://PEER", format = "nq""#;
    let hook = r#"type = "webhook", query = "q""#;
    let kafka = r#"type = "kafka", query = "q", brokers = "PEER", topic = "t""#;
    let unknown = if cfg!(feature = "kafka") { "no property `x`" } else { "--features kafka" };
    for (role, settings, cause) in [
        ("source", r#"type = "pigeon""#.into(), "expected one of `mqtt`"),
        ("source", format!(r#"{mqtt}, topic = "a", topics = "b""#), "unknown field `topics`"),
        ("source", format!(r#"{mqtt}, topic = "a/#/b""#), "source it: `topic`"),
        ("source", format!(r#"{mqtt}, topic = "a", password = 7777777"#), "as \"text\""),
        ("source", format!(r#"{mqtt}, topic = "a", password.env = "FYKE_UNSET""#), "FYKE_UNSET"),
        ("source", format!(r#"{mqtt}, topic = "a", tls.ca = "ca.pem""#), "mqtts://"),
        ("source", format!(r#"{mqtt}, topic = "a", stream = "north""#), "full IRI"),
        ("source", r#"type = "file", path = "events.log""#.into(), "`format`"),
        ("source", r#"type = "tcp", listen = "0.0.0.0:0", format = "nq""#.into(), "loopback"),
        ("source", r#"type = "url", url = "http://PEER", evry = "1s""#.into(), "`evry`"),
        ("source", r#"type = "url", url = "file:///7777777""#.into(), "http://"),
        ("sink", format!(r#"{hook}, url = "http://me:7777777@PEER""#), "login"),
        ("sink", format!(r#"{hook}, url = "http://PEER", headers.A = "7777777\n""#), "`A`"),
        ("sink", format!(r#"{hook}, url = "https://PEER", tls.ca = "no.pem""#), "no.pem"),
        ("sink", format!(r#"{hook}, url = "http://PEER", format = "csv""#), "json"),
        ("sink", format!(r#"{kafka}, properties.x = "7777777""#), unknown),
    ] {
        let settings = settings.replace("PEER", &peer.local_addr().unwrap().to_string());
        std::fs::write(folder.path().join("fyke.toml"), format!("{role}.it = {{ {settings} }}"))
            .unwrap();
        // The address is taken, so the server ends even if it accepts the settings.
        let arguments = format!("--listen {} --config fyke.toml", peer.local_addr().unwrap());
        let output = command(folder.path(), &arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr).replace(['│', '|'], " ");
        let said = Vec::from_iter(said.split_whitespace()).join(" ");
        assert!(!output.status.success() && said.contains(cause), "{settings}: {said}");
        assert!(!said.contains("7777777"), "{said}");
    }
}
