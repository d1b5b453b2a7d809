//! The IRIs that Fyke gives a meaning to, as pinned terms.

/// Declares a module with a namespace and a static term for each name in it.
macro_rules! namespace {
    ($module:ident $namespace:literal { $($constant:ident $name:literal)* }) => {
        #[doc = concat!("`", $namespace, "`")]
        pub mod $module {
            /// The namespace's IRI.
            pub const NAMESPACE: &str = $namespace;
            $(
                #[doc = concat!("`", stringify!($module), ":", $name, "`")]
                pub static $constant: std::sync::LazyLock<$crate::model::Term> =
                    std::sync::LazyLock::new(|| $crate::model::Term::iri(concat!($namespace, $name)).pin());
            )*
        }
    };
}

namespace!(fyke "urn:fyke:" {
    INPUT "input" KNOWLEDGE "knowledge" ARCHIVE "archive" CHANGES "changes"
    START "start" END "end" STREAM "stream"
    MATCH "Match" QUERY "query" NAME "name"
    SUBJECT "subject" PREDICATE "predicate" OLD "old" NEW "new"
    INCONSISTENCY "Inconsistency"
});

namespace!(rdf "http://www.w3.org/1999/02/22-rdf-syntax-ns#" {
    TYPE "type" FIRST "first" REST "rest" NIL "nil"
});

namespace!(rdfs "http://www.w3.org/2000/01/rdf-schema#" {
    RESOURCE "Resource" SUB_CLASS_OF "subClassOf" SUB_PROPERTY_OF "subPropertyOf"
});

namespace!(owl "http://www.w3.org/2002/07/owl#" {
    THING "Thing" SAME_AS "sameAs"
    EQUIVALENT_CLASS "equivalentClass" EQUIVALENT_PROPERTY "equivalentProperty"
});

namespace!(xsd "http://www.w3.org/2001/XMLSchema#" {});

namespace!(sh "http://www.w3.org/ns/shacl#" {
    RULE "rule"
});

namespace!(prov "http://www.w3.org/ns/prov#" {
    WAS_DERIVED_FROM "wasDerivedFrom"
});
