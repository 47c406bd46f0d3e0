//! Merging each key's windows: sessions here, and any other kind by asking its SDK.

use bytes::Bytes;
use foldhash::HashMap;
use fresnel_fnapi::Error;
use fresnel_model::stamp::{Stamp, Stamps};
use fresnel_model::window::WindowCoding;
use fresnel_model::wire::{self, DecodeError};

use super::{Halt, Member, Table};

/// Gives a batch to a stage's window merger, and returns its output. `plan.proto` has the shapes of both.
pub type Ask<'a> = &'a dyn Fn(Bytes) -> Result<Vec<u8>, Error>;

/// Merges interval windows that overlap, and calls `fire` with each key, encoded window and its members.
#[inline]
pub fn overlapping(
    table: &Table,
    mut fire: impl FnMut(&[u8], &[u8], &[Member]) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let (mut sorted, mut session, mut encoded) = (Vec::new(), Vec::new(), Vec::new());
    table.try_for_each(|key, _, members| {
        sorted.clear();
        for (index, member) in members.iter().enumerate() {
            sorted.push((WindowCoding::Interval.decode(&mut &*member.window)?, index));
        }
        sorted.sort_unstable_by_key(|(window, _)| window.start);
        let mut rest = &sorted[..];
        while let Some((&(mut merged, _), later)) = rest.split_first() {
            let (taken, after) =
                rest.split_at(1 + later.iter().take_while(|(window, _)| merged.absorb(*window)).count());
            session.clear();
            session.extend(taken.iter().map(|(_, index)| members[*index]));
            encoded.clear();
            WindowCoding::Interval.encode(merged, &mut encoded);
            fire(key, &encoded, &session)?;
            rest = after;
        }
        Ok(())
    })
}

/// Like [`overlapping`], for windows that only an SDK can merge. It asks once, about all keys.
pub fn by_asking(
    table: &Table,
    coding: WindowCoding,
    ask: Ask,
    mut fire: impl FnMut(&[u8], &[u8], &[Member]) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let mut questions = Vec::new();
    table.try_for_each(|key, _, members| {
        members.sort_unstable_by_key(|member| member.window);
        let windows = || members.chunk_by(|a, b| a.window == b.window).map(|same| same[0].window);
        if let count @ 2.. = windows().count() {
            Stamp::INITIAL.encode(WindowCoding::Global, &mut questions);
            wire::put_bytes(&mut questions, key);
            wire::put_count(&mut questions, count);
            windows().for_each(|window| questions.extend_from_slice(window));
        }
        Ok::<_, Halt>(())
    })?;
    let answers = if questions.is_empty() { Vec::new() } else { ask(questions.into())? };
    let merged = read_answers(&answers, coding)?;

    let mut moved = Vec::new();
    table.try_for_each(|key, _, members| {
        moved.clear();
        moved.extend(members.iter().map(|member| Member {
            window: merged.get(&(key, member.window)).copied().unwrap_or(member.window),
            ..*member
        }));
        moved.sort_by_key(|member| member.window);
        moved.chunk_by(|a, b| a.window == b.window).try_for_each(|same| fire(key, same[0].window, same))
    })
}

/// By key and window, the window that it has become.
type Merged<'a> = HashMap<(&'a [u8], &'a [u8]), &'a [u8]>;

fn read_answers(mut answers: &[u8], coding: WindowCoding) -> Result<Merged<'_>, DecodeError> {
    let mut merged = Merged::default();
    while !answers.is_empty() {
        Stamps::read(WindowCoding::Global, &mut answers)?;
        let key = wire::bytes(&mut answers)?;
        wire::iterable(&mut answers, |untouched| coding.take(untouched).map(drop))?;
        wire::iterable(&mut answers, |merge| {
            let result = coding.take(merge)?;
            wire::iterable(merge, |source| coding.take(source).map(|source| merged.extend([((key, source), result)])))
                .map(drop)
        })?;
    }
    Ok(merged)
}
