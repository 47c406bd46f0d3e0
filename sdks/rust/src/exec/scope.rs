//! What is being processed just now. Keeping it here spares every call between steps from passing it along.

use std::cell::{Cell, RefCell};
use std::error::Error;

use fresnel_model::stamp::Stamp;

use crate::guest::bindings::exports::fresnel::sdk::stage::Failure;

const NO_STEP: u32 = u32::MAX;

thread_local! {
    static STAMP: Cell<Stamp> = const { Cell::new(Stamp::INITIAL) };
    static STEP: Cell<u32> = const { Cell::new(NO_STEP) };
    static ENCODING_LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static FAILED: Cell<bool> = const { Cell::new(false) };
    static FAILURE: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

#[inline]
pub fn stamp() -> Stamp {
    STAMP.get()
}

#[inline]
pub fn set_stamp(stamp: Stamp) {
    STAMP.set(stamp);
}

/// Runs `body` under another stamp.
#[inline]
pub fn stamped(stamp: Stamp, body: impl FnOnce()) {
    let outer = STAMP.replace(stamp);
    body();
    STAMP.set(outer);
}

pub fn step() -> Option<u32> {
    Some(STEP.get()).filter(|step| *step != NO_STEP)
}

/// Runs `body` as the step of this index, which then takes the blame for its failure.
#[inline(always)]
pub fn as_step(step: u32, body: impl FnOnce() -> crate::Result) {
    let outer = STEP.replace(step);
    if let Err(error) = body() {
        fail(&*error);
    }
    STEP.set(outer);
}

/// Notes a failure. Steps above it go on until the input element is done, which does no harm: the bundle is lost.
#[cold]
pub fn fail(error: &dyn Error) {
    if !FAILED.replace(true) {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |error| (*error).source()).map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        FAILURE.set(Some(Failure { step: step(), message }));
    }
}

#[inline]
pub fn failed() -> bool {
    FAILED.get()
}

pub fn outcome() -> Result<(), Failure> {
    FAILED.set(false);
    FAILURE.take().map_or(Ok(()), Err)
}

/// About how many bytes of a group to encode.
pub fn encoding_limit() -> usize {
    ENCODING_LIMIT.get()
}

/// Runs `encode` with groups cut short, for an element that will only be shown.
pub fn abridged(encode: impl FnOnce()) {
    ENCODING_LIMIT.set(1024);
    encode();
    ENCODING_LIMIT.set(usize::MAX);
}
