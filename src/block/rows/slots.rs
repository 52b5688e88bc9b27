//! The slots through which a struct or an array points at its values of variable length.
//!
//! Such a slot is `offset << 32 | length`, or zero for null. The values follow the slots, in the
//! same order, each padded with zeros.
//!
//! ```text
//! | lane: 1 unless the slot is zero | the values that are not null |
//! ```

use super::WORD_BYTES;
use super::values::{self, Unpacked};
use crate::Result;
use crate::block::columns::{ColumnReader, ColumnWriter, Span};
use crate::record::Slice;

/// What a struct sets aside for a decimal of over 18 digits, whatever its length.
pub const DECIMAL_BYTES: usize = 16;

/// The room that a value of `len` bytes takes, where each has at least `least_bytes`.
#[inline(always)]
pub fn padded_len(len: usize, least_bytes: usize) -> usize {
    len.next_multiple_of(WORD_BYTES).max(least_bytes)
}

/// The value that a slot of `parent` points at, if it starts at `start` and is padded with zeros.
#[inline(always)]
pub fn value_at(parent: Slice, slot: u64, start: usize, least_bytes: usize) -> Option<Slice> {
    let (offset, len) = ((slot >> 32) as usize, slot as u32 as usize);
    let padded_len = padded_len(len, least_bytes);
    let padded = parent.part(offset, padded_len);
    let is_clean =
        padded.word(len) == 0 && (least_bytes == 0 || padded.word(len + WORD_BYTES) == 0);
    (offset == start && padded.len() == padded_len && is_clean).then(|| padded.part(0, len))
}

/// The slot of a value at `offset`.
#[inline(always)]
pub fn pointing_at(offset: usize, value: Span) -> u64 {
    (offset as u64) << 32 | u64::from(value.len)
}

pub fn pack(slots: &[u64], values: &[Slice], depth: usize, out: &mut ColumnWriter) {
    out.lane(slots.iter().map(|&slot| u32::from(slot != 0)));
    values::pack(values, depth, out);
}

/// Makes each slot zero for null, or else not, and puts its value at the same place in `spans`.
pub fn take(
    input: &mut ColumnReader,
    unpacked: &mut Unpacked,
    slots: &mut [u64],
    spans: &mut [Span],
    depth: usize,
) -> Result<()> {
    let flags = input.lane(slots.len())?;
    slots.iter_mut().zip(flags).for_each(|(slot, &flag)| *slot = flag.into());
    let mut left = flags.iter().filter(|&&flag| flag != 0).count();
    values::take(input, unpacked, &mut spans[..left], depth)?;
    if left < slots.len() {
        for (index, &slot) in slots.iter().enumerate().rev() {
            left -= usize::from(slot != 0);
            spans[index] = spans[left];
        }
    }
    Ok(())
}

/// Writes a value with its padding. That may run past its end, which the next write repairs.
#[inline(always)]
pub fn put_padded(value: Slice, out: &mut [u8]) {
    value.copy_to(out);
    out[value.len()..][..DECIMAL_BYTES].fill(0);
}
