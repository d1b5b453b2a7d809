//! Stands in for `kafka` in a build without that feature, and refuses its settings.

use std::path::Path;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::serve::connect::sink::Outlet;
use crate::serve::connect::source::Inlet;
use crate::serve::connect::{Break, Session};

#[derive(Clone)]
pub(in crate::serve::connect) enum Kafka {}

impl<'de> Deserialize<'de> for Kafka {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom("this build has no Kafka; build Fyke with `--features kafka`"))
    }
}

impl Kafka {
    pub fn prepare(&mut self, _: &Path) -> Result<(), Break> {
        match *self {}
    }

    pub async fn consume(&self, _: &Inlet) -> Session {
        match *self {}
    }

    pub async fn produce(&self, _: Outlet) -> Session {
        match *self {}
    }
}
