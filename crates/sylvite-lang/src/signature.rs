//! What a pipeline takes and gives, and the checks that a call's arguments have the right types.

use crate::Scalar;
use smallvec::SmallVec;
use std::sync::Arc;
use sylvite_ir::{ArrayId, Op, Type, VarId, eval};
use sylvite_runtime::{ElementType, Error, Location, Result, View, ViewMut};

/// The parameters and outputs of a pipeline.
#[derive(Clone, Debug)]
pub struct Signature {
    /// In the order that a call passes them.
    pub parameters: Vec<Parameter>,
    /// One buffer for each value of each output function.
    pub outputs: Vec<BufferDecl>,
    /// The variables that stand for scalars and shapes have the ids below this.
    pub var_count: usize,
}

/// One thing that a call passes in.
#[derive(Clone, Debug)]
pub enum Parameter {
    /// An array.
    Buffer(BufferDecl),
    /// A number or bool.
    Scalar(ScalarDecl),
}

/// An input or output array.
#[derive(Clone, Debug)]
pub struct BufferDecl {
    /// The input's or function's name.
    pub name: Arc<str>,
    /// The type of its elements.
    pub element: ElementType,
    /// What expressions load from.
    pub array: ArrayId,
    /// x first.
    pub axes: Vec<Axis>,
    /// Where the user declared it.
    pub location: Location,
}

/// The variables that hold the shape of one axis.
#[derive(Clone, Debug)]
pub struct Axis {
    /// For messages.
    pub name: Arc<str>,
    /// An i32.
    pub min: VarId,
    /// An i32.
    pub extent: VarId,
    /// An index.
    pub stride: VarId,
}

/// A scalar parameter.
#[derive(Clone, Debug)]
pub struct ScalarDecl {
    /// Its name.
    pub name: Arc<str>,
    /// Its type.
    pub element: ElementType,
    /// The variable that holds it.
    pub var: VarId,
    /// Its value if a call gives none.
    pub default: Option<Scalar>,
    /// The least and greatest value allowed.
    pub limits: [Option<Scalar>; 2],
    /// Where the user declared it.
    pub location: Location,
}

/// What a call passes for one parameter.
#[derive(Clone, Debug)]
pub enum Arg<'a> {
    /// An array.
    Buffer(View<'a>),
    /// A number or bool. It is converted to the parameter's type as [`Scalar::convert`] says.
    Scalar(Scalar),
    /// The parameter's default value.
    Default,
}

/// The value of each argument variable, by its id.
pub type Words = SmallVec<[u64; 32]>;

impl Parameter {
    /// Its name.
    pub fn name(&self) -> &str {
        match self {
            Parameter::Buffer(BufferDecl { name, .. }) | Parameter::Scalar(ScalarDecl { name, .. }) => name,
        }
    }
}

impl Signature {
    /// The input arrays, in order.
    pub fn inputs(&self) -> impl Iterator<Item = &BufferDecl> {
        self.parameters.iter().filter_map(|p| if let Parameter::Buffer(buffer) = p { Some(buffer) } else { None })
    }

    /// The input arrays, then the output arrays.
    pub fn buffers(&self) -> impl Iterator<Item = &BufferDecl> {
        self.inputs().chain(&self.outputs)
    }

    /// Checks the number, types and ranks of a call's arguments, and reads their values and shapes.
    /// Parameters left off the end take their defaults.
    pub fn bind(&self, args: &[Arg<'_>], outputs: &[ViewMut<'_>]) -> Result<Words> {
        if outputs.len() != self.outputs.len() {
            let (wanted, given) = (self.outputs.len(), outputs.len());
            return Err(Error::new(format!("the pipeline writes {wanted} output buffers, but {given} were given")));
        }
        let mut words = self.bind_inputs(args)?;
        for (decl, output) in self.outputs.iter().zip(outputs) {
            decl.bind(&output.view(), &mut words)?;
        }
        Ok(words)
    }

    /// [`Signature::bind`], with every output left empty.
    pub fn bind_inputs(&self, args: &[Arg<'_>]) -> Result<Words> {
        if args.len() > self.parameters.len() {
            let message =
                format!("the pipeline takes {} arguments, but {} were given", self.parameters.len(), args.len());
            return Err(Error::new(message).help(self.usage()));
        }
        let mut words = Words::from_elem(0, self.var_count);
        for (position, parameter) in self.parameters.iter().enumerate() {
            match (parameter, args.get(position).unwrap_or(&Arg::Default)) {
                (Parameter::Buffer(decl), Arg::Buffer(view)) => decl.bind(view, &mut words)?,
                (Parameter::Scalar(decl), Arg::Scalar(value)) => words[decl.var.index()] = decl.accept(*value)?,
                (Parameter::Scalar(decl @ ScalarDecl { default: Some(value), .. }), Arg::Default) => {
                    words[decl.var.index()] = decl.accept(*value)?;
                }
                (Parameter::Buffer(BufferDecl { name, location, .. }), _) => {
                    return Err(Error::new(format!("no array was given for `{name}`")).at(location).help(self.usage()));
                }
                (Parameter::Scalar(ScalarDecl { name, location, .. }), _) => {
                    return Err(Error::new(format!("no value was given for `{name}`")).at(location).help(self.usage()));
                }
            }
        }
        Ok(words)
    }

    fn usage(&self) -> String {
        let names: Vec<_> = self.parameters.iter().map(Parameter::name).collect();
        format!("the arguments are ({})", names.join(", "))
    }
}

impl BufferDecl {
    fn bind(&self, view: &View<'_>, words: &mut [u64]) -> Result<()> {
        let (name, rank) = (&self.name, self.axes.len());
        if view.element() != self.element {
            let message = format!("`{name}` holds {}, but the array given holds {}", self.element, view.element());
            return Err(Error::new(message)
                .at(&self.location)
                .help("convert the array, or change the pipeline's type"));
        }
        if view.dims().len() != rank {
            let message = format!("`{name}` has {rank} axes, but the array given has {}", view.dims().len());
            return Err(Error::new(message).at(&self.location));
        }
        for (axis, dim) in self.axes.iter().zip(view.dims()) {
            words[axis.min.index()] = dim.min.cast_unsigned().into();
            words[axis.extent.index()] = dim.extent.cast_unsigned().into();
            words[axis.stride.index()] = dim.stride.cast_unsigned();
        }
        Ok(())
    }
}

impl ScalarDecl {
    fn accept(&self, given: Scalar) -> Result<u64> {
        let name = &self.name;
        let refuse = |message: String| Error::new(message).at(&self.location);
        let value = given.convert(self.element);
        let value =
            value.ok_or_else(|| refuse(format!("`{name}` has type {}, which cannot hold {given}", self.element)))?;
        let ordered = |a: Scalar, b: Scalar| {
            eval::apply(Op::Le, Type::BOOL, self.element.into(), [a.word(), b.word(), 0], false) != 0
        };
        match self.limits {
            [Some(least), _] if !ordered(least, value) => {
                Err(refuse(format!("`{name}` is {value}, but must be at least {least}")))
            }
            [_, Some(most)] if !ordered(value, most) => {
                Err(refuse(format!("`{name}` is {value}, but must be at most {most}")))
            }
            _ => Ok(value.word()),
        }
    }
}
