//! A term in two machine words. This is the crate's only unsafe code.
//!
//! As an `enum`, a term is copied, compared and dropped through a branch on its variant and a look
//! at its text's header, and is passed in memory. Two integers stay in registers, and one bit tells
//! whether there is anything to count.
#![allow(unsafe_code, reason = "it saves 13% of a run's instructions on the plain sequence")]

use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use arcstr::ArcStr;

use super::repr::{Borrowed, Kind, Owned, Repr};
use super::{Xsd, mix};
use crate::model::{Duration, Time, Triple};

/// The lowest bit of a head: the body holds a share in what it points to.
const COUNTED: u64 = 1;

/// The next seven bits are the form.
mod form {
    pub const BOOLEAN: u8 = 1;
    pub const INTEGER: u8 = 2;
    pub const DECIMAL: u8 = 3;
    pub const DATE_TIME: u8 = 4;
    pub const DURATION: u8 = 5;
    /// From here on the body is a pointer.
    pub const TRIPLE: u8 = 6;
    /// From here on it points to text.
    pub const IRI: u8 = 7;
    pub const BLANK: u8 = 8;
    pub const STRING: u8 = 9;
    pub const TAGGED: u8 = 10;
    pub const TYPED: u8 = 11;
    /// The first of one for each datatype.
    pub const XSD: u8 = 12;
}

/// Stands for a missing zone, which no offset can be.
const NO_OFFSET: i16 = i16::MIN;

/// If the form is a text's, `body` is from [`ArcStr::into_raw`], and the text is either counted or
/// leaked. If it is a triple's, `body` is from [`Arc::into_raw`] and counted. Nothing else is counted.
pub(super) struct Packed {
    /// The upper 56 bits are a pointer's hash, or the spelling of an inline value.
    head: NonZeroU64,
    body: u64,
}

impl Kind {
    #[inline(always)]
    fn form(self) -> u8 {
        match self {
            Self::Iri => form::IRI,
            Self::Blank => form::BLANK,
            Self::String => form::STRING,
            Self::Tagged => form::TAGGED,
            Self::Typed => form::TYPED,
            Self::Xsd(datatype) => form::XSD + datatype as u8,
        }
    }
}

impl Packed {
    #[inline(always)]
    fn from_parts(form: u8, upper: u64, body: u64) -> Self {
        let head = upper << 8 | u64::from(form) << 1 | u64::from(form >= form::TRIPLE);
        Self { head: NonZeroU64::new(head).unwrap_or(NonZeroU64::MAX), body }
    }

    /// `hash` is asked only of a text.
    #[inline(always)]
    pub fn new(repr: Owned, hash: impl FnOnce(&str) -> u64) -> Self {
        let (form, upper, body) = match repr {
            Repr::Text { kind, text } => {
                let hash = hash(&text);
                (kind.form(), hash, ArcStr::into_raw(text).as_ptr().expose_provenance() as u64)
            }
            Repr::Boolean(value) => (form::BOOLEAN, 0, value.into()),
            Repr::Integer(value) => (form::INTEGER, 0, value as u64),
            Repr::Decimal { digits, decimals } => (form::DECIMAL, decimals.into(), digits as u64),
            Repr::DateTime { local, offset, decimals } => {
                let zone = u64::from(offset.unwrap_or(NO_OFFSET) as u16);
                (form::DATE_TIME, zone << 8 | u64::from(decimals), local.0 as u64)
            }
            Repr::Duration(value) => (form::DURATION, 0, value.0 as u64),
            Repr::Triple(triple) => {
                (form::TRIPLE, triple.digest(), Arc::into_raw(triple).expose_provenance() as u64)
            }
        };
        Self::from_parts(form, upper, body)
    }

