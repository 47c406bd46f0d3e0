//! Functions that reduce many values to one, for [`combine_per_key`](crate::Collection::combine_per_key) and
//! [`combine`](crate::Collection::combine).

use std::cmp::Ordering;

use crate::{AsElement, Element, List, View};

/// Reduces values of type `T`. They arrive in any order, and are split among accumulators in any way, so the result
/// must not depend on either.
pub trait CombineFn<T: Element>: Clone + 'static {
    /// What is known of the values so far.
    type Accumulator: Element;
    /// The result.
    type Output: Element;

    /// The accumulator of no values.
    fn create(&self) -> Self::Accumulator;

    /// Takes in one value.
    fn add(&self, accumulator: &mut Self::Accumulator, value: T::View<'_>);

    /// Takes in all the values of another accumulator.
    fn merge(&self, accumulator: &mut Self::Accumulator, other: View<'_, Self::Accumulator>);

    /// The result for an accumulator's values.
    fn extract(&self, accumulator: Self::Accumulator) -> Self::Output;
}

/// The number of values.
#[derive(Debug, Clone, Copy)]
pub struct Count;

impl<T: Element> CombineFn<T> for Count {
    type Accumulator = i64;
    type Output = i64;

    fn create(&self) -> i64 {
        0
    }

    #[inline]
    fn add(&self, count: &mut i64, _: T::View<'_>) {
        *count += 1;
    }

    fn merge(&self, count: &mut i64, other: i64) {
        *count += other;
    }

    fn extract(&self, count: i64) -> i64 {
        count
    }
}

/// What [`Sum`] can add up: numbers, and tuples of them, member by member.
pub trait Summable: Element + Default {
    /// Adds `other`. An integer that overflows fails the step.
    fn increase(&mut self, other: Self::View<'_>);
}

/// What [`Mean`] can average.
pub trait Number: Element {
    /// The nearest float.
    fn to_f64(view: Self::View<'_>) -> f64;
}

macro_rules! numbers {
    (|$a:ident, $b:ident| $sum:expr; $($type:ty),*) => {$(
        impl Summable for $type {
            #[inline]
            fn increase(&mut self, $b: Self) {
                let $a = *self;
                *self = $sum;
            }
        }

        impl Number for $type {
            #[inline]
            fn to_f64(view: Self) -> f64 {
                view as f64
            }
        }
    )*};
}

numbers!(|a, b| a.checked_add(b).expect("the sum is too large for its type"); i8, i16, u16, i32, u32, i64, u64, usize);
numbers!(|a, b| a + b; f32, f64);

macro_rules! tuple {
    ($($type:ident $member:tt),*) => {
        impl<$($type: Summable),*> Summable for ($($type,)*) {
            #[inline]
            fn increase(&mut self, other: Self::View<'_>) {
                $(self.$member.increase(other.$member);)*
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);

/// The sum of the values.
#[derive(Debug, Clone, Copy)]
pub struct Sum;

impl<T: Summable> CombineFn<T> for Sum {
    type Accumulator = T;
    type Output = T;

    fn create(&self) -> T {
        T::default()
    }

    #[inline]
    fn add(&self, sum: &mut T, value: T::View<'_>) {
        sum.increase(value);
    }

    fn merge(&self, sum: &mut T, other: T::View<'_>) {
        sum.increase(other);
    }

    fn extract(&self, sum: T) -> T {
        sum
    }
}

/// The arithmetic mean of the values; NaN if there are none.
#[derive(Debug, Clone, Copy)]
pub struct Mean;

impl<T: Number> CombineFn<T> for Mean {
    type Accumulator = (f64, i64);
    type Output = f64;

    fn create(&self) -> (f64, i64) {
        (0.0, 0)
    }

    #[inline]
    fn add(&self, totals: &mut (f64, i64), value: T::View<'_>) {
        totals.increase((T::to_f64(value), 1));
    }

    fn merge(&self, totals: &mut (f64, i64), other: (f64, i64)) {
        totals.increase(other);
    }

    fn extract(&self, (sum, count): (f64, i64)) -> f64 {
        sum / count as f64
    }
}

/// The greatest few values by some order, greatest first.
pub struct Top<T: Element> {
    count: usize,
    order: Order<T>,
}

type Order<T> = for<'a> fn(View<'a, T>, View<'a, T>) -> Ordering;

impl<T: Element> Clone for Top<T> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<T: Element> Top<T> {
    /// The `count` values that `order` puts last. Among equals, which are kept is not defined.
    pub fn by(count: usize, order: Order<T>) -> Self {
        Self { count, order }
    }

    /// The `count` largest values, largest first.
    pub fn largest(count: usize) -> Self
    where
        for<'a> T::View<'a>: Ord,
    {
        Self::by(count, |a, b| a.cmp(&b))
    }

    /// The `count` smallest values, smallest first.
    pub fn smallest(count: usize) -> Self
    where
        for<'a> T::View<'a>: Ord,
    {
        Self::by(count, |a, b| b.cmp(&a))
    }

    fn trim(&self, kept: &mut Vec<T>) {
        kept.sort_by(|a, b| (self.order)(b.as_view(), a.as_view()));
        kept.truncate(self.count);
    }
}

/// Once an accumulator has `count` values, the first `count` are in order. Better ones gather behind them until there
/// are as many again, so that a value costs a comparison and its share of a sort.
impl<T: Element> CombineFn<T> for Top<T> {
    type Accumulator = Vec<T>;
    type Output = Vec<T>;

    fn create(&self) -> Vec<T> {
        Vec::new()
    }

    fn add(&self, kept: &mut Vec<T>, value: T::View<'_>) {
        let Some(last) = self.count.checked_sub(1) else { return };
        if kept.get(last).is_none_or(|least| (self.order)(value.as_view(), least.as_view()).is_gt()) {
            kept.push(T::from_view(value));
            if kept.len().is_multiple_of(self.count) {
                self.trim(kept);
            }
        }
    }

    fn merge(&self, kept: &mut Vec<T>, other: List<'_, T>) {
        other.iter().for_each(|value| self.add(kept, value));
    }

    fn extract(&self, mut kept: Vec<T>) -> Vec<T> {
        self.trim(&mut kept);
        kept
    }
}
