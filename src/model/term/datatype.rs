//! The XML Schema datatypes that a term names in one byte.

use serde::{Deserialize, Serialize};

macro_rules! datatypes {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub(super) enum Xsd {
            $($variant),*
        }

        impl Xsd {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            #[inline]
            pub(super) fn from_iri(iri: &str) -> Option<Self> {
                let (namespace, name) = iri.as_bytes().split_first_chunk()?;
                match name {
                    _ if namespace != b"http://www.w3.org/2001/XMLSchema#" => None,
                    $(_ if name == $name.as_bytes() => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub(super) fn iri(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!("http://www.w3.org/2001/XMLSchema#", $name)),*
                }
            }
        }
    };
}

datatypes! {
    String "string" Boolean "boolean" Decimal "decimal" Float "float" Double "double"
    DateTime "dateTime" DateTimeStamp "dateTimeStamp" Date "date" Time "time"
    Duration "duration" DayTimeDuration "dayTimeDuration"
    Integer "integer" Long "long" Int "int" Short "short" Byte "byte"
    UnsignedLong "unsignedLong" UnsignedInt "unsignedInt"
    UnsignedShort "unsignedShort" UnsignedByte "unsignedByte"
    PositiveInteger "positiveInteger" NonNegativeInteger "nonNegativeInteger"
    NegativeInteger "negativeInteger" NonPositiveInteger "nonPositiveInteger"
}

impl Xsd {
    /// `xsd:integer` and the types derived from it close the list.
    pub(super) fn is_integer(self) -> bool {
        self as u8 >= Self::Integer as u8
    }
}
