//! A topic's partitions as inputs, against librdkafka's mock cluster.

use std::ops::Range;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};

use super::archive::ALL;
use super::inputs::reads;
use super::recovery::{kill, named_readings};
use super::{Process, Site, until, wait, words};

const PARTITIONS: u64 = 4;

struct Topic {
    producer: BaseProducer,
    brokers: MockCluster<'static, DefaultProducerContext>,
    url: String,
}

impl Topic {
    fn new() -> Self {
        let brokers = MockCluster::new(1).unwrap();
        brokers.create_topic("events", PARTITIONS as i32, 1).unwrap();
        let address = brokers.bootstrap_servers();
        let producer = ClientConfig::new().set("bootstrap.servers", &address).create().unwrap();
        Self { producer, brokers, url: format!("kafka://{address}/events") }
    }

    fn send(&self, messages: impl IntoIterator<Item = (u64, Vec<u8>)>) {
        for (partition, payload) in messages {
            let record = BaseRecord::<(), _>::to("events").partition(partition as i32);
            self.producer.send(record.payload(&payload)).unwrap();
        }
        self.producer.flush(Duration::from_secs(30)).unwrap();
    }

    /// The three readings of an instant go to the first three partitions or the last three, so
    /// that ties between partitions leave them in order.
    fn send_readings(&self, numbers: Range<u64>) {
        self.send(numbers.map(|n| (n % 3 + n / 3 % 2, named_readings(n..n + 1).into())));
    }
}

fn await_warning(process: &Process, warning: &str) {
    until(|| std::fs::read_to_string(&process.outputs[1]).unwrap().contains(warning));
}

#[test]
fn partitions_are_dealt_out_and_merged_by_time() {
    let (site, topic) = (Site::new(), Topic::new());
    site.write("in.nq", named_readings(0..600));
    topic.send_readings(0..600);
    let options = "rises.fyke --entailment none --input";
    let (expected, _) = site.compare(&[], &words(&format!("{options} in.nq")));
    for (size, shares) in [(3, &[200, 200, 200][..]), (5, &[100, 200, 200, 100, 0])] {
        let (results, ended) =
            site.compare(&[size], &words(&format!("{options} {}?until=end", topic.url)));
        assert!(results.len() > 100 && results == expected);
        assert_eq!(reads(&ended), shares);
    }
}

#[test]
fn a_cluster_follows_a_topic_and_resumes_at_another_size() {
    let (site, topic) = (Site::with_all_queries(), Topic::new());
    site.write("in.nq", named_readings(0..600));
    site.complete(0, &format!("{ALL} -i in.nq --archive whole"));
    let options = format!("{ALL} --sorted --archive parts -i {}", topic.url);

    let processes = site.start_run(2, &words(&options));
    await_warning(&processes[1], "events/1 is empty");
    topic.send_readings(0..150);
    until(|| site.archived_until("parts") == 4);
    topic.brokers.broker_down(1).unwrap();
    until(|| {
        let said = |it: &Process| std::fs::read_to_string(&it.outputs[1]).unwrap();
        processes.iter().any(|process| said(process).contains("waits for a broker"))
    });
    topic.brokers.broker_up(1).unwrap();
    topic.send_readings(150..300);
    until(|| site.archived_until("parts") == 9);
    kill(processes);

    topic.send_readings(300..600);
    let (_, said) = site.complete(3, &format!("{options}?until=end"));
    assert!(said.contains("resuming a stopped run"), "{said}");
    site.assert_same_contents("parts", &site.contents("whole"));
}

#[test]
fn one_process_resumes_too() {
    let (site, topic) = (Site::new(), Topic::new());
    site.write("in.nq", named_readings(0..600));
    let options = "rises.fyke --entailment none --sorted --archive";
    site.complete(0, &format!("{options} whole -i in.nq"));
    topic.send_readings(0..300);
    let process = site.start_run(0, &words(&format!("{options} broken -i {}", topic.url)));
    until(|| site.archived_until("broken") > 0);
    drop(process);
    topic.send_readings(300..600);
    let (_, said) = site.complete(0, &format!("{options} broken -i {}?until=end", topic.url));
    assert!(said.contains("passing over"), "{said}");
    site.assert_same_contents("broken", &site.contents("whole"));
}

#[test]
fn bad_and_late_messages_are_set_aside_with_their_offsets() {
    let (site, topic) = (Site::new(), Topic::new());
    let reading = |n| named_readings(n..n + 1).into_bytes();
    let broken = [reading(601), b"nonsense\n".into()].concat();
    topic.send([reading(600), b"\0\x01\x02".into(), vec![], broken, reading(0)].map(|it| (1, it)));
    let options = format!("rises.fyke -i urn:x:s={}?until=end", topic.url);
    let ended = site.run(2, &words(&options));
    assert_eq!(reads(&ended), [0, 2]);
    let lines = ended[1].stderr.lines().filter_map(|line| line.strip_prefix("set aside: "));
    let mut places = Vec::from_iter(lines.map(|line| line.split_once(": ").unwrap().0));
    places.sort_unstable();
    assert_eq!(places, [1, 3, 4].map(|offset| format!("{}/1:{offset}", topic.url)));
    assert!(ended.iter().all(|it| it.status == Some(3)), "{ended:?}");
}

#[test]
fn mistakes_in_a_topic_are_named_and_its_secrets_are_not() {
    let (site, topic) = (Site::new(), Topic::new());
    site.write("odd.conf", "# A remark.\nsasl.pasword = hunter2\n");
    site.write("loose.conf", "client.id=x\nhunter2\n");
    for (rest, message) in [
        ("/more", "write kafka://HOST:PORT/TOPIC"),
        ("?until=tomorrow", "until=end"),
        ("?properties=odd.conf", "no property `sasl.pasword`"),
        ("?until=end&properties=loose.conf", "loose.conf:2: write NAME=VALUE"),
    ] {
        let ended = wait(site.start_run(0, &words(&format!("rises.fyke -i {}{rest}", topic.url))));
        ended[0].assert_fails_with(message);
        assert!(!ended[0].stderr.contains("hunter2"));
    }
}
