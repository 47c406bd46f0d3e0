//! Values that may be absent.

use fresnel_model::coder::Coder;
use fresnel_model::schema::FieldType;
use fresnel_model::wire;

use super::{AsElement, Element, Key, View};

impl<T: AsElement> AsElement for Option<T> {
    type Element = Option<T::Element>;

    #[inline]
    fn as_view(&self) -> View<'_, Self::Element> {
        self.as_ref().map(T::as_view)
    }
}

impl<T: Element> Element for Option<T> {
    type View<'a> = Option<T::View<'a>>;

    fn from_view(view: Self::View<'_>) -> Self {
        view.map(T::from_view)
    }

    fn coder() -> Coder {
        Coder::Nullable(T::coder().into())
    }

    #[inline(always)]
    fn encode(view: Self::View<'_>, out: &mut Vec<u8>) {
        out.push(view.is_some().into());
        view.into_iter().for_each(|value| T::encode(value, out));
    }

    #[inline(always)]
    fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<Self::View<'a>> {
        wire::bool(input)?.then(|| T::decode(input)).transpose()
    }

    #[inline(always)]
    fn skip(input: &mut &[u8]) -> wire::Result<()> {
        if wire::bool(input)? { T::skip(input) } else { Ok(()) }
    }

    fn field_type() -> FieldType {
        FieldType::Nullable(T::field_type().into())
    }

    fn encode_field(view: Self::View<'_>, out: &mut Vec<u8>) {
        out.push(view.is_some().into());
        Self::encode_column(view, out);
    }

    fn decode_field<'a>(input: &mut &'a [u8]) -> wire::Result<Self::View<'a>> {
        let null = !wire::bool(input)?;
        Self::decode_column(input, null)
    }

    #[inline]
    fn is_null(view: Self::View<'_>) -> bool {
        view.is_none()
    }

    #[inline]
    fn encode_column(view: Self::View<'_>, out: &mut Vec<u8>) {
        view.into_iter().for_each(|value| T::encode_field(value, out));
    }

    #[inline]
    fn decode_column<'a>(input: &mut &'a [u8], null: bool) -> wire::Result<Self::View<'a>> {
        (!null).then(|| T::decode_field(input)).transpose()
    }
}

impl<T: Key> Key for Option<T> {}
