//! Turns the premises of an N3 rule into atoms, filters and bindings, in an order that can run.

use hashbrown::HashSet;
use oxrdf::vocab::rdf;
use oxrdf::{NamedNode, Variable};
use oxttl::n3::{N3Quad, N3Term};
use spargebra::algebra::{Expression, GraphPattern, PropertyPathExpression as Path};
use spargebra::term::{TermPattern, TriplePattern};

use super::Unsupported;
use super::formula::Formulas;
use super::functions::{self, Meaning};
use crate::enrich::rule::{Dialect, Each, Premise, body};
use crate::plan::variables::{self, Variables};

/// A use of a built-in.
struct Call<'a> {
    /// Its prefixed name, such as `math:sum`.
    name: String,
    subject: &'a N3Term,
    object: &'a N3Term,
}

/// The premises of a formula, inside one that has bound the `outer` variables.
pub(super) fn premises<'a>(
    formulas: &Formulas<'a>,
    formula: &N3Term,
    outer: &Variables,
) -> Result<Vec<Premise>, Unsupported> {
    let call = |quad: &'a N3Quad| match &quad.predicate {
        N3Term::NamedNode(iri) => Some(Call {
            name: functions::name(iri.as_str())?,
            subject: &quad.subject,
            object: &quad.object,
        }),
        _ => None,
    };
    let quads = formulas.quads(formula);
    let mut calls: Vec<_> = quads.iter().filter_map(|quad| call(quad)).collect();
    // A list that is an argument is not looked for in the data.
    let (mut arguments, mut lists) = (HashSet::new(), Vec::new());
    lists.extend(calls.iter().flat_map(|call| [call.subject, call.object]));
    while let Some(list) = lists.pop() {
        for (cell, member) in formulas.list(list).unwrap_or_default() {
            lists.extend(arguments.insert(cell).then_some(member));
        }
    }
    let is_link = |predicate: &N3Term| match predicate {
        N3Term::NamedNode(link) => *link == rdf::FIRST || *link == rdf::REST,
        _ => false,
    };
    let is_argument = |quad: &N3Quad| arguments.contains(&quad.subject) && is_link(&quad.predicate);
    let atoms = quads.iter().filter(|quad| call(quad).is_none() && !is_argument(quad));
    let premises =
        atoms.map(|quad| formulas.atom(quad).map(Premise::Atom)).collect::<Result<_, _>>()?;
    let mut translator = Translator { formulas, premises, bound: outer.clone() };
    // Whatever can bind a variable comes before the negations, which take any that is free as theirs.
    calls.sort_by_key(|call| match call.name.as_str() {
        "log:includes" | "log:notIncludes" | "log:forAllIn" => 2,
        name => u8::from(functions::meaning(name).is_some()),
    });
    while !calls.is_empty() {
        translator.bound.extend(variables::in_scope(&body(&translator.premises)));
        let ready = (calls.iter().enumerate())
            .find_map(|(index, call)| Some((index, translator.translate(call).transpose()?)));
        let Some((index, translated)) = ready else {
            return Err(format!(
                "N3 rules in which nothing binds an argument of {}",
                calls[0].name
            ));
        };
        translator.premises.extend(translated?);
        calls.remove(index);
    }
    Ok(translator.premises)
}

struct Translator<'f, 'a> {
    formulas: &'f Formulas<'a>,
    premises: Vec<Premise>,
    bound: Variables,
}

/// `None` says that a call must wait for some variable.
type Translated = Result<Option<Vec<Premise>>, Unsupported>;

