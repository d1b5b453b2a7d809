//! Rules in each syntax, the mistakes in them, and what is not applied.

use miette::Diagnostic;

use super::*;

/// The message for a rule file, and the text that it underlines.
fn mistake(name: &str, text: &str) -> (String, String) {
    let Err(error) = try_load("", &[(name, text)]) else { panic!("{text} was accepted") };
    let label = error.labels().unwrap().next().unwrap();
    (error.to_string(), format!("{PREFIXES}{text}")[label.offset()..][..label.len()].into())
}

fn not_applied(knowledge: &Knowledge) -> Vec<String> {
    knowledge
        .report()
        .groups()
        .map(|(reason, items)| format!("{reason}: {}", items.join(" ")))
        .collect()
}

#[test]
fn a_sparql_file_may_declare_prefixes_between_its_rules() {
    let rules = "construct { ?x a :A } where { ?x :text '} CONSTRUCT {' } ; # CONSTRUCT\n\
                 PREFIX : <urn:other:> PREFIX ex: <http://example.org/>\n\
                 CONSTRUCT { ?x a :B } { ?x a ex:A FILTER(1<2&&2>1) }";
    assert_infers(
        &load("", &[("r.rq", rules)]),
        ":x :text '} CONSTRUCT {' .",
        ":x a :A, <urn:other:B> .",
    );
}

#[test]
fn a_solution_always_makes_the_same_blank_node() {
    for (name, rule) in [
        ("r.rq", "CONSTRUCT { ?x :alarm [] } WHERE { ?x :p ?y ; :q/:r [] }"),
        ("r.rq", "CONSTRUCT { ?x :alarm ?a } WHERE { ?x :p ?y BIND(BNODE() AS ?a) }"),
        (
            "r.rq",
            "CONSTRUCT { ?x :alarm ?a } WHERE { ?x :p ?y BIND(IRI(CONCAT('urn:', STRUUID())) AS ?a) }",
        ),
        ("r.n3", "{ ?x :p ?y ; :q ?z } => { ?x :alarm [] } ."),
    ] {
        let alarms = || {
            enrich(
                &load("", &[(name, rule)]),
                triples(":x :p 1 ; :q :a . :a :r 1 . :y :p 1 ; :q :a ."),
            )
            .0
            .inferred()
            .to_vec()
        };
        let first = alarms();
        assert!(first.len() == 2 && first[0].object != first[1].object, "{first:?}");
        assert_eq!(first, alarms());
    }
}

#[test]
fn n3_built_ins_run_in_the_order_that_their_values_allow() {
    let rules = r#"
        { ?f math:greaterThan 200 . (?scaled 32) math:sum ?f . (?c 1.8) math:product ?scaled . ?x :c ?c } => { ?x :f ?f } .
        { ?x :id ?id . (?id "-([0-9]+)") string:scrape ?n . ("urn:n" ?n) string:concatenation ?text . ?iri log:uri ?text } => { ?x :is ?iri } .
        { ?x :c [] . [] log:notIncludes { ?x :id [] } } => { ?x a :Nameless } .
        { ?x :parts ?list . ?part list:in ?list } => { ?x :part ?part } ."#;
    let knowledge = load("", &[("r.n3", rules)]);
    assert_infers(
        &knowledge,
        ":a :c 100.5 ; :id 'pump-12' . :b :c 20 .",
        ":a :f 212.9 ; :is <urn:n12> . :b a :Nameless .",
    );
    assert_infers(&knowledge, ":a :parts (1 2) .", ":a :part 1, 2 .");
}

