//! How a scenario shows its collections to its test: as labelled lines of `out/report`.

use std::fmt::Debug;

use fresnel::prelude::*;

#[derive(Default)]
pub struct Report(Vec<Collection<String>>);

impl Report {
    /// Adds `LABEL ELEMENT` for each element.
    pub fn show<T: Element + Debug>(&mut self, label: &'static str, elements: &Collection<T>) {
        self.0.push(elements.map(move |element| format!("{label} {:?}", T::from_view(element))));
    }

    /// Adds `LABEL START..END @TIME ELEMENT` for each element and each of its windows.
    pub fn show_stamped<T: Element + Debug>(&mut self, label: &'static str, elements: &Collection<T>) {
        let lines = elements.flat_map(move |element, out| {
            let window = match out.window() {
                Window::GLOBAL => "global".into(),
                Window { start, end } => format!("{start}..{end}"),
            };
            out.emit(format!("{label} {window} @{} {:?}", out.time(), T::from_view(element)));
        });
        self.0.push(lines.window(window::global()));
    }

    pub fn write(self, p: &Pipeline) {
        if !self.0.is_empty() {
            p.flatten(&self.0).write(text::lines("out/report"));
        }
    }
}

/// Puts each group in order, so that it can be compared.
pub fn sorted<K: Element, V: Element + Ord>(groups: &Collection<(K, Group<V>)>) -> Collection<(K, Vec<V>)> {
    groups.flat_map(|(key, values), out| out.emit((key, in_order(values.iter()))))
}

pub fn in_order<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values: Vec<_> = values.collect();
    values.sort();
    values
}
