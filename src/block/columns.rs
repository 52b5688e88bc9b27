//! Columns of words and of byte strings, from which the packed layouts are built.
//!
//! A packed block has two sections: `lanes`, for all numbers, and `bytes`, for the contents of
//! strings. A column starts with the number of entries in its dictionary, as one byte:
//!
//! ```text
//! no dictionary:   | 0     | values |
//! dictionary:      | count | entries, stored as values | lane of codes |
//!
//! word values:     | lane of low halves | lane of high halves |
//! string values:   | lane of lengths |, and the contents end to end in `bytes`
//! ```

use super::{dictionary, lanes, varint};
use crate::Result;
use crate::error::ensure;
use crate::record::Slice;

/// Words that pack into fewer bits than this gain too little from a dictionary.
const MIN_DICTIONARY_WIDTH: u32 = 13;

#[derive(Debug, Default)]
pub struct ColumnWriter {
    pub lanes: Vec<u8>,
    pub bytes: Vec<u8>,
    /// Whether any strings have been stored as something other than their contents.
    pub has_parts: bool,
    low: Vec<u32>,
    high: Vec<u32>,
    codes: Vec<u32>,
}

impl ColumnWriter {
    pub fn clear(&mut self) {
        self.lanes.clear();
        self.bytes.clear();
        self.has_parts = false;
    }

    pub fn number(&mut self, value: usize) {
        varint::put(&mut self.lanes, value as u32);
    }

    pub fn lane(&mut self, values: impl Iterator<Item = u32>) {
        self.low.clear();
        self.low.extend(values);
        lanes::pack(lanes::plan(&self.low), &mut self.low, &mut self.lanes);
    }

    pub fn words(&mut self, words: &[u64]) {
        let mut plans = self.split(words);
        let mut entries = None;
        if plans[0].width + plans[1].width >= MIN_DICTIONARY_WIDTH {
            self.codes.resize(words.len(), 0);
            entries = dictionary::build(words, &mut self.codes, |&word| word, |_, _| true);
        }
        self.lanes.push(entries.as_ref().map_or(0, |entries| entries.len() as u8));
        if let Some(entries) = &entries {
            plans = self.split(entries);
        }
        lanes::pack(plans[0], &mut self.low, &mut self.lanes);
        lanes::pack(plans[1], &mut self.high, &mut self.lanes);
        if entries.is_some() {
            self.put_codes();
        }
    }

    fn split(&mut self, words: &[u64]) -> [lanes::Plan; 2] {
        self.low.clear();
        self.low.extend(words.iter().map(|&word| word as u32));
        self.high.clear();
        self.high.extend(words.iter().map(|&word| (word >> 32) as u32));
        [lanes::plan(&self.low), lanes::plan(&self.high)]
    }

    pub fn strings(&mut self, strings: &[Slice]) {
        self.strings_as(strings, Self::contents);
    }

    /// Leaves it to `put_values` to store the strings, or the entries of their dictionary.
    pub fn strings_as(&mut self, strings: &[Slice], put_values: impl FnOnce(&mut Self, &[Slice])) {
        // The values may be stored as columns that have dictionaries too.
        let mut codes = std::mem::take(&mut self.codes);
        codes.resize(strings.len(), 0);
        // Up to eight bytes, the fingerprint is the string itself.
        let fingerprint = |string: &Slice| {
            string.word(0) ^ string.word(string.len().saturating_sub(8).max(8)).rotate_left(23)
        };
        let same =
            |a: &Slice, b: &Slice| a.len() == b.len() && (a.len() <= 8 || a.bytes() == b.bytes());
        let entries = dictionary::build(strings, &mut codes, fingerprint, same);
        self.lanes.push(entries.as_ref().map_or(0, |entries| entries.len() as u8));
        put_values(self, entries.as_deref().unwrap_or(strings));
        self.codes = codes;
        if entries.is_some() {
            self.put_codes();
        }
    }

