//! Scalar parameters.

use super::attachment::Attachment;
use super::expr::Form;
use super::location::here;
use super::{Expr, lock, tick};
use crate::Scalar;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use sylvite_runtime::{Element, ElementType, Error, Location, Result};

/// A number or bool that each call passes, of a type that is known only at run time.
#[derive(Clone)]
pub struct AnyParam(pub(super) Arc<ParamState>);

pub(super) struct ParamState {
    pub id: u64,
    pub name: Arc<str>,
    pub element: ElementType,
    pub location: Location,
    pub attachment: Attachment,
    default: Mutex<Option<Scalar>>,
    limits: Mutex<[Option<Scalar>; 2]>,
}

impl AnyParam {
    /// A parameter with no default.
    #[track_caller]
    pub fn new(name: &str, element: ElementType) -> AnyParam {
        let (default, limits, attachment) = Default::default();
        AnyParam(Arc::new(ParamState {
            id: tick(),
            name: name.into(),
            element,
            location: here(),
            attachment,
            default,
            limits,
        }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its type.
    pub fn element(&self) -> ElementType {
        self.0.element
    }

    /// Its value when a call gives none.
    pub fn default(&self) -> Option<Scalar> {
        *lock(&self.0.default)
    }

    /// Sets the value that it has when a call gives none.
    pub fn set_default(&self, value: Scalar) -> Result<()> {
        *lock(&self.0.default) = Some(self.converted(value)?);
        tick();
        Ok(())
    }

    /// The least and greatest value that a call may pass.
    pub fn limits(&self) -> [Option<Scalar>; 2] {
        *lock(&self.0.limits)
    }

    /// Refuses calls that pass a value outside these limits.
    pub fn set_limits(&self, limits: [Option<Scalar>; 2]) -> Result<()> {
        let [least, greatest] = limits.map(|limit| limit.map(|value| self.converted(value)).transpose());
        *lock(&self.0.limits) = [least?, greatest?];
        tick();
        Ok(())
    }

    fn converted(&self, value: Scalar) -> Result<Scalar> {
        let refusal =
            || Error::new(format!("`{}` has type {}, which cannot hold {value}", self.name(), self.element()));
        value.convert(self.element()).ok_or_else(refusal)
    }
}

/// A number or bool that each call passes.
#[derive(Clone)]
pub struct Param<T>(AnyParam, PhantomData<T>);

impl<T: Element> Param<T> {
    /// A parameter with no default.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        Param(AnyParam::new(name, T::TYPE), PhantomData)
    }

    /// A parameter that a call may leave out.
    #[track_caller]
    pub fn with_default(name: &str, value: T) -> Self {
        let param = Param::new(name);
        *lock(&param.0.0.default) = Some(value.into());
        param
    }
}

impl<T> Deref for Param<T> {
    type Target = AnyParam;

    fn deref(&self) -> &AnyParam {
        &self.0
    }
}

impl From<&AnyParam> for Expr {
    fn from(param: &AnyParam) -> Expr {
        Expr::leaf(Form::Param(param.clone()), param.element().into())
    }
}

impl<T> From<&Param<T>> for Expr {
    fn from(param: &Param<T>) -> Expr {
        Expr::from(&param.0)
    }
}
