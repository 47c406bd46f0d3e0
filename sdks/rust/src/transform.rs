//! The methods of [`Collection`](crate::Collection), by subject.

mod combine;
mod group;
mod map;
mod outputs;
mod par_do;
mod time;

pub use outputs::Outputs;
pub use par_do::{DoFn, Flush, With};

/// A default name for a step: its kind, and its function's name unless that is a closure.
fn step_name<F>(kind: &str) -> String {
    match short_name::<F>() {
        name if name.starts_with('{') => kind.into(),
        name => format!("{kind}({name})"),
    }
}

/// A type's name, without its path or parameters.
fn short_name<T>() -> &'static str {
    let name = std::any::type_name::<T>();
    let name = if name.ends_with('}') { name } else { name.split('<').next().unwrap_or(name) };
    name.rsplit("::").next().unwrap_or(name)
}
