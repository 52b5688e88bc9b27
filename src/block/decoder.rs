use std::io::Read;
use std::ops::Range;

use super::codec::Decompressor;
use super::columns::ColumnReader;
use super::frame::{self, Layout, MAX_BLOCK_BYTES, MAX_HEADER_BYTES};
use super::pairs::PairPacker;
use super::rows::RowPacker;
use super::{SLACK_BYTES, room, varint};
use crate::error::ensure;
use crate::{Error, Result};

const MIN_READ_BYTES: usize = 16 << 10;

/// Turns a stream of whole partitions back into records, one stream after another.
///
/// No byte of a block is released before its CRC has been checked. After an error, the decoder
/// must be [started](Self::start) again.
#[derive(Default)]
pub struct BlockDecoder {
    input: Vec<u8>,
    unread: Range<usize>,
    stream: StreamState,
    decompressor: Decompressor,
    rows: RowPacker,
    pairs: PairPacker,
    lanes: Vec<u8>,
    bytes: Vec<u8>,
    output: Vec<u8>,
    undelivered: Range<usize>,
}

#[derive(Default)]
struct StreamState {
    end_partition: u32,
    offset: u64,
    partition_start: u64,
    next_partition: Option<u32>,
    at_end: bool,
}

impl BlockDecoder {
    /// Begins a stream that should hold all of a map's partitions up to `end_partition`, exclusive.
    pub fn start(&mut self, end_partition: u32) {
        self.stream = StreamState { end_partition, ..StreamState::default() };
        (self.unread, self.undelivered) = (0..0, 0..0);
    }

    /// About how large its buffers have grown. The columns take about as much as their records.
    pub fn used_bytes(&self) -> usize {
        self.input.len()
            + self.lanes.len()
            + self.bytes.len()
            + 2 * self.output.len()
            + self.rows.nested_bytes()
    }

    /// Frees its buffers, and returns what was left in them, for [`Self::resume`].
    pub fn suspend(&mut self) -> Vec<u8> {
        let left =
            [&self.input[self.unread.clone()], &self.output[self.undelivered.clone()]].concat();
        let (unread, undelivered) = (0..self.unread.len(), 0..self.undelivered.len());
        *self = Self {
            unread,
            undelivered,
            stream: std::mem::take(&mut self.stream),
            ..Self::default()
        };
        left
    }

    /// Must follow `suspend` before anything is read, unless another stream is started.
    pub fn resume(&mut self, mut left: Vec<u8>) -> Result<()> {
        ensure!(left.len() == self.unread.end + self.undelivered.end, Misuse, "not what was left");
        self.output = left.split_off(self.unread.end);
        self.input = left;
        Ok(())
    }

    /// Up to `max_len` more bytes of records, or none at the end of the stream.
    pub fn read(&mut self, source: &mut impl Read, max_len: usize) -> Result<&[u8]> {
        while self.undelivered.is_empty() {
            match self.decode_block(source) {
                Ok(true) => {}
                Ok(false) => break,
                Err(Error::Corrupt(cause)) => {
                    let offset = self.stream.offset;
                    return Err(Error::Corrupt(format!("shuffle block at byte {offset}: {cause}")));
                }
                Err(other) => return Err(other),
            }
        }
        let start = self.undelivered.start;
        self.undelivered.start += self.undelivered.len().min(max_len);
        Ok(&self.output[start..self.undelivered.start])
    }

    /// Returns false at the end of the stream.
    fn decode_block(&mut self, source: &mut impl Read) -> Result<bool> {
        self.fill(source, MAX_HEADER_BYTES)?;
        if self.unread.is_empty() {
            self.check_complete()?;
            return Ok(false);
        }
        let len = frame::framed_len(&self.input[self.unread.clone()])?;
        self.fill(source, len)?;
        let block = varint::take_bytes(&mut &self.input[self.unread.clone()], len)?;
        let (layout, mut body) = frame::open(block)?;
        let decoded_len = match layout {
            Layout::Trailer => {
                let (expected, next_partition) = frame::read_trailer(body)?;
                let found = (self.stream.offset - self.stream.partition_start) as u32;
                ensure!(found == expected, Corrupt, "a partition of {expected} bytes has {found}");
                self.stream.partition_start = self.stream.offset + len as u64;
                self.stream.next_partition = next_partition;
                0
            }
            Layout::Plain => {
                let records = self.decompressor.take(&mut body, &mut self.bytes)?;
                room(&mut self.output, records.len()).copy_from_slice(records);
                records.len()
            }
            Layout::Rows | Layout::Pairs => {
                let len = varint::take(&mut body)? as usize;
                ensure!(len <= MAX_BLOCK_BYTES, Corrupt, "{len} decoded bytes are over the limit");
                let lanes = self.decompressor.take(&mut body, &mut self.lanes)?;
                let bytes = self.decompressor.take(&mut body, &mut self.bytes)?;
                room(&mut self.output, len + SLACK_BYTES);
                let columns = &mut ColumnReader::new(lanes, bytes);
                if layout == Layout::Rows {
                    self.rows.unpack(columns, len, &mut self.output)?;
                } else {
                    self.pairs.unpack(columns, len, &mut self.output)?;
                }
                len
            }
        };
        self.undelivered = 0..decoded_len;
        self.unread.start += len;
        self.stream.offset += len as u64;
        Ok(true)
    }

    fn check_complete(&self) -> Result<()> {
        let StreamState { offset, partition_start, next_partition, end_partition, .. } =
            self.stream;
        // Empty partitions are never fetched, so an empty stream has been cut too.
        ensure!(offset > 0 && offset == partition_start, Corrupt, "truncated before the trailer");
        if let Some(next) = next_partition {
            ensure!(next >= end_partition, Corrupt, "truncated before partition {next}");
        }
        Ok(())
    }

    /// Reads until `len` bytes are unread or the stream ends.
    fn fill(&mut self, source: &mut impl Read, len: usize) -> Result<()> {
        if self.unread.len() >= len || self.stream.at_end {
            return Ok(());
        }
        self.input.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        room(&mut self.input, len + MIN_READ_BYTES);
        while self.unread.end < len && !self.stream.at_end {
            let read = source.read(&mut self.input[self.unread.end..])?;
            self.unread.end += read;
            self.stream.at_end = read == 0;
        }
        Ok(())
    }
}
