//! Carries out declarations and definitions.

use super::scope::{Binding, Scope, declared_twice};
use crate::ExternalFn;
use crate::front::{AnyInput, AnyParam, Argument, Boundary, Expr, Func, MOST_AXES, Points, RDom, Source, Var};
use crate::text::choices::suggest;
use crate::text::syntax::{Definition, Statement, StatementKind, Term, TermKind, Word};
use sylvite_runtime::{ElementType, Error, Result};

impl Scope<'_> {
    pub fn run(&mut self, statements: &[Statement]) -> Result<()> {
        self.declare_derived(statements)?;
        // A `let` or a domain sees the variables of the definition that follows it.
        for group in statements.split_inclusive(|statement| statement.function().is_some()) {
            let function = group.last().and_then(Statement::function);
            let variables = function.and_then(|name| self.outline.axes.get(&name.text));
            self.own_variables = variables.filter(|names| names.len() <= MOST_AXES + 1).cloned().unwrap_or_default();
            for statement in group {
                let outcome = self.on_line(statement.line, |scope| scope.statement(statement));
                outcome.map_err(|error| match statement.subject() {
                    Some(name) if !error.message().starts_with("in `") => {
                        error.context(format_args!("in `{}`", name.text))
                    }
                    _ => error,
                })?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match &statement.kind {
            StatementKind::Input { name, element, axes } => self.declare_input(name, *element, axes),
            StatementKind::Param { name, element, default, limits } => {
                self.declare_param(name, *element, default.as_ref(), limits)
            }
            StatementKind::Let { names, value } => self.bind(names, value),
            StatementKind::Domain { name, axes, conditions } => self.declare_domain(name, axes, conditions),
            StatementKind::Define(definition) => self.define(definition),
            StatementKind::Boundary { name, kind, args } => self.define_boundary(name, kind, args),
            StatementKind::External { name, vars, types, code, reads } => {
                let reads = reads.iter().map(|term| self.values(term)).collect::<Result<Vec<_>>>()?.concat();
                let vars: Vec<Var> = vars.iter().map(|word| Var::new(&word.text)).collect();
                self.function(name)?.try_set_external(vars, types, reads, ExternalFn::unbound(&code.text))
            }
            StatementKind::Output(names) => names.iter().try_for_each(|name| self.add_output(name)),
            StatementKind::FastMath => {
                self.draft.fast_math = true;
                Ok(())
            }
            StatementKind::Directives { name, chain } => self.directives(name.as_ref(), chain),
        }
    }

    fn add_argument(&mut self, argument: Argument) {
        self.draft.arguments.get_or_insert_default().push(argument);
    }

    fn declare_input(&mut self, name: &Word, element: ElementType, axes: &[Word]) -> Result<()> {
        self.check_new(name)?;
        if axes.len() > MOST_AXES {
            return Err(Error::new(format!("it has {} axes, but the limit is {MOST_AXES}", axes.len())));
        }
        let input = AnyInput::with_axes(&name.text, element, axes.iter().map(|axis| axis.text.clone()).collect());
        self.add_argument((&input).into());
        self.sources.insert(name.text.clone(), Source::Input(input));
        self.hiding.extend((!name.quoted).then(|| name.text.clone()));
        Ok(())
    }

    fn declare_param(
        &mut self,
        name: &Word,
        element: ElementType,
        default: Option<&Term>,
        [least, greatest]: &[Option<Term>; 2],
    ) -> Result<()> {
        self.check_new(name)?;
        let mut constant = |term: Option<&Term>| term.map(|term| self.value(term)?.to_scalar(element)).transpose();
        let param = AnyParam::new(&name.text, element);
        if let Some(value) = constant(default)? {
            param.set_default(value)?;
        }
        param.set_limits([constant(least.as_ref())?, constant(greatest.as_ref())?])?;
        self.add_argument((&param).into());
        self.bindings.remove(&name.text);
        self.params.insert(name.text.clone(), param);
        Ok(())
    }

    fn bind(&mut self, names: &[Word], value: &Term) -> Result<()> {
        let values = self.values(value)?;
        if let Some(name) = names.iter().find(|name| self.own_variables.contains(&name.text)) {
            return Err(Error::new(format!("`{}` is a variable of the next definition", name.text))
                .help("give the value another name"));
        }
        if let [name] = names {
            self.bindings.insert(name.text.clone(), Binding::Let(values));
        } else if names.len() == values.len() {
            let bindings = values.into_iter().map(|value| Binding::Let(vec![value]));
            self.bindings.extend(names.iter().map(|name| name.text.clone()).zip(bindings));
        } else {
            return Err(Error::new(format!("{} names are given to {} values", names.len(), values.len())));
        }
        Ok(())
    }

    /// A first coordinate and an extent.
    fn span(&mut self, term: &Term) -> Result<(Expr, Expr)> {
        let [min, extent] = self.values(term)?.try_into().map_err(|_| {
            Error::new("expected a range, such as (0, 10)")
                .at(&self.location(term.line))
                .help("a range is a first coordinate and an extent")
        })?;
        Ok((min, extent))
    }

    fn declare_domain(&mut self, name: &Word, axes: &[(Option<Word>, Term)], conditions: &[Term]) -> Result<()> {
        let mut ranges = Vec::new();
        for (axis, (given, range)) in axes.iter().enumerate() {
            let (min, extent) = self.span(range)?;
            let axis = given.as_ref().map_or_else(|| RDom::axis_name(&name.text, axis), |word| word.text.clone());
            ranges.push((axis, min, extent));
        }
        let domain = RDom::with_axes(&name.text, ranges);
        domain.check()?;
        if let Some(old) = self.domains.insert(name.text.clone(), domain.clone()) {
            (0..old.rank()).for_each(|axis| drop(self.bindings.remove(&old.axis(axis).name())));
        }
        let axes = (0..domain.rank()).map(|axis| domain.axis(axis));
        self.bindings.extend(axes.map(|axis| (axis.name(), Binding::Axis(axis))));
        for condition in conditions {
            self.on_line(condition.line, |scope| scope.value(condition).map(|value| _ = domain.where_(value)))?;
        }
        domain.check()
    }

    /// The function that is being defined. From here on it hides a built-in function of its name.
    fn function(&mut self, name: &Word) -> Result<Func> {
        let Some(Source::Func(func)) = self.sources.get(&name.text).cloned() else { return Err(declared_twice(name)) };
        self.hiding.extend((!name.quoted).then(|| name.text.clone()));
        Ok(func)
    }

    fn define(&mut self, definition: &Definition) -> Result<()> {
        let (at, values) = (self.each_value(&definition.at)?, self.values(&definition.value)?);
        let domain = definition.domain.as_ref().map(|name| self.domain(name)).transpose()?;
        let points = Points { domain, conditions: self.each_value(&definition.conditions)? };
        let func = self.function(&definition.name)?;
        match definition.combine {
            Some(op) => func.try_combine_within(points, at, op, values),
            None => func.try_set_within(points, at, values),
        }
    }

    fn define_boundary(&mut self, name: &Word, kind: &Word, args: &[Term]) -> Result<()> {
        let kinds = Boundary::kinds();
        let Some(mut boundary) = kinds.iter().find(|boundary| boundary.name() == &*kind.text).cloned() else {
            let error = Error::new(format!("`{}` is not a boundary condition", kind.text)).help(format!(
                "name a value with `let {0} = ...`, or define a function with `{0}(x, y) = ...`",
                name.text
            ));
            return Err(suggest(error, &kind.text, kinds.iter().map(Boundary::name)));
        };
        let needs = |what: &str| Error::new(format!("`{}` needs {what}", kind.text));
        let source = args.first().and_then(Term::as_word).ok_or_else(|| needs("the name of an input or function"))?;
        let (source, mut ranges) = (self.defined_source(source)?, &args[1..]);
        if let Boundary::ConstantExterior(outside) = &mut boundary {
            *outside = self.values(ranges.split_off_first().ok_or_else(|| needs("a value for the exterior"))?)?;
        }
        let bound = |term: &Term| match &term.kind {
            TermKind::Tuple(terms) if terms.is_empty() => Ok(None),
            _ => self.span(term).map(Some),
        };
        let bounds = match (&source, ranges) {
            (Source::Func(_), []) => {
                return Err(needs("ranges for a function").help("add one, such as (0, 10), for each axis"));
            }
            (Source::Input(_), []) => source.bounds(),
            _ => ranges.iter().map(bound).collect::<Result<_>>()?,
        };
        boundary.define(&self.function(name)?, &source, &bounds)
    }

    fn add_output(&mut self, name: &Word) -> Result<()> {
        let Source::Func(func) = self.source(name)? else {
            return Err(Error::new(format!("`{}` is an input, so it cannot be an output", name.text))
                .help("define a function that copies it"));
        };
        if !self.outputs.insert(name.text.clone()) {
            return Err(Error::new(format!("the output `{}` is listed twice", name.text)));
        }
        self.draft.outputs.push(func);
        Ok(())
    }
}
