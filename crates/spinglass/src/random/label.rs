//! What is folded into a key: the name of a stream, or an index.

/// Tells apart the streams that come from one [`Key`](crate::Key).
///
/// Use an integer for a true index, such as an epoch or a row, and otherwise an enum from
/// [`streams!`](crate::streams).
pub trait Label: Copy {
    /// Labels with the same number give the same stream.
    fn number(self) -> u64;

    /// The label `n` places on, for a last stream that takes all the numbers from its own up.
    fn nth(self, n: usize) -> u64 {
        self.number() + n as u64
    }
}

macro_rules! integer_labels {
    ($($integer:ty),+) => {
        $(impl Label for $integer {
            #[inline]
            fn number(self) -> u64 {
                self as u64
            }
        })+
    };
}

// A bare literal is an i32.
integer_labels!(u64, usize, u32, i32);

/// Declares an enum of named random streams, for [`Key::fold`](crate::Key::fold).
///
/// The numbers decide what a seed gives, so each is written out and should never change.
///
/// ```
/// use spinglass::{Key, streams};
///
/// streams! { enum Stream { Weights = 0, Training = 1 } }
///
/// let key = Key::new(7);
/// assert_eq!(key.fold(Stream::Training), key.fold(1));
/// assert_ne!(key.fold(Stream::Training), key.fold(Stream::Weights));
/// ```
#[macro_export]
macro_rules! streams {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident {
            $($(#[$own:meta])* $stream:ident = $number:literal),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($(#[$own])* $stream = $number),+
        }

        impl $crate::Label for $name {
            fn number(self) -> u64 {
                self as u64
            }
        }
    };
}
