//! Kafka, against librdkafka's mock cluster.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::*;

const WAIT: Duration = Duration::from_secs(30);

#[test]
fn partitions_are_merged_by_time_and_matches_go_out_in_order() {
    let cluster = MockCluster::new(1).unwrap();
    ["events", "matches"].iter().for_each(|topic| cluster.create_topic(topic, 3, 1).unwrap());
    let (brokers, mut client) = (cluster.bootstrap_servers(), ClientConfig::new());
    client.set("bootstrap.servers", &brokers).set("group.id", "fyke-in");
    // The server inherits the mock's open sockets, so a client from before would not see them close.
    let send = |messages: Vec<(i64, String)>| {
        let producer: BaseProducer = client.create().unwrap();
        for (n, text) in &messages {
            let record = BaseRecord::<(), _>::to("events").partition(*n as i32 % 3).payload(text);
            producer.send(record).unwrap();
        }
        producer.flush(WAIT).unwrap();
    };
    let events = |values: std::ops::Range<i64>| values.map(|n| (n, trig(&[(n, n)]))).collect();
    let mut server = configured(
        STEADY,
        &format!(
            r#"source.in = {{ type = "kafka", brokers = "{brokers}", topic = "events", format = "trig" }}
               sink.out = {{ type = "kafka", brokers = "{brokers}", topic = "matches", query = "each" }}"#
        ),
    );
    server.put("each", EACH).json(201);
    send(events(0..1));
    server.await_values(0..1);
    server.await_metric("passed_total", "out", 1);

    // A backlog, of which each partition has events from beginning to end.
    server.process.kill().unwrap();
    send(events(1..300));
    send(vec![(0, "nonsense".into())]);
    server.restart();
    server.await_values(0..300);
    server.await_metric("rejected_total", "in", 1);
    assert_eq!(server.rejects()[0]["place"], "events/0@100");

    cluster.broker_down(1).unwrap();
    until("the source is down", || server.metric("up", "in") == 0);
    cluster.broker_up(1).unwrap();
    send(events(300..301));
    server.await_values(0..301);

    let consumer: BaseConsumer = client.create().unwrap();
    let partitions = |topic| {
        let mut all = TopicPartitionList::new();
        all.add_partition_range(topic, 0, 2);
        all.set_all_offsets(Offset::Beginning).map(|()| all).unwrap()
    };
    let committed = || consumer.committed_offsets(partitions("events"), WAIT).unwrap();
    until("the group has the offset", || committed().elements()[0].offset() == Offset::Offset(102));
    consumer.assign(&partitions("matches")).unwrap();
    let mut values = Vec::new();
    while values.last() != Some(&300) {
        values.extend(consumer.poll(WAIT).unwrap().ok().map(|it| value_of(it.payload().unwrap())));
    }
    values.dedup();
    assert!(values.into_iter().eq(0..301));
}
