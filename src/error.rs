use std::io;

/// Why an operation failed. Messages give sizes and offsets, never the contents of a record.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of the host's streams failed.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// Stored or fetched bytes are damaged.
    #[error("{0}")]
    Corrupt(String),

    /// Nothing was lost: raise the limit or spill, then repeat the call.
    #[error("the memory budget is {short_bytes} bytes short")]
    OverBudget { short_bytes: usize },

    /// The operating system refused memory that the budget allowed.
    #[error("cannot map {bytes} bytes of native memory: {source}")]
    OutOfMemory { bytes: usize, source: io::Error },

    /// The caller broke a contract.
    #[error("{0}")]
    Misuse(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns an error of the given variant, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $variant:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::$variant(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