#[test]
fn shacl_rules_heed_targets_conditions_and_node_expressions() {
    let shapes = r#"
        :Reading a rdfs:Class, sh:NodeShape ; sh:rule [
            sh:subject sh:this ; sh:predicate :site ; sh:object [ sh:path (:of [ sh:inversePath :holds ]) ] ;
            sh:condition [ sh:property [ sh:path :value ; sh:minInclusive 80 ; sh:minCount 1 ; sh:maxCount 1 ] ] ] .
        :Named sh:targetObjectsOf :of ; sh:rule [
            sh:prefixes [ sh:declare [ sh:prefix "own" ; sh:namespace "urn:own:"^^xsd:anyURI ] ] ;
            sh:construct "CONSTRUCT { $this a own:Watched } WHERE { FILTER(isIRI($this)) }" ] .
        :Off sh:targetNode :m ; sh:deactivated true ; sh:rule [ sh:subject sh:this ; sh:predicate :p ; sh:object 1 ] ."#;
    let knowledge =
        load(":Heat rdfs:subClassOf :Reading . :yard :holds :m .", &[("shapes.ttl", shapes)]);
    let event = ":a a :Heat ; :of :m ; :value 90 . :b a :Reading ; :of :m ; :value 70 . :c a :Reading ; :of :m ; :value 90, 91 .";
    assert_infers(&knowledge, event, ":a a :Reading ; :site :yard . :m a <urn:own:Watched> .");
    assert_eq!(not_applied(&knowledge), ["SHACL rules that are deactivated: :Off"]);
}

#[test]
fn a_shacl_condition_tells_a_derived_datatype_from_its_base() {
    let shapes = ":S sh:targetSubjectsOf :value ; sh:rule [
        sh:subject sh:this ; sh:predicate :fits ; sh:object true ;
        sh:condition [ sh:property [ sh:path :value ; sh:datatype xsd:int ] ] ] .";
    let knowledge = load("", &[("shapes.ttl", shapes)]);
    assert_infers(&knowledge, r#":a :value "4"^^xsd:int . :b :value 4 ."#, ":a :fits true .");
}

#[test]
fn users_rules_can_find_inconsistencies() {
    let rules = [
        ("r.rq", "CONSTRUCT { [] a fyke:Inconsistency } WHERE { ?x :kelvin ?k FILTER(?k < 0) }"),
        ("r.n3", "{ ?x :share [ math:greaterThan 1 ] } => false ."),
    ];
    let problems =
        load(":a :kelvin -1 ; :share 2 . :b :kelvin 1 ; :share 1 .", &rules).inconsistencies();
    let clashes: Vec<_> =
        problems.iter().map(|problem| problem.to_string().lines().count()).collect();
    assert_eq!(clashes, [2, 2]);
}

#[test]
fn mistakes_are_underlined() {
    let deep = format!("CONSTRUCT {{}} WHERE {}{}", "{".repeat(9999), "}".repeat(9999));
    for (name, text, message, underlined) in [
        (
            "r.rq",
            "\nCONSTRUCT { ?x a :A } WHERE { ?y a :B }",
            "r.rq:2: nothing in the WHERE clause binds ?x",
            "?x",
        ),
        (
            "r.rq",
            "CONSTRUCT { ?x a ex:A } WHERE { ?x a :B }",
            "the prefix ex: is not declared",
            "ex:A",
        ),
        ("r.rq", "SELECT * {}", "a rule is a CONSTRUCT query", "SELECT * {}"),
        (
            "r.rq",
            "CONSTRUCT {} { FILTER(:f(1)) }",
            "there is no function",
            "CONSTRUCT {} { FILTER(:f(1)) }",
        ),
        (
            "r.rq",
            "CONSTRUCT {} { FILTER(RAND()) }",
            "the same result each time",
            "CONSTRUCT {} { FILTER(RAND()) }",
        ),
        ("r.rq", &deep, "nested more than", "{"),
        ("r.n3", "\n\n{ ?x a ex:A } => { ?x a :B } .", "r.n3:3: ", "ex:A"),
        ("r.ttl", ":a :b :c ;; ex:d 1 .", "r.ttl:1: ", "ex:d"),
        (
            "r.ttl",
            ":S sh:targetNode :a ; sh:rule [ sh:construct 'CONSTRUCT { ?y a :A } {}' ] .",
            "binds ?y",
            "?y",
        ),
    ] {
        let (said, marked) = mistake(name, text);
        assert!(said.contains(message), "{said}");
        assert_eq!(marked, underlined);
    }
}

