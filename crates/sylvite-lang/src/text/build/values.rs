//! Builds the expressions that terms stand for.

use super::scope::{Binding, Scope};
use crate::front::ops::{binary, negate, not};
use crate::front::{Dimension, Expr, MOST_VALUES, Source};
use crate::schedule::{Field, Name};
use crate::text::choices::{Choice, suggest};
use crate::text::syntax::{Operator, Suffix, Term, TermKind, Word};
use std::rc::Rc;
use sylvite_ir::Op;
use sylvite_runtime::{ElementType, Error, Result};

impl Scope<'_> {
    pub fn value(&mut self, term: &Term) -> Result<Expr> {
        match <[Expr; 1]>::try_from(self.values(term)?) {
            Ok([value]) => Ok(value),
            Err(values) => Err(self.not_one_value(term, values.len())),
        }
    }

    fn not_one_value(&self, term: &Term, count: usize) -> Error {
        let what = match &term.kind {
            TermKind::Name(name) | TermKind::Call(name, _) => format!("`{}`", name.text),
            _ => "a tuple".to_owned(),
        };
        let error = Error::new(format!("{what} has {count} values, but is used as one"));
        error.at(&self.location(term.line)).help("pick one of them, as in f(x)[0]")
    }

    pub fn each_value(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    /// One expression, or several for a tuple. None of them holds a mistake.
    pub fn values(&mut self, term: &Term) -> Result<Vec<Expr>> {
        self.on_line(term.line, |scope| {
            let values = match &term.kind {
                TermKind::Name(word) => scope.named(word)?,
                TermKind::Call(word, args) => scope.call(word, args)?,
                TermKind::Tuple(terms) if terms.len() <= MOST_VALUES => scope.each_value(terms)?,
                TermKind::Path(base, suffixes) => vec![scope.path(base, suffixes)?],
                TermKind::Chain(first, rest) => vec![scope.chain(first, rest)?],
                TermKind::Negate(operand) => vec![negate(scope.value(operand)?)],
                TermKind::Not(operand) => vec![not(scope.value(operand)?)],
                other => vec![literal(other)?],
            };
            values.iter().try_for_each(Expr::check).map(|()| values)
        })
    }

    fn chain(&mut self, first: &Term, rest: &[(Operator, u32, Term)]) -> Result<Expr> {
        let mut left = self.value(first)?;
        for (operator, line, term) in rest {
            let right = self.value(term)?;
            left = self.on_line(*line, |_| operate(*operator, left, right))?;
        }
        Ok(left)
    }

    fn path(&mut self, base: &Term, suffixes: &[Suffix]) -> Result<Expr> {
        match (base.as_word(), suffixes) {
            (_, [Suffix::Pick(position)]) => {
                let values = self.values(base)?;
                let missing = || Error::new(format!("there is no value {position} among {}", values.len()));
                values.get(*position).cloned().ok_or_else(|| missing().help("the first value is [0]"))
            }
            (Some(name), _) => self.member(name, suffixes),
            (None, _) => Err(Error::new("a value has no members or methods").help("call a function, as in abs(a)")),
        }
    }

    /// A reduction variable, a limit of one, or a number from the shape of a buffer.
    fn member(&mut self, name: &Word, suffixes: &[Suffix]) -> Result<Expr> {
        if let [Suffix::Member(axis), rest @ ..] = suffixes {
            let dotted = format!("{}.{}", name.text, axis.text);
            match (self.bindings.get(&*dotted), rest) {
                (Some(Binding::Axis(axis)), []) => return Ok(axis.into()),
                _ if self.sources.contains_key(&name.text) => {}
                (Some(Binding::Axis(axis)), [Suffix::Member(part)]) if &*part.text == "min" => return Ok(axis.min()),
                (Some(Binding::Axis(axis)), [Suffix::Member(part)]) if &*part.text == "extent" => {
                    return Ok(axis.extent());
                }
                (Some(Binding::Axis(_)), _) => {
                    return Err(Error::new(format!("`{dotted}` has only a min and an extent")));
                }
                _ => {
                    let domain = self.domain(name)?;
                    let axes: Vec<Name> = (0..domain.rank()).map(|axis| domain.axis(axis).name()).collect();
                    return Err(Error::new(format!("`{dotted}` is not a variable of `{}`", name.text))
                        .help(format!("its variables are {}", axes.join(", "))));
                }
            }
        }
        self.shape(name, suffixes)
    }

    fn shape(&mut self, name: &Word, suffixes: &[Suffix]) -> Result<Expr> {
        let source = self.source(name)?;
        let (value, suffixes) = match (&source, suffixes) {
            (Source::Func(_), [Suffix::Pick(value), rest @ ..]) => (*value, rest),
            _ => (0, suffixes),
        };
        let sizes = ["width", "height", "channels"];
        match suffixes {
            [Suffix::Member(size)] if let Some(axis) = sizes.iter().position(|&word| word == &*size.text) => {
                Ok(Dimension::of(source, value, axis).extent())
            }
            [axis, Suffix::Member(part)] if let Some(axis) = self.axis(&source, axis)? => {
                let dimension = Dimension::of(source, value, axis);
                match Field::named(&part.text) {
                    Some(field) => Ok(dimension.field(field)),
                    None if &*part.text == "max" => Ok(dimension.max()),
                    None => Err(Error::new(format!("an axis has no `{}`", part.text))
                        .help("it has a min, a max, an extent and a stride")),
                }
            }
            _ => Err(Error::new(format!("this is no part of the shape of `{}`", name.text))
                .help(format!("write it as in {0}.width, {0}.x.min or {0}.dim(0).stride", name.text))),
        }
    }

    /// The axis of `source` that `suffix` picks by name or as `.dim(0)`, if it has either form.
    pub fn axis(&self, source: &Source, suffix: &Suffix) -> Result<Option<usize>> {
        match suffix {
            Suffix::Member(word) => self.axis_named(source, word).map(Some),
            Suffix::Method(word, args) if &*word.text == "dim" => match &args[..] {
                [number] => position(number).map(Some),
                _ => Err(Error::new("`dim` takes the number of one axis")),
            },
            _ => Ok(None),
        }
    }

    pub fn axis_named(&self, source: &Source, word: &Word) -> Result<usize> {
        let owner = source.reference().name;
        let axes: Rc<[Name]> = match self.outline.axes.get(&owner) {
            Some(axes) if source.types().is_empty() => axes.clone(),
            _ => source.vars().into_iter().map(|var| var.name()).collect(),
        };
        axes.iter().position(|axis| *axis == word.text).ok_or_else(|| {
            let error = Error::new(format!("`{owner}` has no axis `{}`", word.text));
            let error = error.help(format!("its axes are ({})", axes.join(", ")));
            suggest(error, &word.text, axes.iter().map(|axis| &**axis))
        })
    }
}

