//! The DSP extension's packed and saturating arithmetic.

use super::alu::{saturate, with_saturation};
use super::{Bits, Builder, only_if};
use crate::kernels::Op;
use crate::micro::{Value, slot};

/// The signed halfwords of a word, the lower first.
pub fn halves(word: u32) -> [i64; 2] {
    [(word as i16).into(), ((word >> 16) as i16).into()]
}

fn operands(b: &mut Builder, code: u32) -> Option<[Value; 2]> {
    only_if(b.core.has_dsp())?;
    Some([
        b.first_operand(code.field(19, 16)),
        b.operand(code.field(3, 0)),
    ])
}

/// Additions and subtractions of bytes or halfwords: wrapping, saturating or halving.
pub fn parallel(b: &mut Builder, code: u32) -> Option<()> {
    let (signed, mode) = (!code.bit(6), code.field(5, 4));
    only_if(mode != 3)?;
    // The width of an element, one bit for each that subtracts, and whether the second operand's halves swap.
    let (width, subtracts, exchange) = match code.field(22, 20) {
        0 => (8, 0b0000, false),
        1 => (16, 0b00, false),
        2 => (16, 0b01, true),
        4 => (8, 0b1111, false),
        5 => (16, 0b11, false),
        6 => (16, 0b10, true),
        _ => return None,
    };
    let inputs = operands(b, code)?;
    let outputs = b.per_lane(&inputs, 2, move |words| {
        let second = if exchange {
            words[1].rotate_left(16)
        } else {
            words[1]
        };
        let (mut result, mut ge, mask) = (0, 0, u32::MAX >> (32 - width));
        for index in 0..32 / width {
            let [x, y] = [words[0], second].map(|word| {
                let element = word >> (index * width) & mask;
                if signed {
                    i64::from(element.sign_extend(width) as i32)
                } else {
                    element.into()
                }
            });
            let subtract = u32::bit(subtracts, index);
            let exact = if subtract { x - y } else { x + y };
            let element = [
                exact as u32,
                saturate(exact, width, signed).0,
                (exact >> 1) as u32,
            ][mode as usize];
            result |= (element & mask) << (index * width);
            if exact >= if signed || subtract { 0 } else { 1 << width } {
                ge |= mask << (index * width);
            }
        }
        u128::from(result) | u128::from(ge) << 32
    });
    if mode == 0 {
        b.set(slot::GE, outputs[1]);
    }
    b.result(code.field(11, 8), outputs[0]);
    Some(())
}

/// QADD, QDADD, QSUB and QDSUB.
pub fn saturating(b: &mut Builder, code: u32) -> Option<()> {
    let (factor, sign) = (
        if code.bit(4) { 2 } else { 1 },
        if code.bit(5) { -1 } else { 1 },
    );
    let inputs = operands(b, code)?;
    let outputs = b.per_lane(&inputs, 2, move |words| {
        let (term, term_saturated) = saturate(factor * i64::from(words[0] as i32), 32, true);
        let (sum, saturated) = saturate(
            i64::from(words[1] as i32) + sign * i64::from(term as i32),
            32,
            true,
        );
        with_saturation((sum, saturated || term_saturated))
    });
    b.note_saturation(outputs[1]);
    b.result(code.field(11, 8), outputs[0]);
    Some(())
}

pub fn select(b: &mut Builder, code: u32) -> Option<()> {
    let [first, second] = operands(b, code)?;
    let value = b.op3(Op::Select, first, Value::Row(slot::GE), second);
    b.result(code.field(11, 8), value);
    Some(())
}
