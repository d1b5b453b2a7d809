//! Real servers and clients on loopback, which `.ci/run` installs.

mod clients;
mod mqtt;
mod nats;

use std::net::TcpStream;

use super::*;

/// Another server, with a folder and a port that it keeps when it is started again.
struct Peer {
    command: Command,
    process: Child,
    address: String,
    folder: TempDir,
}

impl Peer {
    /// `PORT` in the command line and in the file `config` stands for its port.
    fn start(line: &str, config: &str) -> Self {
        let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
        let port = address.rsplit(':').next().unwrap();
        std::fs::write(folder.path().join("config"), config.replace("PORT", port)).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", &line.replace("PORT", port)]).current_dir(&folder);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Self { process: Self::launch(&mut command, &address), command, address, folder }
    }

    fn launch(command: &mut Command, address: &str) -> Child {
        let mut process = command.spawn().unwrap();
        until("the peer listens", || {
            assert_eq!(process.try_wait().unwrap(), None, "{command:?}");
            TcpStream::connect(address).is_ok()
        });
        process
    }

    fn stop(&mut self, signal: &str) {
        shell(self.folder.path(), &format!("kill -{signal} {}", self.process.id()));
        self.process.wait().unwrap();
    }

    fn resume(&mut self) {
        self.process = Self::launch(&mut self.command, &self.address);
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// What a script prints.
#[track_caller]
fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A folder with `ca.pem`, and with `own.pem` and `own.key` for a server or a client on loopback.
fn certificates() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    let script = format!(
        "{new} -subj /CN=authority -keyout ca.key -out ca.pem
         {new} -subj /CN=own -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key \
           -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    );
    shell(folder.path(), &script);
    folder
}

#[test]
#[ignore = "needs oxigraph"]
fn a_graph_store_gets_every_match() {
    let mut store = Peer::start("exec oxigraph serve --location db --bind 127.0.0.1:PORT", "");
    let sink = |name, more| {
        let url = format!("http://{}/store", store.address);
        format!(
            "[sink.{name}]\ntype = \"graph-store\"\nquery = \"each\"\nurl = \"{url}\"\n{more}\n"
        )
    };
    let sinks = [("own", ""), ("one", "graph = \"urn:all\""), ("default", "graph = \"default\"")];
    let server = configured(STEADY, &String::from_iter(sinks.map(|(name, more)| sink(name, more))));
    server.put("each", EACH).json(201);
    server.post(&[(0, 0)]);
    sinks.iter().for_each(|(name, _)| server.await_metric("passed_total", name, 1));
    store.stop("KILL");
    server.post(&[(1, 1), (2, 2)]);
    store.resume();
    sinks.iter().for_each(|(name, _)| server.await_metric("passed_total", name, 3));
    for pattern in [
        "GRAPH ?match { ?match <urn:fyke:end> [] . [] <urn:fyke:v> ?v }",
        "GRAPH <urn:all> { [] <urn:fyke:v> ?v }",
        "[] <urn:fyke:v> ?v",
    ] {
        let query = format!("--data-urlencode 'query=SELECT ?v {{ {pattern} }} ORDER BY ?v'");
        let script = format!("curl -sf -H 'Accept: text/csv' {}/query {query}", store.address);
        assert_eq!(shell(store.folder.path(), &script), "v\r\n0\r\n1\r\n2\r\n", "{pattern}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn https_is_spoken_only_to_a_server_that_is_trusted() {
    let folder = certificates();
    let pem = |name| folder.path().join(name).display().to_string();
    let config = format!("[tls]\ncertificate = {:?}\nkey = {:?}", pem("own.pem"), pem("own.key"));
    let second = configured(STEADY, &config);
    let sink = |name, more: &str| {
        let url = format!("https://{}/events", second.address);
        format!(
            "[sink.{name}]\ntype = \"webhook\"\nquery = \"each\"\nformat = \"nq\"\nurl = \"{url}\"\n{more}\n"
        )
    };
    let first = configured(
        STEADY,
        &(sink("wary", "") + &sink("told", &format!("tls.ca = {:?}", pem("ca.pem")))),
    );
    first.put("each", EACH).json(201);
    first.post(&[(0, 0)]);
    first.await_metric("passed_total", "told", 1);
    first.await_metric("failures_total", "wary", 5);
    assert_eq!(first.metric("passed_total", "wary"), 0);
    let clock =
        shell(folder.path(), &format!("curl -sf --cacert ca.pem https://{}/clock", second.address));
    assert!(clock.contains("\"accepted\":1,") && first.log().contains("certificate"), "{clock}");
}
