//! Tuples. A pair is Beam's key and value; a longer tuple, or a pair inside a row, is a row.

use fresnel_model::coder::Coder;
use fresnel_model::wire;

use super::{AsElement, Element, Key, View};

/// The items of `Element` that encode a view as a row inside another. Each field is a name, a type and its place in
/// the view; `$view` is the view's name, or nothing for a tuple.
#[doc(hidden)]
#[macro_export]
macro_rules! row_field_items {
    ([$($view:ident)?] $($name:literal $type:ty => $member:tt),*) => {
        fn field_type() -> $crate::internal::FieldType {
            let fields = [$(($name, <$type as $crate::Element>::field_type())),*];
            $crate::internal::FieldType::Row($crate::internal::Schema::new(fields))
        }

        #[inline]
        fn encode_field(view: Self::View<'_>, out: &mut Vec<u8>) {
            $crate::internal::wire::Nulls::write(out, &[$(<$type as $crate::Element>::is_null(view.$member)),*]);
            $(<$type as $crate::Element>::encode_column(view.$member, out);)*
        }

        #[inline]
        fn decode_field<'a>(input: &mut &'a [u8]) -> $crate::internal::wire::Result<Self::View<'a>> {
            let nulls = $crate::internal::wire::Nulls::read(input)?;
            let mut columns = 0..;
            let mut null = || columns.next().is_some_and(|column| nulls.contains(column));
            Ok($crate::row_field_items!(@build [$($view)?]
                $($member: <$type as $crate::Element>::decode_column(input, null())?),*))
        }
    };
    (@build [] $($member:tt: $value:expr),*) => { ($($value,)*) };
    (@build [$view:ident] $($member:tt: $value:expr),*) => { $view { $($member: $value),* } };
}

/// The items of `Element` for a row that is not inside another, which has its length before it on the wire.
#[doc(hidden)]
#[macro_export]
macro_rules! row_items {
    () => {
        fn coder() -> $crate::internal::Coder {
            match Self::field_type() {
                $crate::internal::FieldType::Row(schema) => $crate::internal::Coder::Row(schema),
                _ => unreachable!("a row's field type is a row"),
            }
        }

        #[inline(always)]
        fn encode(view: Self::View<'_>, out: &mut Vec<u8>) {
            $crate::internal::wire::put_prefixed(out, |out| Self::encode_field(view, out));
        }

        #[inline(always)]
        fn decode<'a>(input: &mut &'a [u8]) -> $crate::internal::wire::Result<Self::View<'a>> {
            Self::decode_field(&mut $crate::internal::wire::bytes(input)?)
        }

        #[inline(always)]
        fn skip(input: &mut &[u8]) -> $crate::internal::wire::Result<()> {
            $crate::internal::wire::bytes(input).map(drop)
        }
    };
}

macro_rules! tuple {
    ($($name:literal $type:ident $member:tt),* { $($items:tt)* }) => {
        impl<$($type: AsElement),*> AsElement for ($($type,)*) {
            type Element = ($($type::Element,)*);

            #[inline]
            fn as_view(&self) -> View<'_, Self::Element> {
                ($(self.$member.as_view(),)*)
            }
        }

        impl<$($type: Element),*> Element for ($($type,)*) {
            type View<'a> = ($($type::View<'a>,)*);

            #[inline]
            fn from_view(view: Self::View<'_>) -> Self {
                ($($type::from_view(view.$member),)*)
            }

            row_field_items!([] $($name $type => $member),*);
            $($items)*
        }

        impl<$($type: Key),*> Key for ($($type,)*) {}
    };
}

tuple!("key" A 0, "value" B 1 {
    fn coder() -> Coder {
        Coder::kv(A::coder(), B::coder())
    }

    #[inline(always)]
    fn encode(view: Self::View<'_>, out: &mut Vec<u8>) {
        A::encode(view.0, out);
        B::encode(view.1, out);
    }

    #[inline(always)]
    fn decode<'a>(input: &mut &'a [u8]) -> wire::Result<Self::View<'a>> {
        Ok((A::decode(input)?, B::decode(input)?))
    }

    #[inline(always)]
    fn skip(input: &mut &[u8]) -> wire::Result<()> {
        A::skip(input)?;
        B::skip(input)
    }
});
tuple!("f0" A 0, "f1" B 1, "f2" C 2 { row_items!(); });
tuple!("f0" A 0, "f1" B 1, "f2" C 2, "f3" D 3 { row_items!(); });
tuple!("f0" A 0, "f1" B 1, "f2" C 2, "f3" D 3, "f4" E 4 { row_items!(); });
tuple!("f0" A 0, "f1" B 1, "f2" C 2, "f3" D 3, "f4" E 4, "f5" F 5 { row_items!(); });
