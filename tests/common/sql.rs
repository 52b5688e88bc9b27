//! Values of Spark SQL, laid out as Spark lays them out. The fuzz targets use this file too.

use fastrand::Rng;

#[derive(Clone, Debug)]
pub enum Type {
    /// Of that many bytes, and from zero up to the bound.
    Number {
        width: usize,
        bound: u64,
    },
    WideDecimal,
    Noise,
    OneOfFew,
    /// A `#` stands for a hexadecimal digit, `X` for one in upper case, and `9` for a decimal one.
    Shaped(&'static str),
    Nullable(Box<Type>),
    /// With its most elements.
    Array(Box<Type>, usize),
    Map(Box<Type>, Box<Type>),
    Struct(Vec<Type>),
}

pub const UUID: Type = Type::Shaped("########-####-4###-####-############");

enum Value {
    Null,
    Fixed(u64),
    /// With the least room that it takes in a struct.
    Variable(Vec<u8>, usize),
}

impl Type {
    pub fn draw(random: &mut Rng, depth: usize) -> Self {
        let inner = |random: &mut Rng| Box::new(Self::draw(random, depth - 1));
        match random.u8(..if depth == 0 { 8 } else { 16 }) {
            0..3 => {
                let width = 1 << random.usize(..4);
                Self::Number { width, bound: u64::MAX >> random.usize(64 - 8 * width..64) }
            }
            3 => Self::WideDecimal,
            4 => Self::Noise,
            5 => Self::OneOfFew,
            6 => UUID,
            7 => Self::Shaped(
                ["2024-19-99 99:99", "XXXXXXXXXXX", "#X#X#X#X", "constant"][random.usize(..4)],
            ),
            8..10 => Self::Nullable(inner(random)),
            10..12 => Self::Array(inner(random), if depth == 1 { 70 } else { 3 }),
            12 => Self::Map(inner(random), inner(random)),
            _ => Self::Struct((0..random.usize(..4)).map(|_| *inner(random)).collect()),
        }
    }

    fn value(&self, random: &mut Rng) -> Value {
        let mut noise = |bound| (0..random.usize(..bound)).map(|_| random.u8(..)).collect();
        let bytes = match self {
            Self::WideDecimal => return Value::Variable(noise(17), 16),
            Self::Noise => noise(30),
            Self::Number { bound, .. } => return Value::Fixed(random.u64(..=*bound)),
            Self::Nullable(_) if random.u8(..4) == 0 => return Value::Null,
            Self::Nullable(inner) => return inner.value(random),
            Self::OneOfFew => ["", "iOS", "Android", "something else"][random.usize(..4)].into(),
            Self::Shaped(shape) => shape.bytes().map(|byte| character(byte, random)).collect(),
            Self::Array(element, most) => element.array(random.usize(..=*most), random),
            Self::Map(key, value) => {
                let count = random.usize(..4);
                let keys = key.array(count, random);
                [&keys.len().to_le_bytes()[..], &keys, &value.array(count, random)].concat()
            }
            Self::Struct(fields) => row(fields, random),
        };
        Value::Variable(bytes, 0)
    }

    fn array(&self, count: usize, random: &mut Rng) -> Vec<u8> {
        let values = (0..count).map(|_| match self.value(random) {
            Value::Variable(bytes, _) => Value::Variable(bytes, 0),
            other => other,
        });
        lay_out(count.to_le_bytes().into(), values.collect(), self.element_bytes())
    }

    fn element_bytes(&self) -> usize {
        match self {
            Self::Number { width, .. } => *width,
            Self::Nullable(inner) => inner.element_bytes(),
            _ => 8,
        }
    }
}

fn character(shape: u8, random: &mut Rng) -> u8 {
    match shape {
        b'#' => random.digit(16) as u8,
        b'X' => random.digit(16).to_ascii_uppercase() as u8,
        b'9' => random.digit(10) as u8,
        other => other,
    }
}

pub fn row(fields: &[Type], random: &mut Rng) -> Vec<u8> {
    lay_out(Vec::new(), fields.iter().map(|field| field.value(random)).collect(), 8)
}

/// Appends null bits, slots and a tail.
fn lay_out(mut out: Vec<u8>, values: Vec<Value>, slot_bytes: usize) -> Vec<u8> {
    let nulls_start = out.len();
    let slots_start = nulls_start + values.len().div_ceil(64) * 8;
    out.resize((slots_start + values.len() * slot_bytes).next_multiple_of(8), 0);
    for (index, value) in values.into_iter().enumerate() {
        let slot = match value {
            Value::Null => {
                out[nulls_start + index / 8] |= 1 << (index % 8);
                0
            }
            Value::Fixed(number) => number,
            Value::Variable(bytes, least_bytes) => {
                let offset = out.len();
                out.extend(&bytes);
                out.resize(offset + bytes.len().next_multiple_of(8).max(least_bytes), 0);
                (offset as u64) << 32 | bytes.len() as u64
            }
        };
        out[slots_start + index * slot_bytes..][..slot_bytes]
            .copy_from_slice(&slot.to_le_bytes()[..slot_bytes]);
    }
    out
}