/// The number of an axis or update.
pub(super) fn position(term: &Term) -> Result<usize> {
    match term.kind {
        TermKind::Integer(value) if value <= u32::MAX.into() => Ok(value as usize),
        _ => Err(Error::new("expected a position, such as 0")),
    }
}

fn literal(kind: &TermKind) -> Result<Expr> {
    match *kind {
        TermKind::Integer(value) => Ok(Expr::integer(value.into())),
        TermKind::Real(value) => Ok(Expr::real(value)),
        TermKind::Bool(value) => Ok(value.into()),
        TermKind::Tuple(_) => Err(Error::new(format!("a tuple may have at most {MOST_VALUES} values"))),
        _ => Err(Error::new("a message is not a value").help("a name goes in backticks, not in double quotes")),
    }
}

fn operate(operator: Operator, a: Expr, b: Expr) -> Result<Expr> {
    let result = match operator {
        Operator::Plain(op) => binary(op, a, b),
        Operator::NotEqual => a.ne(b),
        Operator::Greater => a.gt(b),
        Operator::AtLeast => a.ge(b),
        Operator::Both | Operator::Either => {
            if let Some(other) = [a.element(), b.element()].into_iter().find(|&ty| ty != ElementType::Bool) {
                return Err(Error::new(format!("`{}` needs bools, but was given {other}", operator.symbol()))
                    .help("compare it with 0, or use & and | for bits"));
            }
            binary(if operator == Operator::Both { Op::And } else { Op::Or }, a, b)
        }
    };
    result.check().map(|()| result)
}
