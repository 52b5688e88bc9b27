//! A column of structs, or of whole rows, which have the same layout: a fixed part of words (null
//! bits, then a slot for each field), and a tail with the values of variable length.
//!
//! ```text
//! | word count | for each word: kind, column | 0, or 1 and the rest of each tail as strings |
//!
//! kind WORDS:  | words |
//! otherwise:   | slots |
//! ```

use super::WORD_BYTES;
use super::slots::{self, DECIMAL_BYTES};
use super::values::{Sources, Unpacked};
use crate::Result;
use crate::block::columns::{ColumnReader, ColumnWriter, Span};
use crate::error::ensure;
use crate::record::Slice;

const WORDS: usize = 0;
/// Strings, arrays, maps and structs, padded to whole words.
const PADDED: usize = 1;
/// Decimals of over 18 digits.
const DECIMAL: usize = 2;

/// A longer fixed part is more likely a blob's than a struct's.
const MAX_NESTED_WORDS: usize = 256;
/// With fewer structs, each word's column would take more than its words.
const MIN_NESTED_COUNT: usize = 4;

#[inline(always)]
fn least_bytes(kind: usize) -> usize {
    if kind == DECIMAL { DECIMAL_BYTES } else { 0 }
}

/// The distance between columns: an odd number of cache lines, so that they use different sets.
fn stride(count: usize) -> usize {
    if count < 64 { count } else { count.next_multiple_of(8) | 8 }
}

/// The length of the fixed part, if the values look like structs. All are at least that long.
pub fn find_word_count(values: &[Slice]) -> Option<usize> {
    let longest = values.iter().max_by_key(|value| value.len())?;
    let shortest_len = values.iter().map(Slice::len).min()?;
    // The first value in the tail starts where the fixed part ends.
    let tail_start = (WORD_BYTES..shortest_len).step_by(WORD_BYTES).find_map(|at| {
        let slot = longest.word(at);
        let start = (slot >> 32) as usize;
        let is_plausible = start > at && start <= shortest_len;
        (is_plausible && slots::value_at(*longest, slot, start, 0).is_some()).then_some(start)
    });
    let fixed_bytes = tail_start.or((shortest_len == longest.len()).then_some(shortest_len))?;
    let word_count = fixed_bytes / WORD_BYTES;
    (values.len() >= MIN_NESTED_COUNT && (1..=MAX_NESTED_WORDS).contains(&word_count))
        .then_some(word_count)
}

/// A column of structs, taken apart.
#[derive(Debug, Default)]
pub struct Structs {
    /// The fixed parts, column after column.
    words: Vec<u64>,
    /// For each struct, the end of the part that the columns so far account for.
    ends: Vec<usize>,
    /// Which words are slots.
    slot_columns: Vec<usize>,
    /// A column for each of those, and then one for the rests if there are any.
    spans: Vec<Span>,
}

