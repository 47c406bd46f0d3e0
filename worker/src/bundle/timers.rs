//! The timers of one attempt's keys. Their input has ended, so all are due, and only their order matters.

use std::collections::BTreeMap;

use foldhash::HashMap;
use fresnel_fnapi::Error;
use fresnel_model::pane::Pane;
use fresnel_model::time::EventTime;
use fresnel_model::wire;

use crate::topology::{Domain, Stage, Stateful};

/// A processing-time timer that sets itself again would do so for ever, though its window has expired.
const MAX_PROCESSING_TIME_FIRINGS: usize = 1000;

/// A family's index, and a tag.
type Name = (usize, Vec<u8>);

/// The timers of one key and window.
#[derive(Default)]
struct Agenda {
    /// Each with its encoding.
    by_time: BTreeMap<(Domain, EventTime, Name), Vec<u8>>,
    times: HashMap<Name, EventTime>,
    processing_time_firings: usize,
}

#[derive(Default)]
pub struct Timers {
    /// By encoded key and window.
    agendas: HashMap<Vec<u8>, Agenda>,
}

impl Timers {
    /// Takes a batch from the harness. The last word on a timer stands.
    pub fn write(&mut self, stage: &Stage, family: &str, mut batch: &[u8]) -> Result<(), Error> {
        let families = &stage.stateful.families;
        let index = families.iter().position(|known| known.id == family);
        let index = index.ok_or_else(|| Error(format!("the harness set a timer of an unknown family, {family:?}")))?;
        while !batch.is_empty() {
            let (key, tag) = (families[index].key.take(&mut batch)?, wire::bytes(&mut batch)?);
            let mut windows = Vec::new();
            wire::iterable(&mut batch, |batch| stage.arrivals.windows.take(batch).map(|window| windows.push(window)))?;
            let setting = match wire::bool(&mut batch)? {
                true => None,
                false => {
                    Some((EventTime::decode(&mut batch)?, EventTime::decode(&mut batch)?, Pane::decode(&mut batch)?))
                }
            };
            for window in windows {
                self.set(families[index].domain, key, window, (index, tag.into()), setting);
            }
        }
        Ok(())
    }

    /// Sets the timer that tells the step when a key's window expires.
    pub fn set_expiry(&mut self, stage: &Stage, family: usize, key: &[u8], window: &[u8]) -> wire::Result<()> {
        let last = stage.arrivals.windows.decode(&mut &*window)?.last();
        self.set(Domain::Expiry, key, window, (family, Vec::new()), Some((last, last, Pane::NO_FIRING)));
        Ok(())
    }

    /// A setting is a firing time, a hold and a pane. Without one, the timer is cleared.
    fn set(
        &mut self,
        domain: Domain,
        key: &[u8],
        window: &[u8],
        name: Name,
        setting: Option<(EventTime, EventTime, Pane)>,
    ) {
        let agenda = self.agendas.entry([key, window].concat()).or_default();
        if let Some(time) = agenda.times.remove(&name) {
            agenda.by_time.remove(&(domain, time, name.clone()));
        }
        let Some((time, hold, pane)) = setting else { return };
        if domain == Domain::ProcessingTime && agenda.processing_time_firings >= MAX_PROCESSING_TIME_FIRINGS {
            return;
        }
        let mut timer = key.to_vec();
        wire::put_bytes(&mut timer, &name.1);
        wire::put_count(&mut timer, 1);
        timer.extend_from_slice(window);
        timer.push(0);
        time.encode(&mut timer);
        hold.encode(&mut timer);
        pane.encode(&mut timer);
        agenda.times.insert(name.clone(), time);
        agenda.by_time.insert((domain, time, name), timer);
    }

    /// Takes the first timer of each key and window, as a batch for each family. An SDK fires all that it is sent,
    /// even a timer that an earlier one has cleared, so the next must wait for another round.
    pub fn take_due<'a>(&mut self, stateful: &'a Stateful) -> Vec<(&'a str, Vec<u8>)> {
        let mut batches: Vec<_> = stateful.families.iter().map(|family| (family.id.as_str(), Vec::new())).collect();
        self.agendas.retain(|_, agenda| {
            let Some(((domain, _, name), timer)) = agenda.by_time.pop_first() else { return false };
            agenda.processing_time_firings += usize::from(domain == Domain::ProcessingTime);
            agenda.times.remove(&name);
            batches[name.0].1.extend(timer);
            true
        });
        if self.agendas.len() < self.agendas.capacity() / 8 {
            self.agendas.shrink_to_fit();
        }
        batches.retain(|(_, batch)| !batch.is_empty());
        batches
    }
}
