//! Merging sorted runs.

mod join;

pub use join::{Piece, PieceSink, PieceWriter, Run, StoredRun, join};
