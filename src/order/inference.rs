//! Finding the fields of a composite key, from a sample of keys and of the comparator's answers.

use super::encoded::{Encoded, Encoding, Value};
use super::guess::{self, Guess, POSITIONS};
use super::pattern::STRING_TAG;
use super::{Framing, KeyView};
use crate::record::Slice;

const BYTE: Framing = Framing::Fixed(1);
const IGNORED_BYTE: Framing =
    Framing::Encoded(Encoded { is_ignored: true, ..Encoded::plain(Encoding::Bytes(1)) });

const fn decoded(encoding: Encoding) -> Framing {
    Framing::Encoded(Encoded::plain(encoding))
}

/// The longest first: the end of an int would also pass for a shorter length, and the start of a
/// double for a float.
const FRAMINGS: [Framing; 10] = [
    Framing::AfterInt,
    Framing::AfterShort,
    Framing::AfterVint,
    Framing::BeforeZero,
    decoded(Encoding::Double),
    decoded(Encoding::Float),
    decoded(Encoding::Vlong),
    decoded(Encoding::ZigZag),
    BYTE,
    IGNORED_BYTE,
];

const MAX_SLOTS: usize = 1024;
const MAX_DECODED_SLOTS: usize = 4;

/// Bounds the search, in which each field other than a byte is a branch.
const MAX_STEPS: usize = 4000;
/// Comparing this much of the pairs, byte by byte, counts as a step too.
const BYTES_PER_STEP: usize = 1024;

const MAX_KEY_BYTES: usize = 16 << 10;
/// There are more pairs than keys.
const MAX_PAIR_BYTES: usize = 2 << 10;

/// Copies of a few items: up to `LEN` drawn evenly from all that were offered, and those insisted on.
#[derive(Debug)]
struct Reservoir<T, const LEN: usize> {
    drawn: Vec<T>,
    insisted: Vec<T>,
    offered: usize,
    random: fastrand::Rng,
}

impl<T, const LEN: usize> Reservoir<T, LEN> {
    fn new() -> Self {
        let random = fastrand::Rng::with_seed(0);
        Self { drawn: Vec::new(), insisted: Vec::new(), offered: 0, random }
    }

    fn offer(&mut self, copy: impl FnOnce() -> T) {
        self.offered += 1;
        if self.random.usize(..self.offered) < LEN {
            self.drawn.push(copy());
            if self.drawn.len() > LEN {
                self.drawn.swap_remove(self.random.usize(..LEN));
            }
        }
    }

    fn items(&self) -> impl Iterator<Item = &T> {
        self.drawn.iter().chain(&self.insisted)
    }
}

/// Some keys, and some pairs of keys of which the comparator has put the first lower.
#[derive(Debug)]
pub struct KeySample {
    keys: Reservoir<Vec<u8>, 64>,
    pairs: Reservoir<[Vec<u8>; 2], 256>,
}

impl KeySample {
    pub fn new() -> Self {
        Self { keys: Reservoir::new(), pairs: Reservoir::new() }
    }

    pub fn offer_key(&mut self, key: &[u8]) {
        if key.len() <= MAX_KEY_BYTES {
            self.keys.offer(|| key.to_vec());
        }
    }

    pub fn offer_pair(&mut self, pair: [&[u8]; 2]) {
        if pair[0].len() + pair[1].len() <= MAX_PAIR_BYTES {
            self.pairs.offer(|| pair.map(Vec::from));
        }
    }

    /// Keeps a pair that a guess has got wrong.
    pub fn insist(&mut self, pair: [&[u8]; 2]) {
        if pair.iter().all(|key| key.len() <= MAX_KEY_BYTES) {
            self.keys.insisted.extend(pair.map(Vec::from));
            self.pairs.insisted.push(pair.map(Vec::from));
        }
    }

    pub fn teach(&self, guess: &mut Guess) {
        self.pairs.items().for_each(|[low, high]| guess.learn(low, high));
    }

    /// Finds slots that account for every byte of every key, and can put every pair in order. As
    /// few as possible are decoded. Only a string whose length varies is seen as one: the others
    /// compare as their bytes do.
    pub fn infer_slots(&self) -> Option<Vec<Framing>> {
        let keys: Vec<_> = self.keys.items().map(|key| key[..].into()).collect();
        let pairs: Vec<_> =
            self.pairs.items().map(|[low, high]| [low[..].into(), high[..].into()]).collect();
        let mut search = Search::default();
        keys.first()?;
        let decoded_count =
            (0..=MAX_DECODED_SLOTS).find(|&count| search.complete(&keys, &pairs, count))?;
        let slots = search.slots;
        // An order of bytes serves as well for a lone string, or for no string.
        (decoded_count > 0 || (slots.len() > 1 && slots.iter().any(|&slot| slot != BYTE)))
            .then_some(slots)
    }
}

#[derive(Default)]
struct Search {
    slots: Vec<Framing>,
    steps: usize,
}

impl Search {
    /// Adds the slots for what is left of the keys, and of the pairs that are still tied. Otherwise
    /// it leaves the slots as they are.
    fn complete(&mut self, rests: &[Slice], pairs: &[[Slice; 2]], decoded_left: usize) -> bool {
        if self.steps > MAX_STEPS {
            return false;
        }
        self.steps += 1;
        if rests.iter().all(|rest| rest.len() == rests[0].len()) {
            if bytes_can_order(pairs) {
                self.slots.resize(MAX_SLOTS.min(self.slots.len() + rests[0].len()), BYTE);
                return true;
            }
            self.steps += pairs.len() * rests[0].len() / BYTES_PER_STEP;
        }
        if self.slots.len() == POSITIONS {
            return false;
        }
        let mut byte_can_order = false;
        for framing in FRAMINGS {
            let is_decoded = matches!(framing, Framing::Encoded(_));
            if (is_decoded && decoded_left == 0) || (framing == IGNORED_BYTE && byte_can_order) {
                continue;
            }
            let after: Option<Vec<_>> = rests.iter().map(|&rest| skip(framing, rest)).collect();
            let Some(after) = after else { continue };
            let field_len = |key: usize| rests[key].len() - after[key].len();
            if !is_decoded
                && framing != BYTE
                && (1..rests.len()).all(|key| field_len(key) == field_len(0))
            {
                continue;
            }
            let Some(tied) = guess::pairs_left_tied(framing, pairs) else { continue };
            byte_can_order |= framing == BYTE;
            self.slots.push(framing);
            if self.complete(&after, &tied, decoded_left - usize::from(is_decoded)) {
                return true;
            }
            self.slots.pop();
        }
        false
    }
}

fn bytes_can_order(pairs: &[[Slice; 2]]) -> bool {
    let mut guess = Guess::of_bytes(KeyView::Bytes { skip: 0 });
    pairs.iter().for_each(|[low, high]| guess.learn(low.bytes(), high.bytes()));
    guess.best().is_some()
}

/// What follows the first field, if that fits in `bytes` and looks like one.
fn skip(framing: Framing, bytes: Slice) -> Option<Slice> {
    let is_plausible = match framing {
        // Only Spark's tuples end a string with a zero. A number has zeros of its own.
        Framing::BeforeZero => bytes.bytes().first() == Some(&STRING_TAG),
        // The bytes of a small integer would be a tiny float.
        Framing::Encoded(field) => {
            !matches!(field.read(bytes).0, Value::Real(real) if real != 0.0 && real.abs() < 1e-30)
        }
        _ => true,
    };
    let (before, len, after) = framing.measure(bytes);
    let field_len = before + len + after;
    (is_plausible && field_len <= bytes.len()).then(|| bytes.part(field_len, usize::MAX))
}
