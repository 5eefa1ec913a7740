//! Lays out one cycle of a tape. Pairs are counted as soon as they exist and slots are reused as soon as they
//! are free, so that the words in use stay in cache. The adders are laid out as in `program`.

use std::array::from_fn;

use super::algebra::{Node, ONES, Value, ZEROS};
use super::toggles::Pair;
use super::{Adder, COUNTER_PLANES, Code, Slot, Slots, Step};
use crate::adder::{ADDENDS, PLANES_PER_ADDER};

const GATES_PER_STEP: usize = 64;

/// What waits for an adder.
#[derive(Clone, Copy)]
enum Waiting {
    Difference([Value; 2]),
    Carry(Slot),
}

#[derive(Clone, Copy, Default)]
struct Life {
    /// The nets that hold the value, and the gates and adders of this cycle that have yet to read it.
    users: u32,
    slot: Slot,
    /// How many of this cycle's gates must run before it exists.
    ready_after: u32,
}

pub struct Emitter {
    code: Code,
    lives: Vec<Life>,
    free: Vec<Slot>,
    slots: usize,
    /// Values that lost their last net in this cycle. They may still be read in it.
    orphans: Vec<Value>,
    /// For each plane of both counters.
    queues: Vec<Vec<Waiting>>,
}

impl Emitter {
    pub fn new() -> Self {
        let constant = |value| Life {
            users: 1,
            slot: value as Slot,
            ready_after: 0,
        };
        Self {
            code: Code::default(),
            lives: [ZEROS, ONES].map(constant).into(),
            free: Vec::new(),
            slots: 2,
            orphans: Vec::new(),
            queues: vec![Vec::new(); 2 * COUNTER_PLANES],
        }
    }

    /// The code, and how many slots it uses.
    pub fn finish(self) -> (Code, usize) {
        (self.code, self.slots)
    }

    pub fn adders(&self) -> usize {
        self.code.adders.len()
    }

    pub fn slot(&self, value: Value) -> Slot {
        self.lives.get(value as usize).map_or(0, |life| life.slot)
    }

    pub fn is_held(&self, value: Value) -> bool {
        self.lives
            .get(value as usize)
            .is_some_and(|life| life.users > 0)
    }

    /// Notes that a net takes one value for another.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.hold(new, 1);
        if old > ONES {
            self.life(old).users -= 1;
            if self.life(old).users == 0 {
                self.orphans.push(old);
            }
        }
    }

    /// Returns nothing when the slots have run out.
    pub fn allocate(&mut self, value: Value) -> Option<Slot> {
        let slot = self.free_slot()?;
        self.life(value).slot = slot;
        self.free_if_unused(value);
        Some(slot)
    }

    fn free_slot(&mut self) -> Option<Slot> {
        self.free.pop().or_else(|| {
            self.slots += 1;
            Slot::try_from(self.slots - 1).ok()
        })
    }

    /// Returns the number of steps, or nothing if the slots or the counters' planes run out.
    pub fn emit(&mut self, nodes: &mut Vec<Node>, pairs: &mut [Pair]) -> Option<usize> {
        self.count_readers(nodes, pairs);
        pairs.sort_by_cached_key(|pair| self.ready_after(pair));
        let largest: u64 = pairs
            .iter()
            .flat_map(Pair::powers)
            .map(|(exponent, _)| 1 << exponent)
            .sum();
        let planes = (u64::BITS - largest.leading_zeros()) as usize;
        if planes + PLANES_PER_ADDER > COUNTER_PLANES {
            return None;
        }
        let (first_step, mut pairs, mut done) = (self.code.steps.len(), pairs.iter().peekable(), 0);
        loop {
            let (gates, first_adder) = (
                GATES_PER_STEP.min(nodes.len() - done),
                self.code.adders.len(),
            );
            for node in &nodes[done..done + gates] {
                let [x, y, z] = node.inputs.map(|input| self.read(input));
                let output = self.allocate(node.output)?;
                self.code.gates.push(Slots::new([x, y, z, output]));
            }
            done += gates;
            while let Some(pair) = pairs.next_if(|pair| self.ready_after(pair) as usize <= done) {
                for (exponent, is_subtracted) in pair.powers() {
                    let plane = exponent + COUNTER_PLANES * usize::from(is_subtracted);
                    self.queues[plane].push(Waiting::Difference(pair.values));
                }
            }
            let fewest = if done == nodes.len() { 1 } else { ADDENDS };
            for exponent in 0..planes {
                for plane in [exponent, exponent + COUNTER_PLANES] {
                    while self.queues[plane].len() >= fewest {
                        self.add(plane, exponent + PLANES_PER_ADDER < planes)?;
                    }
                }
            }
            let adders = (self.code.adders.len() - first_adder) as u32;
            self.code.steps.push(Step {
                gates: gates as u32,
                adders,
            });
            if done == nodes.len() {
                break;
            }
        }
        nodes
            .iter()
            .for_each(|node| self.life(node.output).ready_after = 0);
        Some(self.code.steps.len() - first_step)
    }

    /// Also drops the gates that nothing reads.
    fn count_readers(&mut self, nodes: &mut Vec<Node>, pairs: &[Pair]) {
        for pair in pairs {
            let readers = pair.powers().count() as u32;
            pair.values
                .iter()
                .for_each(|&value| self.hold(value, readers));
        }
        for node in nodes.iter().rev() {
            if self.is_held(node.output) {
                node.inputs.iter().for_each(|&input| self.hold(input, 1));
            }
        }
        nodes.retain(|node| self.is_held(node.output));
        for (node, position) in nodes.iter().zip(1..) {
            self.life(node.output).ready_after = position;
        }
        std::mem::take(&mut self.orphans)
            .into_iter()
            .for_each(|value| self.free_if_unused(value));
    }

    fn add(&mut self, plane: usize, can_carry: bool) -> Option<()> {
        let pairs: [_; ADDENDS] = from_fn(|_| match self.queues[plane].pop() {
            Some(Waiting::Difference(values)) => values.map(|value| self.read(value)),
            Some(Waiting::Carry(slot)) => {
                self.free.push(slot);
                [slot, ZEROS as Slot]
            }
            None => [ZEROS as Slot; 2],
        });
        let carry = self.free_slot()?;
        if can_carry {
            self.queues[plane + PLANES_PER_ADDER].push(Waiting::Carry(carry));
        } else {
            self.free.push(carry);
        }
        self.code.adders.push(Adder {
            pairs: from_fn(|part| Slots::new(pairs.as_flattened().as_chunks().0[part])),
            carry,
            lowest_plane: plane as u8,
        });
        Some(())
    }

    fn ready_after(&mut self, pair: &Pair) -> u32 {
        let [a, b] = pair.values.map(|value| self.life(value).ready_after);
        a.max(b)
    }

    fn hold(&mut self, value: Value, users: u32) {
        if value > ONES {
            self.life(value).users += users;
        }
    }

    fn read(&mut self, value: Value) -> Slot {
        let slot = self.slot(value);
        if value > ONES {
            self.life(value).users -= 1;
            self.free_if_unused(value);
        }
        slot
    }

    fn free_if_unused(&mut self, value: Value) {
        let life = self.life(value);
        if life.users == 0 && life.slot != 0 {
            let slot = std::mem::take(&mut life.slot);
            self.free.push(slot);
        }
    }

    fn life(&mut self, value: Value) -> &mut Life {
        if value as usize >= self.lives.len() {
            self.lives.resize(value as usize + 1, Life::default());
        }
        &mut self.lives[value as usize]
    }
}
