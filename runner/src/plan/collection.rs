//! A collection whose coder and windowing have been checked.

use fresnel_model::GraphError;
use fresnel_model::coder::Coder;
use fresnel_model::windowing::Windowing;
use fresnel_proto::pipeline::{Components, PCollection, is_bounded};

use super::refusal::fault;

/// An edge of the graph.
#[derive(Debug, Clone)]
pub struct Collection {
    /// Its id in the pipeline and in descriptors.
    pub id: String,
    /// For people: the name of the step that makes it, with the tag if that step has several outputs.
    pub label: String,
    pub proto: PCollection,
    pub coder: Coder,
    pub windowing: Windowing,
    pub window_coder: Coder,
}

impl Collection {
    /// Looks up a collection and all that it refers to.
    pub fn read(id: &str, components: &Components) -> Result<Self, GraphError> {
        let proto = components.pcollections.get(id).ok_or_else(|| fault!("the collection {id:?} is missing"))?;
        let within = |error| fault!("in the collection {id:?}, {error}");
        let (windowing, window_coder) = read_windowing(&proto.windowing_strategy_id, components).map_err(within)?;
        Ok(Self {
            id: id.into(),
            label: id.into(),
            proto: proto.clone(),
            coder: Coder::from_proto(&proto.coder_id, &components.coders).map_err(within)?,
            windowing,
            window_coder,
        })
    }

    pub fn is_unbounded(&self) -> bool {
        self.proto.is_bounded() == is_bounded::Enum::Unbounded
    }

    /// The key and value coders, or an error that says that `purpose` needs pairs.
    pub fn pair(&self, purpose: &str) -> Result<(&Coder, &Coder), GraphError> {
        match &self.coder {
            Coder::Kv(key, value) => Ok((key, value)),
            _ => Err(fault!("{purpose} needs key-value pairs, and the collection {:?} has another coder", self.id)),
        }
    }

    /// How its elements are written to a channel.
    pub fn wire_coder(&self) -> Coder {
        self.coder.on_wire().windowed(self.window_coder.window_on_wire())
    }
}

/// A strategy's windowing, and its window coder.
fn read_windowing(id: &str, components: &Components) -> Result<(Windowing, Coder), GraphError> {
    let strategy = components.windowing_strategies.get(id);
    let strategy = strategy.ok_or_else(|| fault!("the windowing strategy {id:?} is missing"))?;
    let windowing = Windowing::from_proto(strategy, &components.coders)?;
    Ok((windowing, Coder::from_proto(&strategy.window_coder_id, &components.coders)?))
}
