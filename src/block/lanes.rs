//! A lane: a list of 32-bit integers, stored as a base and bit-packed distances from it.
//!
//! ```text
//! | head: u8 | shift: u8, if SHIFTED | base: signed varint | first: signed varint, if DELTA | bits |
//! ```
//!
//! The low six bits of `head` are the width of a distance, and item = base + (distance << shift).
//! With DELTA the items are the steps between neighbours, and `first` precedes the first step.
//! A lane of zeros is the single byte ZEROS. The reader knows the number of items.

use multiversion::multiversion;

use super::varint;
use crate::Result;
use crate::error::ensure;
use crate::record::Slice;

const WIDTH_MASK: u8 = 0x3f;
const ZEROS: u8 = WIDTH_MASK;
const DELTA: u8 = 0x40;
const SHIFTED: u8 = 0x80;

/// The narrowest way to store some values.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    base: i32,
    shift: u32,
    pub width: u32,
    delta: bool,
}

impl Plan {
    fn spanning(min: i32, max: i32, shift: u32, delta: bool) -> Self {
        let width = u32::BITS - (max.abs_diff(min) >> shift).leading_zeros();
        Self { base: min, shift, width, delta }
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn plan(values: &[u32]) -> Plan {
    let first = values.first().copied().unwrap_or(0);
    let varying = values.iter().fold(0, |bits, value| bits | (value ^ first));
    if varying == 0 {
        return Plan::spanning(first as i32, first as i32, 0, false);
    }
    let (mut min, mut max) = (first as i32, first as i32);
    let (mut min_step, mut max_step) = (i32::MAX, i32::MIN);
    for (&previous, &value) in values.iter().zip(&values[1..]) {
        let step = value.wrapping_sub(previous) as i32;
        (min, max) = (min.min(value as i32), max.max(value as i32));
        (min_step, max_step) = (min_step.min(step), max_step.max(step));
    }
    let direct = Plan::spanning(min, max, varying.trailing_zeros(), false);
    let stepped = Plan::spanning(min_step, max_step, direct.shift, true);
    // Steps must save more than the bytes of `first`.
    let saved_bits = direct.width.saturating_sub(stepped.width) as usize * values.len();
    if saved_bits > 24 { stepped } else { direct }
}

/// Appends the lane. `values` is left as scratch.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn pack(plan: Plan, values: &mut [u32], out: &mut Vec<u8>) {
    let Plan { base, shift, width, delta } = plan;
    if (base, width, delta) == (0, 0, false) {
        return out.push(ZEROS);
    }
    out.push(width as u8 | if delta { DELTA } else { 0 } | if shift > 0 { SHIFTED } else { 0 });
    if shift > 0 {
        out.push(shift as u8);
    }
    varint::put_signed(out, base);
    if delta {
        let mut previous = values[0].wrapping_sub(base as u32);
        varint::put_signed(out, previous as i32);
        for value in values.iter_mut() {
            (*value, previous) = (value.wrapping_sub(previous), *value);
        }
    }
    if width == 0 {
        return;
    }
    for value in values.iter_mut() {
        *value = value.wrapping_sub(base as u32) >> shift;
    }
    let start = out.len();
    let end = start + packed_len(values.len(), width);
    out.resize(end + size_of::<u64>(), 0);
    match width {
        ..=7 => put_bits::<8>(values, width, &mut out[start..]),
        8..=14 => put_bits::<4>(values, width, &mut out[start..]),
        15..=28 => put_bits::<2>(values, width, &mut out[start..]),
        32 => out[start..end]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(values)
            .for_each(|(bytes, value)| *bytes = value.to_le_bytes()),
        _ => put_bits::<1>(values, width, &mut out[start..]),
    }
    out.truncate(end);
}

/// Stores `GROUP` values at a time. A group has at most 56 bits, since 7 may be pending.
#[inline(always)]
fn put_bits<const GROUP: usize>(values: &[u32], width: u32, out: &mut [u8]) {
    let (mut pending, mut pending_bits, mut at) = (0u64, 0, 0);
    let mut put = |group: &[u32]| {
        let bits = group.iter().rev().fold(0, |bits, &value| bits << width | u64::from(value));
        pending |= bits << pending_bits;
        pending_bits += width * group.len() as u32;
        out[at..at + 8].copy_from_slice(&pending.to_le_bytes());
        at += pending_bits as usize / 8;
        pending >>= pending_bits & !7;
        pending_bits &= 7;
    };
    let (groups, rest) = values.as_chunks::<GROUP>();
    for group in groups {
        put(group);
    }
    put(rest);
}

/// Takes a lane from the front of `input`, filling `values`.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn unpack(input: &mut &[u8], values: &mut [u32]) -> Result<()> {
    let head = varint::take_byte(input)?;
    if head == ZEROS {
        values.fill(0);
        return Ok(());
    }
    let width = u32::from(head & WIDTH_MASK);
    let shift = if head & SHIFTED == 0 { 0 } else { u32::from(varint::take_byte(input)?) };
    ensure!(width <= 32 && shift < 32, Corrupt, "a lane of {width} bits shifted by {shift}");
    let base = varint::take_signed(input)? as u32;
    let first = if head & DELTA == 0 { None } else { Some(varint::take_signed(input)? as u32) };