    /// Stores strings as values, with no dictionary.
    pub fn contents(&mut self, strings: &[Slice]) {
        self.lane(strings.iter().map(|string| string.len() as u32));
        let mut at = self.bytes.len();
        self.bytes.resize(at + strings.iter().map(Slice::len).sum::<usize>(), 0);
        for string in strings {
            string.copy_to(&mut self.bytes[at..]);
            at += string.len();
        }
    }

    fn put_codes(&mut self) {
        lanes::pack(lanes::plan(&self.codes), &mut self.codes, &mut self.lanes);
    }
}

/// Where a string lies in the `bytes` section.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

/// Takes columns from a packed block, in the order in which they were written.
pub struct ColumnReader<'a> {
    lanes: &'a [u8],
    bytes: &'a [u8],
    bytes_taken: usize,
    low: Vec<u32>,
    high: Vec<u32>,
}

impl<'a> ColumnReader<'a> {
    pub fn new(lanes: &'a [u8], bytes: &'a [u8]) -> Self {
        Self { lanes, bytes, bytes_taken: 0, low: Vec::new(), high: Vec::new() }
    }

    pub fn number(&mut self) -> Result<usize> {
        Ok(varint::take(&mut self.lanes)? as usize)
    }

    pub fn lane(&mut self, count: usize) -> Result<&[u32]> {
        self.low.resize(count, 0);
        lanes::unpack(&mut self.lanes, &mut self.low)?;
        Ok(&self.low)
    }

    pub fn words(&mut self, words: &mut [u64]) -> Result<()> {
        self.column(words, |this, words| {
            this.lane(words.len())?;
            this.high.resize(words.len(), 0);
            lanes::unpack(&mut this.lanes, &mut this.high)?;
            for ((word, &low), &high) in words.iter_mut().zip(&this.low).zip(&this.high) {
                *word = u64::from(high) << 32 | u64::from(low);
            }
            Ok(())
        })
    }

    /// Fills `spans` with the places of the strings, all of them inside the block.
    pub fn strings(&mut self, spans: &mut [Span]) -> Result<()> {
        self.column(spans, Self::contents)
    }

    /// The counterpart of [`ColumnWriter::strings_as`].
    pub fn strings_as(
        &mut self,
        spans: &mut [Span],
        take_values: impl FnOnce(&mut Self, &mut [Span]) -> Result<()>,
    ) -> Result<()> {
        self.column(spans, take_values)
    }

    pub fn contents(&mut self, spans: &mut [Span]) -> Result<()> {
        self.lane(spans.len())?;
        let mut end = self.bytes_taken;
        for (span, &len) in spans.iter_mut().zip(&self.low) {
            *span = Span { start: end as u32, len };
            end += len as usize;
        }
        let stored = self.bytes.len();
        ensure!(end <= stored, Corrupt, "strings of {end} bytes in a section of {stored}");
        self.bytes_taken = end;
        Ok(())
    }

    /// The section that spans refer to.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    pub fn string(&self, span: Span) -> Slice<'a> {
        Slice::new(&self.bytes[span.start as usize..], span.len as usize)
    }

    fn column<T: Copy + Default>(
        &mut self,
        out: &mut [T],
        values: impl FnOnce(&mut Self, &mut [T]) -> Result<()>,
    ) -> Result<()> {
        let count = usize::from(varint::take_byte(&mut self.lanes)?);
        if count == 0 {
            return values(self, out);
        }
        let mut entries = [T::default(); dictionary::MAX_ENTRIES + 1];
        values(self, &mut entries[..count])?;
        let codes = self.lane(out.len())?;
        let largest = codes.iter().fold(0, |largest, &code| largest.max(code)) as usize;
        ensure!(largest < count, Corrupt, "code {largest} in a dictionary of {count}");
        for (value, &code) in out.iter_mut().zip(codes) {
            *value = entries[usize::from(code as u8)];
        }
        Ok(())
    }
}
