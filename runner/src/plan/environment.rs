//! Where functions run: one startable environment for each that the pipeline names.

use std::collections::BTreeMap;

use fresnel_model::urn::WASM_ENVIRONMENT;
use fresnel_model::{GraphError, decode_payload};
use fresnel_proto::pipeline::{AnyOfEnvironmentPayload, Environment, ExternalPayload, ProcessPayload};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::environment as urn;

use super::refusal::fault;

/// The kinds that workers can start, best first. A pool is known to be running, while a program may be missing.
const PREFERENCE: [&str; 3] = [urn::EXTERNAL, urn::PROCESS, WASM_ENVIRONMENT];
/// How deep choices may lie within choices.
const MAX_NESTING: usize = 8;
const ADVICE: &str = "use --environment_type=LOOPBACK or PROCESS (in Java, --defaultEnvironmentType), or --runner=fresnel_beam.FresnelRunner";

/// A pipeline's environments. One that cannot be started is an error only for those who ask for it.
pub struct Environments {
    /// For each of the pipeline's ids, the id of the first environment that is equal to it.
    ids: BTreeMap<String, Result<String, GraphError>>,
    chosen: BTreeMap<String, Environment>,
}

impl Environments {
    pub fn new(environments: &BTreeMap<String, Environment>) -> Self {
        let (mut chosen, mut firsts) = (BTreeMap::new(), BTreeMap::new());
        let mut admit = |id: &String, environment: Environment| {
            let first = firsts.entry(environment.encode_to_vec()).or_insert_with(|| id.clone());
            chosen.entry(first.clone()).or_insert(environment);
            first.clone()
        };
        let ids = environments.iter().map(|(id, offered)| (id.clone(), choose(offered).map(|one| admit(id, one))));
        Self { ids: ids.collect(), chosen }
    }

    /// The id by which the plan knows the environment that the pipeline calls `id`.
    pub fn resolve(&self, id: &str) -> Result<&str, GraphError> {
        match self.ids.get(id) {
            Some(resolved) => resolved.as_deref().map_err(Clone::clone),
            None if id.is_empty() => Err(fault!("it has no environment")),
            None => Err(fault!("the environment {id:?} is missing")),
        }
    }

    /// Whether a resolved id is that of one of Beam's own SDKs.
    pub fn is_stock(&self, id: &str) -> bool {
        self.chosen.get(id).is_some_and(|environment| environment.urn != WASM_ENVIRONMENT)
    }

    /// The table for a descriptor that runs in the environment with a resolved id, or in none.
    pub fn table(&self, id: Option<&str>) -> BTreeMap<String, Environment> {
        id.and_then(|id| Some((id.to_owned(), self.chosen.get(id)?.clone()))).into_iter().collect()
    }
}

fn choose(offered: &Environment) -> Result<Environment, GraphError> {
    let mut options = Vec::new();
    list_options(offered.clone(), 0, &mut options)?;
    match PREFERENCE.iter().find_map(|&kind| options.iter().position(|option| option.urn == kind)) {
        Some(best) => check(options.swap_remove(best)),
        None if options.iter().any(|option| option.urn == urn::DOCKER) => {
            Err(fault!("its environment is a Docker container, which Fresnel does not start; {ADVICE}"))
        }
        None => {
            let kind = &options.first().unwrap_or(offered).urn;
            Err(fault!("environments of type {kind:?} are not supported; {ADVICE}"))
        }
    }
}

fn list_options(environment: Environment, depth: usize, options: &mut Vec<Environment>) -> Result<(), GraphError> {
    if environment.urn != urn::ANY_OF || depth == MAX_NESTING {
        options.push(environment);
        return Ok(());
    }
    let payload: AnyOfEnvironmentPayload = decode_payload(&environment.payload, &environment.urn)?;
    for mut option in payload.environments {
        // SDKs differ on whether these belong to the choice or to each option.
        if option.dependencies.is_empty() {
            option.dependencies.clone_from(&environment.dependencies);
        }
        if option.capabilities.is_empty() {
            option.capabilities.clone_from(&environment.capabilities);
        }
        list_options(option, depth + 1, options)?;
    }
    Ok(())
}

fn check(environment: Environment) -> Result<Environment, GraphError> {
    let Environment { urn, payload, .. } = &environment;
    let lacking = match urn.as_str() {
        urn::PROCESS => decode_payload::<ProcessPayload>(payload, urn)?.command.is_empty().then_some("command"),
        urn::EXTERNAL => {
            let endpoint = decode_payload::<ExternalPayload>(payload, urn)?.endpoint;
            endpoint.is_none_or(|endpoint| endpoint.url.is_empty()).then_some("address")
        }
        _ => None,
    };
    match lacking {
        Some(part) => Err(fault!("its environment has no {part}; give one with --environment_config")),
        None => Ok(environment),
    }
}
