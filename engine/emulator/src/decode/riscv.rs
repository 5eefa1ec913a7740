//! RV32IMC, with the cycles of the NEORV32 in its small configuration: serial shifts, multiplies and divides.
//!
//! Leakage is generic: the first source is on port A, the second or the stored data on port B.

use super::builder::{Builder, ZERO};
use super::{Bits, only_if};
use crate::Component::{PortA, PortB, Shifter};
use crate::kernels::Op;
use crate::micro::{JumpKind, Micro, Value};

// Whole instructions, in cycles, with memories that answer in one.
const ALU: u8 = 2;
const SHIFT_BASE: u8 = 3;
const BRANCH_NOT_TAKEN: u8 = 3;
const BRANCH_TAKEN: u8 = 6;
const JUMP: u8 = 5;
const MEMORY: u8 = 5;
const MULTIPLY_OR_DIVIDE: u8 = 36;
const FENCE: u8 = 3;
const SYSTEM: u8 = 4;

pub fn wide(b: &mut Builder, code: u32) -> Option<()> {
    let (to, function, first, second) = (
        code.field(11, 7),
        code.field(14, 12),
        code.field(19, 15),
        code.field(24, 20),
    );
    let immediate = code.field(31, 20).sign_extend(12);
    match (code.field(6, 2), code.field(31, 25)) {
        (0b00000, _) => load(b, function, to, first, immediate)?,
        (0b00011, _) if function < 2 => b.tick(FENCE - 1 + function as u8),
        (0b00100, _) if function & 3 != 1 => {
            with_immediate(b, function, false, to, first, immediate)
        }
        (0b00100, 0) => with_immediate(b, function, false, to, first, second),
        (0b00100, 32) if function == 5 => with_immediate(b, function, true, to, first, second),
        (0b00101, _) => constant(b, to, b.address.wrapping_add(code & !0xfff)),
        (0b01000, _) => store(b, function, second, first, immediate & !31 | to)?,
        (0b01100, 0) => with_register(b, function, false, to, first, second),
        (0b01100, 32) if matches!(function, 0 | 5) => {
            with_register(b, function, true, to, first, second)
        }
        (0b01100, 1) => multiply_or_divide(b, function, to, first, second),
        (0b01101, _) => constant(b, to, code & !0xfff),
        (0b11000, _) => {
            let offset = scatter(code, &[(31, 31, 12), (30, 25, 5), (11, 8, 1), (7, 7, 11)]);
            branch(b, function, first, second, offset.sign_extend(13))?;
        }
        (0b11001, _) if function == 0 => jump_to_register(b, to, first, immediate),
        (0b11011, _) => {
            let offset = scatter(
                code,
                &[(31, 31, 20), (30, 21, 1), (20, 20, 11), (19, 12, 12)],
            );
            jump(b, to, b.address.wrapping_add(offset.sign_extend(21)).into());
        }
        (0b11100, _) => system(b, code)?,
        _ => return None,
    }
    Some(())
}

