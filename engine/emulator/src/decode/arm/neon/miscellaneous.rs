//! Constants, permutations, table look-ups, moves of single elements, and the instructions with one source.

use super::vectors::{Elements, Vector, clamp, repeat, truth, unsigned};
use super::{Bits, Builder, only_if, shifts};
use crate::Component::PortA;
use crate::Core;
use crate::kernels::Op;
use crate::micro::Value;

/// VMOV, VMVN, VORR and VBIC with a constant.
pub fn immediate(b: &mut Builder, code: u32) -> Option<()> {
    let (mode, inverts) = (code.field(11, 8), code.bit(5));
    let byte = code.field(28, 28) << 7 | code.field(18, 16) << 4 | code.field(3, 0);
    let to = Vector::destination(b, code, code.bit(6))?;
    let constant = |word: usize| match mode {
        0..8 => byte << (8 * (mode / 2)),
        8..12 => repeat(byte << (8 * (mode / 2 % 2)), 16),
        12 => byte << 8 | 0xff,
        13 => byte << 16 | 0xffff,
        14 if inverts => u32::from_le_bytes(
            [0, 1, 2, 3].map(|bit| 0xff * u8::from(byte.bit(word as u32 % 2 * 4 + bit))),
        ),
        14 => repeat(byte, 8),
        _ => super::super::bank::float_constant(byte, false),
    };
    if mode < 12 && mode.bit(0) {
        let old = to.values();
        b.drive_vector(PortA, &old);
        b.by_word(&to, |b, i| {
            b.op(
                if inverts { Op::AndNot } else { Op::Or },
                old[i],
                constant(i),
            )
        });
    } else {
        b.by_word(&to, |_, i| {
            if inverts && mode < 14 {
                !constant(i)
            } else {
                constant(i)
            }
            .into()
        });
    }
    only_if(!(mode == 15 && inverts))
}

pub fn extract(b: &mut Builder, code: u32) -> Option<()> {
    let (quad, start) = (code.bit(6), code.field(11, 8) as usize);
    only_if(quad || start < 8)?;
    let joined = [b.first_vector(code, quad)?, b.second_vector(code, quad)?].concat();
    permute(b, code, &joined, |byte| start + byte)
}

/// VDUP of an element.
pub fn duplicate(b: &mut Builder, code: u32) -> Option<()> {
    let encoded = code.field(19, 16) as usize;
    only_if(code.field(9, 7) == 0 && encoded & 7 != 0)?;
    let size = 1 << encoded.trailing_zeros();
    let m = b.second_vector(code, false)?;
    permute(b, code, &m, |byte| (encoded - size) / 2 + byte % size)
}

fn permute(
    b: &mut Builder,
    code: u32,
    words: &[Value],
    source: impl Fn(usize) -> usize,
) -> Option<()> {
    let to = Vector::destination(b, code, code.bit(6))?;
    let values = b.by_byte(words, to.0.len(), source);
    b.vector_result(&to, &values);
    Some(())
}

/// VTBL and VTBX. The table is in registers, so its time and its cache use depend on nothing.
pub fn table(b: &mut Builder, code: u32) -> Option<()> {
    let to = Vector::destination(b, code, false)?;
    let table = Vector::doubles(
        b,
        code.field(7, 7) << 4 | code.field(19, 16),
        code.field(9, 8) + 1,
    )?
    .values();
    let (indices, keeps) = (b.second_vector(code, false)?, code.bit(6));
    for (cycle, half) in table.chunks(4).enumerate() {
        b.tick(cycle as u8);
        b.drive_vector(PortA, half);
    }
    let values = b.per_lane(&[indices, to.values(), table].concat(), 2, move |words| {
        let byte = |words: &[u32], index: usize| {
            words
                .get(index / 4)
                .map(|word| (word >> (index % 4 * 8)) as u8)
        };
        let look_up = |index| {
            byte(&words[4..], byte(words, index)?.into())
                .or(byte(&words[2..], index).filter(|_| keeps))
        };
        u64::from_le_bytes(std::array::from_fn(|index| look_up(index).unwrap_or(0))).into()
    });
    b.vector_result(&to, &values);
    Some(())
}

pub fn one_source(b: &mut Builder, code: u32) -> Option<()> {
    let (opcode, bits, quad) = (code.field(10, 7), 8 << code.field(19, 18), code.bit(6));
    only_if(bits < 64)?;
    match (code.field(17, 16), opcode) {
        (0, 0..3) => {
            let (block, size) = (8 >> opcode, bits as usize / 8);
            only_if(size < block)?;
            let m = b.second_vector(code, quad)?;
            permute(b, code, &m, |byte| byte ^ (block - size))
        }
        (table @ (0 | 1), _) => each_element(b, code, table, bits),
        (2, 0..4) => exchange(b, code, opcode, bits as usize / 8),
        (2, 4) if !quad => shifts::narrow(b, code, bits, false, |value| value),
        (2, 4 | 5) => shifts::narrow(b, code, bits, opcode == 4 || !quad, move |value| {
            clamp(value, bits, !quad)
        }),
        (2, 6) if !quad => shifts::widen(b, code, bits, false, bits),
        _ => None,
    }
}

