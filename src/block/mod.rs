//! The blocks of a Spark partition: their frame, and how records are packed inside it.

mod codec;
mod columns;
mod decoder;
mod dictionary;
mod encoder;
mod frame;
mod lanes;
mod pairs;
mod rows;
pub(crate) mod varint;

pub use codec::Codec;
pub use decoder::BlockDecoder;
pub use encoder::{BlockEncoder, BlockOptions, Shape, Tally};
pub(crate) use frame::MAX_BLOCK_BYTES;
pub use frame::write_trailer;

/// Room for unpacking to write past the last value.
const SLACK_BYTES: usize = 64;

/// The first `len` bytes of a scratch buffer, which grows if it must and never shrinks.
pub(crate) fn room(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    &mut buffer[..len]
}