/// The compressed encodings.
pub fn narrow(b: &mut Builder, code: u32) -> Option<()> {
    const RETURN: u32 = 1;
    const STACK: u32 = 2;
    let (full, other, upper, lower) = (
        code.field(11, 7),
        code.field(6, 2),
        8 + code.field(9, 7),
        8 + code.field(4, 2),
    );
    let six = code.field(12, 12) << 5 | other;
    let small = six.sign_extend(6);
    let word_offset = scatter(code, &[(12, 10, 3), (6, 6, 2), (5, 5, 6)]);
    let nonzero = |value: u32| only_if(value != 0).map(|()| value);
    match (code.field(1, 0), code.field(15, 13)) {
        (0, 0) => {
            let amount = nonzero(scatter(
                code,
                &[(12, 11, 4), (10, 7, 6), (6, 6, 2), (5, 5, 3)],
            ))?;
            with_immediate(b, 0, false, lower, STACK, amount);
        }
        (0, 2) => load(b, 2, lower, upper, word_offset)?,
        (0, 6) => store(b, 2, lower, upper, word_offset)?,
        (1, 0) => with_immediate(b, 0, false, full, full, small),
        (1, kind @ (1 | 5)) => {
            let fields = [
                (12, 12, 11),
                (11, 11, 4),
                (10, 9, 8),
                (8, 8, 10),
                (7, 7, 6),
                (6, 6, 7),
                (5, 3, 1),
                (2, 2, 5),
            ];
            let target = b
                .address
                .wrapping_add(scatter(code, &fields).sign_extend(12));
            jump(b, if kind == 1 { RETURN } else { 0 }, target.into());
        }
        (1, 2) => with_immediate(b, 0, false, full, 0, small),
        (1, 3) if full == STACK => {
            let amount = nonzero(scatter(
                code,
                &[(12, 12, 9), (6, 6, 4), (5, 5, 6), (4, 3, 7), (2, 2, 5)],
            ))?;
            with_immediate(b, 0, false, STACK, STACK, amount.sign_extend(10));
        }
        (1, 3) => constant(b, full, nonzero(small << 12)?),
        (1, 4) => match (code.field(11, 10), code.field(6, 5)) {
            (2, _) => with_immediate(b, 7, false, upper, upper, small),
            _ if code.bit(12) => return None,
            (3, kind) => with_register(
                b,
                [0, 4, 6, 7][kind as usize],
                kind == 0,
                upper,
                upper,
                lower,
            ),
            (kind, _) => with_immediate(b, 5, kind == 1, upper, upper, six),
        },
        (1, kind @ (6 | 7)) => {
            let offset = scatter(
                code,
                &[(12, 12, 8), (11, 10, 3), (6, 5, 6), (4, 3, 1), (2, 2, 5)],
            );
            branch(b, kind - 6, upper, 0, offset.sign_extend(9))?;
        }
        (2, 0) if six < 32 => with_immediate(b, 1, false, full, full, six),
        (2, 2) => load(
            b,
            2,
            nonzero(full)?,
            STACK,
            scatter(code, &[(12, 12, 5), (6, 4, 2), (3, 2, 6)]),
        )?,
        (2, 4) if other == 0 => {
            jump_to_register(b, if code.bit(12) { RETURN } else { 0 }, nonzero(full)?, 0)
        }
        (2, 4) => with_register(
            b,
            0,
            false,
            full,
            if code.bit(12) { full } else { 0 },
            other,
        ),
        (2, 6) => store(b, 2, other, STACK, scatter(code, &[(12, 9, 2), (8, 7, 6)]))?,
        _ => return None,
    }
    Some(())
}

/// Builds an immediate from fields, each given by its highest and lowest bit and the bit it goes to.
fn scatter(code: u32, fields: &[(u32, u32, u32)]) -> u32 {
    fields
        .iter()
        .map(|&(high, low, to)| code.field(high, low) << to)
        .sum()
}

fn source(b: &mut Builder, port: crate::Component, register: u32) -> Value {
    let value = b.register(register);
    b.drive(port, value);
    value
}

fn constant(b: &mut Builder, to: u32, value: u32) {
    b.tick(ALU - 1);
    b.result(to, value.into());
}

fn with_immediate(
    b: &mut Builder,
    function: u32,
    alternate: bool,
    to: u32,
    first: u32,
    immediate: u32,
) {
    let first = source(b, PortA, first);
    operate(b, function, alternate, to, first, immediate.into());
}

fn with_register(
    b: &mut Builder,
    function: u32,
    alternate: bool,
    to: u32,
    first: u32,
    second: u32,
) {
    let (first, second) = (source(b, PortA, first), source(b, PortB, second));
    operate(b, function, alternate, to, first, second);
}

fn operate(
    b: &mut Builder,
    function: u32,
    alternate: bool,
    to: u32,
    first: Value,
    mut second: Value,
) {
    let op = match (function, alternate) {
        (0, false) => Op::Add,
        (0, true) => Op::Subtract,
        (1, _) => Op::ShiftLeft,
        (2, _) => Op::Less,
        (3, _) => Op::Below,
        (4, _) => Op::Xor,
        (5, false) => Op::ShiftRight,
        (5, true) => Op::ShiftRightSigned,
        (6, _) => Op::Or,
        _ => Op::And,
    };
    let shifts = function & 3 == 1;
    b.tick(if shifts { SHIFT_BASE } else { ALU } - 1);
    if shifts {
        // One place per cycle.
        second = b.op(Op::And, second, 31);
        b.variable_delay(second, &[second]);
    }
    let mut value = b.op(op, first, second);
    if shifts {
        b.drive(Shifter, value);
    } else if matches!(op, Op::Less | Op::Below) {
        value = b.op(Op::And, value, 1);
    }
    b.result(to, value);
}

