//! The nets of 512 traces, and the kernel that takes them through a cycle.

use crate::circuit::{Circuit, Net, Op};
use crate::program::{Adder, Evaluation, Offset, PLANES_PER_ADDER, Program, Step};
use crate::schedule::staging_net;
use crate::word::{Block, Word, keep_loop_scalar};

pub struct Machine<'a> {
    circuit: &'a Circuit,
    program: &'a Program,
    memory: Vec<Word>,
}

impl<'a> Machine<'a> {
    pub fn new(circuit: &'a Circuit, program: &'a Program, state: &[bool]) -> Self {
        let mut memory = Vec::with_capacity(program.words);
        memory.extend(state.iter().map(|&bit| Word::splat(bit)));
        memory.resize(program.words, Word::ZERO);
        Self {
            circuit,
            program,
            memory,
        }
    }

    #[inline(always)]
    pub fn get(&self, net: Net) -> Word {
        self.memory[net as usize]
    }

    /// Sets what an input changes to at the next clock edge.
    #[inline(always)]
    pub fn drive(&mut self, input: Net, value: Word) {
        self.memory[staging_net(self.circuit, input)] = value;
    }

    /// Runs a cycle without counting.
    #[inline(always)]
    pub fn clock(&mut self) {
        for step in &self.program.steps {
            if let Step::Evaluate(op, run) = step {
                self.evaluate::<false>(*op, &self.program.evaluations[run.clone()], &mut |_, _| {});
            }
        }
    }

    /// Runs a cycle and returns the planes of its weighted toggle count. `observe` sees each net's toggles.
    #[inline(always)]
    pub fn clock_counting(&mut self, mut observe: impl FnMut(usize, Word)) -> Block {
        let mut counter = [Word::ZERO; 32];
        for step in &self.program.steps {
            match step {
                Step::Evaluate(op, run) => {
                    self.evaluate::<true>(
                        *op,
                        &self.program.evaluations[run.clone()],
                        &mut observe,
                    );
                }
                Step::Add { plane, adders } => {
                    self.add(
                        &mut counter[*plane..][..PLANES_PER_ADDER],
                        &self.program.adders[adders.clone()],
                    );
                }
            }
        }
        counter
    }

    #[inline(always)]
    fn evaluate<const COUNT: bool>(
        &mut self,
        op: Op,
        run: &[Evaluation],
        observe: &mut impl FnMut(usize, Word),
    ) {
        let memory = Memory(self.memory.as_mut_ptr());
        // One loop for each gate, so that the choice is made once per run.
        macro_rules! loops {
            ($($name:ident)*) => {
                match op {$(
                    Op::$name => for evaluation in run {
                        let [a, b, c] = evaluation.inputs;
                        let (output, toggles) = (evaluation.output, evaluation.toggles);
                        let old = memory.load(output);
                        let new = Op::$name.apply([memory.load(a), memory.load(b), memory.load(c)], old);
                        memory.store(output, new);
                        if COUNT {
                            memory.store(toggles, old ^ new);
                            observe(output.word(), old ^ new);
                        }
                        keep_loop_scalar();
                    },
                )*}
            };
        }
        loops!(Copy Not And Nand Or Nor Xor Xnor AndNot OrNot Mux LoadOrClear LoadOrSet);
    }

    #[inline(always)]
    fn add(&mut self, planes: &mut [Word], adders: &[Adder]) {
        let memory = Memory(self.memory.as_mut_ptr());
        let (mut ones, mut twos, mut fours) = (planes[0], planes[1], planes[2]);
        for Adder { addends: at, carry } in adders {
            let first = carry_save(&mut ones, memory.load(at[0]), memory.load(at[1]));
            let second = carry_save(&mut ones, memory.load(at[2]), memory.load(at[3]));
            let low_four = carry_save(&mut twos, first, second);
            let third = carry_save(&mut ones, memory.load(at[4]), memory.load(at[5]));
            let fourth = carry_save(&mut ones, memory.load(at[6]), memory.load(at[7]));
            let high_four = carry_save(&mut twos, third, fourth);
            memory.store(*carry, carry_save(&mut fours, low_four, high_four));
            keep_loop_scalar();
        }
        planes.copy_from_slice(&[ones, twos, fours]);
    }
}

/// Adds two words to a plane, and returns the carry.
#[inline(always)]
fn carry_save(plane: &mut Word, a: Word, b: Word) -> Word {
    let either = a ^ b;
    let carry = (a & b) | (either & *plane);
    *plane = *plane ^ either;
    carry
}

/// A machine's memory, reached without bounds checks by the offsets of that machine's own program.
#[derive(Clone, Copy)]
struct Memory(*mut Word);

impl Memory {
    #[inline(always)]
    fn load(self, offset: Offset) -> Word {
        // SAFETY: offsets are whole words below `program.words`, which is the memory's length.
        unsafe { *self.0.byte_add(offset.bytes()) }
    }

    #[inline(always)]
    fn store(self, offset: Offset, value: Word) {
        // SAFETY: as in `load`; the pointer comes from an exclusive borrow.
        unsafe { *self.0.byte_add(offset.bytes()) = value }
    }
}
