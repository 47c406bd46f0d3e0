//! What the stateful step of a stage asks of the worker.

use std::collections::HashMap;

use fresnel_fnapi::Error;
use fresnel_model::coder::Coder;
use fresnel_model::layout::Layout;
use fresnel_model::transform::Operation;
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::pipeline::state_spec::Spec;
use fresnel_proto::pipeline::time_domain;

/// What sets a timer off. Once the input has ended, timers fire in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    EventTime,
    ProcessingTime,
    /// The end of the window's life.
    Expiry,
}

pub struct Family {
    pub id: String,
    pub domain: Domain,
    pub key: Layout,
}

#[derive(Default)]
pub struct Stateful {
    pub families: Vec<Family>,
    /// The index of the family that fires once for each key and window, last of all.
    pub on_expiry: Option<usize>,
    pub time_sorted: bool,
    /// The shape of the values of each map and multimap, by its id.
    pub map_values: HashMap<String, Layout>,
}

impl Stateful {
    /// A stage has at most one step with state or timers.
    pub fn from_proto(process: &ProcessBundleDescriptor) -> Result<Self, Error> {
        let mut stateful = Self::default();
        for spec in process.transforms.values().filter_map(|transform| transform.spec.as_ref()) {
            let Some(Operation::ParDo(_, payload)) = Operation::from_proto(spec)? else { continue };
            stateful.time_sorted |= payload.requires_time_sorted_input;
            for (id, state) in &payload.state_specs {
                let values = match &state.spec {
                    Some(Spec::MapSpec(map)) => &map.value_coder_id,
                    Some(Spec::MultimapSpec(map)) => &map.value_coder_id,
                    _ => continue,
                };
                stateful.map_values.insert(id.clone(), Layout::of(&Coder::from_proto(values, &process.coders)?));
            }
            for (id, family) in &payload.timer_family_specs {
                let Coder::Timer(key, _) = Coder::from_proto(&family.timer_family_coder_id, &process.coders)? else {
                    return Err(Error(format!("the timer family {id:?} has no timer coder")));
                };
                let domain = match family.time_domain() {
                    _ if *id == payload.on_window_expiration_timer_family_spec => Domain::Expiry,
                    time_domain::Enum::ProcessingTime => Domain::ProcessingTime,
                    _ => Domain::EventTime,
                };
                stateful.families.push(Family { id: id.clone(), domain, key: Layout::of(&key) });
            }
        }
        stateful.on_expiry = stateful.families.iter().position(|family| family.domain == Domain::Expiry);
        Ok(stateful)
    }
}
