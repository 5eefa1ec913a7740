//! Gates on symbols. A gate makes a new value only if its inputs do not already tell the answer.

use std::ops::Not;

use rustc_hash::FxHashMap;

use super::fingerprint::Fingerprint;
use crate::circuit::Op;

/// A word that will exist when the tape is played.
pub type Value = u32;

/// The values that are the same in every lane. Literals name only the first.
pub const ZEROS: Value = 0;
pub const ONES: Value = 1;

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
        (self.value() == ZEROS).then_some(self.inverted())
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

/// The tape's only gate, `x ^ (z | !x & y)`. With a constant or a repeated input it gives every gate of two
/// inputs, so the player never has to choose one.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub inputs: [Value; 3],
    pub output: Value,
}

pub struct Algebra {
    fingerprints: Vec<Fingerprint>,
    /// This cycle's gates, each after its inputs.
    pub nodes: Vec<Node>,
    /// The values that can still be read, by what each shares with its complement.
    readable: FxHashMap<Fingerprint, Literal>,
}

impl Algebra {
    pub fn new() -> Self {
        Self {
            fingerprints: [false, true].map(Fingerprint::constant).into(),
            nodes: Vec::new(),
            readable: FxHashMap::from_iter([(Fingerprint::constant(false), Literal::FALSE)]),
        }
    }

    pub fn values(&self) -> usize {
        self.fingerprints.len()
    }

    /// A value that no other tells anything about.
    pub fn new_input(&mut self) -> Value {
        let value = self.values() as Value;
        self.fingerprints.push(Fingerprint::of_input(value));
        let (shared, inverted) = self.fingerprint(Literal::of(value)).split();
        self.readable
            .insert(shared, Literal::of(value).inverted_if(inverted));
        value
    }

    pub fn keep_only(&mut self, is_held: impl Fn(Value) -> bool) {
        self.readable.retain(|_, literal| is_held(literal.value()));
    }

    pub fn fingerprint(&self, literal: Literal) -> Fingerprint {
        self.fingerprints[literal.value() as usize] ^ Fingerprint::constant(literal.inverted())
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

    /// Returns the function with this fingerprint. If it is new, a gate makes it or its complement.
    fn node(&mut self, fingerprint: Fingerprint, inputs: [Value; 3], complement: bool) -> Literal {
        let (shared, inverted) = fingerprint.split();
        let known = self.readable.entry(shared).or_insert_with(|| {
            let output = self.fingerprints.len() as Value;
            self.fingerprints
                .push(fingerprint ^ Fingerprint::constant(complement));
            self.nodes.push(Node { inputs, output });
            Literal::of(output).inverted_if(complement != inverted)
        });
        known.inverted_if(inverted)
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
        let (inputs, complement) = match (a.inverted(), b.inverted()) {
            (false, false) => ([x, ONES, y], true),
            (false, true) => ([y, x, y], false),
            (true, false) => ([x, y, x], false),
            (true, true) => ([x, y, ZEROS], true),
        };
        self.node(
            self.fingerprint(a) & self.fingerprint(b),
            inputs,
            complement,
        )
    }

    fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        let (a, b) = (a.min(b), a.max(b));
        if let Some(invert) = a.known() {
            return b.inverted_if(invert);
        }
        let fingerprint = self.fingerprint(a) ^ self.fingerprint(b);
        self.node(
            fingerprint,
            [a.value(), ZEROS, b.value()],
            a.inverted() != b.inverted(),
        )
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
        if let Some(bit) = low.known() {
            return self.and(select, high.inverted_if(bit)).inverted_if(bit);
        }
        let cleared = self.and(select, !high.inverted_if(low.inverted()));
        if cleared.inverted() {
            let difference = self.xor(low, high);
            let change = self.and(difference, select);
            return self.xor(low, change);
        }
        let [low_print, high_print] = [low, high].map(|literal| self.fingerprint(literal));
        let fingerprint = low_print ^ (self.fingerprint(select) & (low_print ^ high_print));
        self.node(
            fingerprint,
            [select, low, cleared].map(Literal::value),
            low.inverted(),
        )
    }
}
