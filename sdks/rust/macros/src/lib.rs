//! The attribute and derives of Fresnel's Rust SDK. Use them through the `fresnel` crate.

mod element;

use proc_macro::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, ItemFn, parse_macro_input};

/// Marks the function that builds a module's pipeline.
///
/// It takes a `&Pipeline` and, if it has arguments, a type that derives `clap::Parser`. It returns nothing, or a
/// `Result` whose error refuses those arguments.
#[proc_macro_attribute]
pub fn pipeline(attribute: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(attribute as syn::parse::Nothing);
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    let call = match function.sig.inputs.len() {
        1 => quote!({
            let ::fresnel::internal::NoArgs {} = ::fresnel::internal::parse_args(__args)?;
            #name(__pipeline)
        }),
        2 => quote!(#name(__pipeline, ::fresnel::internal::parse_args(__args)?)),
        _ => {
            let message = "a pipeline function takes `&Pipeline`, and then optionally its arguments";
            return Error::new_spanned(&function.sig, message).into_compile_error().into();
        }
    };
    quote! {
        #function

        const _: () = {
            struct __Program;

            impl ::fresnel::internal::Program for __Program {
                fn build(
                    __pipeline: &::fresnel::Pipeline,
                    __args: &[::std::string::String],
                ) -> ::core::result::Result<(), ::fresnel::internal::Refusal> {
                    ::fresnel::internal::Outcome::into_refusal(#call)
                }
            }

            ::fresnel::export_program!(__Program);
        };
    }
    .into()
}

/// Lets a collection hold a struct with named fields, or a `Copy` enum without fields.
///
/// For a struct `Order` it also defines `OrderView`, whose fields are the views of the struct's own.
#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    element::element(&parse_macro_input!(item as DeriveInput)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets an element be grouped by. All its fields must be keys.
#[proc_macro_derive(Key)]
pub fn derive_key(item: TokenStream) -> TokenStream {
    element::key(&parse_macro_input!(item as DeriveInput)).into()
}
