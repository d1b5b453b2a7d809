//! NATS with JetStream.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use fyke::model::mix;
use serde_json::json;

use super::*;
use crate::serve::recovery::{ARGUMENTS, archived, batch, post};

const START: &str = "exec nats-server -js -sd . -a 127.0.0.1 -p PORT -c config";

/// Just enough of the protocol for one request at a time.
struct Connection(BufReader<TcpStream>);

impl Connection {
    fn open(address: &str) -> io::Result<Self> {
        let mut socket = TcpStream::connect(address)?;
        socket.set_read_timeout(Some(Duration::from_secs(30)))?;
        let options = json!({ "verbose": false, "headers": true, "no_responders": true, "auth_token": "sesame" });
        write!(socket, "CONNECT {options}\r\nSUB answers 1\r\n")?;
        Ok(Self(BufReader::new(socket)))
    }

    fn request(&mut self, subject: &str, header: &str, body: &str) -> io::Result<Value> {
        let head = format!("NATS/1.0\r\n{header}\r\n");
        let sizes = format!("{} {}", head.len(), head.len() + body.len());
        let message = format!("HPUB {subject} answers {sizes}\r\n{head}{body}\r\n");
        self.0.get_mut().write_all(message.as_bytes())?;
        let mut lines = (&mut self.0).lines().map_while(Result::ok);
        let start = lines.find(|line| line.starts_with("MSG") || line.starts_with("HMSG"));
        let answer = start.and(lines.next()).ok_or(io::ErrorKind::UnexpectedEof)?;
        let answer: Value = answer.parse()?;
        if answer["error"].is_null() {
            Ok(answer)
        } else {
            Err(io::Error::other(answer.to_string()))
        }
    }

    fn call(&mut self, api: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.request(&format!("$JS.API.{api}"), "", &body).unwrap()
    }

    fn create(&mut self, name: &str, mut config: Value) {
        (config["name"], config["subjects"]) = (name.into(), json!([format!("{name}.>")]));
        self.call(&format!("STREAM.CREATE.{name}"), config);
    }

    fn count(&mut self, stream: &str) -> u64 {
        self.call(&format!("STREAM.INFO.{stream}"), json!({}))["state"]["messages"]
            .as_u64()
            .unwrap()
    }
}

fn broker() -> (Peer, Connection) {
    let broker = Peer::start(START, "authorization { token: sesame }");
    let connection = Connection::open(&broker.address).unwrap();
    (broker, connection)
}

fn connectors(broker: &Peer, query: &str) -> String {
    let common =
        format!("type = \"nats\"\nurl = \"nats://{}\"\ntoken = \"sesame\"", broker.address);
    format!(
        "[source.in]\n{common}\nsubject = \"plant.press.*\"\nformat = \"trig\"\n\
         [sink.out]\n{common}\nsubject = \"found.all\"\nquery = \"{query}\""
    )
}

