//! Rewrites Fyke's extensions as plain SPARQL, and remembers where each piece came from.

use oxrdf::Variable;

use super::Sparql;
use crate::language::cursor::Cursor;
use crate::language::lexer::{Kind, Token};
use crate::language::size::Operators;
use crate::language::syntax::{Spanned, Spots};
use crate::language::{Diagnostic, Reference, Relation, Result, Span, closest};
use crate::model::{Term, vocab};
use crate::plan::Aggregate;

/// The keywords and functions of SPARQL.
const WORDS: &str = "a true false SELECT DISTINCT REDUCED AS WHERE GROUP BY HAVING ORDER ASC DESC \
    LIMIT OFFSET VALUES UNDEF OPTIONAL GRAPH SERVICE SILENT BIND MINUS UNION FILTER IN NOT EXISTS \
    SEPARATOR COUNT SUM MIN MAX AVG SAMPLE GROUP_CONCAT STR LANG LANGMATCHES DATATYPE BOUND IRI \
    URI BNODE RAND ABS CEIL FLOOR ROUND CONCAT SUBSTR STRLEN REPLACE UCASE LCASE ENCODE_FOR_URI \
    CONTAINS STRSTARTS STRENDS STRBEFORE STRAFTER YEAR MONTH DAY HOURS MINUTES SECONDS TIMEZONE TZ \
    NOW UUID STRUUID MD5 SHA1 SHA256 SHA384 SHA512 COALESCE IF STRLANG STRDT sameTerm isIRI isURI \
    isBLANK isLITERAL isNUMERIC REGEX TRIPLE SUBJECT PREDICATE OBJECT isTRIPLE LANGDIR hasLANG \
    hasLANGDIR STRLANGDIR ADJUST";

const QUERY_WORDS: &str = "ASK CONSTRUCT DESCRIBE FROM NAMED";

/// Fyke's own, as suggestions for a mistyped word.
const OWN_WORDS: &str = "PREV START END EVENT FIRST LAST MEDIAN STDDEV VARIANCE RETURN DEFINE";

pub(super) struct Lowered {
    pub text: String,
    /// Where each piece of the query ends in `text`, and what it was.
    pub pieces: Vec<(usize, Spanned<String>)>,
    pub spots: Spots,
    /// Whether the words that begin a query may occur.
    pub is_whole_query: bool,
    operators: Operators,
}

impl Lowered {
    pub(super) fn new(start: &str) -> Self {
        Self {
            text: start.into(),
            pieces: Vec::new(),
            spots: Spots::default(),
            is_whole_query: false,
            operators: Operators::default(),
        }
    }

    pub(super) fn write(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(super) fn lower(&mut self, mut cursor: Cursor<'_>, sparql: &Sparql<'_>) -> Result<()> {
        let mut reached = 0;
        while !cursor.is_done() {
            let first = cursor.peek();
            self.operators.pass(&first)?;
            let piece = self.piece(&mut cursor, sparql)?;
            // Tokens that touched must still touch: `<` and `=` are two of them.
            self.write(if first.start == reached { "" } else { " " });
            self.write(&piece);
            let span = cursor.since(first);
            reached = span.end;
            self.pieces.push((self.text.len(), Spanned { value: first.text.into(), span }));
        }
        Ok(())
    }

    fn piece(&mut self, cursor: &mut Cursor<'_>, sparql: &Sparql<'_>) -> Result<String> {
        if let Some(duration) = cursor.eat_duration() {
            return Ok(Term::from(duration).to_string());
        }
        let token = cursor.next();
        match token.kind {
            Kind::Prefixed if token.text.starts_with("_:") => {}
            Kind::Iri | Kind::Prefixed => {
                let iri = sparql.resolve(token)?.into_inner();
                let text = format!("<{iri}>");
                self.spots.iris.push(Spanned { value: iri, span: token.span() });
                return Ok(text);
            }
            Kind::Variable => self.mention(Variable::new_unchecked(&token.text[1..]), token.span()),
            Kind::Word
                if sparql.windows.is_some()
                    && ["WINDOW", "GRAPH", "START", "END"].iter().any(|word| token.is(word)) =>
            {
                return self.window(token, cursor, sparql);
            }
            Kind::Word
                if self.is_whole_query && QUERY_WORDS.split(' ').any(|word| token.is(word)) => {}
            Kind::Word if token.is("true") || token.is("false") => {
                return Ok(token.text.to_ascii_lowercase());
            }
            Kind::Word => return self.word(token, cursor),
            _ => {}
        }
        Ok(token.text.into())
    }

    fn word(&mut self, token: Token<'_>, cursor: &mut Cursor<'_>) -> Result<String> {
        let word = token.text.to_ascii_uppercase();
        if let Some(make) = Reference::function(&word) {
            let mut inside = cursor.group("(")?;
            let argument = match word.as_str() {
                "PREV" => &inside.expect_kind(Kind::Variable, "a variable")?.text[1..],
                _ => inside.expect_kind(Kind::Word, "the name of a step")?.text,
            };
            inside.finish("`)`")?;
            let variable = make(argument).variable();
            self.mention(variable.clone(), cursor.since(token));
            return Ok(format!("{variable} "));
        }
        if let Some((relation, is_inverse)) = Relation::named(&word) {
            return self.relation(token, relation, is_inverse, cursor);
        }
        if let Some(aggregate) = Aggregate::EXTRA.iter().find(|name| token.is(name)) {
            return Ok(format!(" <{}{aggregate}>", vocab::fyke::NAMESPACE));
        }
        if WORDS.split(' ').any(|known| token.is(known)) {
            Ok(token.text.into())
        } else {
            Err(unknown(token))
        }
    }

    /// The condition that `BEFORE(A, B)` or its like stands for.
    fn relation(
        &mut self,
        name: Token<'_>,
        relation: Relation,
        is_inverse: bool,
        cursor: &mut Cursor<'_>,
    ) -> Result<String> {
        let mut inside = cursor.group("(")?;
        let a = inside.expect_kind(Kind::Word, "the name of a step")?;
        inside.expect(",")?;
        let b = inside.expect_kind(Kind::Word, "the name of a step")?;
        inside.finish("`)`")?;
        for step in [a, b] {
            self.mention(Reference::Start(step.text).variable(), step.span());
            self.mention(Reference::End(step.text).variable(), step.span());
        }
        let (a, b) = if is_inverse { (b.text, a.text) } else { (a.text, b.text) };
        let value = (relation, a.into(), b.into());
        self.spots.relations.push(Spanned { value, span: cursor.since(name) });
        Ok(relation.condition(a, b))
    }

    pub(super) fn mention(&mut self, variable: Variable, span: Span) {
        self.spots.variables.push(Spanned { value: variable, span });
    }
}

fn unknown(token: Token<'_>) -> Diagnostic {
    let error = |message: String| Diagnostic::error(&token.span(), message);
    if token.is("DEFINE") {
        let help = "put all DEFINEs right after the SEQ, each closed by its own `}`, and the Tail \
            after them";
        return error("a DEFINE cannot stand here".into()).help(help);
    }
    if token.is("RETURN") {
        return error("a RETURN cannot stand here".into())
            .help("put it last inside the braces of a DEFINE");
    }
    let relations = Relation::NAMES.iter().flat_map(|&(_, direct, inverse)| [direct, inverse]);
    error(format!("`{}` is not a keyword or a function", token.text))
        .help(format!(
            "write ?{0} for a variable, :{0} for a name, or \"{0}\" for a string",
            token.text
        ))
        .suggest(closest(token.text, WORDS.split(' ').chain(OWN_WORDS.split(' ')).chain(relations)))
}
