//! A column of values of variable length: which form it takes, and where it is put together again.
//!
//! ```text
//! | strings, with or without a dictionary, whose values are: form, and what that form stores |
//! ```

use super::WORD_BYTES;
use super::arrays::{self, Arrays};
use super::hex::{self, HexStrings};
use super::maps::{self, Maps};
use super::structs::{self, Structs};
use crate::block::columns::{ColumnReader, ColumnWriter, Span};
use crate::block::{SLACK_BYTES, room};
use crate::error::ensure;
use crate::record::Slice;
use crate::{Error, Result};

/// Values that lie within more structs, arrays and maps than this are opaque. A map counts twice.
pub const MAX_DEPTH: usize = 8;

/// The bytes as they are, for the codec.
const OPAQUE: usize = 0;
const HEX: usize = 1;
const MAPS: usize = 2;
const ARRAYS: usize = 3;
const STRUCTS: usize = 4;

/// Arrays of one length up to this tend to be tuples, and are packed as structs are: by position.
const MAX_TUPLE_BYTES: usize = 80;

/// Packs values that lie `depth` levels within the fields of a row.
pub fn pack(values: &[Slice], depth: usize, out: &mut ColumnWriter) {
    out.strings_as(values, |out, values| {
        if depth == MAX_DEPTH || come_in_runs(values) || !pack_parts(values, depth + 1, out) {
            out.number(OPAQUE);
            out.contents(values);
        } else {
            out.has_parts = true;
        }
    });
}

/// Whether most values seem to repeat the one before, which only the codec would find.
fn come_in_runs(values: &[Slice]) -> bool {
    const SAMPLE_LEN: usize = 12;
    values.array_windows().take(SAMPLE_LEN).filter(|[a, b]| a == b).count() > SAMPLE_LEN * 2 / 3
}

/// Returns false, and has written nothing, if the values have no pattern.
fn pack_parts(values: &[Slice], depth: usize, out: &mut ColumnWriter) -> bool {
    let Some(first) = values.first() else { return false };
    // A nested value starts with a count, a length or null bits, and text has no zero there.
    let may_be_nested =
        first.len().is_multiple_of(WORD_BYTES) && first.bytes().get(WORD_BYTES - 1) == Some(&0);
    if !may_be_nested {
        let Some(strings) = HexStrings::find(values) else { return false };
        out.number(HEX);
        strings.pack(out);
        return true;
    }
    let are_tuples =
        first.len() <= MAX_TUPLE_BYTES && values.iter().all(|value| value.len() == first.len());
    if let Some(maps) = Maps::find(values) {
        out.number(MAPS);
        maps.pack(depth, out);
    } else if !are_tuples && let Some(arrays) = Arrays::find(values) {
        out.number(ARRAYS);
        arrays.pack(depth, out);
    } else if let Some(word_count) = structs::find_word_count(values) {
        out.number(STRUCTS);
        Structs::default().pack(values, |&value| value, word_count, depth, out);
    } else {
        return false;
    }
    true
}

/// Fills `values` with the places of the values, as [`Sources`] knows them.
pub fn take(
    input: &mut ColumnReader,
    unpacked: &mut Unpacked,
    values: &mut [Span],
    depth: usize,
) -> Result<()> {
    input.strings_as(values, |input, values| match input.number()? {
        OPAQUE => input.contents(values),
        _ if depth == MAX_DEPTH => {
            Err(Error::Corrupt(format!("values are nested over {MAX_DEPTH} deep")))
        }
        HEX => hex::take(input, unpacked, values),
        MAPS => maps::take(input, unpacked, values, depth + 1),
        ARRAYS => arrays::take(input, unpacked, values, depth + 1),
        STRUCTS => take_structs(input, unpacked, values, depth + 1),
        form => Err(Error::Corrupt(format!("unknown form {form}"))),
    })
}

fn take_structs(
    input: &mut ColumnReader,
    unpacked: &mut Unpacked,
    values: &mut [Span],
    depth: usize,
) -> Result<()> {
    ensure!(!values.is_empty(), Corrupt, "a column of no structs");
    let mut structs = Structs::default();
    let len = structs.take(input, unpacked, values.len(), depth)?;
    let (sources, mut out) = unpacked.extend(input, len)?;
    structs.lay_out(sources, out.next_bytes(), |_| []);
    values.iter_mut().zip(structs.lengths()).for_each(|(span, len)| *span = out.advance(len));
    Ok(())
}

/// The values of a block that have been put together, each before any that contains it.
#[derive(Debug, Default)]
pub struct Unpacked {
    bytes: Vec<u8>,
    len: usize,
    block_len: usize,
}

impl Unpacked {
    /// Marks the start of a span that lies here, and not in the block.
    const MARK: u32 = 1 << 31;

    pub fn start_block(&mut self, block_len: usize) {
        (self.len, self.block_len) = (0, block_len);
    }

    pub fn capacity_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Refuses a column that could not be a part of the block, before it is given any memory.
    pub fn check_size(&self, len: usize) -> Result<()> {
        ensure!(
            len <= self.block_len,
            Corrupt,
            "values of {len} bytes in a block of {}",
            self.block_len
        );
        Ok(())
    }

    pub fn sources<'a>(&'a self, input: &ColumnReader<'a>) -> Sources<'a> {
        Sources { stored: input.bytes(), unpacked: &self.bytes }
    }

    /// Makes room for values of `len` bytes, and gives what they can be made of.
    pub fn extend<'a>(
        &'a mut self,
        input: &ColumnReader<'a>,
        len: usize,
    ) -> Result<(Sources<'a>, Appender<'a>)> {
        let start = self.len;
        self.check_size(len)?;
        self.len += len;
        ensure!(
            self.len <= MAX_DEPTH * self.block_len,
            Corrupt,
            "nested values outgrow their block"
        );
        let (unpacked, bytes) = room(&mut self.bytes, self.len + SLACK_BYTES).split_at_mut(start);
        Ok((Sources { stored: input.bytes(), unpacked }, Appender { bytes, start, len: 0 }))
    }
}

/// The two places where the span of a value may lie.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    stored: &'a [u8],
    unpacked: &'a [u8],
}

impl<'a> Sources<'a> {
    #[inline(always)]
    pub fn get(self, span: Span) -> Slice<'a> {
        let bytes = if span.start & Unpacked::MARK == 0 { self.stored } else { self.unpacked };
        Slice::new(&bytes[(span.start & !Unpacked::MARK) as usize..], span.len as usize)
    }
}

/// Room for values, with slack after the last.
pub struct Appender<'a> {
    bytes: &'a mut [u8],
    start: usize,
    len: usize,
}

impl Appender<'_> {
    /// Where the next value goes.
    #[inline(always)]
    pub fn next_bytes(&mut self) -> &mut [u8] {
        &mut self.bytes[self.len..]
    }

    /// Moves past a value that has been written, and returns its place.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) -> Span {
        let start = (self.start + self.len) as u32 | Unpacked::MARK;
        self.len += len;
        Span { start, len: len as u32 }
    }
}
