//! SHACL's paths, node expressions and core constraints, written out as SPARQL.

use crate::enrich::rule::Unsupported;
use crate::enrich::schema::list;
use crate::model::vocab::{rdf, rdfs, sh};
use crate::model::{Graph, Term};
use crate::plan::Source;

/// How deep shapes may nest, which also stops those that refer to themselves.
const DEEPEST: usize = 5;
/// What a shape may have that says nothing about the nodes that conform to it.
const NOT_CONSTRAINTS: &str = "path flags name description message severity order group \
    defaultValue deactivated rule target targetClass targetNode targetSubjectsOf targetObjectsOf";

type Sparql = Result<String, Unsupported>;

pub(super) struct Shapes<'a> {
    graph: &'a Graph,
    /// Whether `rdfs:subClassOf` must be followed here, because no built-in rule does it.
    follows_subclasses: bool,
    variables: usize,
}

fn shacl(name: &str) -> Term {
    Term::iri(&format!("{}{name}", sh::NAMESPACE))
}

pub(super) fn constant(term: &Term) -> Sparql {
    match term.as_blank() {
        None => Ok(term.to_string()),
        Some(_) => Err("SHACL rules with a blank node in place of an IRI or a value".into()),
    }
}

impl<'a> Shapes<'a> {
    pub(super) fn new(graph: &'a Graph, follows_subclasses: bool) -> Self {
        Self { graph, follows_subclasses, variables: 0 }
    }

