//! The syntax tree of a pattern, from which safe cuts are proven and automata are built.

use fancy_regex::{Assertion, Expr, LookAround};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

#[derive(Clone)]
pub enum Ast {
    Characters(ClassUnicode),
    Sequence(Vec<Ast>),
    Choice(Vec<Ast>),
    Repeat { inner: Box<Ast>, min: usize, max: usize, greedy: bool },
    Atomic(Box<Ast>),
    Lookahead { inner: Box<Ast>, negated: bool },
}

impl Ast {
    /// None if the pattern looks behind, refers back or may match nothing.
    pub fn of_pattern(expr: &Expr) -> Option<Self> {
        Self::of(expr).filter(|ast| !ast.may_be_empty())
    }

    pub fn literal(text: &str) -> Self {
        Self::Sequence(text.chars().map(|one| Self::Characters(range(one, one))).collect())
    }

    /// Any one character that passes `test`. Only the first two planes are tried, since the others
    /// hold no numbers and no punctuation.
    pub fn any_of(test: impl Fn(char) -> bool) -> Self {
        let members = ('\0'..='\u{1FFFF}').filter(|&one| test(one));
        Self::Characters(ClassUnicode::new(members.map(|one| ClassUnicodeRange::new(one, one))))
    }

    fn of(expr: &Expr) -> Option<Self> {
        let all = |parts: &[Expr]| parts.iter().map(Self::of).collect::<Option<Vec<_>>>();
        Some(match expr {
            Expr::Empty => Self::Sequence(Vec::new()),
            Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => Self::leaf(expr)?,
            Expr::Concat(parts) => Self::Sequence(all(parts)?),
            Expr::Alt(parts) => Self::Choice(all(parts)?),
            Expr::Group(inner) => Self::of(inner)?,
            Expr::AtomicGroup(inner) => Self::Atomic(Self::of(inner)?.into()),
            Expr::Repeat { child, lo, hi, greedy } => {
                Self::Repeat { inner: Self::of(child)?.into(), min: *lo, max: *hi, greedy: *greedy }
            }
            Expr::LookAround(inner, kind @ (LookAround::LookAhead | LookAround::LookAheadNeg)) => {
                let negated = *kind == LookAround::LookAheadNeg;
                Self::Lookahead { inner: Self::of(inner)?.into(), negated }
            }
            Expr::Assertion(Assertion::EndText) => Self::end_or(ClassUnicode::empty()),
            Expr::Assertion(Assertion::EndLine { crlf: false }) => Self::end_or(range('\n', '\n')),
            _ => return None,
        })
    }

    fn leaf(expr: &Expr) -> Option<Self> {
        let mut source = String::new();
        expr.to_str(&mut source, 0);
        match regex_syntax::parse(&source).ok()?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => Some(Self::Characters(class)),
            HirKind::Literal(text) => str::from_utf8(&text.0).ok().map(Self::literal),
            _ => None,
        }
    }

    /// Asserts that the text ends, or that one of `class` comes next.
    fn end_or(mut class: ClassUnicode) -> Self {
        class.negate();
        Self::Lookahead { inner: Self::Characters(class).into(), negated: true }
    }

    pub(super) fn parts(&self) -> &[Self] {
        match self {
            Self::Characters(_) => &[],
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Repeat { inner, .. } | Self::Atomic(inner) | Self::Lookahead { inner, .. } => {
                std::slice::from_ref(inner)
            }
        }
    }
}

fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}
