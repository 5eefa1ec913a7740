//! Vector registers as lists of words, and the two general ways to compute them: by element and by byte.

use super::super::bank::{bank_words, first_word};
use super::{Bits, Builder, only_if};
use crate::Component::{self, PortA, PortB, ResultBus};
use crate::decode::builder::ZERO;
use crate::kernels::Op;
use crate::micro::{Micro, Slot, Value, slot};

/// The register numbers of a vector's words, the lowest first.
#[derive(Clone)]
pub struct Vector(pub Vec<u32>);

impl Vector {
    /// Doubleword registers from `first` on.
    pub fn doubles(b: &Builder, first: u32, count: u32) -> Option<Self> {
        bank_words(b, 2 * first, 2 * count).map(Self)
    }

    fn in_fields(b: &Builder, code: u32, low: u32, extra: u32, quad: bool) -> Option<Self> {
        only_if(!(quad && code.bit(low)))?;
        Self::doubles(
            b,
            first_word(code, low, extra, true) / 2,
            1 + u32::from(quad),
        )
    }

    pub fn destination(b: &Builder, code: u32, quad: bool) -> Option<Self> {
        Self::in_fields(b, code, 12, 22, quad)
    }

    /// The register in the n fields.
    pub fn first(b: &Builder, code: u32, quad: bool) -> Option<Self> {
        Self::in_fields(b, code, 16, 7, quad)
    }

    pub fn values(&self) -> Vec<Value> {
        self.0
            .iter()
            .map(|&register| Value::Row(register as Slot))
            .collect()
    }
}

/// How an operation reads a source: element `start + step * i` goes into result `i`.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    pub words: &'a [Value],
    pub bits: u32,
    pub signed: bool,
    pub start: u32,
    pub step: u32,
}

impl<'a> Elements<'a> {
    pub fn of(words: &'a [Value], bits: u32, signed: bool) -> Self {
        Self {
            words,
            bits,
            signed,
            start: 0,
            step: 1,
        }
    }

    /// The same element for every result.
    pub fn only(self, start: u32) -> Self {
        Self {
            start,
            step: 0,
            ..self
        }
    }

    /// The even elements and the odd ones.
    pub fn pairs(self) -> [Self; 2] {
        [0, 1].map(|start| Self {
            start,
            step: 2,
            ..self
        })
    }
}

impl Builder {
    pub(super) fn drive_vector(&mut self, component: Component, values: &[Value]) {
        for (word, &value) in (0..).zip(values) {
            let (latch, from) = (
                slot::VECTOR_LATCH + 4 * component as Slot + word,
                self.row(value),
            );
            self.push(Micro::Drive {
                component,
                latch,
                from,
            });
        }
    }

    /// The register in the n fields, on port A.
    pub(super) fn first_vector(&mut self, code: u32, quad: bool) -> Option<Vec<Value>> {
        let values = Vector::first(self, code, quad)?.values();
        self.drive_vector(PortA, &values);
        Some(values)
    }

    /// The register in the m fields, on port B.
    pub(super) fn second_vector(&mut self, code: u32, quad: bool) -> Option<Vec<Value>> {
        let values = Vector::in_fields(self, code, 0, 5, quad)?.values();
        self.drive_vector(PortB, &values);
        Some(values)
    }

    pub(super) fn vector_result(&mut self, to: &Vector, values: &[Value]) {
        self.drive_vector(ResultBus, values);
        for (&register, &value) in to.0.iter().zip(values) {
            self.write(register, value);
        }
    }

    /// Computes each word from the words at the same place, which `word` is given.
    pub(super) fn by_word(&mut self, to: &Vector, mut word: impl FnMut(&mut Self, usize) -> Value) {
        let values: Vec<_> = (0..to.0.len()).map(|index| word(self, index)).collect();
        self.vector_result(to, &values);
    }

    /// Computes each element of `bits` bits from exact elements of up to three sources.
    pub(super) fn by_element(
        &mut self,
        to: &Vector,
        bits: u32,
        sources: &[Elements],
        function: impl Fn([i128; 3]) -> i128 + Send + Sync + 'static,
    ) {
        let mut inputs = Vec::new();
        let mut layouts = Vec::new();
        for source in sources {
            layouts.push((
                inputs.len(),
                Elements {
                    words: &[],
                    ..*source
                },
            ));
            inputs.extend(source.words);
        }
        let count = 32 * to.0.len() as u32 / bits;
        let values = self.per_lane(&inputs, to.0.len(), move |words| {
            (0..count).fold(0, |result, index| {
                let mut operands = [0; 3];
                for (operand, (first, layout)) in operands.iter_mut().zip(&layouts) {
                    *operand = element(&words[*first..], layout, index);
                }
                result | (unsigned(function(operands), bits) as u128) << (index * bits)
            })
        });
        self.vector_result(to, &values);
    }

    /// Builds `count` words whose byte `i` is byte `source(i)` of `words`.
    pub(super) fn by_byte(
        &mut self,
        words: &[Value],
        count: usize,
        source: impl Fn(usize) -> usize,
    ) -> Vec<Value> {
        let word = |index: usize| {
            // Bytes that come from one word by one rotation move together.
            let mut moves = std::collections::BTreeMap::<_, u32>::new();
            for byte in 0..4 {
                let from = source(4 * index + byte);
                *moves.entry((from / 4, (from + 4 - byte) % 4)).or_default() |= 0xff << (8 * byte);
            }
            let merged = moves
                .into_iter()
                .fold(None, |merged, ((from, rotation), mask)| {
                    let moved = self.op(Op::RotateRight, words[from], 8 * rotation as u32);
                    Some(merged.map_or(moved, |merged| self.op3(Op::Select, moved, mask, merged)))
                });
            merged.unwrap_or(ZERO)
        };
        (0..count).map(word).collect()
    }
}

fn element(words: &[u32], layout: &Elements, index: u32) -> i128 {
    let position = (layout.start + layout.step * index) * layout.bits;
    let word = position as usize / 32;
    let high = if layout.bits == 64 {
        u64::from(words[word + 1]) << 32
    } else {
        0
    };
    let raised = (high | u64::from(words[word] >> (position % 32))) << (64 - layout.bits);
    if layout.signed {
        (raised as i64 >> (64 - layout.bits)).into()
    } else {
        (raised >> (64 - layout.bits)).into()
    }
}

pub fn unsigned(value: i128, bits: u32) -> i128 {
    value & ((1 << bits) - 1)
}

pub fn clamp(value: i128, bits: u32, signed: bool) -> i128 {
    let lowest = if signed { -1 << (bits - 1) } else { 0 };
    value.clamp(lowest, lowest + (1 << bits) - 1)
}

pub fn shift_right(value: i128, amount: u32, rounds: bool) -> i128 {
    (value + (i128::from(rounds) << amount >> 1)) >> amount
}

/// All ones if the condition holds.
pub fn truth(condition: bool) -> i128 {
    -i128::from(condition)
}

/// A word that holds the low `bits` bits of `element` in each of its elements.
pub fn repeat(element: u32, bits: u32) -> u32 {
    element.field(bits - 1, 0) * (u32::MAX / u32::MAX.field(bits - 1, 0))
}
