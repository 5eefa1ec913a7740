//! The nets of 512 traces, and the kernel that takes them through a cycle.

use std::cell::Cell;

use leakbench_cpu::Arithmetic;

use crate::adder::{Addend, PLANES_PER_ADDER, add_eight};
use crate::circuit::{Circuit, Net, Op};
use crate::program::{Adder, Evaluation, Program, Step};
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
    pub fn clock_counting(
        &mut self,
        arithmetic: Arithmetic,
        mut observe: impl FnMut(usize, Word),
    ) -> Block {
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
                        arithmetic,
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
        let memory = Memory::new(&mut self.memory);
        // One loop for each gate, so that the choice is made once per run.
        macro_rules! loops {
            ($($name:ident)*) => {
                match op {$(
                    Op::$name => for evaluation in run {
                        let [a, b, c] = evaluation.inputs;
                        let output = evaluation.output;
                        // SAFETY: a program's offsets are below `program.words`, which is the memory's length.
                        unsafe {
                            let old = memory.load(output.bytes());
                            let inputs = [memory.load(a.bytes()), memory.load(b.bytes()), memory.load(c.bytes())];
                            let new = Op::$name.apply(inputs, old);
                            memory.store(output.bytes(), new);
                            if COUNT {
                                memory.store(evaluation.toggles.bytes(), old ^ new);
                                observe(output.word(), old ^ new);
                            }
                        }
                        keep_loop_scalar();
                    },
                )*}
            };
        }
        loops!(Copy Not And Nand Or Nor Xor Xnor AndNot OrNot Mux LoadOrClear LoadOrSet);
    }

    #[inline(always)]
    fn add(&mut self, arithmetic: Arithmetic, planes: &mut [Word], adders: &[Adder]) {
        let memory = Memory::new(&mut self.memory);
        let mut sums = [planes[0], planes[1], planes[2]];
        for Adder { addends, carry } in adders {
            // SAFETY: as in `evaluate`.
            unsafe {
                memory.store(
                    carry.bytes(),
                    add_eight(arithmetic, &mut sums, |k| {
                        Addend::Word(memory.load(addends[k].bytes()))
                    }),
                )
            };
            keep_loop_scalar();
        }
        planes.copy_from_slice(&sums);
    }
}

/// Words that are reached by byte offsets, without bounds checks.
#[derive(Clone, Copy)]
pub struct Memory<'a>(&'a [Cell<Word>]);

impl<'a> Memory<'a> {
    #[inline(always)]
    pub fn new(words: &'a mut [Word]) -> Self {
        Self(Cell::from_mut(words).as_slice_of_cells())
    }

    /// # Safety
    /// The offset must be that of one of the words.
    #[inline(always)]
    pub unsafe fn load(self, bytes: usize) -> Word {
        debug_assert!(bytes < size_of_val(self.0));
        unsafe { (*self.0.as_ptr().byte_add(bytes)).get() }
    }

    /// # Safety
    /// As for `load`.
    #[inline(always)]
    pub unsafe fn store(self, bytes: usize, value: Word) {
        debug_assert!(bytes < size_of_val(self.0));
        unsafe { (*self.0.as_ptr().byte_add(bytes)).set(value) }
    }
}
