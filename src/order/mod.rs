//! The orders of keys that the engine can evaluate, each as the digits that a key stands for, and
//! how it finds one that agrees with a comparator.

mod encoded;
mod fields;
mod guess;
mod guesser;
mod inference;
mod judge;
mod key_order;
mod ordered;
mod pattern;
mod row_key;

pub use encoded::{Encoded, Encoding, TextColumn};
pub use fields::Framing;
pub use guess::Hint;
pub use guesser::{Guesser, Ordering, Ties};
pub use judge::{Judge, KeyPairs};
pub use key_order::{Digit, KeyOrder, KeyView, Viewed};
pub use pattern::KeyPattern;
pub use row_key::{KeyColumn, RowKey, SqlType};
