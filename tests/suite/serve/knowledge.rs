//! Knowledge, rules and the SPARQL Protocol.

use super::*;

const HIGH: &str = "SELECT ?from ?to WITHIN 1 MINUTE WHERE { SEQ(A, B) DEFINE A { [] a :Probe ; :value ?from }
    DEFINE B { [] a :Sensor ; :value ?to GRAPH fyke:knowledge { :plant :limit ?limit } FILTER(?to > ?limit) } }";

#[test]
fn edits_reach_open_runs_and_survive_a_crash() {
    let mut server = Server::start(STEADY);
    server.put("high", HIGH).json(201);
    server.text("PUT /knowledge", "text/turtle", ":plant :limit 9 .").json(200);
    server.post(&[(0, 1)]);
    let lower = "DELETE { :plant :limit ?old } INSERT { :plant :limit ?new } WHERE { :plant :limit ?old BIND(?old - 5 AS ?new) }";
    assert_eq!(server.update(lower).json(200)["inserted"], 1);
    server.text("POST /knowledge", "text/turtle", ":Probe rdfs:subClassOf :Sensor .").json(200);
    server.restart();
    server.post(&[(1, 5)]);
    assert_eq!(server.rises(), ["1,5"]);
    assert_eq!(
        server.rows("SELECT ?limit { GRAPH fyke:knowledge { :plant :limit ?limit } }"),
        ["4"]
    );
    assert!(server.get("/knowledge").text(200).contains(":plant :limit 4"));

    assert_eq!(server.send("DELETE /knowledge", &[], "").json(200)["deleted"], 2);
    assert_eq!(server.rows("SELECT * { :plant :limit ?limit }"), [""; 0]);
}

#[test]
fn rules_come_and_go() {
    let mut server = Server::start(STEADY);
    server.put("high", HIGH).json(201);
    server.update("INSERT DATA { :plant :limit 4 }").json(200);
    let put = |rule| server.text("PUT /rules/probes.rq", "text/plain", rule);
    assert_eq!(put("CONSTRUCT { ?x a :Sensor } WHERE {").status, 400);
    put("CONSTRUCT { ?x a :Sensor } WHERE { ?x a :Probe }").json(201);
    server.restart();
    server.post(&[(0, 1), (1, 5)]);
    server.send("DELETE /rules/probes.rq", &[], "").json(200);
    server.post(&[(2, 6)]);
    assert_eq!(server.rises(), ["1,5"]);
}

#[test]
fn an_update_is_applied_whole_or_not_at_all() {
    let server = Server::start(STEADY);
    for rest in [
        "LOAD <urn:elsewhere>",
        "INSERT DATA { GRAPH :g { :a :b :c } }",
        "DELETE { ?s ?p ?o } WHERE { SERVICE <urn:elsewhere> { ?s ?p ?o } }",
    ] {
        assert_eq!(
            server.update(&format!("INSERT DATA {{ :a :n 1 }} ; {rest}")).status,
            400,
            "{rest}"
        );
    }
    server
        .update(
            "INSERT DATA { :b :n 2 } ; DELETE { ?s :n ?n } INSERT { ?s :m ?n } WHERE { ?s :n ?n }",
        )
        .json(200);
    assert_eq!(
        server.rows("SELECT ?s ?p { ?s ?p ?o FILTER(isNumeric(?o)) }"),
        ["http://example.org/b,http://example.org/m"]
    );
}

#[test]
fn sparql_follows_the_protocol_within_its_limits() {
    let server = Server::start(&format!("{STEADY} --timeout 300ms"));
    server.post(&Vec::from_iter((0..100).map(|n| (n, n))));
    assert_eq!(server.get("/sparql?query=ASK+%7B%3Fs+%3Fp+99%7D").json(200)["boolean"], true);
    let form = [
        ("Content-Type", "application/x-www-form-urlencoded"),
        ("Accept", "image/png, application/n-triples;q=0.5, */*;q=0.1"),
    ];
    let graph = server
        .send("POST /sparql", &form, "query=CONSTRUCT+WHERE+{?s+?p+?o}&default-graph-uri=urn:e7")
        .text(200);
    assert!(graph.lines().count() == 2 && graph.starts_with("<urn:o7>"), "{graph}");
    assert_eq!(server.get("/sparql?update=CLEAR+ALL").status, 400);
    let query = |text| server.text("POST /sparql", "application/sparql-query", text).status;
    assert_eq!(query("SELECT * { SERVICE <urn:elsewhere> { ?s ?p ?o } }"), 400);
    assert_eq!(
        query("ASK { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l FILTER(?c + ?f + ?i + ?l < 0) }"),
        422
    );
}
