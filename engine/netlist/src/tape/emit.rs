//! Lays out one cycle of a tape. Pairs are counted as soon as they exist and slots are reused as soon as they
//! are free, so that the words in use stay in cache. The adders are laid out as in `program`.

use super::algebra::{Algebra, Node, Value};
use super::{Adder, Code, Cycle, Slot, Step};
use crate::adder::{ADDENDS, PLANES_PER_ADDER};

const GATES_PER_COUNT: usize = 96;
const MAX_RUN: u16 = u16::MAX;

/// Two values whose difference, or its complement, counts `weight` times.
pub struct Pair {
    pub values: [Value; 2],
    pub inverted: bool,
    pub weight: u32,
}

/// For each plane, the pairs that wait for an adder: plain ones, then inverted ones.
type Queues = [[Vec<[Value; 2]>; 2]];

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
}

impl Emitter {
    pub fn new() -> Self {
        Self {
            code: Code::default(),
            lives: Vec::new(),
            free: Vec::new(),
            slots: 1,
            orphans: Vec::new(),
        }
    }

    /// The code, and how many slots it uses.
    pub fn finish(self) -> (Code, usize) {
        (self.code, self.slots)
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

        // Padding an inverted queue adds up to `ADDENDS` of each plane.
        let weights = pairs.iter().map(|pair| pair.weight);
        let highest =
            weights.clone().sum::<u32>() + 2 * ADDENDS as u32 * weights.max().unwrap_or(0);
        let mut queues =
            vec![[Vec::new(), Vec::new()]; (u32::BITS - highest.leading_zeros()) as usize];
        let (mut pairs, mut done) = (pairs.into_iter().peekable(), 0);
        loop {
            while let Some(pair) = pairs.next_if(|pair| self.ready_after(pair) as usize <= done) {
                let planes = queues
                    .iter_mut()
                    .enumerate()
                    .filter(|(plane, _)| pair.weight >> plane & 1 == 1);
                planes.for_each(|(_, queue)| queue[usize::from(pair.inverted)].push(pair.values));
            }
            for (plane, inverted) in
                (0..queues.len()).flat_map(|plane| [(plane, true), (plane, false)])
            {
                let queue = &mut queues[plane][usize::from(inverted)];
                if done == nodes.len() {
                    let padding = queue.len().next_multiple_of(ADDENDS) - queue.len();
                    queue.extend(std::iter::repeat_n([0, 0], padding));
                    let surplus = if inverted {
                        (padding as u32) << plane
                    } else {
                        0
                    };
                    cycle.common_toggles = cycle.common_toggles.wrapping_sub(surplus);
                }
                for _ in 0..queue.len() / ADDENDS {
                    self.add(&mut queues, plane, inverted, algebra.new_value())?;
                }
            }
            if done == nodes.len() {
                break;
            }
            for node in nodes[done..].iter().take(GATES_PER_COUNT) {
                self.evaluate(node)?;
                done += 1;
            }
        }
        nodes
            .iter()
            .for_each(|node| self.life(node.output).ready_after = 0);
        self.code.steps.push(Step::EndCycle);
        Some(())
    }

    fn evaluate(&mut self, node: &Node) -> Option<()> {
        let [a, b, c] = node.inputs.map(|input| self.read(input));
        let output = self.allocate(node.output)?;
        self.code.evaluations.push([a, b, c, output]);
        match self.code.steps.last_mut() {
            Some(Step::Evaluate { op, count }) if *op == node.op && *count < MAX_RUN => *count += 1,
            _ => self.code.steps.push(Step::Evaluate {
                op: node.op,
                count: 1,
            }),
        }
        Some(())
    }

    fn add(
        &mut self,
        queues: &mut Queues,
        plane: usize,
        inverted: bool,
        carry: Value,
    ) -> Option<()> {
        let pairs = std::array::from_fn(|_| {
            queues[plane][usize::from(inverted)]
                .pop()
                .unwrap_or([0, 0])
                .map(|value| self.read(value))
        });
        if let Some([queue, _]) = queues.get_mut(plane + PLANES_PER_ADDER) {
            queue.push([0, carry]);
            self.hold(carry, 1);
        }
        let carry = self.allocate(carry)?;
        self.code.adders.push(Adder { pairs, carry });
        match self.code.steps.last_mut() {
            Some(Step::Add {
                plane: last,
                inverted: kind,
                count,
            }) if (usize::from(*last), *kind) == (plane, inverted) && *count < MAX_RUN => {
                *count += 1
            }
            _ => self.code.steps.push(Step::Add {
                plane: plane as u8,
                inverted,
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
