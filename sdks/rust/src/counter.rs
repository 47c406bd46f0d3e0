//! Users' counters.

use std::cell::RefCell;

use crate::exec::scope;
use crate::guest::bindings::exports::fresnel::sdk::stage::{Count, Measure};

/// A total that is kept for each step that adds to it, and reported with the job. Failed attempts do not count.
///
/// ```
/// const EMPTY: fresnel::Counter = fresnel::Counter::new("orders", "empty lines");
/// EMPTY.inc();
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Counter {
    namespace: &'static str,
    name: &'static str,
}

thread_local! {
    /// A stage has few counters, so a list is quicker than a map.
    static TOTALS: RefCell<Vec<(u32, Counter, i64)>> = const { RefCell::new(Vec::new()) };
}

impl Counter {
    /// The namespace keeps apart the counters of different libraries.
    pub const fn new(namespace: &'static str, name: &'static str) -> Self {
        Self { namespace, name }
    }

    /// Adds one.
    pub fn inc(self) {
        self.add(1);
    }

    /// Adds `amount`, which may be negative.
    pub fn add(self, amount: i64) {
        let Some(step) = scope::step() else { return };
        // Equal names at two addresses make two totals, which the harness adds up.
        let same = |other: &Self| std::ptr::eq(other.name, self.name) && std::ptr::eq(other.namespace, self.namespace);
        TOTALS.with_borrow_mut(|totals| match totals.iter_mut().find(|total| total.0 == step && same(&total.1)) {
            Some((.., total)) => *total = total.wrapping_add(amount),
            None => totals.push((step, self, amount)),
        });
    }
}

pub(crate) fn take_totals() -> impl Iterator<Item = Count> {
    TOTALS.take().into_iter().map(|(step, counter, value)| Count {
        step,
        measure: Measure::Counter((counter.namespace.into(), counter.name.into())),
        value,
    })
}