impl<'a> Translator<'_, 'a> {
    fn translate(&self, call: &Call<'a>) -> Translated {
        let Call { subject, object, .. } = *call;
        let cells = || Path::ZeroOrMore(Box::new(NamedNode::from(rdf::REST).into()));
        let members =
            || Path::Sequence(Box::new(cells()), Box::new(NamedNode::from(rdf::FIRST).into()));
        let not = |condition| Expression::Not(Box::new(condition));
        let premise = match call.name.as_str() {
            "list:member" => self.along(subject, members(), object)?,
            "list:in" => self.along(object, members(), subject)?,
            "fyke:cell" => self.along(subject, cells(), object)?,
            "fyke:forEach" if self.formulas.dialect == Dialect::BuiltIn => self.each(call)?,
            "log:includes" => Premise::Filter(exists(&self.included(subject, object)?)),
            "log:notIncludes" => Premise::Filter(not(exists(&self.included(subject, object)?))),
            "log:forAllIn" => {
                let [all, each] = self
                    .members(subject)
                    .and_then(|m| <[_; 2]>::try_from(m).ok())
                    .ok_or_else(|| misused(call))?;
                let mut counterexample = self.included(object, all)?;
                let inside = &self.bound | &variables::in_scope(&body(&counterexample));
                counterexample.push(Premise::Filter(not(exists(&premises(
                    self.formulas,
                    each,
                    &inside,
                )?))));
                Premise::Filter(not(exists(&counterexample)))
            }
            name => {
                return match functions::meaning(name) {
                    Some(meaning) => self.compute(call, meaning),
                    None => {
                        Err(format!("N3 rules with {name}, which is not among Fyke's built-ins"))
                    }
                };
            }
        };
        Ok(Some(vec![premise]))
    }

    fn compute(&self, call: &Call<'a>, meaning: Meaning) -> Translated {
        let Call { subject, object, .. } = *call;
        let value = |term| self.values(&[term]).map(|values| values.and_then(|mut v| v.pop()));
        match (meaning, value(object)?) {
            (Meaning::Test(test), right) => {
                Ok(value(subject)?.zip(right).map(|(a, b)| vec![Premise::Filter(test(a, b))]))
            }
            (Meaning::Map { forward, backward, same }, right) => {
                match (value(subject)?, right.zip(backward)) {
                    (Some(left), _) => self.result(forward(left), object, same),
                    (None, Some((right, backward))) => self.result(backward(right), subject, same),
                    (None, None) => Ok(None),
                }
            }
            (Meaning::Fold { fold, same }, _) => {
                let members = self.members(subject).ok_or_else(|| misused(call))?;
                let Some(values) = self.values(&members)? else { return Ok(None) };
                self.result(fold(values).ok_or_else(|| misused(call))?, object, same)
            }
        }
    }

    /// Binds the target to a value, or compares the two if the target is known.
    fn result(&self, value: Expression, target: &'a N3Term, same: functions::Test) -> Translated {
        Ok(Some(match (self.formulas.term(target)?, self.values(&[target])?) {
            (TermPattern::Variable(variable), None) => {
                vec![
                    Premise::Bind(variable.clone(), value),
                    Premise::Filter(Expression::Bound(variable)),
                ]
            }
            (_, known) => known
                .into_iter()
                .flatten()
                .map(|known| Premise::Filter(same(value.clone(), known)))
                .collect(),
        }))
    }

    /// The terms as expressions, if all are known.
    fn values(&self, terms: &[&'a N3Term]) -> Result<Option<Vec<Expression>>, Unsupported> {
        let value = |term: &&'a N3Term| {
            if self.formulas.list(term).is_some_and(|list| !list.is_empty()) {
                return Err("N3 rules that use a list as a value".into());
            }
            Ok(match self.formulas.term(term)? {
                TermPattern::NamedNode(node) => Some(node.into()),
                TermPattern::Literal(literal) => Some(literal.into()),
                TermPattern::Variable(variable) if self.bound.contains(&variable) => {
                    Some(variable.into())
                }
                _ => None,
            })
        };
        terms.iter().map(value).collect()
    }

    fn members(&self, list: &'a N3Term) -> Option<Vec<&'a N3Term>> {
        Some(self.formulas.list(list)?.into_iter().map(|(_, member)| member).collect())
    }

    /// A path into a list in the data, or a choice among the members of one that is written out.
    fn along(&self, list: &'a N3Term, path: Path, end: &'a N3Term) -> Result<Premise, Unsupported> {
        let object = self.formulas.term(end)?;
        let Some(members) = self.members(list) else {
            return Ok(Premise::Join(GraphPattern::Path {
                subject: self.formulas.term(list)?,
                path,
                object,
            }));
        };
        let unbound = || "N3 rules in which nothing binds a member of a list".to_string();
        let members = self.values(&members)?.ok_or_else(unbound)?;
        Ok(match (object, self.values(&[end])?.and_then(|mut known| known.pop())) {
            (_, Some(known)) => Premise::Filter(Expression::In(Box::new(known), members)),
            (TermPattern::Variable(variable), None) => {
                let constant = |member| match member {
                    Expression::NamedNode(node) => Ok(vec![Some(node.into())]),
                    Expression::Literal(literal) => Ok(vec![Some(literal.into())]),
                    _ => Err(unbound()),
                };
                let bindings = members.into_iter().map(constant).collect::<Result<_, _>>()?;
                Premise::Join(GraphPattern::Values { variables: vec![variable], bindings })
            }
            _ => return Err(unbound()),
        })
    }

    /// The premises of a formula that is looked for in a scope, which must be left open.
    fn included(&self, scope: &'a N3Term, formula: &N3Term) -> Result<Vec<Premise>, Unsupported> {
        match self.formulas.term(scope) {
            Ok(TermPattern::Variable(open))
                if !self.bound.contains(&open) && matches!(formula, N3Term::BlankNode(_)) =>
            {
                premises(self.formulas, formula, &self.bound)
            }
            _ => Err("N3 rules that look into a formula or a document".into()),
        }
    }

    fn each(&self, call: &Call<'a>) -> Result<Premise, Unsupported> {
        let variable = |term: &N3Term| match term {
            N3Term::Variable(variable) => Some(variable.clone()),
            _ => None,
        };
        let names: Option<Vec<Variable>> =
            self.members(call.subject).and_then(|m| m.into_iter().map(variable).collect());
        let (list, member, ends) = match names.as_deref() {
            Some([list, member]) => (list.clone(), member.clone(), None),
            Some([list, member, from, to]) => {
                (list.clone(), member.clone(), Some([from.clone(), to.clone()]))
            }
            _ => return Err(misused(call)),
        };
        let atoms = self.formulas.quads(call.object).iter().map(|quad| self.formulas.atom(quad));
        let atoms: Vec<TriplePattern> = atoms.collect::<Result<_, _>>()?;
        Ok(Premise::Each(Each { list, member, ends, atoms }))
    }
}

fn exists(premises: &[Premise]) -> Expression {
    Expression::Exists(Box::new(body(premises)))
}

fn misused(call: &Call<'_>) -> Unsupported {
    format!(
        "N3 rules in which the subject of {} is not a written list of the right length",
        call.name
    )
}
