//! Byte layouts: records as the hosts pass them, the blocks of a Spark partition, and Hadoop's IFile.

mod block;
mod codec;
mod columns;
mod decoder;
mod dictionary;
mod encoder;
pub mod ifile;
mod key_list;
mod lanes;
mod pairs;
mod record;
mod rows;
mod varint;

pub(crate) use block::MAX_BLOCK_BYTES;
pub use block::write_trailer;
pub use codec::Codec;
pub use decoder::BlockDecoder;
pub use encoder::{BlockEncoder, BlockOptions, Shape, Tally};
pub use key_list::write_key;
pub use record::{Field, Record};

/// The first `len` bytes of a scratch buffer, which grows if it must and never shrinks.
pub(crate) fn room(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    &mut buffer[..len]
}
