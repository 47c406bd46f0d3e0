//! The data plane: shuffle, grouping, watermarks and bundles.
