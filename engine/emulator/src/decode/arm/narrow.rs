//! The 16-bit encodings.

use super::alu::{Alu, SHIFTS};
use super::transfer::{Offset, Transfer};
use super::{Bits, Builder, LR, PC, SP, only_if, system};
use crate::Core;
use crate::kernels::Op;
use crate::micro::{JumpKind, Micro};

pub fn narrow(b: &mut Builder, code: u32) -> Option<()> {
    let flags = !b.in_it_block;
    let (low, middle, high) = (code.field(2, 0), code.field(5, 3), code.field(10, 8));
    let (five, byte) = (code.field(10, 6), code.field(7, 0));
    let sized = |size| {
        if code.bit(11) {
            Transfer::Load(size)
        } else {
            Transfer::Store(size)
        }
    };
    match code.field(15, 11) {
        kind @ 0..=2 => {
            let source = b.sole_operand(middle);
            let shifted = b.shift_by_immediate(source, kind, five, flags);
            b.move_to(low, shifted, flags);
        }
        3 => {
            let second = if code.bit(10) {
                code.field(8, 6).into()
            } else {
                b.operand(code.field(8, 6))
            };
            b.alu(
                if code.bit(9) { Alu::Subtract } else { Alu::Add },
                Some(low),
                middle,
                second,
                flags,
            );
        }
        4 => b.move_to(high, byte, flags),
        5 => b.alu(Alu::Subtract, None, high, byte, true),
        6 => b.alu(Alu::Add, Some(high), high, byte, flags),
        7 => b.alu(Alu::Subtract, Some(high), high, byte, flags),
        8 if code.bit(10) => any_register(b, code)?,
        8 => two_registers(b, code.field(9, 6), low, middle),
        9 => b.transfer(Transfer::Load(4), high, PC, Offset::Immediate(4 * byte)),
        10 | 11 => {
            use Transfer::{Load, LoadSigned, Store};
            let transfers = [
                Store(4),
                Store(2),
                Store(1),
                LoadSigned(1),
                Load(4),
                Load(2),
                Load(1),
                LoadSigned(2),
            ];
            let offset = Offset::Register {
                index: code.field(8, 6),
                shift: 0,
            };
            b.transfer(transfers[code.field(11, 9) as usize], low, middle, offset);
        }
        12 | 13 => b.transfer(sized(4), low, middle, Offset::Immediate(4 * five)),
        14 | 15 => b.transfer(sized(1), low, middle, Offset::Immediate(five)),
        16 | 17 => b.transfer(sized(2), low, middle, Offset::Immediate(2 * five)),
        18 | 19 => b.transfer(sized(4), high, SP, Offset::Immediate(4 * byte)),
        20 => b.move_to(high, b.aligned_pc().wrapping_add(4 * byte), false),
        21 => b.alu(Alu::Add, Some(high), SP, 4 * byte, false),
        22 | 23 => miscellaneous(b, code)?,
        24 => b.transfer_list(false, byte, high, false, true)?,
        25 => b.transfer_list(true, byte, high, false, !byte.bit(high))?,
        26 | 27 if code.field(11, 8) < 14 => {
            b.branch_if(code.field(11, 8), (byte << 1).sign_extend(9))?
        }
        28 => b.branch((code.field(10, 0) << 1).sign_extend(12)),
        _ => return None,
    }
    Some(())
}

fn two_registers(b: &mut Builder, opcode: u32, first: u32, second: u32) {
    let flags = !b.in_it_block;
    let (alu, writes) = match opcode {
        0 => (Alu::Logic(Op::And), true),
        1 => (Alu::Logic(Op::Xor), true),
        2..=4 => {
            return b.shift_by_register(SHIFTS[opcode as usize - 2], first, first, second, flags);
        }
        5 => (Alu::AddWithCarry, true),
        6 => (Alu::SubtractWithCarry, true),
        7 => return b.shift_by_register(Op::RotateRight, first, first, second, flags),
        8 => (Alu::Logic(Op::And), false),
        9 => return b.alu(Alu::ReverseSubtract, Some(first), second, 0, flags),
        10 => (Alu::Subtract, false),
        11 => (Alu::Add, false),
        12 => (Alu::Logic(Op::Or), true),
        13 => (Alu::Logic(Op::Multiply), true),
        14 => (Alu::Logic(Op::AndNot), true),
        _ => {
            let source = b.sole_operand(second);
            let inverse = b.op(Op::Xor, source, u32::MAX);
            return b.move_to(first, inverse, flags);
        }
    };
    let second = b.operand(second);
    b.alu(
        alu,
        writes.then_some(first),
        first,
        second,
        flags || !writes,
    );
}

/// ADD, CMP, MOV, BX and BLX, which reach all sixteen registers.
fn any_register(b: &mut Builder, code: u32) -> Option<()> {
    let first = code.field(7, 7) << 3 | code.field(2, 0);
    let second = b.operand(code.field(6, 3));
    match (code.field(9, 8), first) {
        (0, PC) => {
            let pc = b.first_operand(PC);
            let target = b.op(Op::Add, second, pc);
            b.jump(target, JumpKind::Plain, b.refill(target), false);
        }
        (0, _) => b.alu(Alu::Add, Some(first), first, second, false),
        (1, _) => b.alu(Alu::Subtract, None, first, second, true),
        (2, PC) => b.jump(second, JumpKind::Plain, b.refill(second), false),
        (2, _) => b.move_to(first, second, false),
        (_, 0) => b.jump(second, JumpKind::Plain, b.refill(second), true),
        (_, 8) => b.call(second, true),
        _ => return None,
    }
    Some(())
}

fn miscellaneous(b: &mut Builder, code: u32) -> Option<()> {
    let (low, middle, byte) = (code.field(2, 0), code.field(5, 3), code.field(7, 0));
    let has_conditionals = b.core != Core::CortexM0 && !b.in_it_block;
    match code.field(11, 8) {
        0 => b.alu(
            if code.bit(7) { Alu::Subtract } else { Alu::Add },
            Some(SP),
            SP,
            4 * code.field(6, 0),
            false,
        ),
        1 | 3 | 9 | 11 => {
            only_if(has_conditionals)?;
            let value = b.operand(low);
            let is_zero = b.op(Op::Equal, value, 0);
            b.continue_if(is_zero, !code.bit(11));
            b.branch(code.field(9, 9) << 6 | code.field(7, 3) << 1);
        }
        2 => {
            let source = b.sole_operand(middle);
            let value = b.op(
                [Op::SignedHalf, Op::SignedByte, Op::Half, Op::Byte][code.field(7, 6) as usize],
                source,
                0,
            );
            b.result(low, value);
        }
        4 | 5 => b.transfer_list(false, byte | code.field(8, 8) << LR, SP, true, true)?,
        6 if code.field(7, 5) == 0b011 => system::change_masks(b, code)?,
        10 if code.field(7, 6) != 2 => b.reverse(code.field(7, 6), low, middle),
        12 | 13 => b.transfer_list(true, byte | code.field(8, 8) << PC, SP, false, true)?,
        15 if code.field(3, 0) == 0 => {}
        15 if has_conditionals && code.field(7, 4) != 15 => b.push(Micro::IfThen(byte as u8)),
        _ => return None,
    }
    Some(())
}
