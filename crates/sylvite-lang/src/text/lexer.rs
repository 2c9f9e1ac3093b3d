//! Cuts text into tokens, and decides which line breaks end a statement.

use super::syntax::Operator;
use logos::Logos;
use sylvite_ir::Op;
use sylvite_runtime::{Error, Location, Result};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
pub(super) enum Token {
    #[regex(r"\r\n|\n|\r")]
    LineEnd,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"`([^`\\\r\n]|\\[^\r\n])*`")]
    QuotedName,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
    Text,
    /// Letters that follow a number are part of it, so that `1.5f` is one bad number.
    #[regex(r"[0-9][0-9A-Za-z_]*(\.[0-9][0-9A-Za-z_]*)?")]
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?[eE][+-][0-9][0-9A-Za-z_]*")]
    Number,
    #[token("||", |_| Operator::Either)]
    #[token("&&", |_| Operator::Both)]
    #[token("==", |_| Operator::Plain(Op::Eq))]
    #[token("!=", |_| Operator::NotEqual)]
    #[token("<", |_| Operator::Plain(Op::Lt))]
    #[token("<=", |_| Operator::Plain(Op::Le))]
    #[token(">", |_| Operator::Greater)]
    #[token(">=", |_| Operator::AtLeast)]
    #[token("|", |_| Operator::Plain(Op::Or))]
    #[token("^", |_| Operator::Plain(Op::Xor))]
    #[token("&", |_| Operator::Plain(Op::And))]
    #[token("<<", |_| Operator::Plain(Op::Shl))]
    #[token(">>", |_| Operator::Plain(Op::Shr))]
    #[token("+", |_| Operator::Plain(Op::Add))]
    #[token("-", |_| Operator::Plain(Op::Sub))]
    #[token("*", |_| Operator::Plain(Op::Mul))]
    #[token("/", |_| Operator::Plain(Op::Div))]
    #[token("%", |_| Operator::Plain(Op::Mod))]
    Infix(Operator),
    #[token("+=", |_| Op::Add)]
    #[token("-=", |_| Op::Sub)]
    #[token("*=", |_| Op::Mul)]
    #[token("/=", |_| Op::Div)]
    Combine(Op),
    #[token("=")]
    Equals,
    #[token("!")]
    Not,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("..")]
    Onward,
    #[token("..=")]
    UpTo,
    #[token("(")]
    OpenRound,
    #[token(")")]
    CloseRound,
    #[token("[")]
    OpenSquare,
    #[token("]")]
    CloseSquare,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("for")]
    For,
    #[token("where")]
    Where,
    #[token("true", |_| true)]
    #[token("false", |_| false)]
    Bool(bool),
    #[token("inf", |_| f64::INFINITY)]
    #[token("nan", |_| QUIET_NAN)]
    Special(f64),
    End,
}

/// Rust does not promise the bits of `f64::NAN`.
pub(super) const QUIET_NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// A token, with its text and its line.
#[derive(Clone, Copy)]
pub(super) struct Lexeme<'a> {
    pub token: Token,
    pub text: &'a str,
    pub line: u32,
}

impl Token {
    /// Whether it has something on both sides, so that a line break next to it cannot end a statement.
    fn joins(self) -> bool {
        use Token::*;
        matches!(self, Infix(_) | Combine(_) | Equals | Comma | Colon | Dot | For | Where)
    }
}

/// The tokens of `source`. Each [`Token::LineEnd`] among them ends a statement, and the last is [`Token::End`].
pub(super) fn tokens<'a>(source: &'a str, file: &str) -> Result<Vec<Lexeme<'a>>> {
    let mut lexer = Token::lexer(source.strip_prefix('\u{feff}').unwrap_or(source));
    let (mut lexemes, mut line, mut depth) = (Vec::<Lexeme<'_>>::new(), 1u32, 0usize);
    while let Some(token) = lexer.next() {
        let text = lexer.slice();
        let Ok(token) = token else {
            let stray = lexer.source()[lexer.span().start..].chars().next().unwrap_or_default();
            return Err(stray_character(stray).at(&Location::new(file, line)));
        };
        let lexeme = Lexeme { token, text, line };
        match token {
            Token::OpenRound | Token::OpenSquare => depth += 1,
            Token::CloseRound | Token::CloseSquare => depth = depth.saturating_sub(1),
            Token::LineEnd => {
                line = line.saturating_add(1);
                if depth > 0 || lexemes.last().is_none_or(|last| last.token == token || last.token.joins()) {
                    continue;
                }
            }
            _ if token.joins() => _ = lexemes.pop_if(|last| last.token == Token::LineEnd),
            _ => {}
        }
        lexemes.push(lexeme);
    }
    let line = lexemes.last().map_or(line, |last| last.line);
    lexemes.push(Lexeme { token: Token::End, text: "", line });
    Ok(lexemes)
}

fn stray_character(character: char) -> Error {
    let help = match character {
        '"' | '`' => {
            return Error::new(format!("the quote {character} is not closed on its line"))
                .help("close it, and write a line break inside it as \\n");
        }
        ';' => "a statement ends with its line",
        '~' => "`!` flips the bits of an integer",
        '?' => "choose between two values with select(condition, a, b)",
        _ => "a name with other characters than ASCII letters, digits and _ goes in backticks",
    };
    Error::new(format!("unexpected character {character:?}")).help(help)
}
