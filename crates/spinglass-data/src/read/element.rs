//! The types of number in binary files.

/// How wide a number is, and how to read a run of them.
#[derive(Clone, Copy)]
pub struct Element {
    pub size: usize,
    pub decode: fn(&[u8], &mut [f64]),
}

#[derive(Clone, Copy)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
}

impl Element {
    pub fn new(class: Class, size: u64, is_big_endian: bool) -> Option<Self> {
        macro_rules! of {
            ($type:ty) => {
                of!($type, |number| number as f64)
            };
            ($type:ty, $widen:expr) => {
                match is_big_endian {
                    true => |from, to| decode(from, to, <$type>::from_be_bytes, $widen),
                    false => |from, to| decode(from, to, <$type>::from_le_bytes, $widen),
                }
            };
        }
        let decode: fn(&[u8], &mut [f64]) = match (class, size) {
            (Class::Unsigned, 1) => of!(u8),
            (Class::Unsigned, 2) => of!(u16),
            (Class::Unsigned, 4) => of!(u32),
            (Class::Unsigned, 8) => of!(u64),
            (Class::Signed, 1) => of!(i8),
            (Class::Signed, 2) => of!(i16),
            (Class::Signed, 4) => of!(i32),
            (Class::Signed, 8) => of!(i64),
            (Class::Float, 2) => of!(npyz::half::f16, f64::from),
            (Class::Float, 4) => of!(f32, f64::from),
            (Class::Float, 8) => of!(f64, f64::from),
            _ => return None,
        };
        Some(Self { size: size as usize, decode })
    }
}

fn decode<const N: usize, T>(
    from: &[u8],
    to: &mut [f64],
    read: impl Fn([u8; N]) -> T,
    widen: impl Fn(T) -> f64,
) {
    to.iter_mut().zip(from.as_chunks().0).for_each(|(to, &bytes)| *to = widen(read(bytes)));
}
