//! Gates on symbols. A gate makes a new value only if its inputs do not already tell the answer.

use std::ops::Not;

use rustc_hash::FxHashMap;

use crate::circuit::Op;

/// A word that will exist when the tape is played. Value 0 is zero in every lane.
pub type Value = u32;

/// A value or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Literal(u32);

impl Literal {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
    pub const NONE: Self = Self(u32::MAX);

    pub fn constant(bit: bool) -> Self {
        Self(bit.into())
    }

    pub fn of(value: Value) -> Self {
        Self(value << 1)
    }

    pub fn value(self) -> Value {
        self.0 >> 1
    }

    pub fn inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn known(self) -> Option<bool> {
        (self.value() == 0).then_some(self.inverted())
    }

    fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }
}

impl Not for Literal {
    type Output = Self;
    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    pub inputs: [Value; 3],
    pub output: Value,
}

#[derive(Default)]
pub struct Algebra {
    /// For each value, how many gates of its own cycle lie behind it.
    pub depths: Vec<u32>,
    /// This cycle's gates.
    pub nodes: Vec<Node>,
    made: FxHashMap<(u8, [Value; 3]), Value>,
}

impl Algebra {
    pub fn new_value(&mut self) -> Value {
        self.depths.push(0);
        self.depths.len() as Value - 1
    }

    /// Returns the gates of the cycle, ordered so that equal ones are together and come after their inputs.
    pub fn finish_cycle(&mut self) -> Vec<Node> {
        let mut nodes = std::mem::take(&mut self.nodes);
        nodes.sort_by_cached_key(|node| (self.depths[node.output as usize], node.op));
        nodes
            .iter()
            .for_each(|node| self.depths[node.output as usize] = 0);
        self.made.clear();
        nodes
    }

    pub fn apply(&mut self, op: Op, [a, b, c]: [Literal; 3], old: Literal) -> Literal {
        match op {
            Op::Copy => a,
            Op::Not => !a,
            Op::And => self.and(a, b),
            Op::Nand => !self.and(a, b),
            Op::Or => !self.and(!a, !b),
            Op::Nor => self.and(!a, !b),
            Op::Xor => self.xor(a, b),
            Op::Xnor => !self.xor(a, b),
            Op::AndNot => self.and(a, !b),
            Op::OrNot => !self.and(!a, b),
            Op::Mux => self.mux(a, b, c),
            Op::LoadOrClear | Op::LoadOrSet => {
                let loaded = self.mux(old, a, b);
                self.mux(loaded, Literal::constant(op == Op::LoadOrSet), c)
            }
        }
    }

    fn node(&mut self, op: Op, inputs: [Value; 3]) -> Value {
        *self.made.entry((op as u8, inputs)).or_insert_with(|| {
            let output = self.depths.len() as Value;
            let deepest = inputs
                .iter()
                .map(|&input| self.depths[input as usize])
                .max();
            self.depths.push(1 + deepest.unwrap_or(0));
            self.nodes.push(Node { op, inputs, output });
            output
        })
    }

    fn and(&mut self, a: Literal, b: Literal) -> Literal {
        let (a, b) = (a.min(b), a.max(b));
        if a == Literal::FALSE || a == !b {
            return Literal::FALSE;
        }
        if a == Literal::TRUE || a == b {
            return b;
        }
        let (x, y) = (a.value(), b.value());
        Literal::of(match (a.inverted(), b.inverted()) {
            (false, false) => self.node(Op::And, [x, y, 0]),
            (false, true) => self.node(Op::AndNot, [x, y, 0]),
            (true, false) => self.node(Op::AndNot, [y, x, 0]),
            (true, true) => self.node(Op::Nor, [x, y, 0]),
        })
    }

    fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        let value = match (a.min(b).value(), a.max(b).value()) {
            (0, other) => other,
            (x, y) if x == y => 0,
            (x, y) => self.node(Op::Xor, [x, y, 0]),
        };
        Literal::of(value).inverted_if(a.inverted() != b.inverted())
    }

    fn mux(&mut self, low: Literal, high: Literal, select: Literal) -> Literal {
        let (low, high, select) = if select.inverted() {
            (high, low, !select)
        } else {
            (low, high, select)
        };
        if select == Literal::FALSE || low == high {
            return low;
        }
        if low.inverted() == high.inverted() {
            let value = self.node(Op::Mux, [low.value(), high.value(), select.value()]);
            return Literal::of(value).inverted_if(low.inverted());
        }
        let difference = self.xor(low, high);
        let change = self.and(difference, select);
        self.xor(low, change)
    }
}