    let bits = Slice::new(input, input.len());
    varint::take_bytes(input, packed_len(values.len(), width))?;
    match width {
        0 => values.fill(0),
        1..=7 => take_bits::<8>(bits, width, values),
        8..=14 => take_bits::<4>(bits, width, values),
        15..=28 => take_bits::<2>(bits, width, values),
        32 => values
            .iter_mut()
            .zip(bits.bytes().as_chunks().0)
            .for_each(|(value, &bytes)| *value = u32::from_le_bytes(bytes)),
        _ => take_bits::<1>(bits, width, values),
    }
    for value in values.iter_mut() {
        *value = base.wrapping_add(*value << shift);
    }
    if let Some(mut previous) = first {
        for value in values.iter_mut() {
            previous = previous.wrapping_add(*value);
            *value = previous;
        }
    }
    Ok(())
}

#[inline(always)]
fn take_bits<const GROUP: usize>(bits: Slice, width: u32, values: &mut [u32]) {
    let mask = u32::MAX >> (32 - width);
    let mut position = 0;
    let mut take = |group: &mut [u32]| {
        let word = match bits.bytes().get(position / 8..).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => bits.word(position / 8),
        };
        let word = word >> (position % 8);
        for (index, value) in group.iter_mut().enumerate() {
            *value = (word >> (index as u32 * width)) as u32 & mask;
        }
        position += GROUP * width as usize;
    };
    let (groups, rest) = values.as_chunks_mut::<GROUP>();
    for group in groups {
        take(group);
    }
    take(rest);
}

fn packed_len(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(values: &[u32]) -> usize {
        let mut packed = Vec::new();
        pack(plan(values), &mut values.to_vec(), &mut packed);
        let (mut input, mut unpacked) = (&packed[..], vec![7; values.len()]);
        unpack(&mut input, &mut unpacked).unwrap();
        assert_eq!((&unpacked[..], input.len()), (values, 0));
        packed.len()
    }

    #[test]
    fn every_width_shift_and_count_round_trips() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in 0..=32 {
            for count in 0..40 {
                let (base, shift) = (random.u32(..), random.u32(..32));
                let mut step = || (random.u64(..1 << width) as u32) << shift;
                round_trip(&(0..count).map(|_| base.wrapping_add(step())).collect::<Vec<_>>());
                let mut sum = base;
                let mut next = || {
                    sum = sum.wrapping_add(step());
                    sum
                };
                round_trip(&(0..count).map(|_| next()).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn constant_and_evenly_spaced_lanes_cost_no_bits() {
        assert_eq!(round_trip(&[0; 1000]), 1);
        assert_eq!(round_trip(&[5; 1000]), 2);
        assert_eq!(round_trip(&(0..1000).map(|i| i * 3).collect::<Vec<_>>()), 3);
    }
}
