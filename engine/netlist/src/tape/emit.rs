//! Lays out one cycle of a tape. Pairs are counted as soon as they exist and slots are reused as soon as they
//! are free, so that the words in use stay in cache. The adders are those of `program`.

use super::algebra::{Algebra, Node, Value};
use super::{Adder, Cycle, Slot, Step};
use crate::program::{ADDENDS, PLANES_PER_ADDER};

const GATES_PER_COUNT: usize = 96;
const MAX_RUN: u16 = u16::MAX;

/// Two values whose difference counts `weight` times.
pub struct Pair {
    pub values: [Value; 2],
    pub weight: u32,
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
    lives: Vec<Life>,
    free: Vec<Slot>,
    slots: usize,
    /// Values that lost their last net in this cycle. They may still be read in it.
    orphans: Vec<Value>,
}

impl Emitter {
    pub fn new() -> Self {
        Self {
            lives: Vec::new(),
            free: Vec::new(),
            slots: 1,
            orphans: Vec::new(),
        }
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn slot(&self, value: Value) -> Slot {
        self.lives.get(value as usize).map_or(0, |life| life.slot)
    }

    /// Notes that a net takes one value for another.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.hold(new, 1);
        if old != 0 {
            self.life(old).users -= 1;
            if self.life(old).users == 0 {
                self.orphans.push(old);
            }
        }
    }

    /// Returns nothing when the slots have run out.
    pub fn allocate(&mut self, value: Value) -> Option<Slot> {
        if self.free.is_empty() {
            self.free.push(Slot::try_from(self.slots).ok()?);
            self.slots += 1;
        }
        let slot = self.free.pop()?;
        self.life(value).slot = slot;
        self.free_if_unused(value);
        Some(slot)
    }

    pub fn emit(
        &mut self,
        nodes: &[Node],
        mut pairs: Vec<Pair>,
        algebra: &mut Algebra,
        cycle: &mut Cycle,
    ) -> Option<()> {
        for (node, position) in nodes.iter().zip(1..) {
            node.inputs.iter().for_each(|&input| self.hold(input, 1));
            self.life(node.output).ready_after = position;
        }
        for pair in &pairs {
            pair.values
                .iter()
                .for_each(|&value| self.hold(value, pair.weight.count_ones()));
        }
        std::mem::take(&mut self.orphans)
            .into_iter()
            .for_each(|value| self.free_if_unused(value));
        pairs.sort_by_cached_key(|pair| (self.ready_after(pair), pair.values[1]));

        let highest: u32 = pairs.iter().map(|pair| pair.weight).sum();
        let mut queues = vec![Vec::new(); (u32::BITS - highest.leading_zeros()) as usize];
        let (mut pairs, mut done) = (pairs.into_iter().peekable(), 0);
        loop {
            while let Some(pair) = pairs.next_if(|pair| self.ready_after(pair) as usize <= done) {
                let planes = queues
                    .iter_mut()
                    .enumerate()
                    .filter(|(plane, _)| pair.weight >> plane & 1 == 1);
                planes.for_each(|(_, queue)| queue.push(pair.values));
            }
            for plane in 0..queues.len() {
                if done == nodes.len() {
                    let padded = queues[plane].len().next_multiple_of(ADDENDS);
                    queues[plane].resize(padded, [0, 0]);
                }
                while queues[plane].len() >= ADDENDS {
                    self.add(&mut queues, plane, algebra.new_value(), cycle)?;
                }
            }
            if done == nodes.len() {
                break;
            }
            for node in nodes[done..].iter().take(GATES_PER_COUNT) {
                self.evaluate(node, cycle)?;
                done += 1;
            }
        }
        nodes
            .iter()
            .for_each(|node| self.life(node.output).ready_after = 0);
        cycle.evaluations.shrink_to_fit();
        cycle.adders.shrink_to_fit();
        Some(())
    }

    fn evaluate(&mut self, node: &Node, cycle: &mut Cycle) -> Option<()> {
        let [a, b, c] = node.inputs.map(|input| self.read(input));
        cycle
            .evaluations
            .push([a, b, c, self.allocate(node.output)?]);
        match cycle.steps.last_mut() {
            Some(Step::Evaluate { op, count }) if *op == node.op && *count < MAX_RUN => *count += 1,
            _ => cycle.steps.push(Step::Evaluate {
                op: node.op,
                count: 1,
            }),
        }
        Some(())
    }

    fn add(
        &mut self,
        queues: &mut [Vec<[Value; 2]>],
        plane: usize,
        carry: Value,
        cycle: &mut Cycle,
    ) -> Option<()> {
        let pairs = std::array::from_fn(|_| {
            queues[plane]
                .pop()
                .unwrap_or([0, 0])
                .map(|value| self.read(value))
        });
        if let Some(queue) = queues.get_mut(plane + PLANES_PER_ADDER) {
            queue.push([0, carry]);
            self.hold(carry, 1);
        }
        cycle.adders.push(Adder {
            pairs,
            carry: self.allocate(carry)?,
        });
        match cycle.steps.last_mut() {
            Some(Step::Add { plane: last, count })
                if usize::from(*last) == plane && *count < MAX_RUN =>
            {
                *count += 1
            }
            _ => cycle.steps.push(Step::Add {
                plane: plane as u8,
                count: 1,
            }),
        }
        Some(())
    }

    fn ready_after(&mut self, pair: &Pair) -> u32 {
        let [a, b] = pair.values.map(|value| self.life(value).ready_after);
        a.max(b)
    }

    fn hold(&mut self, value: Value, users: u32) {
        if value != 0 {
            self.life(value).users += users;
        }
    }

    fn read(&mut self, value: Value) -> Slot {
        let slot = self.slot(value);
        if value != 0 {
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