    #[inline(always)]
    pub fn unpack(&self) -> Borrowed<'_> {
        let (upper, value) = (self.head.get() >> 8, self.body as i64);
        let kind = match self.form() {
            form::BOOLEAN => return Repr::Boolean(value != 0),
            form::INTEGER => return Repr::Integer(value),
            form::DECIMAL => return Repr::Decimal { digits: value, decimals: upper as u8 },
            form::DATE_TIME => {
                let offset = Some((upper >> 8) as i16).filter(|&offset| offset != NO_OFFSET);
                return Repr::DateTime { local: Time(value), offset, decimals: upper as u8 };
            }
            form::DURATION => return Repr::Duration(Duration(value)),
            // SAFETY: this term's share keeps the triple alive.
            form::TRIPLE => return Repr::Triple(unsafe { &*pointer(self.body) }),
            form::IRI => Kind::Iri,
            form::BLANK => Kind::Blank,
            form::STRING => Kind::String,
            form::TAGGED => Kind::Tagged,
            form::TYPED => Kind::Typed,
            xsd => Kind::Xsd(Xsd::ALL[usize::from(xsd.wrapping_sub(form::XSD)) % Xsd::ALL.len()]),
        };
        Repr::Text { kind, text: self.text().unwrap_or_default() }
    }

    #[inline(always)]
    fn form(&self) -> u8 {
        self.head.get() as u8 >> 1
    }

    #[inline(always)]
    fn is_counted(&self) -> bool {
        self.head.get() & COUNTED != 0
    }

    #[inline(always)]
    pub fn is(&self, kind: Kind) -> bool {
        self.form() == kind.form()
    }

    #[inline(always)]
    pub fn integer(&self) -> Option<i64> {
        (self.form() == form::INTEGER).then_some(self.body as i64)
    }

    #[inline(always)]
    pub fn text(&self) -> Option<&str> {
        // SAFETY: the text is leaked, or this term's share keeps it alive and in place.
        (self.form() >= form::IRI).then(|| unsafe { &*ptr::from_ref(lend(self.body).as_str()) })
    }

    /// A copy of a text that is never freed, and so never counted. Any other term is just cloned.
    pub fn leaked(&self) -> Self {
        let Some(text) = self.text() else { return self.clone() };
        let body = ArcStr::into_raw(text.into()).as_ptr().expose_provenance() as u64;
        Self { head: NonZeroU64::new(self.head.get() & !COUNTED).unwrap_or(self.head), body }
    }

    /// Where a [leaked](Self::leaked) text is.
    #[inline]
    pub fn leaked_address(&self) -> Option<u64> {
        (self.form() >= form::IRI && !self.is_counted()).then_some(self.body)
    }

    /// Hash tables read both ends of a hash, so the form is turned to the middle.
    #[inline(always)]
    pub fn digest(&self) -> u64 {
        match self.form() >= form::TRIPLE {
            true => (self.head.get() | COUNTED).rotate_left(40),
            false => mix(self.head.get(), self.body),
        }
    }

    /// A byte of a text's hash, which is quicker to get than a digest.
    #[inline(always)]
    pub fn tag(&self) -> u8 {
        (self.head.get() >> 56) as u8
    }

    /// For terms with the same head and different bodies.
    #[inline(never)]
    extern "C" fn points_to_equal(&self, other: &Self) -> bool {
        match self.text() {
            Some(text) => other.text() == Some(text),
            None => self.unpack() == other.unpack(),
        }
    }
}

#[inline(always)]
fn pointer<T>(body: u64) -> *const T {
    ptr::with_exposed_provenance(body as usize)
}

/// # Safety
/// `body` must be that of a text that is still alive.
#[inline(always)]
unsafe fn lend(body: u64) -> ManuallyDrop<ArcStr> {
    ManuallyDrop::new(unsafe {
        ArcStr::from_raw(NonNull::new_unchecked(pointer::<()>(body).cast_mut()))
    })
}

// With the C convention these two cannot unwind, which spares every caller its clean-up code.

/// # Safety
/// The parts must be those of a counted term.
#[inline(never)]
unsafe extern "C" fn add_share(form: u8, body: u64) {
    match form {
        form::TRIPLE => unsafe { Arc::<Triple>::increment_strong_count(pointer(body)) },
        _ => std::mem::forget(ArcStr::clone(&*unsafe { lend(body) })),
    }
}

/// # Safety
/// The parts must be those of a counted term, which is not used again.
#[inline(never)]
unsafe extern "C" fn drop_share(form: u8, body: u64) {
    match form {
        form::TRIPLE => unsafe { Arc::<Triple>::decrement_strong_count(pointer(body)) },
        _ => drop(ManuallyDrop::into_inner(unsafe { lend(body) })),
    }
}

impl Clone for Packed {
    #[inline(always)]
    fn clone(&self) -> Self {
        if self.is_counted() {
            // SAFETY: it is counted.
            unsafe { add_share(self.form(), self.body) }
        }
        Self { head: self.head, body: self.body }
    }
}

impl Drop for Packed {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_counted() {
            // SAFETY: it is counted, and this is its end.
            unsafe { drop_share(self.form(), self.body) }
        }
    }
}

impl PartialEq for Packed {
    /// The innermost loop of every join: most terms differ by hash or are the same by address.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.head.get() ^ other.head.get() <= COUNTED
            && (self.body == other.body
                || self.form() >= form::TRIPLE && self.points_to_equal(other))
    }
}

impl Eq for Packed {}

// A body is an integer, so the compiler cannot see that these are what it may point to.
const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<Owned>();
};
