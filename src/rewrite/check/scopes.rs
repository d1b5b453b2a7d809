//! Values that are read where they cannot exist.

use oxrdf::Variable;
use spargebra::algebra::GraphPattern;

use crate::language::syntax::{Head, Query, Spanned, Spots};
use crate::language::{Diagnostic, Reference, Result, Span, closest};
use crate::plan::variables::{self, Node, Variables};
use crate::rewrite::automaton::{Automaton, StepId, Steps};
use crate::rewrite::roles::{Roles, subject};
use crate::rewrite::split::split_step;

pub(super) fn check(query: &Query, roles: &Roles<'_>, automaton: &Automaton) -> Result<()> {
    returns(roles)?;
    let tail = &roles.pattern.tail;
    for step in 0..roles.steps.len() {
        in_step(step, roles, &variables::in_scope(&tail.algebra))?;
        siblings(step, roles, automaton)?;
        roles.spots(step).into_iter().try_for_each(|spots| relations(spots, roles))?;
    }
    activation(roles)?;
    tail_and_head(query, roles)
}

fn activation(roles: &Roles<'_>) -> Result<()> {
    let Some(pattern) = &roles.clauses.active_when else { return Ok(()) };
    let known = &patterned(&pattern.algebra) | &roles.key.iter().cloned().collect();
    let Some(spot) = pattern.spots.variables.iter().find(|spot| !known.contains(&spot.value))
    else {
        return Ok(());
    };
    let name = Reference::of(&spot.value);
    Err(Diagnostic::error(&spot.span, format!("{name} has no value yet when ACTIVE WHEN is asked"))
        .help("ACTIVE WHEN reads the knowledge alone; test this in the first step"))
}

fn tail_and_head(query: &Query, roles: &Roles<'_>) -> Result<()> {
    let tail = &roles.pattern.tail;
    let mut known = &roles.values() | &variables::in_scope(&tail.algebra);
    after_steps(&tail.spots, &(&known | &patterned(&tail.algebra)), roles)?;
    match &query.head.value {
        Head::SelectAll => Ok(()),
        head @ (Head::Construct(_) | Head::Update { .. }) => head
            .templates()
            .iter()
            .try_for_each(|template| after_steps(&template.spots, &known, roles)),
        Head::Select(columns) => columns.iter().try_for_each(|column| {
            after_steps(&column.value.spots, &(&known | &patterned(&column.value.algebra)), roles)?;
            let is_computed = column.name.span != column.value.spots.whole;
            if !known.insert(column.name.value.clone()) && is_computed {
                let message = format!("{} is already a variable of the match", column.name.value);
                return Err(Diagnostic::error(&column.name.span, message)
                    .help("give the column another name"));
            }
            Ok(())
        }),
    }
}

/// The variables that some pattern binds at any depth, inside `EXISTS` too.
pub(in crate::rewrite) fn patterned<'a>(node: impl Into<Node<'a>>) -> Variables {
    let binds = |node: &Node<'_>| {
        !matches!(node, Node::Expression(_) | Node::Pattern(GraphPattern::Project { .. }))
    };
    node.into().descendants().filter(binds).flat_map(Node::own_variables).cloned().collect()
}

fn returns(roles: &Roles<'_>) -> Result<()> {
    let mut taken: Variables =
        roles.bound.iter().flatten().chain(&roles.parameters).cloned().collect();
    for (step, each) in roles.returns() {
        let Spanned { value: name, span } = &each.name;
        if !roles.positive.contains(step) {
            return Err(Diagnostic::error(
                span,
                "a negated step takes no event, so it returns nothing",
            )
            .help("remove the RETURN"));
        }
        if !taken.insert(name.clone()) {
            return Err(Diagnostic::error(
                span,
                format!("{name} is already a variable of this query"),
            )
            .help("give the aggregate a name of its own"));
        }
    }
    Ok(())
}

fn in_step(step: StepId, roles: &Roles<'_>, of_tail: &Variables) -> Result<()> {
    let (definition, reads) = (roles.steps[step], roles.reads(step));
    let (name, local) = (&definition.name.value, patterned(&definition.whole));
    let visible = roles.before[step];
    for Spanned { value: variable, span } in
        roles.spots(step).into_iter().flat_map(|spots| &spots.variables)
    {
        let (reference, providers) = (Reference::of(variable), roles.providers(variable));
        let is_parameter = roles.parameters.contains(&subject(variable));
        let error = |message: String, help: &str| Err(Diagnostic::error(span, message).help(help));
        let returned_here =
            definition.returns.iter().any(|each| each.name.value == subject(variable));
        match reference {
            _ if returned_here => {
                return error(
                    format!("{name} uses its own RETURN, which only later steps see"),
                    "compare with `PREV` of the value, or test the aggregate in the next step or the Tail",
                );
            }
            Reference::Previous(of) if roles.fixed.contains(&subject(variable)) || is_parameter => {
                let help = "a variable that several steps bind has one value; bind it in the partition pattern to give each event its own";
                return error(
                    format!("?{of} is fixed, so its previous value is always its value"),
                    help,
                );
            }
            Reference::Previous(_) if providers.is_empty() => {
                return Err(undefined(&subject(variable), span, roles));
            }
            // The partition pattern stands in front of the first step too.
            Reference::Previous(of)
                if !providers.meets(roles.before[step])
                    && definition.body.spots.find(variable).is_some() =>
            {
                let help = "repeat the step, like `Step+`, or bind the variable in the partition pattern so that earlier steps set it";
                return error(
                    format!(
                        "{reference} can never have a value, because no event before {name} binds ?{of}"
                    ),
                    help,
                );
            }
            Reference::Previous(_) => {}
            Reference::Plain(_) if is_parameter || roles.bound[step].contains(variable) => {}
            Reference::Plain(_)
                if local.contains(variable)
                    && !(reads.contains(variable) && providers.meets(roles.positive)) => {}
            Reference::Plain(_) if providers.is_empty() && of_tail.contains(variable) => {
                return error(
                    format!("{name} uses {variable}, which only the Tail binds"),
                    "move this condition to the Tail, after the last DEFINE",
                );
            }
            _ if providers.contains(step) || providers.meets(visible) => {}
            _ => {
                let Some(later) = (providers & roles.positive).iter().next() else {
                    return Err(valueless(variable, span, roles));
                };
                let message = format!(
                    "{name} uses {reference} from {}, which does not come before it",
                    roles.steps[later].name.value
                );
                return error(
                    message,
                    "move the condition to the Tail, after the last DEFINE, where all steps' values are known",
                );
            }
        }
    }
    Ok(())
}

