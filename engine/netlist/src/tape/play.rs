//! Plays a tape for up to 512 operations.

use std::ops::Range;

use leakbench_cpu::{Arithmetic, prefetch};

use super::algebra::ONES;
use super::{Adder, COUNTER_PLANES, Slots, Step, Tape};
use crate::adder::{Addend, PLANES_PER_ADDER, add_eight};
use crate::machine::Memory;
use crate::ports::{planes_of, rows_of};
use crate::random::{LaneRandom, SEED_BYTES};
use crate::run::{Finished, Job, Recording};
use crate::sampling::Sampler;
use crate::word::{Block, Word, keep_loop_scalar};

const PREFETCH_BYTES: usize = 2048;

pub struct Play<'a> {
    pub tape: &'a Tape,
    pub job: &'a Job<'a>,
    pub recording: Recording<'a>,
    pub rows: Range<usize>,
    pub rdi_bits: usize,
    pub output_bytes: usize,
}

impl Play<'_> {
    #[inline(always)]
    pub fn run(self, arithmetic: Arithmetic) -> Finished {
        let (tape, job, rows) = (self.tape, self.job, &self.rows);
        let own_seeds = rows.start * SEED_BYTES..rows.end * SEED_BYTES;
        let mut masks = job
            .mask_seeds
            .map(|seeds| LaneRandom::new(&seeds[own_seeds.clone()]));
        let mut sampler = Sampler::new(&self.recording, &self.recording.seeds[own_seeds]);
        sampler.samples.reserve_exact(tape.cycles.len());
        let mut inputs = planes_of(job.pdi.rows(rows));
        inputs.extend(planes_of(job.sdi.rows(rows)));
        let mut memory = vec![Word::ZERO; tape.slots];
        memory[ONES as usize] = Word::ONES;
        let mut output = Vec::with_capacity(8 * self.output_bytes);
        let mut rest = Rest {
            steps: &tape.code.steps,
            gates: &tape.code.gates,
            adders: &tape.code.adders,
        };
        for cycle in &tape.cycles {
            for &(slot, bit) in &cycle.loads {
                memory[usize::from(slot)] = inputs[bit];
            }
            if let Some(masks) = &mut masks {
                // The generator moves on in every cycle, as it does in the general simulator.
                for first in (0..self.rdi_bits).step_by(32) {
                    for (&slot, fresh) in cycle.random.iter().skip(first).zip(&masks.planes()) {
                        memory[usize::from(slot)] = *fresh;
                    }
                }
            }
            sampler.push(
                &mut clock(arithmetic, &mut rest, cycle.steps, &mut memory),
                cycle.common_toggles,
            );
            for &(slot, inverted) in &cycle.stores {
                output.push(memory[usize::from(slot)] ^ Word::splat(inverted));
            }
        }
        output.resize(output.len().next_multiple_of(32), Word::ZERO);
        Finished {
            output: rows_of(&output, rows.len(), self.output_bytes),
            progress: vec![tape.progress; rows.len()],
            cycles: tape.cycles.len(),
            samples: sampler.samples,
            probed: Vec::new(),
            active: Vec::new(),
            moments: Vec::new(),
        }
    }
}

/// The code that has yet to run.
struct Rest<'a> {
    steps: &'a [Step],
    gates: &'a [Slots],
    adders: &'a [Adder],
}

#[inline(always)]
fn take<'a, T>(items: &mut &'a [T], count: usize) -> &'a [T] {
    prefetch_ahead(items.as_ptr());
    items.split_off(..count).expect("the steps count the code")
}

#[inline(always)]
fn prefetch_ahead<T>(item: *const T) {
    prefetch(item.wrapping_byte_add(PREFETCH_BYTES));
}

#[inline(always)]
fn clock(arithmetic: Arithmetic, rest: &mut Rest, steps: usize, memory: &mut [Word]) -> Block {
    let memory = Memory::new(memory);
    let mut counters = [Word::ZERO; 2 * COUNTER_PLANES + PLANES_PER_ADDER];
    for step in take(&mut rest.steps, steps) {
        for gate in take(&mut rest.gates, step.gates as usize) {
            prefetch_ahead(gate);
            let gate = gate.read();
            // SAFETY: a tape's slots are below the length that its memory was given.
            unsafe {
                let load = |index| memory.load(gate.offset(index));
                let (x, y, z) = (load(0), load(1), load(2));
                memory.store(gate.offset(3), x ^ (z | (!x & y)));
            }
            keep_loop_scalar();
        }
        for adder in take(&mut rest.adders, step.adders as usize) {
            prefetch_ahead(adder);
            // SAFETY: as above.
            unsafe { add(arithmetic, adder, memory, &mut counters) };
            keep_loop_scalar();
        }
    }
    let (mut total, mut borrow) = ([Word::ZERO; 32], Word::ZERO);
    for (plane, total) in total.iter_mut().enumerate() {
        let (added, subtracted) = (counters[plane], counters[COUNTER_PLANES + plane]);
        *total = added ^ subtracted ^ borrow;
        borrow = (added ^ subtracted).select(subtracted, borrow);
        keep_loop_scalar();
    }
    total
}

/// # Safety
/// The adder's slots must lie in the memory.
#[inline(always)]
unsafe fn add(arithmetic: Arithmetic, adder: &Adder, memory: Memory, counters: &mut [Word]) {
    let [a, b, c, d] = &adder.pairs;
    let pairs = [a.read(), b.read(), c.read(), d.read()];
    // The remainder changes nothing, and spares the check of the bounds.
    let plane = usize::from(adder.lowest_plane) % (2 * COUNTER_PLANES);
    let planes = counters[plane..]
        .first_chunk_mut()
        .expect("the counters have room");
    let mut sums = *planes;
    // SAFETY: by the caller's promise.
    unsafe {
        let load = |index: usize| memory.load(pairs[index / 4].offset(index % 4));
        let carry = add_eight(
            arithmetic,
            &mut sums,
            #[inline(always)]
            |k| Addend::Difference(load(2 * k), load(2 * k + 1)),
        );
        memory.store(usize::from(adder.carry) * size_of::<Word>(), carry);
    }
    *planes = sums;
}
