//! Reads tokens into a syntax tree. It knows no names: those are for `build`.

use super::choices::{Choice, choose};
use super::lexer::{self, Lexeme, Token};
use super::quote;
use super::syntax::{COMPARISON, Definition, File, Operator, Statement, StatementKind, Suffix, Term, TermKind, Word};
use std::sync::Arc;
use sylvite_ir::Op;
use sylvite_runtime::{ElementType, Error, Location, Result};

/// How deeply brackets and prefix operators may nest in text.
pub const DEEPEST_NESTING: usize = 100;

pub(super) fn parse(source: &str, file: &str) -> Result<File> {
    let lexemes = lexer::tokens(source, file)?;
    Parser { lexemes, position: 0, nesting: 0, file: file.into() }.file()
}

struct Parser<'a> {
    lexemes: Vec<Lexeme<'a>>,
    position: usize,
    nesting: usize,
    file: Arc<str>,
}

impl<'a> Parser<'a> {
    fn ahead(&self, distance: usize) -> Lexeme<'a> {
        self.lexemes[(self.position + distance).min(self.lexemes.len() - 1)]
    }

    fn peek(&self) -> Token {
        self.ahead(0).token
    }

    fn advance(&mut self) -> Lexeme<'a> {
        let lexeme = self.ahead(0);
        self.position += 1;
        lexeme
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.position += usize::from(found);
        found
    }

    fn is_word(&self, word: &str) -> bool {
        self.peek() == Token::Word && self.ahead(0).text == word
    }

    /// A word that starts a statement is a keyword only before a name, so `input` can name an input.
    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let next = self.ahead(1);
        let before_name = matches!(next.token, Token::Word | Token::QuotedName) || quote::RESERVED.contains(&next.text);
        before_name && self.is_word(keyword) && self.eat(Token::Word)
    }

    fn at(&self, line: u32, error: Error) -> Error {
        error.at(&Location::new(self.file.clone(), line))
    }

    fn expected(&self, what: &str) -> Error {
        let Lexeme { token, text, line } = self.ahead(0);
        let found = match token {
            Token::LineEnd => "the end of the line".to_owned(),
            Token::End => "the end of the file".to_owned(),
            Token::Text | Token::QuotedName => text.to_owned(),
            _ => format!("`{text}`"),
        };
        self.at(line, Error::new(format!("expected {what}, but found {found}")))
    }

    fn expect(&mut self, token: Token, what: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn file(&mut self) -> Result<File> {
        let mut statements = Vec::new();
        while self.peek() != Token::End {
            if self.is_word("schedule") && self.ahead(1).token == Token::OpenBrace {
                return Ok(File { statements, schedule: Some(self.schedule()?) });
            }
            self.statement(&mut statements)?;
        }
        Ok(File { statements, schedule: None })
    }

    fn end_statement(&mut self) -> Result<()> {
        if self.eat(Token::LineEnd) || self.peek() == Token::End {
            return Ok(());
        }
        Err(self.expected("the end of the statement").help("an operator may be missing, or a bracket may be extra"))
    }

    fn statement(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        let line = self.ahead(0).line;
        let mut output = None;
        let kind = if self.eat_keyword("input") {
            self.input()?
        } else if self.eat_keyword("param") {
            self.param()?
        } else if self.eat_keyword("let") {
            self.binding()?
        } else if self.eat_keyword("domain") {
            self.domain()?
        } else if self.is_word("fast_math") && matches!(self.ahead(1).token, Token::LineEnd | Token::End) {
            self.advance();
            StatementKind::FastMath
        } else {
            let is_output = self.eat_keyword("output");
            if is_output && matches!(self.ahead(1).token, Token::Comma | Token::LineEnd | Token::End) {
                StatementKind::Output(self.separated(Self::word)?)
            } else {
                let is_external = self.eat_keyword("extern");
                let name = self.word().map_err(|error| error.help(STATEMENTS))?;
                output = is_output.then(|| StatementKind::Output(vec![name.clone()]));
                self.function(name, is_external)?
            }
        };
        let statement = Statement { line, kind };
        self.end_statement().map_err(|error| match statement.subject() {
            Some(name) => error.context(format_args!("in `{}`", name.text)),
            None => error,
        })?;
        statements.push(statement);
        statements.extend(output.map(|kind| Statement { line, kind }));
        Ok(())
    }

    fn input(&mut self) -> Result<StatementKind> {
        let help = |error: Error| error.help("declare an input as in `input image: u8[x, y]`");
        let name = self.word()?;
        self.expect(Token::Colon, "`:`").map_err(help)?;
        let element = self.element()?;
        self.expect(Token::OpenSquare, "`[`").map_err(help)?;
        Ok(StatementKind::Input { name, element, axes: self.bracketed(Token::CloseSquare, Self::word)? })
    }

    fn param(&mut self) -> Result<StatementKind> {
        let help = |error: Error| error.help("declare a parameter as in `param gain: f32 = 1.0 in 0.0..=4.0`");
        let name = self.word()?;
        self.expect(Token::Colon, "`:`").map_err(help)?;
        let element = self.element()?;
        let default = self.eat(Token::Equals).then(|| self.term()).transpose()?;
        let mut limits = [None, None];
        if self.is_word("in") && self.eat(Token::Word) {
            limits[0] = (self.peek() != Token::UpTo).then(|| self.term()).transpose()?;
            if !(self.peek() == Token::Onward && matches!(self.ahead(1).token, Token::LineEnd | Token::End)) {
                self.expect(Token::UpTo, "`..=`").map_err(help)?;
                limits[1] = Some(self.term()?);
            } else {
                self.advance();
            }
        }
        Ok(StatementKind::Param { name, element, default, limits })
    }

    fn binding(&mut self) -> Result<StatementKind> {
        let names = self.separated(Self::word)?;
        self.expect(Token::Equals, "`=`")?;
        Ok(StatementKind::Let { names, value: self.term()? })
    }

    fn domain(&mut self) -> Result<StatementKind> {
        let name = self.word()?;
        self.expect(Token::Equals, "`=`").map_err(|error| error.help("declare a domain as in `domain r = (0, 10)`"))?;
        let axes = self.separated(|parser| {
            let name = (parser.ahead(1).token == Token::Colon).then(|| parser.word()).transpose()?;
            parser.eat(Token::Colon);
            Ok((name, parser.term()?))
        })?;
        Ok(StatementKind::Domain { name, axes, conditions: self.conditions()? })
    }

    fn conditions(&mut self) -> Result<Vec<Term>> {
        if self.eat(Token::Where) { self.separated(Self::term) } else { Ok(Vec::new()) }
    }

    /// What follows the name in a statement that defines a function.
    fn function(&mut self, name: Word, is_external: bool) -> Result<StatementKind> {
        let context = format!("in `{}`", name.text);
        let kind = match self.peek() {
            _ if is_external => self.external(name),
            Token::OpenRound => self.definition(name),
            Token::Equals => self.boundary(name),
            Token::Dot => return Err(self.expected("`(`").help("directives go in a block: schedule { ... }")),
            _ => return Err(self.expected(&format!("`(` after `{}`", name.text)).help(STATEMENTS)),
        };
        kind.map_err(|error| error.context(context))
    }

    fn definition(&mut self, name: Word) -> Result<StatementKind> {
        let at = self.arguments()?;
        let combine = match self.peek() {
            Token::Equals => None,
            Token::Combine(op) => Some(op),
            _ => return Err(self.expected("`=`, `+=`, `-=`, `*=` or `/=`")),
        };
        self.advance();
        let value = self.term()?;
        let domain = self.eat(Token::For).then(|| self.word()).transpose()?;
        Ok(StatementKind::Define(Definition { name, at, combine, value, domain, conditions: self.conditions()? }))
    }

    fn boundary(&mut self, name: Word) -> Result<StatementKind> {
        self.advance();
        if self.peek() != Token::Word || self.ahead(1).token != Token::OpenRound {
            return Err(self.expected("a boundary condition").help(format!(
                "name a value with `let {0} = ...`, or define a function with `{0}(x, y) = ...`",
                name.text
            )));
        }
        Ok(StatementKind::Boundary { name, kind: self.word()?, args: self.arguments()? })
    }

    fn external(&mut self, name: Word) -> Result<StatementKind> {
        let help = |error: Error| error.help("declare it as in `extern f(x): u8 = code(g(x - 1), g(x + 1))`");
        self.expect(Token::OpenRound, "`(`").map_err(help)?;
        let vars = self.bracketed(Token::CloseRound, Self::word)?;
        self.expect(Token::Colon, "`:`").map_err(help)?;
        let types = match self.eat(Token::OpenRound) {
            true => self.bracketed(Token::CloseRound, Self::element)?,
            false => vec![self.element()?],
        };
        self.expect(Token::Equals, "`=`").map_err(help)?;
        Ok(StatementKind::External { name, vars, types, code: self.word()?, reads: self.arguments()? })
    }

    fn schedule(&mut self) -> Result<Vec<Statement>> {
        self.position += 2;
        self.eat(Token::LineEnd);
        let mut statements = Vec::new();
        while !self.eat(Token::CloseBrace) {
            let line = self.ahead(0).line;
            let kind = if self.peek() == Token::End {
                return Err(self.expected("`}` to end the schedule"));
            } else if self.eat_keyword("let") {
                self.binding()?
            } else {
                let name = (self.ahead(1).token == Token::Equals).then(|| self.word()).transpose()?;
                self.position += usize::from(name.is_some());
                StatementKind::Directives { name, chain: self.term()? }
            };
            statements.push(Statement { line, kind });
            if self.peek() != Token::CloseBrace {
                self.end_statement()?;
            }
        }
        self.eat(Token::LineEnd);
        self.expect(Token::End, "the end of the file").map_err(|error| error.help("the schedule comes last"))?;
        Ok(statements)
    }

    fn word(&mut self) -> Result<Word> {
        let Lexeme { token, text, line } = self.ahead(0);
        let text = match token {
            Token::Word => text.into(),
            Token::QuotedName => quote::unquoted(text).map_err(|error| self.at(line, error))?.into(),
            _ if quote::RESERVED.contains(&text) => {
                return Err(self.expected("a name").help("to use a reserved word as a name, put it in backticks"));
            }
            _ => return Err(self.expected("a name")),
        };
        self.advance();
        Ok(Word { text, quoted: token == Token::QuotedName, line })
    }

    fn element(&mut self) -> Result<ElementType> {
        if self.peek() != Token::Word {
            return Err(self.expected(ElementType::KIND));
        }
        let Lexeme { text, line, .. } = self.advance();
        choose(text).map_err(|error| self.at(line, error))
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The items between the bracket that was just read and `close`.
    fn bracketed<T>(&mut self, close: Token, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let open = self.lexemes[self.position - 1];
        self.nested(|parser| {
            let mut items = Vec::new();
            while !parser.eat(close) {
                items.push(item(parser)?);
                if !parser.eat(Token::Comma) && parser.peek() != close {
                    let wanted = if close == Token::CloseRound { "`,` or `)`" } else { "`,` or `]`" };
                    let help = format!("the `{}` on line {} is still open", open.text, open.line);
                    return Err(parser.expected(wanted).help(help));
                }
            }
            Ok(items)
        })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == DEEPEST_NESTING {
            let error = Error::new(format!("the expression is nested more than {DEEPEST_NESTING} deep"));
            return Err(self.at(self.ahead(0).line, error.help("give its inner parts names with `let`")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn arguments(&mut self) -> Result<Vec<Term>> {
        self.expect(Token::OpenRound, "`(`")?;
        self.bracketed(Token::CloseRound, Self::term)
    }

    fn term(&mut self) -> Result<Term> {
        self.chain(0)
    }

    /// Operands joined by the operators that bind more tightly than `floor`.
    fn chain(&mut self, floor: u8) -> Result<Term> {
        let (first, mut rest) = (self.operand()?, Vec::<(Operator, u32, Term)>::new());
        while let Token::Infix(operator) = self.peek()
            && operator.precedence() > floor
        {
            let line = self.advance().line;
            if operator.precedence() == COMPARISON && rest.last().is_some_and(|last| last.0.precedence() == COMPARISON)
            {
                return Err(self.at(line, Error::new("comparisons do not chain").help("join them with &&")));
            }
            rest.push((operator, line, self.chain(operator.precedence())?));
        }
        Ok(if rest.is_empty() { first } else { Term { line: first.line, kind: TermKind::Chain(first.into(), rest) } })
    }

    fn operand(&mut self) -> Result<Term> {
        let line = self.ahead(0).line;
        let kind = if self.eat(Token::Infix(Operator::Plain(Op::Sub))) {
            TermKind::Negate(self.nested(Self::operand)?.into())
        } else if self.eat(Token::Not) {
            TermKind::Not(self.nested(Self::operand)?.into())
        } else {
            let (base, suffixes) = (self.primary()?, self.suffixes()?);
            if suffixes.is_empty() {
                return Ok(base);
            }
            TermKind::Path(base.into(), suffixes)
        };
        Ok(Term { line, kind })
    }

    fn primary(&mut self) -> Result<Term> {
        let line = self.ahead(0).line;
        let kind = match self.peek() {
            Token::Word | Token::QuotedName => match self.word()? {
                word if self.peek() == Token::OpenRound => TermKind::Call(word, self.arguments()?),
                word => TermKind::Name(word),
            },
            Token::OpenRound => match <[Term; 1]>::try_from(self.arguments()?) {
                Ok([inner]) => return Ok(inner),
                Err(terms) => TermKind::Tuple(terms),
            },
            _ => self.literal()?,
        };
        Ok(Term { line, kind })
    }

    fn literal(&mut self) -> Result<TermKind> {
        let Lexeme { token, text, line } = self.ahead(0);
        let kind = match token {
            Token::Number => number(text),
            Token::Special(value) => Ok(TermKind::Real(value)),
            Token::Bool(value) => Ok(TermKind::Bool(value)),
            Token::Text => quote::unquoted(text).map(TermKind::Text),
            _ => return Err(self.expected("a value")),
        };
        self.advance();
        kind.map_err(|error| self.at(line, error))
    }

    fn suffixes(&mut self) -> Result<Vec<Suffix>> {
        let mut suffixes = Vec::new();
        loop {
            suffixes.push(if self.eat(Token::OpenSquare) {
                let position = self.position_in_list()?;
                self.expect(Token::CloseSquare, "`]`")?;
                Suffix::Pick(position as usize)
            } else if !self.eat(Token::Dot) {
                return Ok(suffixes);
            } else if let Lexeme { token: Token::Number, line, .. } = self.ahead(0) {
                Suffix::Member(Word { text: self.position_in_list()?.to_string().into(), quoted: false, line })
            } else {
                match self.word()? {
                    word if self.peek() == Token::OpenRound => Suffix::Method(word, self.arguments()?),
                    word => Suffix::Member(word),
                }
            });
        }
    }

    fn position_in_list(&mut self) -> Result<u32> {
        let help = "square brackets pick one value of a tuple; coordinates go in round ones";
        let position = self.ahead(0).text.parse().map_err(|_| self.expected("a position, such as 0").help(help))?;
        self.advance();
        Ok(position)
    }
}

const STATEMENTS: &str =
    "a statement is a definition such as `f(x) = x`, or starts with input, param, let, domain, extern or output";

fn number(text: &str) -> Result<TermKind> {
    let digits = text.replace('_', "");
    let parsed = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(TermKind::Integer),
        None if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits.parse().ok().map(TermKind::Integer),
        None => digits.parse().ok().filter(|value: &f64| value.is_finite()).map(TermKind::Real),
    };
    parsed.ok_or_else(|| {
        Error::new(format!("`{text}` is not a number that fits 64 bits"))
            .help("write numbers as in 12, 0xff, 1.5 or 1e-3, and give them a type as in u8(12)")
    })
}
