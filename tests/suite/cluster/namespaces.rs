//! Processes on hosts of their own, which are network namespaces, with kills and cut links at random.
//!
//! It needs root and `ip`: `cargo test --release --test suite namespaces -- --ignored --nocapture`.
//! `FYKE_SEED` picks other faults.

use std::process::Command;
use std::time::{Duration, Instant};

use super::archive::ALL;
use super::{Process, Site, readings, sorted_lines, wait, words};

const HOSTS: usize = 4;
const PEER_TIMEOUT: Duration = Duration::from_secs(5);

/// Hosts, and a switch between them that is a namespace too. None has any other link.
struct Network(String);

fn ip(arguments: String) {
    let status = Command::new("ip").args(words(&arguments)).status().unwrap();
    assert!(status.success(), "ip {arguments}");
}

impl Network {
    fn new() -> Self {
        let network = Self(format!("fyke-{}", std::process::id()));
        let switch = &network.0;
        ip(format!("netns add {switch}"));
        ip(format!("-n {switch} link add name switch up type bridge"));
        for host in 0..HOSTS {
            let name = network.host(host);
            ip(format!("netns add {name}"));
            ip(format!(
                "-n {switch} link add name port{host} type veth peer name wire netns {name}"
            ));
            ip(format!("-n {name} address add 10.0.0.{}/24 dev wire", host + 1));
            ip(format!("-n {name} link set wire up"));
            ip(format!("-n {switch} link set port{host} master switch up"));
        }
        network
    }

    fn host(&self, host: usize) -> String {
        format!("{}-{host}", self.0)
    }

    /// A host that is off the switch still sees its own link up, so its packets just vanish.
    fn connect(&self, host: usize, is_connected: bool) {
        let master = if is_connected { "master switch" } else { "nomaster" };
        ip(format!("-n {} link set port{host} {master}", self.0));
    }

    fn start(&self, site: &Site, size: usize, port: u64, options: &str) -> Vec<Process> {
        let addresses =
            Vec::from_iter((1..=size).map(|host| format!("10.0.0.{host}:{port}"))).join(",");
        let start = |process| {
            let mut command = Command::new("ip");
            command.args(["netns", "exec", &self.host(process), env!("CARGO_BIN_EXE_fyke")]);
            command.args(words(&format!(
                "run {options} --threads 1 --cluster {addresses} --process {process} --trust-network \
                 --peer-timeout {}s --snapshot-interval 20ms",
                PEER_TIMEOUT.as_secs()
            )));
            site.spawn(command)
        };
        (0..size).map(start).collect()
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for name in (0..HOSTS).map(|host| self.host(host)).chain([self.0.clone()]) {
            _ = Command::new("ip").args(["netns", "delete", &name]).status();
        }
    }
}

#[test]
#[ignore = "needs root, and takes minutes"]
fn the_archive_is_that_of_an_unbroken_run() {
    let (network, site) = (Network::new(), Site::with_all_queries());
    let mut state: u64 = std::env::var("FYKE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut draw = |bound: u64| {
        state = fyke::model::mix(state, 1);
        state % bound
    };
    site.write("in.nq", readings(0..60_000));
    let (mut port, mut resumed) = (7000, 0);
    for (name, manner) in [("hopeful", "--keep matches"), ("sorted", "--keep all --sorted")] {
        let options =
            |archive| format!("{ALL} -i in.nq --format jsonl {manner} --archive {archive}-{name}");
        let started = Instant::now();
        let (results, _) = site.complete(0, &options("whole"));
        let (unbroken, mut size) = (started.elapsed(), 2);
        for fault in 0..6 {
            // Another size each time, from two up.
            (size, port) =
                (2 + (size - 1 + draw(HOSTS as u64 - 2) as usize) % (HOSTS - 1), port + 1);
            let mut processes = network.start(&site, size, port, &options("parts"));
            std::thread::sleep(unbroken.mul_f64(0.1 + draw(600) as f64 / 1000.0));
            let (victim, is_cut, struck) =
                (draw(size as u64) as usize, fault % 2 == 1, Instant::now());
            match is_cut {
                true => network.connect(victim, false),
                false => drop(processes.remove(victim)),
            }
            let ended = wait(processes);
            let what = if is_cut { "cut off" } else { "killed" };
            eprintln!(
                "{name}: {victim} of {size} {what}, and all had stopped {:.1?} later",
                struck.elapsed()
            );
            network.connect(victim, true);
            resumed += usize::from(ended[0].stderr.contains("resuming"));
            for ended in ended.iter().filter(|ended| ended.status != Some(0)) {
                ended.assert_fails_with(if ended.stderr.contains("join") {
                    "did not join"
                } else {
                    "lost process"
                });
            }
            assert!(struck.elapsed() < 2 * PEER_TIMEOUT + unbroken);
        }
        let ended =
            wait(network.start(&site, 2 + (size - 1) % (HOSTS - 1), port + 100, &options("parts")));
        assert!(ended.iter().all(|it| it.status == Some(0)), "{ended:?}");
        assert!(sorted_lines(&String::from_iter(ended.iter().map(|it| &*it.stdout))) == results);
        site.assert_same_contents(
            &format!("parts-{name}"),
            &site.contents(&format!("whole-{name}")),
        );
    }
    eprintln!("{resumed} of the broken runs had gone on from a snapshot");
    assert!(resumed > 0);
}
