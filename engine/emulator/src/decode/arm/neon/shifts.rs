//! Shifts by a constant, with their narrowing and widening forms.

use super::vectors::{Elements, Vector, clamp, repeat, shift_right, unsigned};
use super::{Bits, Builder, only_if};
use crate::kernels::Op;

pub fn by_immediate(b: &mut Builder, code: u32) -> Option<()> {
    // The highest set bit gives the size of an element, and the bits below it the amount.
    let encoded = code.field(7, 7) << 6 | code.field(21, 16);
    let bits = 1 << encoded.ilog2();
    let (left, right) = (encoded - bits, 2 * bits - encoded);
    let (opcode, signed) = (code.field(11, 8), !code.bit(28));
    match opcode {
        0..8 => same_length(b, code, bits, if opcode < 5 { right } else { left }),
        _ if bits == 64 => None,
        8 | 9 => {
            let (signed_source, saturates) = (opcode == 8 || signed, opcode == 9 || !signed);
            narrow(b, code, bits, signed_source, move |value| {
                let shifted = shift_right(value, right, code.bit(6));
                if saturates {
                    clamp(shifted, bits, signed)
                } else {
                    shifted
                }
            })
        }
        10 if !code.bit(6) => widen(b, code, bits, signed, left),
        _ => None,
    }
}

fn same_length(b: &mut Builder, code: u32, bits: u32, amount: u32) -> Option<()> {
    let (opcode, signed, quad) = (code.field(11, 8), !code.bit(28), code.bit(6));
    only_if(!(signed && matches!(opcode, 4 | 6)))?;
    let to = Vector::destination(b, code, quad)?;
    let (m, old) = (b.second_vector(code, quad)?, to.values());
    let inserts = !signed && matches!(opcode, 4 | 5);
    if inserts || matches!(opcode, 1 | 3) {
        b.drive_vector(crate::Component::PortA, &old);
    }
    if bits < 64 && matches!(opcode, 0 | 4 | 5) {
        let op = if opcode == 5 {
            Op::ShiftLeft
        } else {
            Op::ShiftRight
        };
        let kept = repeat(op.apply(u32::MAX.field(bits - 1, 0), amount, 0), bits);
        b.by_word(&to, |b, i| {
            let shifted = b.op(op, m[i], amount);
            let filling = if inserts {
                old[i]
            } else if opcode == 0 && signed {
                let signs = b.op(Op::ShiftRight, m[i], bits - 1);
                let signs = b.op(Op::And, signs, repeat(1, bits));
                b.op(Op::Multiply, signs, u32::MAX.field(bits - 1, 0))
            } else {
                0.into()
            };
            b.op3(Op::Select, shifted, kept, filling)
        });
        return Some(());
    }
    let sources = [
        Elements::of(&m, bits, signed || opcode == 6),
        Elements::of(&old, bits, false),
    ];
    b.by_element(&to, bits, &sources, move |[value, old, _]| match opcode {
        0..4 => shift_right(value, amount, opcode.bit(1)) + if opcode.bit(0) { old } else { 0 },
        4 => value >> amount | old & !unsigned(-1, bits - amount),
        5 => value << amount | if inserts { unsigned(old, amount) } else { 0 },
        _ => clamp(value << amount, bits, signed),
    });
    Some(())
}

/// Makes elements of `bits` bits from elements twice as wide.
pub fn narrow(
    b: &mut Builder,
    code: u32,
    bits: u32,
    signed: bool,
    function: impl Fn(i128) -> i128 + Send + Sync + 'static,
) -> Option<()> {
    let (to, m) = (
        Vector::destination(b, code, false)?,
        b.second_vector(code, true)?,
    );
    b.by_element(
        &to,
        bits,
        &[Elements::of(&m, 2 * bits, signed)],
        move |[value, ..]| function(value),
    );
    Some(())
}

/// VSHLL and VMOVL.
pub fn widen(b: &mut Builder, code: u32, bits: u32, signed: bool, amount: u32) -> Option<()> {
    let (to, m) = (
        Vector::destination(b, code, true)?,
        b.second_vector(code, false)?,
    );
    b.by_element(
        &to,
        2 * bits,
        &[Elements::of(&m, bits, signed)],
        move |[value, ..]| value << amount,
    );
    Some(())
}
