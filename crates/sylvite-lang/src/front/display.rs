//! Shows an expression to the person who is building it.

use super::Expr;
use super::expr::Form;
use super::input::Shaped;
use std::fmt;
use sylvite_ir::{Op, constant_text};

/// Sharing can make the written form exponentially long, so operands after this many nodes are left out.
const MOST_NODES: usize = 400;

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&written(self, &mut { MOST_NODES }))
    }
}

fn written(e: &Expr, budget: &mut usize) -> String {
    let Some(left) = budget.checked_sub(1) else { return "...".to_owned() };
    *budget = left;
    let args: Vec<String> = e.args().iter().map(|arg| written(arg, budget)).collect();
    let call = |name: &str| format!("{name}({})", args.join(", "));
    match e.form() {
        Form::Op(Op::Const(word)) => constant_text(e.ty(), *word),
        Form::Op(Op::Cast) => call(e.element().name()),
        Form::Op(Op::Math(function)) => call(function.name()),
        Form::Op(op) => match symbol(*op) {
            Some(symbol) => format!("({})", args.join(symbol)),
            None => call(&format!("{op:?}").to_lowercase()),
        },
        Form::Integer(value) => value.to_string(),
        Form::Real(value) => format!("{value:?}"),
        Form::Var(var) => var.name().to_string(),
        Form::RVar(domain, axis) => domain.axis(*axis).name().to_string(),
        Form::DomainAxis(axis) => format!("axis {axis}"),
        Form::Param(param) => param.name().to_owned(),
        Form::Shape(shaped, axis, field) => {
            let name = match shaped {
                Shaped::Input(input) => input.name(),
                Shaped::Output(func, _) => &func.name,
            };
            format!("{name}.{}({axis})", format!("{field:?}").to_lowercase())
        }
        Form::Read(input) => call(input.name()),
        Form::Call(func, value) if func.types().len() > 1 => format!("{}[{value}]", call(func.name())),
        Form::Call(func, _) => call(func.name()),
        Form::OwnValue(_) => call("self"),
        Form::Strict => call("strict_float"),
        Form::Random => call("random_uint"),
        Form::Require(_) => call("require"),
        Form::Print(_) => call("print_when"),
        Form::Mistake(error) => format!("<{}>", error.message()),
    }
}

fn symbol(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => " + ",
        Op::Sub => " - ",
        Op::Mul => " * ",
        Op::Div => " / ",
        Op::Mod => " % ",
        Op::Eq => " == ",
        Op::Lt => " < ",
        Op::Le => " <= ",
        Op::And => " & ",
        Op::Or => " | ",
        Op::Xor => " ^ ",
        Op::Shl => " << ",
        Op::Shr => " >> ",
        _ => return None,
    })
}
