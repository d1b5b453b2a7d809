//! A made-up plant, so that the console has something to show.

use std::sync::Arc;
use std::time::Duration;

use super::node::{Delivery, Document, Handle, now};
use super::{Options, ServeError};
use crate::model::{Event, Term, Time, Triple, mix, vocab};

const QUERIES: [(&str, &str); 3] = [
    ("overheating", include_str!("overheating.fyke")),
    ("silent-sensor", include_str!("silent-sensor.fyke")),
    ("mean-temperature", include_str!("mean-temperature.fyke")),
];
const MACHINES: [&str; 4] = ["press", "lathe", "mill", "pump"];
const PERIOD: Duration = Duration::from_millis(500);
/// A machine heats up and cools down again in so many readings.
const CYCLE: u64 = 28;

/// Sets up a new folder for the example, or goes on in one that has it, and starts the sensors.
pub(super) async fn start(node: &Handle, options: &Arc<Options>) -> Result<(), ServeError> {
    let set_up = node.call(|node| {
        let is_new = node.queries().next().is_none() && node.counts.accepted == 0;
        if is_new {
            node.load(Document::parse("ttl", include_str!("plant.ttl"))?, false)?;
            for (name, text) in QUERIES {
                node.put_query(name, text, None)?;
            }
        }
        Ok(node.queries().any(|(name, text, _)| QUERIES.contains(&(name, text))))
    });
    if !set_up.await.map_err(|refusal| ServeError::State(refusal.message().into()))? {
        let folder = options.folder.display();
        return Err(ServeError::State(format!("{folder} is in use; give --example a new folder")));
    }
    let node = node.clone();
    tokio::spawn(async move {
        for tick in 0.. {
            if node.deliver(Delivery::new(readings(tick, now()), None), None).await.is_err() {
                return;
            }
            tokio::time::sleep(PERIOD).await;
        }
    });
    Ok(())
}

fn plant(name: &str) -> Term {
    Term::iri(&format!("http://example.org/plant/{name}"))
}

/// In some cycles a fan starts in time, in some it does not, and in some the sensor falls silent.
fn readings(tick: u64, time: Time) -> Vec<Event> {
    let reading = |(number, machine): (u64, &str)| {
        let position = tick + number * CYCLE / MACHINES.len() as u64;
        let (phase, fate) = (position % CYCLE, (position / CYCLE + number) % 4);
        let top = if fate == 1 { 7 } else { 11 };
        let celsius = 46 + 4 * phase.min((2 * top).max(phase) - phase) + mix(position, number) % 3;
        let (class, celsius) = match (fate, phase) {
            (1, 7) => ("FanStarted", None),
            (3, 18..) => return None,
            _ if number % 2 == 0 => ("OilTemperature", Some(celsius)),
            _ => ("BearingTemperature", Some(celsius)),
        };
        let subject = plant(&format!("{machine}-{}", time.0 / 1000));
        let about = |predicate, object| Triple::new(subject.clone(), predicate, object);
        let mut graph = vec![
            about(vocab::rdf::TYPE.clone(), plant(class)),
            about(plant("machine"), plant(machine)),
        ];
        graph.extend(celsius.map(|value| about(plant("celsius"), Term::from(value as i64))));
        Some(Event::new(subject, time, graph).on(plant("sensors")))
    };
    (0..).zip(MACHINES).filter_map(reading).collect()
}