impl Structs {
    /// Each item has a struct of at least `word_count` words.
    pub fn pack<'a, T>(
        &mut self,
        items: &[T],
        struct_of: impl Fn(&T) -> Slice<'a> + Copy,
        word_count: usize,
        depth: usize,
        out: &mut ColumnWriter,
    ) {
        let (fixed_bytes, stride) = (word_count * WORD_BYTES, stride(items.len()));
        let structs = items.iter().map(struct_of);
        self.words.resize(word_count * stride, 0);
        for (index, whole) in structs.clone().enumerate() {
            let (fixed, _) = whole.bytes()[..fixed_bytes].as_chunks();
            for (column, &word) in fixed.iter().enumerate() {
                self.words[column * stride + index] = u64::from_le_bytes(word);
            }
        }
        self.ends.clear();
        self.ends.resize(items.len(), fixed_bytes);

        out.number(word_count);
        let mut values = Vec::with_capacity(items.len());
        for column in self.words.chunks_exact(stride) {
            let column = &column[..items.len()];
            let kind = [DECIMAL, PADDED]
                .into_iter()
                .find(|&kind| find_values(kind, structs.clone(), column, &self.ends, &mut values))
                .unwrap_or(WORDS);
            out.number(kind);
            if kind == WORDS {
                out.words(column);
                continue;
            }
            slots::pack(column, &values, depth, out);
            for (end, &slot) in self.ends.iter_mut().zip(column) {
                let padded_len = slots::padded_len(slot as u32 as usize, least_bytes(kind));
                *end += if slot == 0 { 0 } else { padded_len };
            }
        }

        let rests = structs.zip(&self.ends).map(|(whole, &end)| whole.part(end, usize::MAX));
        let has_rests = rests.clone().any(|rest| !rest.is_empty());
        out.number(usize::from(has_rests));
        if has_rests {
            values.clear();
            values.extend(rests);
            out.strings(&values);
        }
    }

    /// Reads `count` structs, which is not zero, and returns their size.
    pub fn take(
        &mut self,
        input: &mut ColumnReader,
        unpacked: &mut Unpacked,
        count: usize,
        depth: usize,
    ) -> Result<usize> {
        let word_count = input.number()?;
        let (fixed_bytes, stride) = (word_count * WORD_BYTES, stride(count));
        unpacked.check_size(count * fixed_bytes)?;
        self.words.resize(word_count * stride, 0);
        self.ends.clear();
        self.ends.resize(count, fixed_bytes);
        self.slot_columns.clear();
        self.spans.clear();

        for (index, column) in self.words.chunks_exact_mut(stride).enumerate() {
            let column = &mut column[..count];
            let kind = input.number()?;
            ensure!(kind <= DECIMAL, Corrupt, "unknown column kind {kind}");
            if kind == WORDS {
                input.words(column)?;
                continue;
            }
            let spans = add_column(&mut self.spans, count);
            slots::take(input, unpacked, column, spans, depth)?;
            for ((slot, end), &span) in column.iter_mut().zip(&mut self.ends).zip(&*spans) {
                if *slot != 0 {
                    *slot = slots::pointing_at(*end, span);
                    *end += slots::padded_len(span.len as usize, least_bytes(kind));
                }
            }
            self.slot_columns.push(index);
        }
        if input.number()? != 0 {
            let rests = add_column(&mut self.spans, count);
            input.strings(rests)?;
            self.ends.iter_mut().zip(rests).for_each(|(end, rest)| *end += rest.len as usize);
        }
        Ok(self.ends.iter().sum())
    }

    /// The lengths of the structs that were taken.
    pub fn lengths(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().copied()
    }

    /// Writes the structs that were taken end to end, each after the header for its length.
    pub fn lay_out<const HEADER_BYTES: usize>(
        &self,
        sources: Sources,
        out: &mut [u8],
        header: impl Fn(usize) -> [u8; HEADER_BYTES],
    ) {
        let stride = stride(self.ends.len());
        let fixed_bytes = self.words.len() / stride * WORD_BYTES;
        let rests = &self.spans[self.slot_columns.len() * stride..];
        // Each write may run past its end, and the next one repairs that.
        let mut at = 0;
        for (index, &len) in self.ends.iter().enumerate() {
            out[at..at + HEADER_BYTES].copy_from_slice(&header(len));
            let whole = &mut out[at + HEADER_BYTES..];
            at += HEADER_BYTES + len;
            for (column, word) in whole[..fixed_bytes].as_chunks_mut().0.iter_mut().enumerate() {
                *word = self.words[column * stride + index].to_le_bytes();
            }
            for (number, &column) in self.slot_columns.iter().enumerate() {
                let offset = (self.words[column * stride + index] >> 32) as usize;
                if offset != 0 {
                    let value = sources.get(self.spans[number * stride + index]);
                    slots::put_padded(value, &mut whole[offset..]);
                }
            }
            if let Some(&rest) = rests.get(index) {
                sources.get(rest).copy_to(&mut whole[len - rest.len as usize..]);
            }
        }
    }
}

/// Collects the values that a column points at, if every word is zero or a slot of that kind.
fn find_values<'a>(
    kind: usize,
    structs: impl Iterator<Item = Slice<'a>>,
    column: &[u64],
    ends: &[usize],
    values: &mut Vec<Slice<'a>>,
) -> bool {
    if column.iter().all(|&slot| slot == 0) {
        return false;
    }
    values.clear();
    for ((whole, &slot), &end) in structs.zip(column).zip(ends) {
        if slot != 0 {
            match slots::value_at(whole, slot, end, least_bytes(kind)) {
                Some(value) if kind != DECIMAL || value.len() <= DECIMAL_BYTES => {
                    values.push(value)
                }
                _ => return false,
            }
        }
    }
    true
}

fn add_column(spans: &mut Vec<Span>, count: usize) -> &mut [Span] {
    let start = spans.len();
    spans.resize(start + stride(count), Span::default());
    &mut spans[start..start + count]
}
