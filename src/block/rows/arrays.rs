//! A column of arrays. The elements of all of them become one column.
//!
//! ```text
//! in a row:  | count | null bits, in whole words | elements, padded to a word | values of slots |
//! packed:    | kind | lane of counts | words of null bits | elements: words, or slots |
//! ```

use super::values::Unpacked;
use super::{WORD_BYTES, null_word_count, slots};
use crate::Result;
use crate::block::columns::{ColumnReader, ColumnWriter, Span};
use crate::error::ensure;
use crate::record::Slice;

// What the elements are. Narrower numbers are rare, and would take eight times their size as words.
const LONGS: usize = 0;
const INTS: usize = 1;
const SLOTS: usize = 2;

fn element_bytes(kind: usize) -> usize {
    if kind == INTS { size_of::<u32>() } else { WORD_BYTES }
}

#[inline(always)]
fn elements_start(count: usize) -> usize {
    (1 + null_word_count(count)) * WORD_BYTES
}

#[inline(always)]
fn elements_end(count: usize, kind: usize) -> usize {
    elements_start(count) + (count * element_bytes(kind)).next_multiple_of(WORD_BYTES)
}

/// A column of arrays, taken apart.
#[derive(Default)]
pub struct Arrays<'a> {
    kind: usize,
    counts: Vec<u32>,
    null_words: Vec<u64>,
    elements: Vec<u64>,
    /// What the elements point at, if they are slots.
    values: Vec<Slice<'a>>,
}

impl<'a> Arrays<'a> {
    /// Succeeds if every value is an array, and all have one kind of element.
    pub fn find(values: &[Slice<'a>]) -> Option<Self> {
        let longest = values.iter().max_by_key(|value| value.len())?;
        let count = count_of(*longest)?;
        let kind =
            [LONGS, INTS].into_iter().find(|&kind| elements_end(count, kind) == longest.len());
        let mut arrays = Self { kind: kind.unwrap_or(SLOTS), ..Self::default() };
        arrays.counts.reserve(values.len());
        arrays.null_words.reserve(values.len());
        values.iter().try_for_each(|&array| arrays.add(array))?;
        Some(arrays)
    }

    #[inline(always)]
    fn add(&mut self, array: Slice<'a>) -> Option<()> {
        let count = count_of(array)?;
        let (start, mut end) = (elements_start(count), elements_end(count, self.kind));
        let (nulls, elements) =
            (array.bytes().get(WORD_BYTES..start)?, array.bytes().get(start..end)?);
        self.counts.push(count as u32);
        self.null_words.extend(words(nulls));
        if self.kind == INTS {
            let (ints, padding) = elements.split_at(count * size_of::<u32>());
            self.elements
                .extend(ints.as_chunks().0.iter().map(|&int| u64::from(u32::from_le_bytes(int))));
            padding.iter().all(|&byte| byte == 0).then_some(())?;
        } else {
            self.elements.extend(words(elements));
        }
        if self.kind == SLOTS {
            for slot in words(elements).filter(|&slot| slot != 0) {
                let value = slots::value_at(array, slot, end, 0)?;
                end += slots::padded_len(value.len(), 0);
                self.values.push(value);
            }
        }
        (end == array.len()).then_some(())
    }

    pub fn pack(&self, depth: usize, out: &mut ColumnWriter) {
        out.number(self.kind);
        out.lane(self.counts.iter().copied());
        out.words(&self.null_words);
        if self.kind == SLOTS {
            slots::pack(&self.elements, &self.values, depth, out);
        } else {
            out.words(&self.elements);
        }
    }
}

#[inline(always)]
fn count_of(array: Slice) -> Option<usize> {
    usize::try_from(array.word(0)).ok().filter(|&count| count < array.len())
}

#[inline(always)]
fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

pub fn take(
    input: &mut ColumnReader,
    unpacked: &mut Unpacked,
    arrays: &mut [Span],
    depth: usize,
) -> Result<()> {
    let kind = input.number()?;
    ensure!(kind <= SLOTS, Corrupt, "unknown element kind {kind}");
    let counts = input.lane(arrays.len())?.to_vec();
    let counts = counts.iter().map(|&count| count as usize);
    let mut total_len = counts.clone().map(|count| elements_end(count, kind)).sum();
    unpacked.check_size(total_len)?;
    let mut null_words = vec![0; counts.clone().map(null_word_count).sum()];
    let mut elements = vec![0; counts.clone().sum()];
    let mut values = Vec::new();
    input.words(&mut null_words)?;
    if kind == SLOTS {
        values.resize(elements.len(), Span::default());
        slots::take(input, unpacked, &mut elements, &mut values, depth)?;
        let present = elements.iter().zip(&values).filter(|&(&slot, _)| slot != 0);
        total_len +=
            present.map(|(_, value)| slots::padded_len(value.len as usize, 0)).sum::<usize>();
    } else {
        input.words(&mut elements)?;
    }

    let (sources, mut out) = unpacked.extend(input, total_len)?;
    let (mut null_words, mut first) = (null_words.iter(), 0);
    for (span, count) in arrays.iter_mut().zip(counts) {
        let array = out.next_bytes();
        let (start, mut end) = (elements_start(count), elements_end(count, kind));
        let own = first..first + count;
        first += count;
        put_word(count as u64, array, 0);
        for (at, &nulls) in (WORD_BYTES..start).step_by(WORD_BYTES).zip(&mut null_words) {
            put_word(nulls, array, at);
        }
        if kind == SLOTS {
            for (index, (&slot, &value)) in
                elements[own.clone()].iter().zip(&values[own]).enumerate()
            {
                let slot = if slot == 0 { 0 } else { slots::pointing_at(end, value) };
                put_word(slot, array, start + index * WORD_BYTES);
                if slot != 0 {
                    slots::put_padded(sources.get(value), &mut array[end..]);
                    end += slots::padded_len(value.len as usize, 0);
                }
            }
        } else {
            // An int is written as a word, whose zeros are the padding after the last.
            for (index, &element) in elements[own].iter().enumerate() {
                put_word(element, array, start + index * element_bytes(kind));
            }
        }
        *span = out.advance(end);
    }
    Ok(())
}

#[inline(always)]
fn put_word(word: u64, out: &mut [u8], at: usize) {
    out[at..at + WORD_BYTES].copy_from_slice(&word.to_le_bytes());
}
