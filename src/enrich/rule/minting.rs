//! Makes `BNODE`, `UUID` and `STRUUID` depend only on the rule and the solution.
//!
//! A solution may be found more than once, and must give the same triples each time.

use oxrdf::{Literal, NamedNode, Variable};
use spargebra::algebra::{Expression, Function};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Premise, body};
use crate::model::Term;
use crate::plan::Functions;
use crate::plan::variables::{self, Node};

const BLANK: &str = "urn:fyke:mint:blank";
const UUID: &str = "urn:fyke:mint:uuid";
const STRING: &str = "urn:fyke:mint:string";

/// Rewrites the calls in a branch's `BIND`s, and says whether that leaves nothing random.
pub(super) fn make_repeatable(branch: &mut [Premise], rule: &str, named: &[Variable]) -> bool {
    let mut calls = 0;
    for index in 0..branch.len() {
        if let (before, [Premise::Bind(_, value), ..]) = branch.split_at_mut(index) {
            let bound = variables::in_scope(&body(&*before));
            let or_nothing = |variable: &Variable| {
                Expression::Coalesce(vec![variable.clone().into(), Literal::from("").into()])
            };
            let values = named.iter().filter(|variable| bound.contains(*variable)).map(or_nothing);
            let rule = Literal::from(xxh3_64(rule.as_bytes()) as i64).into();
            rewrite(value, &values.chain([rule]).collect::<Vec<_>>(), &mut calls);
        }
    }
    !Node::from(&body(&*branch)).descendants().any(Node::is_random)
}

fn rewrite(expression: &mut Expression, solution: &[Expression], calls: &mut i64) {
    let operands: Vec<&mut Expression> = match expression {
        Expression::FunctionCall(
            function @ (Function::BNode | Function::Uuid | Function::StrUuid),
            arguments,
        ) => {
            let name = match function {
                Function::BNode => BLANK,
                Function::Uuid => UUID,
                _ => STRING,
            };
            *calls += 1;
            // Calls with no label differ from each other.
            arguments.extend(arguments.is_empty().then(|| Literal::from(*calls).into()));
            arguments.extend_from_slice(solution);
            *function = Function::Custom(NamedNode::new_unchecked(name));
            return;
        }
        Expression::FunctionCall(_, operands) | Expression::Coalesce(operands) => {
            operands.iter_mut().collect()
        }
        Expression::If(_, then, otherwise) => vec![then, otherwise],
        _ => return,
    };
    operands.into_iter().for_each(|operand| rewrite(operand, solution, calls));
}

pub(in crate::enrich) fn register(functions: Functions) -> Functions {
    fn digest(values: &[Term]) -> u128 {
        xxh3_128(format!("{values:?}").as_bytes())
    }
    /// Version 8 is for identifiers that are made in a way of one's own.
    fn uuid(values: &[Term]) -> String {
        let hex = format!("{:032x}", digest(values));
        format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
    }
    functions
        .with_function(BLANK, |values| Some(Term::blank(&format!("r{:032x}", digest(values)))))
        .with_function(UUID, |values| Some(Term::iri(&format!("urn:uuid:{}", uuid(values)))))
        .with_function(STRING, |values| Some(Term::string(&uuid(values))))
}
