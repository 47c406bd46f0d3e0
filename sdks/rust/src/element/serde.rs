//! Any serde type as an element.

use std::borrow::Cow;

use fresnel_model::coder::Coder;
use fresnel_model::schema::FieldType;
use fresnel_model::wire;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AsElement, Element};

/// Makes an element of any serde type, such as a map or an enum with fields. It travels as CBOR, which is slower than
/// a derived element and has no schema.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Serde<T>(pub T);

/// The view of a [`Serde`], decoded only if it is asked for.
pub struct SerdeView<'a, T>(Result<&'a T, &'a [u8]>);

impl<T> Clone for SerdeView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for SerdeView<'_, T> {}

impl<'a, T: DeserializeOwned + Clone> SerdeView<'a, T> {
    /// The value.
    ///
    /// # Panics
    /// If the type cannot deserialize what it serialized.
    pub fn get(self) -> Cow<'a, T> {
        self.0.map_or_else(
            |bytes| {
                Cow::Owned(ciborium::from_reader(bytes).unwrap_or_else(|error| fail::<T, _>("deserialize", &error)))
            },
            Cow::Borrowed,
        )
    }
}

fn fail<T, R>(action: &str, error: &dyn std::fmt::Display) -> R {
    panic!("cannot {action} a {}: {error}", std::any::type_name::<T>())
}

impl<T: Serialize + DeserializeOwned + Clone + 'static> AsElement for SerdeView<'_, T> {
    type Element = Serde<T>;

    fn as_view(&self) -> SerdeView<'_, T> {
        *self
    }
}

impl<T: Serialize + DeserializeOwned + Clone + 'static> AsElement for Serde<T> {
    type Element = Self;

    fn as_view(&self) -> SerdeView<'_, T> {
        SerdeView(Ok(&self.0))
    }
}

impl<T: Serialize + DeserializeOwned + Clone + 'static> Element for Serde<T> {
    type View<'a> = SerdeView<'a, T>;

    fn from_view(view: SerdeView<'_, T>) -> Self {
        Self(view.get().into_owned())
    }

    fn coder() -> Coder {
        Coder::Bytes
    }

    fn encode(view: SerdeView<'_, T>, out: &mut Vec<u8>) {
        match view.0 {
            Ok(value) => wire::put_prefixed(out, |out| {
                ciborium::into_writer(value, out).unwrap_or_else(|error| fail::<T, _>("serialize", &error));
            }),
            Err(bytes) => wire::put_bytes(out, bytes),
        }
    }

    fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<SerdeView<'a, T>> {
        Ok(SerdeView(Err(wire::bytes(input)?)))
    }

    fn field_type() -> FieldType {
        FieldType::Bytes
    }
}
