//! The compact form of state: for snapshots, sorting, and what crosses the network.

use std::convert::Infallible;

use serde::Serialize;

pub(crate) type DecodeError = postcard::DeserializerError<postcard::UnexpectedEnd, Infallible>;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    append(value, &mut bytes);
    bytes
}

#[inline]
pub(crate) fn append(value: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::to_extend(value, bytes).expect("every sequence in the state knows its length");
}
