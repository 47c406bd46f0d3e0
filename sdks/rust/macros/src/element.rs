//! The code behind `derive(Element)` and `derive(Key)`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DataStruct, DeriveInput, Error, Fields, FieldsNamed};

pub fn element(input: &DeriveInput) -> syn::Result<TokenStream> {
    if !input.generics.params.is_empty() {
        let message = "an element owns its data and has no type parameters; functions borrow it through its view";
        return Err(Error::new_spanned(&input.generics, message));
    }
    match &input.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => {
            Ok(row(input, fields))
        }
        Data::Enum(choices) if choices.variants.iter().all(|variant| variant.fields.is_empty()) => {
            Ok(choice(input, choices))
        }
        _ => Err(Error::new_spanned(
            &input.ident,
            "only a struct with named fields or an enum without fields can derive Element; \
             any other serde type fits in `fresnel::Serde`",
        )),
    }
}

pub fn key(input: &DeriveInput) -> TokenStream {
    let name = &input.ident;
    let fields = if let Data::Struct(data) = &input.data { Vec::from_iter(&data.fields) } else { Vec::new() };
    let types = fields.iter().map(|field| &field.ty);
    quote!(impl ::fresnel::Key for #name where #(#types: ::fresnel::Key),* {})
}

fn row(input: &DeriveInput, fields: &FieldsNamed) -> TokenStream {
    let (name, visibility) = (&input.ident, &input.vis);
    let view = format_ident!("{name}View");
    let doc = format!("A borrowed [`{name}`].");
    let members: Vec<_> = fields.named.iter().filter_map(|field| field.ident.as_ref()).collect();
    let labels = members.iter().map(|member| member.unraw().to_string());
    let types: Vec<_> = fields.named.iter().map(|field| &field.ty).collect();
    let visibilities = fields.named.iter().map(|field| &field.vis);
    let as_element = quote! {
        type Element = #name;

        #[inline]
        fn as_view(&self) -> #view<'_> {
            #view { #(#members: ::fresnel::AsElement::as_view(&self.#members)),* }
        }
    };
    quote! {
        #[doc = #doc]
        #[derive(Clone, Copy)]
        #[allow(missing_docs)]
        #visibility struct #view<'a> {
            #(#visibilities #members: ::fresnel::View<'a, #types>),*
        }

        impl ::fresnel::AsElement for #name { #as_element }
        impl ::fresnel::AsElement for #view<'_> { #as_element }

        impl ::fresnel::Element for #name {
            type View<'a> = #view<'a>;

            fn from_view(view: #view<'_>) -> Self {
                Self { #(#members: <#types as ::fresnel::Element>::from_view(view.#members)),* }
            }

            ::fresnel::row_items!();
            ::fresnel::row_field_items!([#view] #(#labels #types => #members),*);
        }
    }
}

/// An enum travels as the name of its variant, so that reordering the variants changes nothing.
fn choice(input: &DeriveInput, choices: &DataEnum) -> TokenStream {
    let name = &input.ident;
    let variants: Vec<_> = choices.variants.iter().map(|variant| &variant.ident).collect();
    let labels: Vec<_> = variants.iter().map(|variant| variant.unraw().to_string()).collect();
    quote! {
        impl ::fresnel::AsElement for #name {
            type Element = Self;

            #[inline]
            fn as_view(&self) -> Self {
                *self
            }
        }

        impl ::fresnel::Element for #name {
            type View<'a> = Self;

            fn from_view(view: Self) -> Self {
                view
            }

            fn coder() -> ::fresnel::internal::Coder {
                ::fresnel::internal::Coder::String
            }

            fn field_type() -> ::fresnel::internal::FieldType {
                ::fresnel::internal::FieldType::String
            }

            fn encode(view: Self, out: &mut ::std::vec::Vec<u8>) {
                let label: &str = match view { #(Self::#variants => #labels),* };
                ::fresnel::internal::wire::put_bytes(out, label.as_bytes());
            }

            fn decode(input: &mut &[u8]) -> ::fresnel::internal::wire::Result<Self> {
                match ::fresnel::internal::wire::string(input)? {
                    #(#labels => Ok(Self::#variants),)*
                    _ => Err(::fresnel::internal::wire::DecodeError::Mismatch),
                }
            }
        }
    }
}
