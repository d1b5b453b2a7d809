//! Who is let in.

use super::*;

const TOKENS: &str = r#"
    hosts = ["fyke.example"]
    [[token]]
    secret = "the-admin-of-it-all"
    scopes = ["admin"]
    [[token]]
    secret = "a-reader-of-it-all"
    scopes = ["read"]
    [[token]]
    secret = "the-northern-tenant"
    scopes = ["read", "ingest"]
    streams = ["urn:north"]
"#;

fn guarded() -> Server {
    Server::with_files(&format!("{STEADY} --config fyke.toml"), &[("fyke.toml", TOKENS)])
}

#[test]
fn other_addresses_need_tokens_and_tls() {
    let folder = tempfile::tempdir().unwrap();
    for (config, cause) in [
        ("", "needs tokens"),
        (TOKENS, "overheard"),
        ("[[token]]\nsecret = \"short\"\nscopes = []", "at least 16"),
    ] {
        std::fs::write(folder.path().join("fyke.toml"), config).unwrap();
        let output =
            command(folder.path(), "--listen 0.0.0.0:0 --config fyke.toml").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(cause), "{said}");
    }
}

#[test]
fn foreign_pages_are_refused() {
    let server = guarded();
    let status = |headers: &[(&str, &str)]| server.send("GET /healthz", headers, "").status;
    assert_eq!(status(&[("Origin", &format!("http://{}", server.address))]), 200);
    assert_eq!(status(&[("Host", "fyke.example")]), 200);
    for foreign in [
        ("Origin", "http://other.example"),
        ("Origin", "null"),
        ("Host", "other.example"),
        ("Sec-Fetch-Site", "cross-site"),
    ] {
        assert_eq!(status(&[foreign]), 403, "{foreign:?}");
    }
    assert!(server.get("/").head.contains("content-security-policy: default-src 'self'"));
}

#[test]
fn every_operation_needs_its_scope() {
    let server = guarded();
    let reader = server.bearing("a-reader-of-it-all");
    for (path, operations) in server.get("/openapi.json").json(200)["paths"].as_object().unwrap() {
        for method in operations
            .as_object()
            .unwrap()
            .keys()
            .filter(|key| *key != "parameters" && path != "/healthz")
        {
            let line = format!("{} {}", method.to_uppercase(), path.replace("{name}", "none"));
            assert_eq!(
                server.bearing("not-one-of-the-tokens").send(&line, &[], "").status,
                401,
                "{line}"
            );
            let reads = method == "get" || path == "/sparql" || path == "/check";
            assert_eq!(reader.send(&line, &[], "").status != 403, reads, "{line}");
        }
    }
    assert_eq!(reader.update("CLEAR ALL").status, 403);
}

#[test]
fn a_token_for_some_streams_sees_no_others() {
    let server = guarded();
    let (admin, north) =
        (server.bearing("the-admin-of-it-all"), server.bearing("the-northern-tenant"));
    admin.put("rise", RISE).json(201);
    admin.update("INSERT DATA { :plant :value 99 }").json(200);
    let post = |client: &Client, to, text: &str| {
        client.text(&format!("POST /events{to}"), "application/trig", text).status
    };
    assert_eq!(post(&north, "?stream=urn:north", &trig(&[(0, 1)])), 200);
    assert_eq!(post(&north, "?stream=urn:south", &trig(&[(1, 2)])), 403);
    assert_eq!(
        post(&north, "", &(trig(&[(1, 2)]) + "<urn:e1> <urn:fyke:stream> <urn:south> .")),
        403
    );
    assert_eq!(post(&admin, "?stream=urn:south", &trig(&[(1, 2)])), 200);

    let numbers = "SELECT DISTINCT ?n { { ?s ?p ?n } UNION { GRAPH ?g { ?s ?p ?n } } FILTER(isNumeric(?n)) } ORDER BY ?n";
    assert_eq!(admin.rows(numbers), ["1", "2", "99"]);
    assert_eq!(north.rows(numbers), ["1"]);
    for path in
        ["/queries/rise/results", "/queries/rise/runs", "/queries", "/knowledge", "/metrics"]
    {
        assert_eq!(north.get(path).status, 403, "{path}");
    }
}
