//! Byte layouts: records as the hosts pass them, the blocks of a Spark partition, and Hadoop's IFile.

mod block;
mod codec;
mod columns;
mod decoder;
mod dictionary;
mod encoder;
pub mod ifile;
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
pub use record::{Field, Record};
