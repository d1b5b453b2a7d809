//! The Parquet schema of a segment: a row for each record.

use std::sync::{Arc, LazyLock};

use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;

const MESSAGE: &str = "message record {
    required binary kind (STRING);
    required int64 sequence;
    required binary name (STRING);
    optional binary given_name (STRING);
    required binary stream (STRING);
    required int64 start_time (TIMESTAMP(MICROS,true));
    required int64 end_time (TIMESTAMP(MICROS,true));
    required int32 digest;
    required group triples (LIST) {
        repeated group list {
            required group element {
                required binary subject (STRING);
                required binary predicate (STRING);
                required binary object (STRING);
                required binary type (STRING);
                required boolean inferred;
            }
        }
    }
    required group took (LIST) {
        repeated group list {
            required group element {
                required binary step (STRING);
                required binary event (STRING);
            }
        }
    }
}";

/// The leaves of the schema, in its order.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Kind,
    Sequence,
    Name,
    GivenName,
    Stream,
    Start,
    End,
    Digest,
    Subject,
    Predicate,
    Object,
    Type,
    Inferred,
    Step,
    Taken,
}

pub(super) static SCHEMA: LazyLock<SchemaDescriptor> = LazyLock::new(|| {
    SchemaDescriptor::new(Arc::new(parse_message_type(MESSAGE).expect("the schema is well formed")))
});

/// For the file, and for the columns that are not texts.
pub(super) static PROPERTIES: LazyLock<WriterPropertiesPtr> = LazyLock::new(|| {
    let path = |column: Column| SCHEMA.column(column as usize).path().clone();
    let mut properties = WriterProperties::builder()
        .set_created_by("fyke".into())
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false);
    // Fyke prunes by the catalog; the statistics are for other readers.
    for column in [Column::Sequence, Column::Start, Column::End] {
        properties = properties
            .set_column_encoding(path(column), Encoding::DELTA_BINARY_PACKED)
            .set_column_statistics_enabled(path(column), EnabledStatistics::Chunk);
    }
    Arc::new(properties.build())
});
