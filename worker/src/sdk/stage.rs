//! A stage as SDK workers are told of it.

use std::sync::Arc;

use fresnel_fnapi::Error;
use fresnel_model::transform::Operation;
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::fn_api::process_bundle_request::{CacheToken, cache_token};

use super::Hub;

pub struct Registered {
    /// With the addresses of the data, state and timer services filled in.
    pub descriptor: ProcessBundleDescriptor,
    pub source: String,
    pub sinks: Vec<String>,
    /// The transform and id of each timer family.
    pub families: Vec<(String, String)>,
    /// A side input never changes once it can be read, so its token lasts for the job. Users' state has none, which
    /// limits its caching to one bundle: the next may run on another SDK worker.
    pub cache_tokens: Vec<CacheToken>,
}

impl Registered {
    pub fn of(descriptor: &ProcessBundleDescriptor, hub: &Hub) -> Result<Arc<Self>, Error> {
        let mut stages = hub.stages.lock();
        if let Some(known) = stages.get(&descriptor.id) {
            return Ok(known.clone());
        }
        let stage = Arc::new(Self::new(descriptor.clone(), hub)?);
        stages.insert(descriptor.id.clone(), stage.clone());
        Ok(stage)
    }

    fn new(mut descriptor: ProcessBundleDescriptor, hub: &Hub) -> Result<Self, Error> {
        let (mut source, mut sinks, mut families, mut cache_tokens) = (String::new(), vec![], vec![], vec![]);
        for (id, transform) in &mut descriptor.transforms {
            let Some(mut operation) = transform.spec.as_ref().map(Operation::from_proto).transpose()?.flatten() else {
                continue;
            };
            match &operation {
                Operation::Source(_) => source.clone_from(id),
                Operation::Sink(_) => sinks.push(id.clone()),
                Operation::ParDo(_, payload) => {
                    families.extend(payload.timer_family_specs.keys().map(|family| (id.clone(), family.clone())));
                    cache_tokens.extend(payload.side_inputs.keys().map(|tag| {
                        let side = cache_token::SideInput { transform_id: id.clone(), side_input_id: tag.clone() };
                        CacheToken { token: hub.nonce.clone().into(), r#type: Some(cache_token::Type::SideInput(side)) }
                    }));
                }
                _ => {}
            }
            if let Operation::Source(port) | Operation::Sink(port) = &mut operation {
                port.api_service_descriptor = Some(hub.endpoint.clone());
                transform.spec = Some(operation.to_proto());
            }
        }
        descriptor.state_api_service_descriptor = Some(hub.endpoint.clone());
        descriptor.timer_api_service_descriptor = (!families.is_empty()).then(|| hub.endpoint.clone());
        Ok(Self { descriptor, source, sinks, families, cache_tokens })
    }
}
