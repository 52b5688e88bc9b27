//! Spark SQL's `UnsafeRow`s, packed by column, and so on inside their structs, arrays and maps.
//!
//! No schema reaches a shuffle, so each kind of value is recognised by its pattern holding in a
//! whole column. Whatever does not match is stored as it is, so any bytes survive.
//!
//! ```text
//! | row count | the rows, as a column of structs |
//! ```

mod arrays;
mod hex;
mod maps;
mod slots;
mod structs;
mod values;

use self::structs::Structs;
use self::values::Unpacked;
use super::columns::{ColumnReader, ColumnWriter};
use crate::Result;
use crate::error::ensure;
use crate::record::Record;

const WORD_BYTES: usize = size_of::<u64>();

/// How many words hold a null bit for each of `count` fields or elements.
fn null_word_count(count: usize) -> usize {
    count.div_ceil(u64::BITS as usize)
}

/// Packs and unpacks blocks of rows, keeping its scratch space between them.
#[derive(Debug, Default)]
pub struct RowPacker {
    /// Whether packing leaves every value opaque.
    pub keeps_values_whole: bool,
    structs: Structs,
    unpacked: Unpacked,
}

impl RowPacker {
    /// Packs `rows`, or returns false if they are not rows of `field_count` fields.
    pub fn pack(&mut self, rows: &[Record], field_count: usize, out: &mut ColumnWriter) -> bool {
        let word_count = null_word_count(field_count) + field_count;
        let fixed_bytes = word_count * WORD_BYTES;
        if rows.iter().any(|row| !row.key().is_empty() || row.value().len() < fixed_bytes) {
            return false;
        }
        out.number(rows.len());
        let depth = if self.keeps_values_whole { values::MAX_DEPTH } else { 0 };
        self.structs.pack(rows, Record::value, word_count, depth, out);
        true
    }

    /// Writes the rows to the start of `out` as `len` bytes of records. `out` has slack after them.
    pub fn unpack(&mut self, input: &mut ColumnReader, len: usize, out: &mut [u8]) -> Result<()> {
        let count = input.number()?;
        ensure!(
            (1..=len / Record::HEADER_BYTES).contains(&count),
            Corrupt,
            "{count} rows in {len} bytes"
        );
        self.unpacked.start_block(len);
        let total =
            self.structs.take(input, &mut self.unpacked, count, 0)? + count * Record::HEADER_BYTES;
        ensure!(total == len, Corrupt, "rows of {total} bytes in a block of {len}");
        self.structs.lay_out(self.unpacked.sources(input), out, |len| Record::header(0, len));
        Ok(())
    }

    /// What unpacking keeps for nested values.
    pub fn nested_bytes(&self) -> usize {
        self.unpacked.capacity_bytes()
    }
}
