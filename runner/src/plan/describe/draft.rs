//! A descriptor while it is written. It ends up holding every coder that it names.

use std::hash::{DefaultHasher, Hasher};

use fresnel_model::coder::Coder;
use fresnel_model::transform::Operation;
use fresnel_proto::fn_api::{ProcessBundleDescriptor, RemoteGrpcPort};
use fresnel_proto::pipeline::PTransform;
use fresnel_proto::prost::Message;

use crate::plan::coders::CoderTable;

pub struct Draft<'a> {
    /// All but its id and coders.
    pub process: ProcessBundleDescriptor,
    /// The coders that are named other than by a collection or a windowing strategy.
    pub coder_ids: Vec<String>,
    pub coders: &'a mut CoderTable,
}

impl<'a> Draft<'a> {
    pub fn new(coders: &'a mut CoderTable) -> Self {
        Self { process: ProcessBundleDescriptor::default(), coder_ids: Vec::new(), coders }
    }

    /// The id of `coder`, which the descriptor will hold.
    pub fn coder_id(&mut self, coder: &Coder) -> String {
        let id = self.coders.intern(coder);
        self.coder_ids.push(id.clone());
        id
    }

    /// Adds the port at which `collection` enters, in a windowed `coder`.
    pub fn add_source(&mut self, id: String, label: &str, collection: &str, coder: &Coder) {
        let source = PTransform {
            unique_name: format!("{label}/Source"),
            spec: Some(Operation::Source(self.port(coder)).to_proto()),
            outputs: [("out".into(), collection.into())].into(),
            ..Default::default()
        };
        self.process.transforms.insert(id, source);
    }

    /// Adds a port at which `collection` leaves, in a windowed `coder`.
    pub fn add_sink(&mut self, id: String, label: &str, collection: &str, coder: &Coder) {
        let sink = PTransform {
            unique_name: format!("{label}/Sink"),
            spec: Some(Operation::Sink(self.port(coder)).to_proto()),
            inputs: [("in".into(), collection.into())].into(),
            ..Default::default()
        };
        self.process.transforms.insert(id, sink);
    }

    /// The descriptor, with an id that begins with `name`.
    pub fn finish(self, name: &str) -> ProcessBundleDescriptor {
        let Self { mut process, coder_ids, coders } = self;
        let of_values = process.pcollections.values().map(|collection| &collection.coder_id);
        let of_windows = process.windowing_strategies.values().map(|strategy| &strategy.window_coder_id);
        process.coders.extend(coders.closure(of_values.chain(of_windows).chain(&coder_ids).collect()));
        // Harnesses cache descriptors by id and may outlive a job, so other contents must get another id.
        let mut digest = DefaultHasher::new();
        digest.write(&process.encode_to_vec());
        process.id = format!("{name}-{:016x}", digest.finish());
        process
    }

    fn port(&mut self, coder: &Coder) -> RemoteGrpcPort {
        RemoteGrpcPort { api_service_descriptor: None, coder_id: self.coder_id(coder) }
    }
}
