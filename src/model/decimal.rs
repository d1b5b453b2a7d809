//! Products and quotients of decimals, cut off after 18 places.
//!
//! `oxsdatatypes` reports an overflow for a product with more places, and for many quotients whose
//! divisor has a fraction. XPath allows that only when the whole part is too large.

use oxsdatatypes::Decimal;

const PLACES: u32 = 18;
const ONE: i128 = 10_i128.pow(PLACES);

#[inline]
pub(super) fn multiply(a: Decimal, b: Decimal) -> Option<Decimal> {
    a.checked_mul(b).or_else(|| on_digits(a, b, long_product))
}

#[inline]
pub(super) fn divide(a: Decimal, b: Decimal) -> Option<Decimal> {
    a.checked_div(b).or_else(|| on_digits(a, b, long_quotient))
}

/// Computes with the two numbers as counts of their last place.
fn on_digits(a: Decimal, b: Decimal, compute: fn(i128, i128) -> Option<i128>) -> Option<Decimal> {
    let [a, b] = [a, b].map(|number| i128::from_be_bytes(number.to_be_bytes()));
    Some(Decimal::from_be_bytes(compute(a, b)?.to_be_bytes()))
}

fn long_product(a: i128, b: i128) -> Option<i128> {
    let (whole, fraction) = (a / ONE, a % ONE);
    let of_fraction = fraction * (b / ONE) + fraction * (b % ONE) / ONE;
    whole.checked_mul(b)?.checked_add(of_fraction)
}

fn long_quotient(a: i128, b: i128) -> Option<i128> {
    let (mut quotient, mut rest) = (a.checked_div(b)?, a % b);
    for _ in 0..PLACES {
        rest = rest.checked_mul(10)?;
        quotient = quotient.checked_mul(10)?.checked_add(rest / b)?;
        rest %= b;
    }
    Some(quotient)
}
