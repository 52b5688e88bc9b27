//! The engine of Ferberite, a native shuffle for Apache Spark and Hadoop MapReduce.
//!
//! ```text
//! records → pages → pointer array → sort → encoded run → (spill) → merge → output
//! ```
//!
//! The engine opens no file and starts no thread: the host supplies streams, and a [`Budget`]
//! bounds the memory. Only the `jni` module knows the JVM.
//!
//! [`Budget`]: memory::Budget

mod error;
pub mod format;
mod jni;
mod key_sorter;
pub mod memory;
pub mod merge;
mod partition_writer;
pub mod sort;

pub use error::{Error, Result};
pub use key_sorter::{KeySorter, SealedRun};
pub use merge::PartitionSink;
pub use partition_writer::{PartitionWriter, SpillStore, WriterOptions};
