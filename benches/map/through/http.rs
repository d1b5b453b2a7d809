//! Through HTTP: one client posts the events to a server of its own, and waits for each answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use fyke::output::Format;

use crate::inputs::Inputs;
use crate::job::{Job, Mode, Run, UNTIL};
use crate::workload::Packing;

struct Server {
    process: Child,
    connection: BufReader<TcpStream>,
}

/// `None` for what the server has no part in: files, replay, and the formats of results.
pub fn run(job: &Job, inputs: &mut Inputs) -> Option<Run> {
    let is_packed = job.workload().is_some_and(|workload| workload.packing != Packing::None);
    let keep = match job.mode {
        _ if is_packed || job.output != Format::Csv => return None,
        Mode::Replay | Mode::Sparql => return None,
        Mode::Run => "matches",
        Mode::Archive(keep) => keep,
    };
    let (folder, (media_type, bodies)) = (tempfile::tempdir().unwrap(), inputs.bodies(job));
    let mut command = Command::new(env!("CARGO_BIN_EXE_fyke"));
    command.arg("serve").arg(folder.path().join("server")).args(job.options(folder.path()));
    command.args(["--listen=127.0.0.1:0", "--max-delay=0s", "--idle=1h", "--max-leap=1000d"]);
    let mut server = Server::start(command.args(["--simulated", "--keep", keep]));
    for (number, query) in job.queries.iter().enumerate() {
        server.call(&format!("PUT /queries/q{number}"), "text/plain", query.as_bytes());
    }

    let began = Instant::now();
    for body in bodies.iter() {
        server.call("POST /events", media_type, body);
    }
    server.call(&format!("POST /clock?until={UNTIL}"), "text/plain", b"");
    let time = began.elapsed();
    let metrics = server.call("GET /metrics", "text/plain", b"");
    let counts = metrics.lines().filter(|line| line.starts_with("fyke_query_matches_total"));
    let results = counts.filter_map(|line| line.rsplit_once(' ')?.1.parse::<u64>().ok()).sum();
    Some(Run { time, results, memory: None })
}

impl Server {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
        let address = log.find_map(|line| Some(line.split_once("http://127.0.0.1:")?.1.parse()));
        let port: u16 = address.expect("the server starts").unwrap();
        let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.set_nodelay(true).unwrap();
        Self { process, connection: BufReader::new(socket) }
    }

    fn call(&mut self, request: &str, media_type: &str, body: &[u8]) -> String {
        let head = format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {media_type}\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let socket = self.connection.get_mut();
        socket.write_all(head.as_bytes()).and_then(|()| socket.write_all(body)).unwrap();
        let lines = (&mut self.connection).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let (mut answer, mut body) =
            (String::new(), (&mut self.connection).take(length.unwrap_or(0)));
        body.read_to_string(&mut answer).unwrap();
        assert!(head[0].starts_with("HTTP/1.1 2"), "{request}: {} {answer}", head[0]);
        answer
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