fn each_element(b: &mut Builder, code: u32, table: u32, bits: u32) -> Option<()> {
    let (opcode, to) = (
        code.field(10, 7),
        Vector::destination(b, code, code.bit(6))?,
    );
    let (m, old) = (b.second_vector(code, code.bit(6))?, to.values());
    let function: fn(i128, u32) -> i128 = match (table, opcode) {
        (0, 4 | 5 | 12 | 13) => {
            let [even, odd] = Elements::of(&m, bits, !opcode.bit(0)).pairs();
            let sources = [even, odd, Elements::of(&old, 2 * bits, false)];
            b.by_element(
                &to,
                2 * bits,
                &sources[..2 + usize::from(opcode.bit(3))],
                |[x, y, sum]| x + y + sum,
            );
            return Some(());
        }
        (0, 11) => {
            b.by_word(&to, |b, i| b.op(Op::Xor, m[i], u32::MAX));
            return only_if(bits == 8);
        }
        (0, 8) => |x, bits| (x.max(!x).leading_zeros() + bits - 129).into(),
        (0, 9) => |x, bits| (unsigned(x, bits).leading_zeros() + bits - 128).into(),
        (0, 10) if bits == 8 => |x, bits| unsigned(x, bits).count_ones().into(),
        (0, 14) => |x, bits| clamp(x.abs(), bits, true),
        (0, 15) => |x, bits| clamp(-x, bits, true),
        (1, 0) => |x, _| truth(x > 0),
        (1, 1) => |x, _| truth(x >= 0),
        (1, 2) => |x, _| truth(x == 0),
        (1, 3) => |x, _| truth(x <= 0),
        (1, 4) => |x, _| truth(x < 0),
        (1, 6) => |x, _| x.abs(),
        (1, 7) => |x, _| -x,
        _ => return None,
    };
    b.by_element(
        &to,
        bits,
        &[Elements::of(&m, bits, true)],
        move |[x, ..]| function(x, bits),
    );
    Some(())
}

/// VSWP, VTRN, VUZP and VZIP, which rewrite both of their registers.
fn exchange(b: &mut Builder, code: u32, opcode: u32, size: usize) -> Option<()> {
    let quad = code.bit(6);
    let first = Vector::destination(b, code, quad)?;
    let second = Vector::doubles(
        b,
        code.field(5, 5) << 4 | code.field(3, 0),
        1 + u32::from(quad),
    )?;
    only_if(first.0 != second.0 && (opcode != 0 || size == 1) && (opcode < 2 || quad || size < 4))?;
    b.drive_vector(PortA, &first.values());
    let joined = [first.values(), b.second_vector(code, quad)?].concat();
    let count = 4 * first.0.len() / size;
    let values = b.by_byte(&joined, joined.len(), |byte| {
        let (element, register, index) = (byte / size, byte / size / count, byte / size % count);
        let source = match opcode {
            0 => element ^ count,
            1 => index % 2 * count + index / 2 * 2 + register,
            2 => 2 * index + register,
            _ => element % 2 * count + element / 2,
        };
        source * size + byte % size
    });
    let (low, high) = values.split_at(first.0.len());
    b.vector_result(&first, low);
    b.tick(1);
    b.vector_result(&second, high);
    Some(())
}

/// VDUP of a core register, and VMOV between a core register and a byte or halfword.
pub fn move_element(b: &mut Builder, code: u32) -> Option<()> {
    let (core, to_core) = (code.field(15, 12), code.bit(20));
    only_if(b.core == Core::CortexA9 && code.bit(8) && core != super::super::PC)?;
    if code.bit(23) && !to_core {
        let size = *[4, 2, 1].get((code.field(22, 22) << 1 | code.field(5, 5)) as usize)?;
        let (to, source) = (Vector::first(b, code, code.bit(21))?, b.sole_operand(core));
        let word = b.by_byte(&[source], 1, |byte| byte % size)[0];
        b.by_word(&to, |_, _| word);
        return only_if(!code.bit(6));
    }
    let is_byte = code.bit(22);
    only_if(is_byte || code.bit(5))?;
    let word = Vector::first(b, code, false)?.0[code.field(21, 21) as usize];
    let offset = code.field(6, 5) & if is_byte { 3 } else { 2 };
    if to_core {
        let source = b.sole_operand(word);
        let ops = if is_byte {
            [Op::SignedByte, Op::Byte]
        } else {
            [Op::SignedHalf, Op::Half]
        };
        let value = b.op(ops[code.field(23, 23) as usize], source, offset);
        b.result(core, value);
    } else {
        let (old, source) = (b.first_operand(word), b.operand(core));
        let value = b.op3(
            if is_byte { Op::WithByte } else { Op::WithHalf },
            old,
            offset,
            source,
        );
        b.result(word, value);
    }
    Some(())
}
