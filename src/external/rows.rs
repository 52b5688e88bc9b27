//! Spark SQL's rows on their way into the sorter.
//!
//! The host sends each row as the value of a record. Where a key is an expression, or the row is
//! large, the record's key is another row with only the key's columns. Either becomes a sort key.

use std::io::Read;

use multiversion::multiversion;

use crate::Result;
use crate::block::room;
use crate::error::ensure;
use crate::order::RowKey;
use crate::record::{Batch, Record};

pub(super) struct RowKeyer {
    keys: Keys,
    input: Vec<u8>,
    output: Vec<u8>,
}

struct Keys {
    of_row: RowKey,
    of_projection: RowKey,
}

impl Keys {
    /// The key for a record, and which of its two fields that reads.
    #[inline(always)]
    fn pick<T>(&self, has_projection: bool, projection: T, row: T) -> (&RowKey, T) {
        if has_projection { (&self.of_projection, projection) } else { (&self.of_row, row) }
    }
}

impl RowKeyer {
    pub fn new(key: RowKey) -> Self {
        let keys = Keys { of_projection: key.projected(), of_row: key };
        Self { keys, input: Vec::new(), output: Vec::new() }
    }

    /// Lends the same records with their sort keys.
    pub fn with_keys<T>(
        &mut self,
        batch: &mut Batch<&mut dyn Read>,
        use_batch: impl FnOnce(&mut Batch<&mut dyn Read>) -> Result<T>,
    ) -> Result<T> {
        let partitions = batch.partitions;
        self.output.clear();
        let unread_len = match partitions {
            [_] => self.key_one(&mut batch.bytes)?,
            _ => self.key_all(batch).map(|()| 0)?,
        };
        let bytes = &mut self.output[..].chain(&mut batch.bytes);
        use_batch(&mut Batch { partitions, len_bytes: self.output.len() + unread_len, bytes })
    }

    fn key_all(&mut self, batch: &mut Batch<&mut dyn Read>) -> Result<()> {
        let input = room(&mut self.input, batch.len_bytes);
        batch.bytes.read_exact(input)?;
        append_keyed(&self.keys, input, &mut self.output)
    }

    /// Leaves a row that has a projection in `bytes`, since it may be of any size. Returns how many
    /// bytes those are.
    fn key_one(&mut self, bytes: &mut dyn Read) -> Result<usize> {
        const MAX_HELD_BYTES: usize = 1 << 20;
        let mut header = [0; Record::HEADER_BYTES];
        bytes.read_exact(&mut header)?;
        let (projection_len, row_len) = Record::lengths(header);
        let (key, held_len) = self.keys.pick(projection_len > 0, projection_len, row_len);
        ensure!(held_len <= MAX_HELD_BYTES, Misuse, "a key in a row of {held_len} bytes");
        let source = room(&mut self.input, held_len);
        bytes.read_exact(source)?;
        write_head(key, source, row_len, &mut self.output)?;
        if projection_len == 0 {
            self.output.extend_from_slice(source);
            return Ok(0);
        }
        Ok(row_len)
    }

    /// Lends each record by itself, with its sort key. Returns the sum of the results.
    pub fn with_each(
        &mut self,
        batch: &mut Batch<&mut dyn Read>,
        mut use_record: impl FnMut(&mut Batch<&mut dyn Read>) -> Result<usize>,
    ) -> Result<usize> {
        let one = |partitions| {
            self.with_keys(
                &mut Batch { partitions, len_bytes: 0, bytes: &mut batch.bytes },
                &mut use_record,
            )
        };
        batch.partitions.chunks(1).map(one).sum()
    }

    pub fn trim(&mut self) {
        (self.input, self.output) = (Vec::new(), Vec::new());
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn append_keyed(keys: &Keys, mut records: &[u8], out: &mut Vec<u8>) -> Result<()> {
    while !records.is_empty() {
        let len = Record::checked_len(records)?;
        let (projection, row) = (Record::at(records).key(), Record::at(records).value());
        let (key, source) = keys.pick(!projection.is_empty(), projection, row);
        write_head(key, source.bytes(), row.len(), out)?;
        row.append_to(out);
        records = &records[len..];
    }
    Ok(())
}

/// Appends a record's header and its key.
#[inline(always)]
fn write_head(key: &RowKey, source: &[u8], row_len: usize, out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(&[0; Record::HEADER_BYTES]);
    let start = out.len();
    key.write(source, out)?;
    let header = Record::header(out.len() - start, row_len);
    out[start - Record::HEADER_BYTES..start].copy_from_slice(&header);
    Ok(())
}
