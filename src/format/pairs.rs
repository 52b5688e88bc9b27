//! The keys and values of an RDD, packed by column.
//!
//! A field starts with a tag for its type. Tags below 16 are for numbers, which are big-endian,
//! and for tuples. That is only a hint for packing: any bytes survive.
//!
//! ```text
//! | record count | keys | values |
//!
//! numbers of one length:  | length | words, the last eight bytes first |
//! anything else:          | 0 | lane: bytes shared with the field before | strings: the rest |
//! ```

use super::columns::{ColumnReader, ColumnWriter, Span};
use super::{Field, Record};
use crate::Result;
use crate::error::ensure;

const FIRST_TEXT_TAG: u8 = 16;
const MAX_NUMBERS_BYTES: usize = 32;

/// Packs and unpacks blocks of pairs, keeping its scratch space between them.
#[derive(Debug, Default)]
pub struct PairPacker {
    columns: [Column; 2],
}

#[derive(Debug, Default)]
struct Column {
    /// The length of every field, or zero for strings.
    fixed_len: usize,
    words: Vec<u64>,
    shared: Vec<u32>,
    rests: Vec<Span>,
}

impl PairPacker {
    pub fn pack(&mut self, pairs: &[Record], out: &mut ColumnWriter) {
        out.number(pairs.len());
        let mut fields: Vec<_> = pairs.iter().map(Record::key).collect();
        self.columns[0].pack(&mut fields, out);
        fields.iter_mut().zip(pairs).for_each(|(field, pair)| *field = pair.value());
        self.columns[1].pack(&mut fields, out);
    }

    /// Writes the pairs to the start of `out` as `len` bytes of records. `out` has slack after them.
    pub fn unpack(&mut self, input: &mut ColumnReader, len: usize, out: &mut [u8]) -> Result<()> {
        let count = input.number()?;
        let most = len / Record::HEADER_BYTES;
        ensure!((1..=most).contains(&count), Corrupt, "{count} pairs in {len} bytes");
        let [keys, values] = &mut self.columns;
        let total =
            count * Record::HEADER_BYTES + keys.take(input, count)? + values.take(input, count)?;
        ensure!(total == len, Corrupt, "pairs of {total} bytes in a block of {len}");

        let (mut at, mut last_key, mut last_value) = (0, 0, 0);
        for index in 0..count {
            let (key_len, value_len) = (keys.len(index), values.len(index));
            out[at..at + Record::HEADER_BYTES].copy_from_slice(&Record::header(key_len, value_len));
            let (key, value) = (at + Record::HEADER_BYTES, at + Record::HEADER_BYTES + key_len);
            keys.put(index, input, last_key, key, out);
            values.put(index, input, last_value, value, out);
            (at, last_key, last_value) = (value + value_len, key, value);
        }
        Ok(())
    }
}

/// The start and the length of each word of a field, from its end to its start.
#[inline(always)]
fn word_places(len: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
    (0..len.div_ceil(8))
        .map(move |word| ((len - word * 8).saturating_sub(8), (len - word * 8).min(8)))
}

impl Column {
    fn pack(&mut self, fields: &mut [Field], out: &mut ColumnWriter) {
        let len = fields[0].len();
        if (1..=MAX_NUMBERS_BYTES).contains(&len)
            && fields[0].bytes()[0] < FIRST_TEXT_TAG
            && fields.iter().all(|field| field.len() == len)
        {
            out.number(len);
            for (start, size) in word_places(len) {
                self.words.clear();
                let word = |field: &Field| field.word(start).swap_bytes() >> (64 - 8 * size);
                self.words.extend(fields.iter().map(word));
                out.words(&self.words);
            }
            return;
        }
        self.shared.clear();
        self.shared.extend(fields.windows(2).map(|pair| pair[0].shared_len(pair[1], 0) as u32));
        // In unsorted fields, prefixes shared by chance would only hide repeats from the codec.
        let least = self.shared.iter().copied().min().unwrap_or(0);
        let beyond: usize = self.shared.iter().map(|&shared| (shared - least) as usize).sum();
        if beyond < 2 * fields.len() {
            self.shared.fill(least);
        }
        for (field, &shared) in fields[1..].iter_mut().zip(&self.shared) {
            *field = field.part(shared as usize, usize::MAX);
        }
        out.number(0);
        out.lane(self.shared.iter().copied());
        out.strings(fields);
    }

    /// Reads a column, and returns the size of its fields.
    fn take(&mut self, input: &mut ColumnReader, count: usize) -> Result<usize> {
        let len = input.number()?;
        ensure!(len <= MAX_NUMBERS_BYTES, Corrupt, "numbers of {len} bytes");
        self.fixed_len = len;
        self.shared.resize(count, 0);
        if len > 0 {
            self.words.resize(len.div_ceil(8) * count, 0);
            self.words.chunks_exact_mut(count).try_for_each(|words| input.words(words))?;
            return Ok(len * count);
        }
        self.shared[1..].copy_from_slice(input.lane(count - 1)?);
        self.rests.resize(count, Span::default());
        input.strings(&mut self.rests)?;
        let (mut total, mut last_len) = (0, 0);
        for index in 0..count {
            let shared = self.shared[index] as usize;
            ensure!(
                shared <= last_len,
                Corrupt,
                "{shared} bytes shared with a field of {last_len}"
            );
            last_len = self.len(index);
            total += last_len;
        }
        Ok(total)
    }

    #[inline(always)]
    fn len(&self, index: usize) -> usize {
        match self.fixed_len {
            0 => self.shared[index] as usize + self.rests[index].len as usize,
            len => len,
        }
    }

    /// Writes a field at `at`, and maybe past its end. The one before it is at `last`.
    #[inline(always)]
    fn put(&self, index: usize, input: &ColumnReader, last: usize, at: usize, out: &mut [u8]) {
        if self.fixed_len > 0 {
            for (word, (start, size)) in word_places(self.fixed_len).enumerate().rev() {
                let word = self.words[word * self.shared.len() + index] << (64 - 8 * size);
                out[at + start..][..8].copy_from_slice(&word.to_be_bytes());
            }
            return;
        }
        let shared = self.shared[index] as usize;
        if shared <= 16 {
            out.copy_within(last..last + 16, at);
        } else {
            out.copy_within(last..last + shared, at);
        }
        input.string(self.rests[index]).copy_to(&mut out[at + shared..]);
    }
}