    pub(super) fn values(&self, node: &Term, name: &str) -> Vec<&'a Term> {
        self.graph
            .matching([Some(node), Some(&shacl(name)), None])
            .map(|triple| &triple.object)
            .collect()
    }

    pub(super) fn value(&self, node: &Term, name: &str) -> Option<&'a Term> {
        self.values(node, name).first().copied()
    }

    pub(super) fn declarations(&self) -> Vec<&'a Term> {
        self.graph
            .matching([None, Some(&shacl("declare")), None])
            .map(|triple| &triple.object)
            .collect()
    }

    pub(super) fn is_a(&self, node: &Term, class: &str) -> bool {
        self.graph.estimate([Some(node), Some(&rdf::TYPE), Some(&Term::iri(class))]) > 0
    }

    pub(super) fn is_deactivated(&self, node: &Term) -> bool {
        self.value(node, "deactivated").and_then(Term::as_boolean) == Some(true)
    }

    /// A pattern that says that a node is an instance of a class.
    pub(super) fn instance(&self, node: &str, class: &Term) -> Sparql {
        let path = if self.follows_subclasses {
            format!("a/{}*", *rdfs::SUB_CLASS_OF)
        } else {
            "a".into()
        };
        Ok(format!("{node} {path} {} .", constant(class)?))
    }

    /// The term or variable for a node expression's values. The patterns that bind it go in `body`.
    pub(super) fn expression(&mut self, node: &Term, body: &mut String, depth: usize) -> Sparql {
        if node.as_blank().is_none() {
            return Ok(if *node == shacl("this") { "?this".into() } else { node.to_string() });
        }
        let depth = deeper(depth)?;
        let this = shacl("this");
        let input = self.expression(self.value(node, "nodes").unwrap_or(&this), body, depth)?;
        if let Some(shape) = self.value(node, "filterShape") {
            *body += &format!(" FILTER({}) ", self.conforms(&input, shape, depth)?);
            return Ok(input);
        }
        let output = self.variable();
        if let Some(path) = self.value(node, "path") {
            *body += &format!("{input} {} {output} . ", self.path(path, 0)?);
            return Ok(output);
        }
        let (operands, joint) = match (self.value(node, "union"), self.value(node, "intersection"))
        {
            (Some(operands), _) => (operands, " UNION "),
            (_, Some(operands)) => (operands, " "),
            _ => return Err(
                "SHACL rules with a node expression that calls a function or is not in SHACL-AF"
                    .into(),
            ),
        };
        let groups = self.each(operands, |this, operand| {
            let mut group = String::new();
            let value = this.expression(operand, &mut group, depth)?;
            Ok(format!("{{ {group} BIND({value} AS {output}) }}"))
        });
        *body += &groups?.join(joint);
        Ok(output)
    }

    /// An expression that is true if a node conforms to a shape.
    pub(super) fn conforms(&mut self, focus: &str, shape: &Term, depth: usize) -> Sparql {
        let (depth, graph, mut all) = (deeper(depth)?, self.graph, Vec::new());
        let path = self.value(shape, "path").map(|path| self.path(path, 0)).transpose()?;
        if shape.as_iri().is_some() && graph.estimate([Some(shape), None, None]) == 0 {
            return Err("SHACL rules whose condition is a shape from another file".into());
        }
        let is_active = !self.is_deactivated(shape);
        for triple in graph.matching([Some(shape), None, None]).filter(|_| is_active) {
            let name = triple.predicate.as_iri().and_then(|iri| iri.strip_prefix(sh::NAMESPACE));
            let Some(name) =
                name.filter(|name| !NOT_CONSTRAINTS.split_whitespace().any(|other| other == *name))
            else {
                continue;
            };
            let argument = &triple.object;
            all.push(match (name, &path) {
                ("minCount", Some(path)) => self.at_least(focus, path, argument, 0)?,
                ("maxCount", Some(path)) => {
                    format!("!{}", self.at_least(focus, path, argument, 1)?)
                }
                ("hasValue", Some(path)) => {
                    format!("EXISTS {{ {focus} {path} {} }}", constant(argument)?)
                }
                (_, Some(path)) => {
                    let value = self.variable();
                    let test = self.constraint(&value, name, argument, shape, depth)?;
                    format!("NOT EXISTS {{ {focus} {path} {value} FILTER(!{test}) }}")
                }
                (_, None) => self.constraint(focus, name, argument, shape, depth)?,
            });
        }
        Ok(connect(&all, " && ", "true"))
    }

    /// An expression that is true if one value satisfies a constraint, and false if not.
    fn constraint(
        &mut self,
        value: &str,
        name: &str,
        argument: &Term,
        shape: &Term,
        depth: usize,
    ) -> Sparql {
        let shapes =
            |this: &mut Self| this.each(argument, |this, shape| this.conforms(value, shape, depth));
        let test = match name {
            "class" => return Ok(format!("EXISTS {{ {} }}", self.instance(value, argument)?)),
            "node" | "property" => return self.conforms(value, argument, depth),
            "not" => return Ok(format!("(!{})", self.conforms(value, argument, depth)?)),
            "and" => return Ok(connect(&shapes(self)?, " && ", "true")),
            "or" => return Ok(connect(&shapes(self)?, " || ", "false")),
            "in" => {
                let same = self.each(argument, |_, member| {
                    Ok(format!("sameTerm({value}, {})", constant(member)?))
                });
                connect(&same?, " || ", "false")
            }
            "hasValue" => format!("sameTerm({value}, {})", constant(argument)?),
            "datatype" => format!("DATATYPE({value}) = {}", constant(argument)?),
            "minInclusive" => format!("{value} >= {}", constant(argument)?),
            "minExclusive" => format!("{value} > {}", constant(argument)?),
            "maxInclusive" => format!("{value} <= {}", constant(argument)?),
            "maxExclusive" => format!("{value} < {}", constant(argument)?),
            "minLength" => format!("STRLEN(STR({value})) >= {}", constant(argument)?),
            "maxLength" => format!("STRLEN(STR({value})) <= {}", constant(argument)?),
            "pattern" => {
                let flags = self.value(shape, "flags").map_or(Ok("''".into()), constant)?;
                format!("REGEX(STR({value}), {}, {flags})", constant(argument)?)
            }
            "nodeKind" => {
                let kinds = [("IRI", "isIRI"), ("BlankNode", "isBlank"), ("Literal", "isLiteral")];
                let allowed = kinds
                    .iter()
                    .filter(|(kind, _)| argument.as_iri().is_some_and(|iri| iri.contains(kind)));
                connect(
                    &allowed.map(|(_, test)| format!("{test}({value})")).collect::<Vec<_>>(),
                    " || ",
                    "false",
                )
            }
            _ => return Err(format!("SHACL rules whose condition has sh:{name}")),
        };
        Ok(format!("COALESCE({test}, false)"))
    }

    /// An expression that is true if a path has at least `count + more` values.
    fn at_least(&mut self, focus: &str, path: &str, count: &Term, more: usize) -> Sparql {
        let count = count
            .as_number()
            .map(|count| count.to_f64())
            .filter(|count| (0.0..8.0).contains(count));
        let count = count
            .ok_or("SHACL rules whose condition has a count that is not from 0 to 7")?
            as usize
            + more;
        let (mut pattern, mut values) = (String::new(), Vec::new());
        for _ in 0..count {
            let value = self.variable();
            pattern += &format!("{focus} {path} {value} . ");
            pattern
                .extend(values.iter().map(|other| format!("FILTER(!sameTerm({value}, {other})) ")));
            values.push(value);
        }
        Ok(format!("EXISTS {{ {pattern}}}"))
    }

    fn path(&mut self, path: &Term, depth: usize) -> Sparql {
        if path.as_iri().is_some() {
            return constant(path);
        }
        let depth = deeper(depth)?;
        let unary = [
            ("inversePath", "^", ""),
            ("zeroOrMorePath", "", "*"),
            ("oneOrMorePath", "", "+"),
            ("zeroOrOnePath", "", "?"),
        ];
        for (name, before, after) in unary {
            if let Some(inner) = self.value(path, name) {
                return Ok(format!("({before}{}{after})", self.path(inner, depth)?));
            }
        }
        let (parts, joint) =
            self.value(path, "alternativePath").map_or((path, "/"), |parts| (parts, "|"));
        Ok(connect(&self.each(parts, |this, part| this.path(part, depth))?, joint, ""))
    }

    fn each(
        &mut self,
        head: &Term,
        mut write: impl FnMut(&mut Self, &Term) -> Sparql,
    ) -> Result<Vec<String>, Unsupported> {
        let members = list(head, Source::Graph(self.graph))
            .ok_or("SHACL rules with something else where a list must be")?;
        members.iter().map(|member| write(self, member)).collect()
    }

    fn variable(&mut self) -> String {
        self.variables += 1;
        format!("?_value{}", self.variables)
    }
}

fn deeper(depth: usize) -> Result<usize, Unsupported> {
    let too_deep =
        || format!("SHACL rules with shapes or paths that nest more than {DEEPEST} deep");
    (depth < DEEPEST).then_some(depth + 1).ok_or_else(too_deep)
}

fn connect(operands: &[String], joint: &str, if_none: &str) -> String {
    if operands.is_empty() { if_none.into() } else { format!("({})", operands.join(joint)) }
}
