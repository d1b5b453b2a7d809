//! Real traffic data, from Open Data Aarhus by way of the CityPulse project.

use std::path::Path;

use super::Rows;
use crate::job::{Data, Job, ask};

const PREFIX: &str = "PREFIX : <http://example.org/aarhus/>";

const MAPPING: &str = "PREFIX : <http://example.org/aarhus/> CONSTRUCT {
    [] a :TrafficObservation ; sosa:hasFeatureOfInterest ?segment ; :avgSpeed ?speed ;
       :vehicleCount ?count ; sosa:resultTime ?timestamp
  } WHERE {
    BIND(IRI(CONCAT(STR(:), 'segment/', SUBSTR(?file, 12, 6))) AS ?segment)
    BIND(xsd:integer(?avg_speed) AS ?speed) BIND(xsd:integer(?vehicle_count) AS ?count)
  }";

const SLOWING: &str = "SELECT ?segment ?from ?to WITHIN 30 MINUTES
    PARTITION BY ?segment { ?o sosa:hasFeatureOfInterest ?segment } SKIP PAST LAST EVENT WHERE {
    SEQ(Free, Slow) DEFINE Free { ?o :avgSpeed ?from } DEFINE Slow { ?o :avgSpeed ?to FILTER(?to * 2 < ?from) } }";

const SPREADING: &str = "SELECT ?here ?next WITHIN 15 MINUTES WHERE { SEQ(A, B)
    DEFINE A { [] a sosa:Observation ; sosa:hasFeatureOfInterest ?here ; :avgSpeed ?v
               GRAPH fyke:knowledge { ?here :ndtKmh ?usual ; :next ?next } FILTER(?v < ?usual) }
    DEFINE B { [] sosa:hasFeatureOfInterest ?next ; :avgSpeed ?w FILTER(?w < ?v) } }";

const HOURLY: &str = "SELECT ?segment (AVG(?v) AS ?mean)
    FROM NAMED WINDOW :w ON fyke:input [RANGE PT1H STEP PT15M]
    WHERE { WINDOW :w { ?o sosa:hasFeatureOfInterest ?segment ; :avgSpeed ?v } } GROUP BY ?segment";

pub fn rows(data: &Path) -> Rows {
    let folder = data.join("aarhus");
    let segments = folder.join("segments.ttl");
    let segments = std::fs::read_to_string(&segments)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", segments.display()));
    let job = |query, input, mapping| Job {
        data: Data::Real(folder.join(input), mapping),
        ..ask(format!("{PREFIX} {query}")).knowing(&segments)
    };
    let september = |query| job(query, "traffic-2014-09.trig.gz", None);
    vec![
        ("slowing traffic", september(SLOWING)),
        ("a jam that spreads", september(SPREADING)),
        ("hourly means", september(HOURLY)),
        ("slowing traffic, ten CSV files", job(SLOWING, "csv", Some(MAPPING))),
    ]
}
