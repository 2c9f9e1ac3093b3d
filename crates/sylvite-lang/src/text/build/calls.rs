//! Builds calls to functions, inputs and built-in functions.

use super::scope::Scope;
use crate::Scalar;
use crate::front::{Boundary, Expr, Func, Reduction, Source, ops};
use crate::text::builtins::{BUILTINS, Builtin};
use crate::text::choices::{Choice, choose, suggest};
use crate::text::syntax::{Term, TermKind, Word};
use sylvite_ir::Type;
use sylvite_runtime::{ElementType, Error, Result};

/// A word that must be one of a few.
pub(super) fn choice<T: Choice>(term: &Term) -> Result<T> {
    term.as_word().map_or_else(|| Err(Error::new(format!("expected {}", T::KIND))), |word| choose(&word.text))
}

fn misuse(name: &str, builtin: Builtin) -> Error {
    let takes = match builtin {
        Builtin::Math(function) if function.arity() == 2 => "two values",
        Builtin::One(_) | Builtin::Cast(_) | Builtin::Math(_) => "one value",
        Builtin::Two(_) => "two values",
        Builtin::Three(_) | Builtin::Promise => "three values",
        Builtin::Many(_) => "two values or more",
        Builtin::Typed(_) => "a type and a value",
        Builtin::Reporting(_) => "a condition, a value, and then perhaps a message and values for its gaps",
        Builtin::Random(_) => "a seed, or nothing",
        Builtin::Reduce(_) => "a value, or a domain and a value",
        Builtin::Select => "pairs of a condition and a value, and then one more value",
        Builtin::Undef => "a type",
        Builtin::FromBits => "a type and a whole number that fits its width",
        Builtin::Param => "the name of a parameter",
    };
    Error::new(format!("`{name}` takes {takes}"))
}

impl Scope<'_> {
    pub fn call(&mut self, name: &Word, args: &[Term]) -> Result<Vec<Expr>> {
        match BUILTINS.get(&*name.text).filter(|_| !name.quoted && !self.hiding.contains(&name.text)) {
            Some(&builtin) => self.builtin(&name.text, builtin, args),
            None => Ok(self.callee(name)?.tuple_at(self.each_value(args)?)),
        }
    }

    fn callee(&self, name: &Word) -> Result<Source> {
        if self.sources.contains_key(&name.text) || self.outline.lines.contains_key(&name.text) {
            return self.defined_source(name);
        }
        if Boundary::kinds().iter().any(|kind| kind.name() == &*name.text) {
            return Err(Error::new(format!("`{}` makes a function, so it needs a statement of its own", name.text))
                .help(format!("write `edge = {}(...)` first, and call `edge`", name.text)));
        }
        // A near name among the user's own is the likelier, so that suggestion replaces the other.
        let error =
            suggest(Error::new(format!("`{}` is not defined", name.text)), &name.text, BUILTINS.keys().copied());
        Err(suggest(error, &name.text, self.sources.keys().map(|name| &**name)))
    }

    fn builtin(&mut self, name: &str, builtin: Builtin, args: &[Term]) -> Result<Vec<Expr>> {
        let value = match (builtin, args) {
            (Builtin::Select, [_, _, _, ..]) if args.len() % 2 == 1 => return self.select(args),
            (Builtin::Reduce(reduction), [value]) => return self.reduce(reduction, None, value),
            (Builtin::Reduce(reduction), [domain, value]) if let Some(domain) = domain.as_word() => {
                return self.reduce(reduction, Some(domain), value);
            }
            (Builtin::Typed(build), [element, a]) => build(choice(element)?, self.value(a)?),
            (Builtin::Reporting(build), [condition, value]) => {
                build(self.value(condition)?, self.value(value)?, "", Vec::new())
            }
            (Builtin::Reporting(build), [condition, value, Term { kind: TermKind::Text(message), .. }, rest @ ..]) => {
                build(self.value(condition)?, self.value(value)?, message, self.each_value(rest)?)
            }
            (Builtin::Undef, [element]) => ops::undef(choice(element)?),
            (Builtin::FromBits, [element, Term { kind: TermKind::Integer(word), .. }]) => {
                let element: ElementType = choice(element)?;
                if Type::from(element).wrap((*word).into()) != *word {
                    return Err(misuse(name, builtin));
                }
                Scalar::from_word(element, *word).into()
            }
            (Builtin::Param, [param]) if let Some(param) = param.as_word() => self.param(param)?,
            (Builtin::Typed(_) | Builtin::Reporting(_) | Builtin::Undef | Builtin::FromBits | Builtin::Param, _) => {
                return Err(misuse(name, builtin));
            }
            _ => {
                let values = self.each_value(args)?;
                self.apply(name, builtin, values)?
            }
        };
        Ok(vec![value])
    }

    /// A built-in function whose arguments are all values.
    fn apply(&self, name: &str, builtin: Builtin, values: Vec<Expr>) -> Result<Expr> {
        Ok(match (builtin, &values[..]) {
            (Builtin::One(build) | Builtin::Random(build), [a]) => build(a.clone()),
            (Builtin::Two(build), [a, b]) => build(a.clone(), b.clone()),
            (Builtin::Three(build), [a, b, c]) => build(a.clone(), b.clone(), c.clone()),
            (Builtin::Many(build), [_, _, ..]) => build(values),
            (Builtin::Random(build), []) => build(0.into()),
            (Builtin::Cast(element), [a]) => ops::cast(element, a),
            (Builtin::Math(function), _) if values.len() == function.arity() => ops::math(function, values),
            (Builtin::Promise, [a, lo, hi]) => {
                self.trust(name)?;
                // SAFETY: whoever trusts the text makes its promises.
                unsafe { ops::unsafe_promise_clamped(a, lo, hi) }
            }
            _ => return Err(misuse(name, builtin)),
        })
    }

    /// Tuples are chosen between value by value.
    fn select(&mut self, args: &[Term]) -> Result<Vec<Expr>> {
        let mut cases = Vec::new();
        for case in args.chunks_exact(2) {
            cases.push((self.value(&case[0])?, self.values(&case[1])?));
        }
        let otherwise = self.values(&args[args.len() - 1])?;
        if let Some((_, values)) = cases.iter().find(|(_, values)| values.len() != otherwise.len()) {
            return Err(Error::new(format!(
                "the arms of `select` have {} and {} values",
                values.len(),
                otherwise.len()
            )));
        }
        let choose = |(position, last): (usize, Expr)| {
            let cases = cases.iter().map(|(condition, values)| (condition.clone(), values[position].clone()));
            ops::select_first(cases.collect(), last)
        };
        Ok(otherwise.into_iter().enumerate().map(choose).collect())
    }

    /// The function that does the work is called `sum`, `sum_2` and so on, and a schedule can name it so.
    fn reduce(&mut self, reduction: Reduction, domain: Option<&Word>, value: &Term) -> Result<Vec<Expr>> {
        let domain = domain.map(|name| self.domain(name)).transpose()?;
        let value = self.value(value)?;
        let name = self.taken.claim(reduction.name());
        let func = Func::undefined(&name);
        let values = reduction.build(&func, domain.as_ref(), value)?;
        self.sources.entry(name).or_insert(Source::Func(func));
        Ok(values)
    }
}
