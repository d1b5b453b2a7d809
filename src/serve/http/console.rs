//! The files that are built into the program: the console, and the description of the API.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! files {
    ($($name:literal $kind:expr,)+) => {
        [$((concat!("/console/", $name), $kind, include_str!(concat!("../console/", $name))),)+]
    };
}

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let pages = [
        ("/", "text/html; charset=utf-8", include_str!("../console/index.html")),
        ("/openapi.json", "application/json", include_str!("openapi.json")),
    ];
    let files = files! {
        "style.css" "text/css; charset=utf-8",
        "icon.svg" "image/svg+xml",
        "api.js" SCRIPT,
        "archive.js" SCRIPT,
        "automaton.js" SCRIPT,
        "chart.js" SCRIPT,
        "dom.js" SCRIPT,
        "editor.js" SCRIPT,
        "knowledge.js" SCRIPT,
        "main.js" SCRIPT,
        "matches.js" SCRIPT,
        "queries.js" SCRIPT,
        "rules.js" SCRIPT,
    };
    pages.into_iter().chain(files).fold(Router::new(), |router, (path, kind, text)| {
        router.route(path, get(([(CONTENT_TYPE, kind)], text)))
    })
}