#[test]
fn a_cycle_through_negation_is_found_through_the_ontology() {
    let rules =
        "\n# idle\nCONSTRUCT { ?x a :Idle } WHERE { ?x :on true FILTER NOT EXISTS { ?x a :Busy } }";
    assert!(try_load(":Idle rdfs:subClassOf :Known .", &[("r.rq", rules)]).is_ok());
    let error =
        try_load(":Idle rdfs:subClassOf :Busy .", &[("r.rq", rules)]).err().unwrap().to_string();
    assert!(error.contains("the rule idle tests `[] a :Busy`"), "{error}");
}

#[test]
fn all_that_is_not_applied_is_reported() {
    let knowledge = load(
        "<urn:o> a owl:Ontology ; owl:imports <urn:here>, <urn:elsewhere> . <urn:here> a owl:Ontology .
         :A rdfs:subClassOf [ owl:onProperty :p ; owl:someValuesFrom :B ], [ owl:onProperty :p ; owl:allValuesFrom :B ] .
         :B rdfs:subclassOf :C ; rdfs:subClassOf 'C' ; sh:rule [] .
         :C owl:equivalentClass [ owl:unionOf (:A :B) ] .
         :p owl:propertyChainAxiom :q .",
        &[("r.n3", "{ ?x log:semantics ?y } => { ?x a :A } .")],
    );
    let expected = [
        "N3 rules with log:semantics, which is not among Fyke's built-ins: r.n3:1",
        "SHACL rules in a knowledge file; give it as rules to apply them: :B",
        "imports that are not among the files; nothing is fetched: <urn:elsewhere>",
        "owl:propertyChainAxiom with something else than a list, such as (:a :b): :p",
        "owl:someValuesFrom as a superclass, which is outside OWL 2 RL: :A",
        "owl:unionOf as a superclass, which is outside OWL 2 RL: :C",
        "rdfs:subClassOf with a literal in place of an IRI: :B",
        "triples with rdfs:subclassOf, which does not exist; did you mean rdfs:subClassOf?: :B",
    ];
    assert_eq!(not_applied(&knowledge), expected);
}

#[test]
fn a_folder_is_read_in_every_syntax() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("more")).unwrap();
    let xml = r#"<?xml version="1.0"?><!DOCTYPE rdf:RDF [ <!ENTITY u "urn:"> ]>
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="&u;a"><rdf:value>1</rdf:value></rdf:Description></rdf:RDF>"#;
    for (name, text) in [
        ("a.owl", xml),
        ("b.owl", "\u{feff}@prefix u: <urn:> .\r\nu:b u:p 1 ."),
        ("more/c.JSONLD", r#"{ "@id": "urn:c", "urn:p": 1 }"#),
        ("more/d.nq", "<urn:d> <urn:p> <urn:o> <urn:g> ."),
        ("more/e.n3", "<urn:e> <urn:p> 1 ."),
        ("README.md", "Not RDF."),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let mut builder = Knowledge::builder(Entailment::OwlRl, &Default::default());
    builder.knowledge_path(folder.path()).unwrap();
    let subjects: String =
        builder.build().unwrap().asserted().map(|triple| triple.subject.to_string()).collect();
    assert_eq!(subjects, "<urn:a><urn:b><urn:c><urn:d><urn:e>");
}

#[test]
fn a_file_that_holds_nothing_is_reported() {
    let knowledge = load("# To do.", &[("some.ttl", ":a :p :b ."), ("none.rq", "")]);
    assert_eq!(not_applied(&knowledge), ["files with no triple and no rule: k.ttl none.rq"]);
}