fn multiply_or_divide(b: &mut Builder, function: u32, to: u32, first: u32, second: u32) {
    let operands = [source(b, PortA, first), source(b, PortB, second)];
    b.tick(MULTIPLY_OR_DIVIDE - 1);
    let value = match function {
        0 => b.op(Op::Multiply, operands[0], operands[1]),
        1 => b.op(Op::MultiplyHighSigned, operands[0], operands[1]),
        3 => b.op(Op::MultiplyHigh, operands[0], operands[1]),
        _ => b.map(&operands, move |words| {
            match (function, words[0], words[1]) {
                (2, x, y) => ((i64::from(x as i32) * i64::from(y)) >> 32) as u32,
                (4 | 5, _, 0) => u32::MAX,
                (_, x, 0) => x,
                (4, x, y) => (x as i32).wrapping_div(y as i32) as u32,
                (5, x, y) => x / y,
                (6, x, y) => (x as i32).wrapping_rem(y as i32) as u32,
                (_, x, y) => x % y,
            }
        }),
    };
    b.result(to, value);
}

fn load(b: &mut Builder, function: u32, to: u32, base: u32, offset: u32) -> Option<()> {
    only_if(matches!(function, 0 | 1 | 2 | 4 | 5))?;
    let base = source(b, PortA, base);
    b.tick(MEMORY - 1);
    let value = b.load(b.place(base, offset, 1 << (function & 3)), function < 4);
    b.write(to, value);
    Some(())
}

fn store(b: &mut Builder, function: u32, from: u32, base: u32, offset: u32) -> Option<()> {
    only_if(function < 3)?;
    let base = source(b, PortA, base);
    b.tick(MEMORY - 1);
    b.store(b.place(base, offset, 1 << function), b.register(from));
    Some(())
}

fn branch(b: &mut Builder, function: u32, first: u32, second: u32, offset: u32) -> Option<()> {
    let op = [Some(Op::Equal), None, Some(Op::Less), Some(Op::Below)][function as usize / 2]?;
    let (first, second) = (source(b, PortA, first), source(b, PortB, second));
    let test = b.op(op, first, second);
    b.tick(BRANCH_NOT_TAKEN - 1);
    b.continue_if(test, !function.bit(0));
    b.jump(
        b.address.wrapping_add(offset).into(),
        JumpKind::Plain,
        BRANCH_TAKEN - BRANCH_NOT_TAKEN,
        false,
    );
    Some(())
}

fn jump_to_register(b: &mut Builder, link: u32, base: u32, offset: u32) {
    let base = source(b, PortA, base);
    let target = b.op(Op::Add, base, offset);
    let target = b.op(Op::And, target, !1);
    jump(b, link, target);
}

fn jump(b: &mut Builder, link: u32, target: Value) {
    b.write(link, b.next_address().into());
    b.jump(
        target,
        if link == 0 {
            JumpKind::Plain
        } else {
            JumpKind::Call
        },
        JUMP - 1,
        false,
    );
}

/// The cycle counter can be read. Other control registers read as 0 and ignore writes: nothing traps.
fn system(b: &mut Builder, code: u32) -> Option<()> {
    const WAIT_FOR_INTERRUPT: u32 = 0x1050_0073;
    only_if(code.field(13, 12) != 0 || code == WAIT_FOR_INTERRUPT)?;
    b.tick(SYSTEM - 1 + u8::from(code == WAIT_FOR_INTERRUPT));
    let value = match code.field(31, 20) {
        number @ (0xb00 | 0xc00 | 0xb80 | 0xc80) => {
            let to = b.temporary();
            b.push(Micro::ReadCycles {
                to,
                shift: if number.bit(7) { 32 } else { 0 },
            });
            Value::Row(to)
        }
        _ => ZERO,
    };
    b.write(code.field(11, 7), value);
    Some(())
}
