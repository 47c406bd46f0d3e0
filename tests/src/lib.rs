//! Tests of the whole product. They are all in `tests/product`, and run the pipelines of `pipelines/`.
