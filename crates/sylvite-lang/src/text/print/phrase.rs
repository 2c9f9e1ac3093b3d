//! Text with gaps for expressions.

use sylvite_ir::ExprId;

#[derive(Clone, Default)]
pub(super) struct Phrase(pub Vec<Piece>);

#[derive(Clone)]
pub(super) enum Piece {
    Text(String),
    Operand(Operand),
    Open,
    Close,
    /// A place where the line may be broken. Of those inside the fewest brackets, the one of lowest rank is taken.
    Break(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub e: ExprId,
    /// Whether a literal would take the right type from what is around it.
    pub adapts: bool,
    /// An operator that binds less tightly than this needs brackets.
    pub precedence: u8,
}

impl Operand {
    /// An operand where a literal would be an i32 or f32.
    pub fn alone(e: ExprId) -> Operand {
        Operand { e, adapts: false, precedence: 0 }
    }

    /// An operand where a literal would take the type of `e`.
    pub fn adapting(e: ExprId) -> Operand {
        Operand { adapts: true, ..Operand::alone(e) }
    }
}

/// Joins strings, operands and phrases.
macro_rules! phrase {
    ($($part:expr),* $(,)?) => {{
        let mut pieces = Vec::new();
        $(pieces.extend(Phrase::from($part).0);)*
        Phrase(pieces)
    }};
}
pub(super) use phrase;

impl Phrase {
    /// `items` with commas between them.
    pub fn list<T: Into<Phrase>>(items: impl IntoIterator<Item = T>) -> Phrase {
        let mut pieces = Vec::new();
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                pieces.extend([Piece::Text(", ".to_owned()), Piece::Break(0)]);
            }
            pieces.extend(item.into().0);
        }
        Phrase(pieces)
    }

    /// `name(args)`
    pub fn call<T: Into<Phrase>>(name: &str, args: impl IntoIterator<Item = T>) -> Phrase {
        phrase![name, Piece::Open, Phrase::list(args), Piece::Close]
    }

    /// One item as it is, and any other number in brackets.
    pub fn tuple<T: Into<Phrase>>(items: Vec<T>) -> Phrase {
        if items.len() == 1 { Phrase::list(items) } else { Phrase::call("", items) }
    }

    pub fn operands(&self) -> impl DoubleEndedIterator<Item = ExprId> {
        self.0.iter().filter_map(|piece| if let Piece::Operand(operand) = piece { Some(operand.e) } else { None })
    }
}

impl From<Piece> for Phrase {
    fn from(piece: Piece) -> Phrase {
        Phrase(vec![piece])
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Phrase {
        Piece::Text(text).into()
    }
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Phrase {
        text.to_owned().into()
    }
}

impl From<Operand> for Phrase {
    fn from(operand: Operand) -> Phrase {
        Piece::Operand(operand).into()
    }
}

impl From<ExprId> for Phrase {
    fn from(e: ExprId) -> Phrase {
        Operand::alone(e).into()
    }
}
