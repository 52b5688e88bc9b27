//! The frame of a block. A partition is blocks, end to end, and then a trailer.
//!
//! ```text
//! | 0xE0 + version | layout | body length: varint | body | CRC-32 of all before: u32 LE |
//!
//! Plain:    | section: any piece of the stream of records |
//! Rows:     | decoded length: varint | section: lanes | section: bytes |
//! Pairs:    the same
//! Trailer:  | the partition's length up to here, modulo 2^32: varint | next partition: varint |
//! ```
//!
//! Blocks share no state, so runs are joined by copying. To a stock Spark reader the first bytes
//! are a negative row length other than -1, which fails at once. The trailer shows a cut between
//! blocks. By naming the map's next partition that has data, it also shows a cut between
//! partitions that were fetched as one stream.

use super::varint;
use crate::error::ensure;
use crate::{Error, Result};

const MAGIC: u8 = 0xe0;
const VERSION_MASK: u8 = 0x0f;
const VERSION: u8 = 2;
const CRC_BYTES: usize = 4;
pub const MAX_HEADER_BYTES: usize = 7;

/// The limit on a block's stored size and on its decoded size.
pub const MAX_BLOCK_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Trailer = 0,
    Plain = 1,
    Rows = 2,
    Pairs = 3,
}

/// Replaces `out` with a block.
pub fn write(layout: Layout, body: &[u8], out: &mut Vec<u8>) {
    out.clear();
    out.extend([MAGIC | VERSION, layout as u8]);
    varint::put(out, body.len() as u32);
    out.extend_from_slice(body);
    out.extend(crc32fast::hash(out).to_le_bytes());
}

/// Replaces `out` with the trailer for a partition that has `len_bytes` of blocks.
pub fn write_trailer(len_bytes: u64, next_partition: Option<u32>, out: &mut Vec<u8>) {
    let mut body = Vec::new();
    varint::put(&mut body, len_bytes as u32);
    // Zero can follow no partition, so it stands for none.
    varint::put(&mut body, next_partition.unwrap_or(0));
    write(Layout::Trailer, &body, out);
}

/// The partition's length and the next partition, from a trailer's body.
pub fn read_trailer(mut body: &[u8]) -> Result<(u32, Option<u32>)> {
    Ok((varint::take(&mut body)?, Some(varint::take(&mut body)?).filter(|&next| next != 0)))
}

/// The length of the block that starts `bytes`, from its header alone.
pub fn framed_len(bytes: &[u8]) -> Result<usize> {
    let mut rest = bytes;
    let first = varint::take_bytes(&mut rest, 2)?[0];
    ensure!(first & !VERSION_MASK == MAGIC, Corrupt, "not a Ferberite block");
    let version = first & VERSION_MASK;
    ensure!(
        version == VERSION,
        Corrupt,
        "block format {version}, but Ferberite {} reads format {VERSION}",
        env!("CARGO_PKG_VERSION")
    );
    let body_len = varint::take(&mut rest)? as usize;
    ensure!(body_len <= MAX_BLOCK_BYTES, Corrupt, "a length of {body_len} bytes is over the limit");
    Ok(bytes.len() - rest.len() + body_len + CRC_BYTES)
}

/// Checks a block of [`framed_len`] bytes, and returns its layout and body.
pub fn open(block: &[u8]) -> Result<(Layout, &[u8])> {
    let (checked, stored) = block.split_last_chunk().expect("a frame ends with a CRC");
    let (stored, computed) = (u32::from_le_bytes(*stored), crc32fast::hash(checked));
    ensure!(stored == computed, Corrupt, "CRC-32 is {computed:08x}, but {stored:08x} was stored");
    let layout = match checked[1] {
        0 => Layout::Trailer,
        1 => Layout::Plain,
        2 => Layout::Rows,
        3 => Layout::Pairs,
        other => return Err(Error::Corrupt(format!("unknown layout {other}"))),
    };
    let mut body = &checked[2..];
    varint::take(&mut body)?;
    Ok((layout, body))
}
