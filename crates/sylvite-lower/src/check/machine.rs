//! Runs statements.

use super::memory::{Memory, Point};
use super::races::Access;
use super::{Fault, Options, Stop, host};
use crate::Program;
use smallvec::SmallVec;
use sylvite_ir::eval::Tape;
use sylvite_ir::{ArrayId, Ir, Loop, LoopKind, Op, Stmt, StoreMode, VarId};
use sylvite_lang::Words;

/// A statement, with its expressions ready to evaluate.
struct Node<'a> {
    stmt: &'a Stmt,
    tape: Tape,
    blocks: Vec<Vec<Node<'a>>>,
}

fn prepare<'a>(ir: &Ir, block: &'a [Stmt]) -> Vec<Node<'a>> {
    let node = |stmt: &'a Stmt| Node {
        stmt,
        tape: Tape::new(ir, &Vec::from_iter(stmt.exprs().into_iter().copied())),
        blocks: stmt.blocks().map(|inner| prepare(ir, inner)).collect(),
    };
    block.iter().map(node).collect()
}

struct Machine<'m, 'a, 'o> {
    program: &'m Program,
    options: &'m Options<'m>,
    memory: &'m mut Memory<'a, 'o>,
    /// By variable.
    values: Vec<u64>,
    /// Room for the results of a tape's steps.
    results: Vec<u64>,
    /// An address is a position in this list, which lasts for one statement.
    addresses: Vec<(ArrayId, Point)>,
    steps: u64,
}

fn signed(words: &[u64]) -> Point {
    words.iter().map(|word| word.cast_signed()).collect()
}

pub(super) fn run(program: &Program, words: &Words, memory: &mut Memory, options: &Options) -> Result<(), Stop> {
    let (results, addresses) = Default::default();
    let mut machine = Machine { program, options, memory, values: words.to_vec(), results, addresses, steps: 0 };
    machine.block(&prepare(&program.ir, &program.body))
}

impl Machine<'_, '_, '_> {
    fn evaluate(&mut self, tape: &Tape) -> Result<SmallVec<[u64; 6]>, Stop> {
        self.spend(tape.steps().len())?;
        self.results.resize(tape.steps().len(), 0);
        self.addresses.clear();
        tape.run(&mut self.results, |_, step, operands| match step.op {
            Op::Var(var) => Ok(self.values[var.index()]),
            Op::Load(array) => self.memory.load(array, &signed(operands)),
            Op::Address(array) => {
                self.addresses.push((array, signed(operands)));
                Ok(self.addresses.len() as u64 - 1)
            }
            op => unreachable!("scalar loops have no {op:?}"),
        })?;
        Ok(tape.roots().iter().map(|&root| self.results[root as usize]).collect())
    }

    fn spend(&mut self, steps: usize) -> Result<(), Stop> {
        self.steps += steps as u64;
        if self.steps > self.options.most_steps { Err(Stop::TooLong) } else { Ok(()) }
    }

    fn bind(&mut self, var: VarId, word: u64) -> Result<(), Stop> {
        let info = self.program.ir.var_info(var);
        let (value, range) = (info.ty.integer(word), info.range);
        if !info.ty.is_float() && !range.contains(value) {
            let text = format!("`{}` is {value}, which is outside {}..={}", info.name, range.lo, range.hi);
            return Err(Stop::Trap(Fault::OutOfRange, text));
        }
        self.values.resize(self.values.len().max(var.index() + 1), 0);
        self.values[var.index()] = word;
        Ok(())
    }

    fn block(&mut self, block: &[Node]) -> Result<(), Stop> {
        let mut displaced = Vec::new();
        for Node { stmt, tape, blocks } in block {
            let words = self.evaluate(tape)?;
            match stmt {
                Stmt::For(each) => self.iterate(each, words[0].cast_signed(), words[1].cast_signed(), &blocks[0])?,
                Stmt::If { .. } => self.block(&blocks[usize::from(words[0] == 0)])?,
                Stmt::Let { var, .. } => self.bind(*var, words[0])?,
                Stmt::Store(store) => {
                    let (access, combine) = match store.mode {
                        StoreMode::Plain | StoreMode::Streaming(_) => (Access::Write, None),
                        StoreMode::Accumulate(combine) => (Access::Accumulate, Some(combine)),
                        StoreMode::Atomic(combine) => (Access::GuardedWrite, Some(combine)),
                    };
                    let (at, value) = words.split_at(store.at.len());
                    self.memory.store(store.array, &signed(at), value[0], access, combine)?;
                }
                Stmt::StoreVector(_) => unreachable!("scalar loops have no vector stores"),
                Stmt::Allocate(allocation) => self.memory.allocate(allocation, &signed(&words))?,
                Stmt::Place { array, .. } => {
                    displaced.extend(self.memory.place(*array, signed(&words)).map(|old| (*array, old)));
                }
                Stmt::Free(array) => self.memory.free(*array),
                Stmt::Produce { .. } => self.block(&blocks[0])?,
                Stmt::Locked { lock, .. } => {
                    self.memory.locks += 1;
                    self.memory.load(*lock, &[0])?;
                    self.block(&blocks[0])?;
                    self.memory.locks -= 1;
                }
                Stmt::Prefetch(_) => {}
                Stmt::Host { site, .. } => {
                    let request = host::Request { words: &words, addresses: &self.addresses, memory: self.memory };
                    request.serve(&self.program.sites[*site as usize], self.options.print)?;
                }
            }
        }
        displaced.into_iter().rev().for_each(|(array, mins)| _ = self.memory.place(array, mins));
        Ok(())
    }

    fn iterate(&mut self, each: &Loop, min: i64, extent: i64, body: &[Node]) -> Result<(), Stop> {
        if let LoopKind::Unrolled(most) | LoopKind::Vectorized(most) = each.kind
            && (extent > most.into() || (min != 0 && extent > 0))
        {
            let name = self.program.ir.var_info(each.var).name;
            let text = format!("the loop `{name}` is {:?}, but runs {extent} times from {min}", each.kind);
            return Err(Stop::Trap(Fault::OutOfRange, text));
        }
        let has_threads = each.kind == LoopKind::Parallel;
        let is_concurrent = has_threads || matches!(each.kind, LoopKind::Vectorized(_));
        if is_concurrent {
            self.memory.races.enter(each.var, has_threads);
        }
        for count in 0..extent {
            if is_concurrent {
                self.memory.races.start_iteration();
            }
            let offset = if has_threads && self.options.backward { extent - 1 - count } else { count };
            self.spend(1)?;
            self.bind(each.var, min.wrapping_add(offset).cast_unsigned())?;
            self.block(body)?;
        }
        if is_concurrent {
            self.memory.races.leave();
        }
        Ok(())
    }
}
