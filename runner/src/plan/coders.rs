//! One table of coders for a whole plan, so that an id means the same in every stage.

use std::collections::BTreeMap;

use fresnel_model::coder::{Coder, Coders};
use fresnel_proto::pipeline as pb;
use fresnel_proto::prost::Message;

/// The pipeline's coders, and those that the planner adds.
#[derive(Clone)]
pub struct CoderTable {
    coders: Coders,
    /// Ids by encoded entry. `Coder::intern` searches its whole table, which is too slow to do for every port.
    ids: BTreeMap<Vec<u8>, String>,
}

impl CoderTable {
    pub fn new(coders: &Coders) -> Self {
        let ids = coders.iter().map(|(id, coder)| (coder.encode_to_vec(), id.clone())).collect();
        Self { coders: coders.clone(), ids }
    }

    pub fn all(&self) -> &Coders {
        &self.coders
    }

    /// The id of `coder`, which is added if it is new.
    pub fn intern(&mut self, coder: &Coder) -> String {
        let mut parts = Coders::new();
        let root = coder.intern(&mut parts);
        self.adopt(&root, &parts)
    }

    fn adopt(&mut self, part: &str, parts: &Coders) -> String {
        let pb::Coder { spec, component_coder_ids } = &parts[part];
        let component_coder_ids = component_coder_ids.iter().map(|part| self.adopt(part, parts)).collect();
        let coder = pb::Coder { spec: spec.clone(), component_coder_ids };
        let id = self.ids.entry(coder.encode_to_vec()).or_insert_with(|| {
            let id = super::graph::unused(format!("coder{}", self.coders.len()), |id| self.coders.contains_key(id));
            self.coders.insert(id.clone(), coder);
            id
        });
        id.clone()
    }

    /// The coders with these ids, and all their components.
    pub fn closure<'a>(&'a self, mut ids: Vec<&'a String>) -> Coders {
        let mut closure = Coders::new();
        while let Some(id) = ids.pop() {
            if !closure.contains_key(id) {
                let coder = &self.coders[id];
                ids.extend(&coder.component_coder_ids);
                closure.insert(id.clone(), coder.clone());
            }
        }
        closure
    }
}
