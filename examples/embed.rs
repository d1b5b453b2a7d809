//! Embeds the engine in a program: `cargo run --example embed`.

use fyke::model::{Duration, Event, Term, Time, Triple};
use fyke::{Engine, Functions, QueryText, Settings};

const QUERY: &str = "
    PREFIX : <http://example.org/>
    SELECT ?oven ?swing
    WITHIN 5 MINUTES
    PARTITION BY ?oven { ?reading :oven ?oven ; :fahrenheit ?f }
    MATCH STRICT  SKIP PAST LAST EVENT
    WHERE {
        SEQ (Hot+)
        DEFINE Hot { FILTER(:celsius(?f) > 200)  RETURN (:range(:celsius(?f)) AS ?swing) }
    }";

fn number(term: &Term) -> Option<f64> {
    Some(term.as_number()?.to_f64())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = |local: &str| Term::iri(&format!("http://example.org/{local}"));
    let functions = Functions::default()
        .with_function("http://example.org/celsius", |arguments| {
            Some(((number(arguments.first()?)? - 32.) * 5. / 9.).into())
        })
        .with_aggregate("http://example.org/range", |values| {
            Some((number(values.iter().max()?)? - number(values.iter().min()?)?).into())
        });
    let mut engine = Engine::new(Settings { functions, ..Settings::default() });
    engine.register(&QueryText::new("hot.fyke", QUERY))?;

    let start: Time = "2026-03-02T08:00:00Z".parse()?;
    for (second, fahrenheit) in (0..).zip([356, 410, 446, 428, 374]) {
        let reading = name(&format!("reading{second}"));
        let graph = vec![
            Triple::new(reading.clone(), name("oven"), name("oven1")),
            Triple::new(reading, name("fahrenheit"), Term::from(fahrenheit)),
        ];
        engine.push(Event::new(
            name(&format!("event{second}")),
            start + Duration::seconds(second),
            graph,
        ))?;
    }
    engine.finish();

    for found in engine.results() {
        let (oven, swing) = (
            found.get("oven").ok_or("no oven")?,
            found.get("swing").and_then(number).ok_or("no swing")?,
        );
        println!("{oven} was hot until {}, and swung by {swing} °C", found.interval().end);
    }
    Ok(())
}
