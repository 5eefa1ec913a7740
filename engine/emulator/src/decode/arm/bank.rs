//! The FPU or NEON register bank as storage: moves, loads and stores. There is no floating-point arithmetic.

use super::transfer::{Offset, block_offset};
use super::{Bits, Builder, PC, only_if};
use crate::Core;
use crate::decode::builder::ZERO;
use crate::kernels::Op;
use crate::micro::{Value, slot};

/// The register numbers of `count` words of the bank from word `first`, if the core has them.
pub fn bank_words(b: &Builder, first: u32, count: u32) -> Option<Vec<u32>> {
    let start = u32::from(slot::VECTOR) + first;
    only_if(count > 0 && (start + count) as usize <= b.core.register_count())?;
    Some((start..start + count).collect())
}

/// The first word of the register that four bits from `low`, and one more at `extra`, name.
pub fn first_word(code: u32, low: u32, extra: u32, double: bool) -> u32 {
    code.field(low + 3, low) << 1 | code.field(extra, extra) << if double { 5 } else { 0 }
}

/// The encodings of coprocessors 10 and 11.
pub fn coprocessor(b: &mut Builder, code: u32) -> Option<()> {
    only_if(b.core.has_dsp() && code.field(11, 9) == 0b101)?;
    match code.field(25, 21) {
        0b00010 => move_pair(b, code),
        ..0b10000 => load_or_store(b, code),
        0b10000..0b11000 if code.bit(4) => move_word(b, code),
        0b10000..0b11000 => copy(b, code),
        _ => None,
    }
}

fn load_or_store(b: &mut Builder, code: u32) -> Option<()> {
    let (double, base, amount) = (code.bit(8), code.field(19, 16), code.field(7, 0));
    let (before, add, write_back) = (code.bit(24), code.bit(23), code.bit(21));
    let (count, offset) = if before && !write_back {
        (
            1 + u32::from(double),
            Offset::indexed(4 * amount, true, add, false)?,
        )
    } else {
        only_if(before != add && base != PC && amount <= 32 && !(double && amount.bit(0)))?;
        (amount, block_offset(amount, before, write_back))
    };
    let first = first_word(code, 12, 22, double);
    only_if(double || first + count <= 32)?;
    b.transfer_words(code.bit(20), &bank_words(b, first, count)?, base, offset);
    Some(())
}

fn move_register(b: &mut Builder, to: u32, from: u32) {
    let value = b.sole_operand(from);
    b.result(to, value);
}

fn move_pair(b: &mut Builder, code: u32) -> Option<()> {
    let first = first_word(code, 0, 5, code.bit(8));
    let cores = [code.field(15, 12), code.field(19, 16)];
    only_if(
        code.field(7, 6) == 0
            && code.bit(4)
            && first != 31
            && !(code.bit(20) && cores[0] == cores[1]),
    )?;
    for (index, (word, core)) in bank_words(b, first, 2)?.into_iter().zip(cores).enumerate() {
        b.tick(index as u8);
        if code.bit(20) {
            move_register(b, core, word)
        } else {
            move_register(b, word, core)
        }
    }
    Some(())
}

fn move_word(b: &mut Builder, code: u32) -> Option<()> {
    let (core, to_core) = (code.field(15, 12), code.bit(20));
    let word = match (code.bit(8), code.field(23, 21), code.field(6, 5)) {
        (false, 0, 0) => first_word(code, 16, 7, false),
        (false, 7, 0) if code.field(19, 16) == 1 => return move_status(b, core, to_core),
        (true, half @ (0 | 1), 0) => first_word(code, 16, 7, true) + half,
        _ => return super::neon::move_element(b, code),
    };
    let word = bank_words(b, word, 1)?[0];
    if to_core {
        move_register(b, core, word)
    } else {
        move_register(b, word, core)
    }
    Some(())
}

/// VMRS and VMSR.
fn move_status(b: &mut Builder, core: u32, to_core: bool) -> Option<()> {
    let status = Value::Row(slot::FPSCR);
    match (to_core, core) {
        (true, PC) => b.write_status(status, 0..4),
        (true, _) => b.result(core, status),
        (false, PC) => return None,
        (false, _) => {
            let value = b.first_operand(core);
            let bits = if b.core == Core::CortexM4 {
                0xf7c0_009f
            } else {
                0xfff7_009f
            };
            b.compute(slot::FPSCR, Op::And, value, bits.into(), ZERO);
        }
    }
    Some(())
}

/// VMOV of a register or a constant, VABS and VNEG: the operations that only move bits.
fn copy(b: &mut Builder, code: u32) -> Option<()> {
    let double = code.bit(8);
    only_if(code.bit(23) && code.field(21, 20) == 3 && (!double || b.core == Core::CortexA9))?;
    let count = 1 + u32::from(double);
    let destinations = bank_words(b, first_word(code, 12, 22, double), count)?;
    let mut values = vec![ZERO; count as usize];
    if code.bit(6) {
        for (value, source) in
            values
                .iter_mut()
                .zip(bank_words(b, first_word(code, 0, 5, double), count)?)
        {
            *value = b.sole_operand(source);
        }
    }
    let top = values.last_mut()?;
    *top = match (code.field(7, 6), code.field(19, 16)) {
        (0, high) => float_constant(high << 4 | code.field(3, 0), double).into(),
        (1, 0) => *top,
        (3, 0) => b.op(Op::AndNot, *top, 1 << 31),
        (1, 1) => b.op(Op::Xor, *top, 1 << 31),
        _ => return None,
    };
    for (destination, value) in destinations.into_iter().zip(values) {
        b.result(destination, value);
    }
    Some(())
}

/// The top word of the floating-point number that a byte of an instruction stands for.
pub fn float_constant(byte: u32, double: bool) -> u32 {
    let low = if double { 16 } else { 19 };
    let exponent = 0x4000_0000 - (byte.field(6, 6) << (low + 6));
    byte >> 7 << 31 | exponent | byte.field(5, 0) << low
}
