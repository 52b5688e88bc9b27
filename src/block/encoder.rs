use std::hash::Hasher;
use std::io::Read;
use std::ops::AddAssign;

use twox_hash::XxHash64;

use super::codec::{self, Compressor, Effort};
use super::columns::ColumnWriter;
use super::frame::{self, Layout};
use super::pairs::PairPacker;
use super::rows::RowPacker;
use super::{Codec, varint};
use crate::Result;
use crate::record::Record;

const TIE_MARGIN: f64 = 0.0005;

/// What the records are, which decides how they are packed.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Each value is a Spark SQL row, and keys are empty.
    Rows { field_count: usize },
    /// The keys and values of an RDD.
    Pairs,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockOptions {
    pub shape: Shape,
    pub codec: Codec,
    /// A block ends at this many bytes of records.
    pub block_bytes: usize,
    /// Whether to compute Spark's order-independent checksum of the values.
    pub hash_rows: bool,
}

/// What Spark wants to know of some records, besides their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// About what stock Spark would have written. Adaptive execution sizes its tasks by this.
    pub stock_bytes: u64,
    pub hash_xor: u64,
    pub hash_sum: u64,
}

impl Tally {
    /// The value of Spark's `RowBasedChecksum` for a partition.
    pub fn row_checksum(&self) -> u64 {
        self.hash_xor ^ self.hash_sum.rotate_left(27)
    }

    fn add_hash(&mut self, hash: u64) {
        *self += Self { stock_bytes: 0, hash_xor: hash, hash_sum: hash };
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.stock_bytes += other.stock_bytes;
        self.hash_xor ^= other.hash_xor;
        self.hash_sum = self.hash_sum.wrapping_add(other.hash_sum);
    }
}

/// The outcome of encoding one block both packed and plain. Plain is what stock Spark does, so a
/// trial gives an estimate of stock's bytes, and finds the data that packing does not suit.
#[derive(Clone, Copy, Debug, Default)]
struct Trial {
    /// Stored bytes for each byte of records.
    plain_ratio: f64,
    best_ratio: f64,
    plain_wins: bool,
    blocks_until_next: u32,
}

/// Turns the records of one partition into blocks.
pub struct BlockEncoder {
    options: BlockOptions,
    compressor: Compressor,
    rows: RowPacker,
    pairs: PairPacker,
    columns: ColumnWriter,
    trial: Trial,
    joined: Vec<u8>,
    plain_body: Vec<u8>,
    packed_body: Vec<u8>,
    block: Vec<u8>,
}

impl BlockOptions {
    /// Suits the second-level cache.
    pub const QUICK_BLOCK_BYTES: usize = 128 << 10;

    /// The quick options for records that will be decoded and encoded again.
    pub fn draft(&self) -> Self {
        let codec = if self.codec == Codec::None { Codec::None } else { Codec::Lz4 };
        Self { codec, block_bytes: Self::QUICK_BLOCK_BYTES, hash_rows: false, ..*self }
    }

    /// About the most that encoding allocates for itself, with the codec at its usual levels.
    pub fn scratch_bytes(&self) -> usize {
        8 * self.block_bytes
    }
}

impl BlockEncoder {
    /// Bounds the scratch space that is kept for each record.
    const MIN_RECORD_BYTES: usize = 32;

    pub fn new(options: BlockOptions) -> Self {
        Self {
            options,
            compressor: Compressor::new(options.codec),
            rows: RowPacker::default(),
            pairs: PairPacker::default(),
            columns: ColumnWriter::default(),
            trial: Trial::default(),
            joined: Vec::new(),
            plain_body: Vec::new(),
            packed_body: Vec::new(),
            block: Vec::new(),
        }
    }

    pub fn block_bytes(&self) -> usize {
        self.options.block_bytes
    }

    /// How many bytes of records are worth a block, if more of their partition may follow.
    pub fn min_block_bytes(&self) -> usize {
        /// What stock's LZ4 compresses at a time.
        const STOCK_BLOCK_BYTES: usize = 32 << 10;
        /// Packing gains as much on a few records as on many, which a codec does not.
        const PACKED_BLOCK_BYTES: usize = 8 << 10;
        let packs_well = self.trial.best_ratio <= 0.7 * self.trial.plain_ratio;
        match self.options.codec {
            Codec::Zstd { .. } => self.options.block_bytes / 2,
            _ if packs_well => PACKED_BLOCK_BYTES,
            _ => STOCK_BLOCK_BYTES,
        }
    }

