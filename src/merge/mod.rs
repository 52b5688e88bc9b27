//! Merging sorted runs: by partition alone, which joins bytes, or by key.

mod cursor;
mod join;
mod loser_tree;
mod repack;

pub use cursor::Cursor;
pub use join::{Piece, PieceSink, PieceWriter, Run, StoredRun, join};
pub use loser_tree::Merger;
pub use repack::Repacker;
