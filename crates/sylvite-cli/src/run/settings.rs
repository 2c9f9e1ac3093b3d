//! The values that `--set` gives to a pipeline's parameters.

use super::wording::names;
use std::str::FromStr;
use sylvite::{Arg, Buffer, ElementType, Error, Parameter, Result, Scalar, Signature};
use sylvite_ir::{Range, Type, eval};
use sylvite_lang::ScalarDecl;

/// One `NAME=VALUE`.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    name: String,
    value: String,
}

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Setting, Self::Err> {
        let (name, value) = text.rsplit_once('=').ok_or("expected a name, `=` and a value, as in amount=1.5")?;
        Ok(Setting { name: name.trim().into(), value: value.trim().into() })
    }
}

/// For each of a pipeline's parameters, its value if it is a scalar.
pub(super) struct Scalars(Vec<Option<Scalar>>);

impl Scalars {
    pub fn new(signature: &Signature, settings: &[Setting]) -> Result<Scalars> {
        let declared: Vec<_> = signature.parameters.iter().filter_map(as_scalar).map(|decl| &*decl.name).collect();
        for (position, Setting { name, .. }) in settings.iter().enumerate() {
            if !declared.contains(&name.as_str()) {
                return Err(Error::new(format!("the pipeline has no parameter `{name}`")).help(match declared[..] {
                    [] => format!("declare it with `param {name}: f32`, or leave out `--set`"),
                    _ => format!("`--set` takes {}", names(declared)),
                }));
            }
            if settings[..position].iter().any(|earlier| earlier.name == *name) {
                return Err(Error::new(format!("`{name}` is set twice")).help("give it one `--set`"));
            }
        }
        let values = signature.parameters.iter().map(|p| as_scalar(p).map(|decl| value(decl, settings)).transpose());
        values.collect::<Result<_>>().map(Scalars)
    }

    /// The arguments of a call, given one buffer for each input.
    pub fn with_inputs<'a>(&self, inputs: &'a [Buffer]) -> Vec<Arg<'a>> {
        let mut inputs = inputs.iter().map(|input| Arg::Buffer(input.view()));
        self.0.iter().filter_map(|scalar| scalar.map(Arg::Scalar).or_else(|| inputs.next())).collect()
    }
}

fn as_scalar(parameter: &Parameter) -> Option<&ScalarDecl> {
    if let Parameter::Scalar(decl) = parameter { Some(decl) } else { None }
}

fn value(decl: &ScalarDecl, settings: &[Setting]) -> Result<Scalar> {
    let ScalarDecl { name, element, location, .. } = decl;
    let (value, cause) = match settings.iter().find(|setting| setting.name == **name) {
        Some(Setting { value, .. }) => {
            (parse(value, *element), format!("`{name}` has type {element}, so it cannot be `{value}`"))
        }
        None => (decl.default, format!("`{name}` has no default, and was given no value")),
    };
    let help = || format!("write `--set {name}=VALUE` with {}", allowed_values(*element));
    value.ok_or_else(|| Error::new(cause).at(location).help(help()))
}

fn parse(text: &str, element: ElementType) -> Option<Scalar> {
    let ty = Type::from(element);
    if ty.is_float() {
        // Reading an f32 through f64 would round twice.
        let value: Scalar = if element == ElementType::F32 {
            text.parse::<f32>().ok()?.into()
        } else {
            text.parse::<f64>().ok()?.into()
        };
        let overflows = |value: &Scalar| {
            eval::float_value(ty, value.word()).is_infinite() && text.contains(|c: char| c.is_ascii_digit())
        };
        return value.convert(element).filter(|value| !overflows(value));
    }
    let flag = text.to_ascii_lowercase().parse::<bool>().ok().filter(|_| element == ElementType::Bool);
    let number = flag.map(i128::from).or_else(|| text.parse().ok())?;
    Range::of(ty).contains(number).then(|| Scalar::from_word(element, number as u64))
}

fn allowed_values(element: ElementType) -> String {
    match Type::from(element) {
        Type::BOOL => "true or false".into(),
        ty if ty.is_float() => format!("a number that {element} can hold, such as 1.5 or 2e-3"),
        ty => format!("a whole number from {} to {}", Range::of(ty).lo, Range::of(ty).hi),
    }
}
