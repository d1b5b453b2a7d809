//! Mosquitto.

use super::*;

const LOGIN: &str = "-u plant -P sesame";

fn mosquitto(more: &str) -> Peer {
    let start = "mosquitto_passwd -b -c logins plant sesame && exec mosquitto -c config";
    // Started by root, it would become a user who cannot read its folder.
    let common = "user root\npersistence true\npassword_file logins\nlistener PORT 127.0.0.1";
    Peer::start(start, &format!("{common}\n{more}"))
}

fn client(broker: &Peer, program: &str, arguments: &str) -> String {
    let (host, port) = broker.address.split_once(':').unwrap();
    let line = format!("mosquitto_{program} -h {host} -p {port} {LOGIN} -q 1 {arguments}");
    shell(broker.folder.path(), &line)
}

fn publish(broker: &Peer, values: std::ops::Range<i64>) {
    let lines = values.map(|n| trig(&[(n, n)]).replace('\n', " ") + "\n");
    std::fs::write(broker.folder.path().join("lines"), String::from_iter(lines)).unwrap();
    client(broker, "pub", "-t plant/press -l < lines");
}

#[test]
#[ignore = "needs mosquitto"]
fn nothing_is_lost_or_doubled_when_either_side_restarts() {
    let mut broker = mosquitto("");
    let common = format!(
        "type = \"mqtt\"\nurl = \"mqtt://{}\"\nusername = \"plant\"\npassword = \"sesame\"",
        broker.address
    );
    let config = format!(
        "[source.in]\n{common}\ntopic = \"plant/#\"\nformat = \"trig\"\n[sink.out]\n{common}\ntopic = \"found\"\nquery = \"each\""
    );
    let mut server = configured(&format!("{STEADY} --max-body 10kB"), &config);
    server.put("each", EACH).json(201);
    server.await_metric("up", "in", 1);
    client(&broker, "sub", "-t found -c -i reader -E");
    publish(&broker, 0..100);
    server.restart();
    server.await_values(0..100);

    server.process.kill().unwrap();
    publish(&broker, 90..200);
    client(&broker, "pub", "-t plant/bad -m nonsense");
    client(&broker, "pub", &format!("-t plant/big -m {}", "x".repeat(20_000)));
    broker.stop("TERM");
    server.restart();
    server.await_metric("failures_total", "in", 1);
    broker.resume();
    server.await_values(0..200);
    server.await_metric("rejected_total", "in", 2);
    assert!(server.metric("repeated_total", "in") >= 10);
    let rejects = server.rejects();
    assert!(
        rejects[0]["text"] == "nonsense" && rejects[1]["reason"].to_string().contains("--max-body")
    );

    server.await_metric("passed_total", "out", 100);
    let received = client(&broker, "sub", "-t found -c -i reader -W 2 || true");
    let values =
        std::collections::BTreeSet::from_iter(received.lines().map(|it| value_of(it.as_bytes())));
    assert!(values.into_iter().eq(0..200));
}

#[test]
#[ignore = "needs mosquitto and openssl"]
fn both_sides_may_need_a_certificate() {
    let folder = certificates();
    let [ca, own, key] =
        ["ca.pem", "own.pem", "own.key"].map(|it| folder.path().join(it).display().to_string());
    let broker =
        mosquitto(&format!("cafile {ca}\ncertfile {own}\nkeyfile {key}\nrequire_certificate true"));
    let source = |name, password, tls: &str| {
        format!(
            "[source.{name}]\ntype = \"mqtt\"\nurl = \"mqtts://{}\"\ntopic = \"plant\"\nformat = \"trig\"\n\
             username = \"plant\"\npassword = \"{password}\"\ntls = {{ ca = {ca:?}{tls} }}\n",
            broker.address
        )
    };
    let identity = format!(", certificate = {own:?}, key = {key:?}");
    let sources = [
        source("in", "sesame", &identity),
        source("bare", "sesame", ""),
        source("wrong", "7777777", &identity),
    ];
    let server = configured(STEADY, &sources.concat());
    server.await_metric("up", "in", 1);
    client(
        &broker,
        "pub",
        &format!("--cafile {ca} --cert {own} --key {key} -t plant -m '{}'", trig(&[(0, 0)])),
    );
    server.await_values(0..1);
    ["bare", "wrong"].iter().for_each(|name| server.await_metric("failures_total", name, 2));
    assert!(!server.log().contains("7777777"));
}
