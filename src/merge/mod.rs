//! Merging sorted runs: by partition alone, which joins bytes, or by key.

mod code;
mod cursor;
mod join;
mod loser_tree;
mod output;
mod plan;
mod repack;

pub use cursor::Cursor;
pub use join::{Piece, PieceSink, PieceWriter, Run, StoredRun, join};
pub use loser_tree::Merger;
pub(crate) use output::Output;
pub use output::PartitionSink;
pub use plan::plan;
pub use repack::Repacker;
