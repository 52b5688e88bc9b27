//! Byte layouts: records as the hosts pass them, and the blocks of a Spark partition.

mod block;
mod codec;
mod columns;
mod decoder;
mod dictionary;
mod encoder;
mod lanes;
mod record;
mod rows;
mod varint;

pub use block::write_trailer;
pub(crate) use block::MAX_BLOCK_BYTES;
pub use codec::Codec;
pub use decoder::BlockDecoder;
pub use encoder::{BlockEncoder, BlockOptions, Shape, Tally};
pub use record::{Field, Record};