/// Only a top-level `FILTER` can wait for a sibling.
fn siblings(step: StepId, roles: &Roles<'_>, automaton: &Automaton) -> Result<()> {
    let pending = automaton
        .moves
        .iter()
        .filter(|each| each.step == step)
        .fold(Steps::NONE, |all, each| all | each.pending);
    if pending.is_empty() {
        return Ok(());
    }
    let split = split_step(step, roles);
    let read = split
        .rest
        .iter()
        .flat_map(variables::visible)
        .chain(split.bindings.iter().flat_map(|(_, value)| variables::visible(value)));
    let read = &read.chain(split.arguments.iter().flatten().cloned()).collect::<Variables>()
        & &roles.inputs(step);
    let only_from_sibling = |variable: &&Variable| {
        (roles.providers(variable) & roles.positive) - pending == Steps::NONE
            && !roles.providers(variable).is_empty()
    };
    match read.iter().filter(only_from_sibling).find_map(|variable| {
        Some((variable, roles.spots(step).iter().find_map(|spots| spots.find(variable))?))
    }) {
        Some((variable, span)) => Err(Diagnostic::error(
            span,
            format!(
                "{} comes from a sibling in an AND, which may be the later of the two",
                Reference::of(variable)
            ),
        )
        .help("use it only in a FILTER directly inside the step, or compute with it in the Tail")),
        None => Ok(()),
    }
}

fn after_steps(spots: &Spots, known: &Variables, roles: &Roles<'_>) -> Result<()> {
    for Spanned { value: variable, span } in &spots.variables {
        match Reference::of(variable) {
            reference @ Reference::Previous(_) => {
                return Err(Diagnostic::error(
                    span,
                    format!("{reference} has a value only inside a step"),
                )
                .help("keep it there, like `BIND(PREV(?v) AS ?before)`"));
            }
            _ if known.contains(variable) || roles.providers(variable).meets(roles.positive) => {}
            _ => return Err(valueless(variable, span, roles)),
        }
    }
    relations(spots, roles)
}

/// Explains a variable, or a `START` and its like, that no positive step provides.
fn valueless(variable: &Variable, span: &Span, roles: &Roles<'_>) -> Diagnostic {
    let reference = Reference::of(variable);
    match (roles.providers(variable).iter().next(), reference.step()) {
        (Some(negated), _) => Diagnostic::error(
            span,
            format!(
                "{reference} never has a value, because {} is negated and takes no event",
                roles.steps[negated].name.value
            ),
        )
        .help("use it only inside that step"),
        (None, Some(step)) => Diagnostic::error(span, format!("the sequence has no step {step}"))
            .help("step names are case-sensitive")
            .suggest(closest(step, roles.steps.iter().map(|step| &step.name.value))),
        (None, None) => undefined(variable, span, roles),
    }
}

fn undefined(variable: &Variable, span: &Span, roles: &Roles<'_>) -> Diagnostic {
    unbound(
        variable,
        span,
        &roles.values().into_iter().chain(roles.bound.iter().flatten().cloned()).collect(),
    )
}

pub(in crate::rewrite) fn unbound(
    variable: &Variable,
    span: &Span,
    known: &Variables,
) -> Diagnostic {
    Diagnostic::error(span, format!("nothing binds {variable}"))
        .help("bind it in a triple pattern, a BIND or an aggregate")
        .suggest(closest(&variable.to_string(), known.iter().map(Variable::to_string)))
}

fn relations(spots: &Spots, roles: &Roles<'_>) -> Result<()> {
    for Spanned { value: (relation, a, b), span } in &spots.relations {
        let Some((a, b)) = roles
            .named(a)
            .zip(roles.named(b))
            .filter(|&(a, b)| !roles.negated.meets(Steps::only(a) | Steps::only(b)))
        else {
            continue;
        };
        let a_is_first = roles.before[b].contains(a);
        if a_is_first != roles.before[a].contains(b) && !relation.allows_order(a_is_first) {
            let [first, second] =
                if a_is_first { [a, b] } else { [b, a] }.map(|step| &roles.steps[step].name.value);
            return Err(Diagnostic::error(span, format!("this can never hold, because in the sequence {second} starts when {first} has ended"))
                .help(format!("write `{first} AND {second}` in the sequence to let their events overlap or come in either order")));
        }
    }
    Ok(())
}
