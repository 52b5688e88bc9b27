//! A column of strings that differ only in hexadecimal digits: UUIDs, hashes, dates, padded numbers.
//!
//! Up to eight neighbouring digits make a group, which is stored as the number that they spell.
//!
//! ```text
//! | the first string | letter offset | group count | for each group: start, length, lane |
//!
//! 2024-03-05  2024-11-17  2024-12-24    has the groups  03 11 12  and  05 17 24
//! ```

use std::ops::Range;

use multiversion::multiversion;

use super::WORD_BYTES;
use super::values::Unpacked;
use crate::Result;
use crate::block::columns::{ColumnReader, ColumnWriter, Span};
use crate::error::ensure;
use crate::record::Slice;

/// Up to the digits of a SHA-512.
const STRING_BYTES: Range<usize> = WORD_BYTES..129;
/// Fewer would not make up for storing the first one whole.
const MIN_COUNT: usize = 8;

const ONES: u64 = u64::from_le_bytes([1; WORD_BYTES]);

/// How far the digit for ten lies beyond the character after `9`, in lower and in upper case.
const LETTER_OFFSETS: [u8; 2] = [b'a' - b':', b'A' - b':'];

/// A column of such strings, taken apart.
pub struct HexStrings<'a> {
    first: Slice<'a>,
    letter_offset: u8,
    groups: Vec<Range<usize>>,
    /// A column for each group.
    numbers: Vec<u32>,
}

impl<'a> HexStrings<'a> {
    pub fn find(strings: &[Slice<'a>]) -> Option<Self> {
        let first = *strings.first().filter(|first| STRING_BYTES.contains(&first.len()))?;
        if strings.len() < MIN_COUNT || strings.iter().any(|string| string.len() != first.len()) {
            return None;
        }
        let groups = varying_groups(strings)?;
        LETTER_OFFSETS.into_iter().find_map(|letter_offset| {
            let numbers = parse(strings, &groups, letter_offset)?;
            Some(Self { first, letter_offset, groups: groups.clone(), numbers })
        })
    }

    pub fn pack(&self, out: &mut ColumnWriter) {
        out.contents(&[self.first]);
        out.number(self.letter_offset.into());
        out.number(self.groups.len());
        let count = self.numbers.len() / self.groups.len().max(1);
        for (index, group) in self.groups.iter().enumerate() {
            out.number(group.start);
            out.number(group.len());
            out.lane(self.numbers[index * count..][..count].iter().copied());
        }
    }
}

/// Where the strings differ, unless the first has something other than a digit there.
fn varying_groups(strings: &[Slice]) -> Option<Vec<Range<usize>>> {
    let (first, mut groups) = (strings[0], Vec::<Range<usize>>::new());
    for start in (0..first.len()).step_by(WORD_BYTES) {
        let own = first.unmasked_word(start);
        let varying =
            strings.iter().fold(0, |bits, string| bits | (string.unmasked_word(start) ^ own));
        for (at, _) in
            (start..first.len()).zip(varying.to_le_bytes()).filter(|&(_, bits)| bits != 0)
        {
            first.bytes()[at].is_ascii_hexdigit().then_some(())?;
            match groups.last_mut() {
                Some(group) if group.end == at && group.len() < WORD_BYTES => group.end += 1,
                _ => groups.push(at..at + 1),
            }
        }
    }
    Some(groups)
}

/// The numbers of each group in turn, if they would give back its characters.
fn parse(strings: &[Slice], groups: &[Range<usize>], letter_offset: u8) -> Option<Vec<u32>> {
    let (mut numbers, mut texts) = (vec![0; strings.len() * groups.len()], Vec::new());
    for (group, numbers) in groups.iter().zip(numbers.chunks_exact_mut(strings.len())) {
        texts.clear();
        texts.extend(strings.iter().map(|string| string.unmasked_word(group.start)));
        read_digits(&texts, group.len(), letter_offset, numbers).then_some(())?;
    }
    Some(numbers)
}

/// Converts the first `count` characters of each word, and returns whether all were digits.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn read_digits(texts: &[u64], count: usize, letter_offset: u8, numbers: &mut [u32]) -> bool {
    let (unused_bits, mut wrong_bits) = (8 * (WORD_BYTES - count), 0);
    for (number, text) in numbers.iter_mut().zip(texts) {
        let text = text.swap_bytes() >> unused_bits;
        *number = number_of(text);
        wrong_bits |= text_of(*number, letter_offset) ^ text;
    }
    wrong_bits << unused_bits == 0
}

/// The reverse, with zeros after the digits.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn write_digits(numbers: &[u32], count: usize, letter_offset: u8, texts: &mut [u64]) {
    for (text, &number) in texts.iter_mut().zip(numbers) {
        *text = (text_of(number, letter_offset) << (8 * (WORD_BYTES - count))).swap_bytes();
    }
}

/// What eight digits spell, with the first in the highest byte.
#[inline(always)]
fn number_of(text: u64) -> u32 {
    // The letters have bit 6, and their low bits count from 1.
    let digits = ((text & (0xf * ONES)) + (text >> 6 & ONES) * 9) & (0xf * ONES);
    let pairs = (digits | digits >> 4) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs | pairs >> 8) & 0x0000_ffff_0000_ffff;
    (fours | fours >> 16) as u32
}

#[inline(always)]
fn text_of(number: u32, letter_offset: u8) -> u64 {
    let number = u64::from(number);
    let fours = (number | number << 16) & 0x0000_ffff_0000_ffff;
    let pairs = (fours | fours << 8) & 0x00ff_00ff_00ff_00ff;
    let digits = (pairs | pairs << 4) & (0xf * ONES);
    let letters = (digits + 6 * ONES) >> 4 & ONES;
    digits + u64::from(b'0') * ONES + letters * u64::from(letter_offset)
}

pub fn take(input: &mut ColumnReader, unpacked: &mut Unpacked, strings: &mut [Span]) -> Result<()> {
    let mut first = [Span::default()];
    input.contents(&mut first)?;
    let first = input.string(first[0]);
    let (len, letter_offset, group_count) = (first.len(), input.number()? as u8, input.number()?);
    ensure!(
        STRING_BYTES.contains(&len)
            && LETTER_OFFSETS.contains(&letter_offset)
            && group_count <= len,
        Corrupt,
        "{group_count} groups of digits in {len} bytes, with letters at {letter_offset}"
    );
    let (_, mut out) = unpacked.extend(input, strings.len() * len)?;
    let bytes = out.next_bytes();
    (0..strings.len()).for_each(|index| first.copy_to(&mut bytes[index * len..]));
    let mut texts = vec![0; strings.len()];
    for _ in 0..group_count {
        let (start, digit_count) = (input.number()?, input.number()?);
        let fits = (1..=WORD_BYTES).contains(&digit_count) && start + digit_count <= len;
        ensure!(fits, Corrupt, "{digit_count} digits at {start} of {len} bytes");
        write_digits(input.lane(strings.len())?, digit_count, letter_offset, &mut texts);
        let kept = !Slice::mask(digit_count);
        for (index, text) in texts.iter().enumerate() {
            let word = bytes[index * len + start..].first_chunk_mut().expect("there is slack");
            *word = (u64::from_le_bytes(*word) & kept | text).to_le_bytes();
        }
    }
    strings.fill_with(|| out.advance(len));
    Ok(())
}