/// `FYKE_KILLS` asks for more. Every fourth time, the broker is killed too.
#[test]
#[ignore = "needs nats-server"]
fn killed_at_random_with_its_broker_it_gives_what_an_unbroken_run_does() {
    let kills = std::env::var("FYKE_KILLS").map_or(12, |kills| kills.parse().unwrap());
    let (mut broker, mut connection) = broker();
    ["plant", "found"].iter().for_each(|name| connection.create(name, json!({})));
    let mut server = configured(ARGUMENTS, &connectors(&broker, "rise"));
    server.put("rise", RISE).json(201);
    let (address, is_over, mut seen) = (broker.address.clone(), AtomicBool::new(false), Vec::new());
    let follow = |server: &Server, seen: &[(u64, Value)]| {
        server
            .get(&format!("/queries/rise/results?after={}", seen.last().map_or(0, |it| it.0)))
            .events()
    };
    // The producer sends again only what was not acknowledged.
    let produce = || {
        let (mut count, mut is_settled) = (0, true);
        while !is_over.load(SeqCst) || !is_settled {
            _ = Connection::open(&address).and_then(|mut connection| {
                while !is_over.load(SeqCst) || !is_settled {
                    is_settled = false;
                    connection.request(
                        "plant.press.a",
                        &format!("Nats-Msg-Id: {count}\r\n"),
                        &batch(count),
                    )?;
                    (count, is_settled) = (count + 1, true);
                    std::thread::sleep(Duration::from_millis(20));
                }
                Ok(())
            });
            std::thread::sleep(Duration::from_millis(5));
        }
        count
    };
    let batches = std::thread::scope(|threads| {
        let producer = threads.spawn(produce);
        for kill in 0..kills {
            let results = follow(&server, &seen);
            let reader = threads.spawn(|| Vec::from_iter(results));
            if kill % 4 == 3 {
                std::thread::sleep(Duration::from_micros(mix(3, kill) % 100_000));
                broker.stop("KILL");
                broker.resume();
            }
            std::thread::sleep(Duration::from_micros(mix(2, kill) % 250_000));
            server.restart();
            seen.extend(reader.join().unwrap());
        }
        is_over.store(true, SeqCst);
        producer.join().unwrap()
    });

    let unbroken = Server::start(ARGUMENTS);
    unbroken.put("rise", RISE).json(201);
    assert!((0..batches).all(|number| post(&unbroken, number)));
    let count = unbroken.get("/queries/rise").json(200)["matches"].as_u64().unwrap();
    let rest = follow(&server, &seen);
    let seen = Vec::from_iter(seen.into_iter().chain(rest).take(count as usize));
    assert!(count > 0 && follow(&unbroken, &[]).take(count as usize).eq(seen));
    let clock = unbroken.get("/clock").json(200);
    until("the clocks agree", || server.get("/clock").json(200) == clock);
    assert_eq!(archived(&server), archived(&unbroken));

    let mut connection = Connection::open(&address).unwrap();
    until("the sink has sent them", || connection.count("found") >= count);
    server.await_metric("up", "out", 1);
    assert_eq!(connection.count("found"), count);
    println!("{kills} kills, {batches} batches, {count} matches");
}

#[test]
#[ignore = "needs nats-server"]
fn a_work_queue_is_emptied_and_may_be_made_anew() {
    let (broker, mut connection) = broker();
    let server = configured(STEADY, &connectors(&broker, "each"));
    server.put("each", EACH).json(201);
    server.await_metric("failures_total", "in", 3);
    connection.create("found", json!({ "max_msg_size": 100 }));
    for values in [0..5, 5..7] {
        connection.create("plant", json!({ "retention": "workqueue" }));
        connection.request("plant.lathe.a", "", &trig(&[(99, 99)])).unwrap();
        for text in values.clone().map(|n| trig(&[(n, n)])).chain(["nonsense".into()]) {
            connection.request("plant.press.a", "", &text).unwrap();
        }
        server.await_values(0..values.end);
        until("all that was for the source is acknowledged", || connection.count("plant") == 1);
        connection.call("STREAM.DELETE.plant", Value::Null);
    }
    server.await_metric("rejected_total", "out", 7);
    assert_eq!(server.metric("rejected_total", "in"), 2);
    assert!(server.log().contains("no JetStream stream has the subject"));
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn a_login_may_go_over_tls() {
    let folder = certificates();
    let [ca, own, key] = ["ca.pem", "own.pem", "own.key"].map(|it| folder.path().join(it));
    let config = format!(
        "tls {{ cert_file: {own:?}, key_file: {key:?} }}\nauthorization {{ user: plant, password: sesame }}"
    );
    let broker = Peer::start(START, &config);
    let source = |name, password| {
        format!(
            "[source.{name}]\ntype = \"nats\"\nurl = \"tls://{}\"\nsubject = \"plant\"\nformat = \"trig\"\n\
             username = \"plant\"\npassword = \"{password}\"\ntls.ca = {ca:?}\n",
            broker.address
        )
    };
    let server = configured(STEADY, &(source("right", "sesame") + &source("wrong", "7777777")));
    ["right", "wrong"].iter().for_each(|name| server.await_metric("failures_total", name, 2));
    let log = server.log();
    assert!(
        log.contains("right: no JetStream stream") && log.contains("wrong: authorization"),
        "{log}"
    );
}