    /// Encodes `records`, giving each block to `emit`.
    pub fn encode<'a>(
        &mut self,
        records: impl Iterator<Item = Record<'a>>,
        mut emit: impl FnMut(&[u8], Tally) -> Result<()>,
    ) -> Result<()> {
        let block_bytes = self.options.block_bytes;
        let (mut pending, mut pending_bytes) = (Vec::with_capacity(256), 0);
        for record in records {
            let size = record.len().max(Self::MIN_RECORD_BYTES);
            if pending_bytes + size > block_bytes {
                self.encode_block(&pending, &mut emit)?;
                pending.clear();
                pending_bytes = 0;
            }
            if size > block_bytes {
                self.encode_in_pieces(record.bytes(), record.len(), &mut emit)?;
            } else {
                pending.push(record);
                pending_bytes += size;
            }
        }
        self.encode_block(&pending, &mut emit)
    }

    /// Encodes one record of `len` bytes, holding only a block of it at a time.
    pub fn encode_in_pieces(
        &mut self,
        mut record: impl Read,
        len: usize,
        mut emit: impl FnMut(&[u8], Tally) -> Result<()>,
    ) -> Result<()> {
        let mut hasher = XxHash64::with_seed(0);
        let block_bytes = self.options.block_bytes;
        for start in (0..len).step_by(block_bytes) {
            self.joined.resize(block_bytes.min(len - start), 0);
            record.read_exact(&mut self.joined)?;
            self.compress_joined()?;
            let mut tally = Tally { stock_bytes: self.plain_body.len() as u64, ..Tally::default() };
            if self.options.hash_rows {
                hasher.write(&self.joined[Record::HEADER_BYTES.saturating_sub(start)..]);
                if start + block_bytes >= len {
                    tally.add_hash(hasher.finish());
                }
            }
            frame::write(Layout::Plain, &self.plain_body, &mut self.block);
            emit(&self.block, tally)?;
        }
        Ok(())
    }

    fn encode_block(
        &mut self,
        records: &[Record],
        emit: &mut impl FnMut(&[u8], Tally) -> Result<()>,
    ) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let len = records.iter().map(Record::len).sum();
        let mut tally = Tally::default();
        if self.options.hash_rows {
            records
                .iter()
                .for_each(|row| tally.add_hash(XxHash64::oneshot(0, row.value().bytes())));
        }
        let layout = self.choose_layout(records, len)?;
        tally.stock_bytes = match self.options.codec {
            // Stock has one length for each row, not two.
            Codec::None => (len - records.len() * size_of::<u32>()) as u64,
            _ => (len as f64 * self.trial.plain_ratio) as u64,
        };
        let body = if layout == Layout::Plain { &self.plain_body } else { &self.packed_body };
        frame::write(layout, body, &mut self.block);
        emit(&self.block, tally)
    }

    /// Encodes in the layout that won the last trial, and holds a new trial when one is due.
    fn choose_layout(&mut self, records: &[Record], len: usize) -> Result<Layout> {
        let ratio = |body: &[u8]| body.len() as f64 / len as f64;
        let mut packed = if self.trial.plain_wins { None } else { self.pack(records, len)? };
        if packed.is_none() {
            self.compress_plain(records)?;
        }
        let body = if packed.is_some() { &self.packed_body } else { &self.plain_body };
        let drift = ratio(body) / self.trial.best_ratio;
        let like_last_trial = (0.8..1.25).contains(&drift) || (len < 4096 && drift < 1.25);
        if self.trial.blocks_until_next > 0 && like_last_trial && body.len() < len + 64 {
            self.trial.blocks_until_next -= 1;
            return Ok(packed.unwrap_or(Layout::Plain));
        }

        if packed.is_some() {
            self.compress_plain(records)?;
        } else {
            packed = self.pack(records, len)?;
        }
        if packed.is_some() && (self.columns.has_parts || self.rows.keeps_values_whole) {
            self.choose_nesting(records, len)?;
        }
        let plain_ratio = ratio(&self.plain_body);
        let packed_ratio = packed.map_or(f64::INFINITY, |_| ratio(&self.packed_body));
        // A tie goes to packing, since a block of a few long records says little about the next.
        let plain_wins = plain_ratio * (1.0 + TIE_MARGIN) < packed_ratio;
        let close_call = (0.97..1.03).contains(&(packed_ratio / plain_ratio));
        let blocks_until_next = match self.options.codec {
            Codec::Zstd { .. } if close_call => 3,
            Codec::Zstd { .. } => 15,
            _ => 47,
        };
        let best_ratio = plain_ratio.min(packed_ratio);
        self.trial = Trial { plain_ratio, best_ratio, plain_wins, blocks_until_next };
        Ok(packed.filter(|_| !plain_wins).unwrap_or(Layout::Plain))
    }

    /// Packs rows the other way, with their values whole or in parts, and keeps the smaller. Only
    /// the codec finds values that repeat here and there, and the zeros of a sparse array.
    fn choose_nesting(&mut self, records: &[Record], len: usize) -> Result<()> {
        let first = std::mem::take(&mut self.packed_body);
        self.rows.keeps_values_whole ^= true;
        self.pack(records, len)?;
        // On a tie, parts win: a later block may have some.
        if first.len() < self.packed_body.len() + usize::from(self.rows.keeps_values_whole) {
            self.rows.keeps_values_whole ^= true;
            self.packed_body = first;
        }
        Ok(())
    }

    fn pack(&mut self, records: &[Record], len: usize) -> Result<Option<Layout>> {
        self.columns.clear();
        let layout = match self.options.shape {
            Shape::Rows { field_count } => {
                self.rows.pack(records, field_count, &mut self.columns).then_some(Layout::Rows)
            }
            Shape::Pairs => {
                self.pairs.pack(records, &mut self.columns);
                Some(Layout::Pairs)
            }
        };
        if layout.is_some() {
            let body = &mut self.packed_body;
            body.clear();
            varint::put(body, len as u32);
            match self.options.codec {
                Codec::Zstd { .. } => {
                    self.compressor.put(&self.columns.lanes, Effort::Quick, body)?
                }
                _ => codec::put_raw(&self.columns.lanes, body),
            }
            self.compressor.put(&self.columns.bytes, Effort::Quick, body)?;
        }
        Ok(layout)
    }

    fn compress_plain(&mut self, records: &[Record]) -> Result<()> {
        self.joined.clear();
        records.iter().for_each(|record| self.joined.extend_from_slice(record.bytes()));
        self.compress_joined()
    }

    fn compress_joined(&mut self) -> Result<()> {
        self.plain_body.clear();
        self.compressor.put(&self.joined, Effort::MatchStock, &mut self.plain_body)
    }
}
