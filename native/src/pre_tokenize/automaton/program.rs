//! A pattern as a graph in which each choice is a test of the text ahead, so nothing backtracks.
//!
//! A node *succeeds* at an offset if the pattern can be finished from it there. That depends only
//! on the character at the offset and on which nodes succeed after it, so it is computed from right
//! to left. `a|b` is then "if `a` succeeds, `a`, and otherwise `b`", and a lookahead is the same
//! branch with another test.

use regex_syntax::hir::ClassUnicode;

use crate::pattern::Ast;

const MAX_NODES: usize = 400;
const FAIL: usize = 0;
const ACCEPT: usize = 1;

#[derive(Clone, Copy)]
enum Node {
    Done(bool),
    Read { set: usize, next: usize },
    Branch { test: usize, then: usize, otherwise: usize },
}

pub struct Program {
    nodes: Vec<Node>,
    pub start: usize,
}

impl Program {
    /// None if it is too large, or repeats what may be empty. Its character sets join `sets`.
    pub fn new(ast: &Ast, sets: &mut Vec<ClassUnicode>) -> Option<Self> {
        let mut program = Self { nodes: vec![Node::Done(false), Node::Done(true)], start: FAIL };
        program.start = program.compile(ast, ACCEPT, sets)?;
        Some(program)
    }

    fn add(&mut self, node: Node) -> Option<usize> {
        self.nodes.push(node);
        (self.nodes.len() <= MAX_NODES).then_some(self.nodes.len() - 1)
    }

    /// The node that matches `ast` and goes on to `next`.
    fn compile(&mut self, ast: &Ast, next: usize, sets: &mut Vec<ClassUnicode>) -> Option<usize> {
        match ast {
            Ast::Characters(class) => {
                let set = sets.iter().position(|set| set == class).unwrap_or_else(|| {
                    sets.push(class.clone());
                    sets.len() - 1
                });
                self.add(Node::Read { set, next })
            }
            Ast::Sequence(parts) => {
                parts.iter().try_rfold(next, |next, part| self.compile(part, next, sets))
            }
            Ast::Choice(parts) => parts.iter().try_rfold(FAIL, |otherwise, part| {
                let first = self.compile(part, next, sets)?;
                self.add(Node::Branch { test: first, then: first, otherwise })
            }),
            Ast::Repeat { inner, min, max, .. } if inner.may_be_empty() || min > max => None,
            &Ast::Repeat { ref inner, min, max, greedy } => {
                let choice = |more| {
                    let (first, otherwise) = if greedy { (more, next) } else { (next, more) };
                    Node::Branch { test: first, then: first, otherwise }
                };
                let optional = if max == usize::MAX {
                    let again = self.add(Node::Done(false))?;
                    self.nodes[again] = choice(self.compile(inner, again, sets)?);
                    again
                } else {
                    (min..max).try_fold(next, |rest, _| {
                        let more = self.compile(inner, rest, sets)?;
                        self.add(choice(more))
                    })?
                };
                (0..min).try_fold(optional, |rest, _| self.compile(inner, rest, sets))
            }
            Ast::Lookahead { inner, negated } => {
                let test = self.compile(inner, ACCEPT, sets)?;
                let (then, otherwise) = if *negated { (FAIL, next) } else { (next, FAIL) };
                self.add(Node::Branch { test, then, otherwise })
            }
            // A copy that goes on to `next`, but keeps the tests of one that ends with the group.
            Ast::Atomic(inner) => {
                let first = self.nodes.len();
                let start = self.compile(inner, ACCEPT, sets)?;
                let count = self.nodes.len() - first;
                let copy = |node| match node {
                    FAIL => FAIL,
                    ACCEPT => next,
                    _ => node + count,
                };
                for node in first..first + count {
                    self.add(match self.nodes[node] {
                        Node::Read { set, next } => Node::Read { set, next: copy(next) },
                        Node::Branch { test, then, otherwise } => {
                            Node::Branch { test, then: copy(then), otherwise: copy(otherwise) }
                        }
                        done => done,
                    })?;
                }
                Some(copy(start))
            }
        }
    }

    /// Which nodes succeed at a character, given the mask of the sets that hold it and which nodes
    /// succeed after it. The end of the text is in no set.
    pub fn successes(&self, sets: u128, after: &[bool]) -> Vec<bool> {
        let mut known = Vec::from_iter(self.nodes.iter().map(|node| match *node {
            Node::Done(success) => Some(success),
            Node::Read { set, next } => Some(sets >> set & 1 != 0 && after[next]),
            Node::Branch { .. } => None,
        }));
        (0..known.len()).map(|node| self.succeeds(node, &mut known)).collect()
    }

    fn succeeds(&self, node: usize, known: &mut [Option<bool>]) -> bool {
        if let (None, Node::Branch { test, then, otherwise }) = (known[node], self.nodes[node]) {
            let taken = if self.succeeds(test, known) { then } else { otherwise };
            known[node] = Some(self.succeeds(taken, known));
        }
        known[node] == Some(true)
    }

    /// The node after a match at `node` has read one character, or None if it reads no more.
    pub fn advance(&self, node: usize, successes: &[bool]) -> Option<usize> {
        match self.nodes[node] {
            Node::Done(_) => None,
            Node::Read { next, .. } => successes[node].then_some(next),
            Node::Branch { test, then, otherwise } => {
                self.advance(if successes[test] { then } else { otherwise }, successes)
            }
        }
    }
}
