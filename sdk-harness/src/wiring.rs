//! A stage's descriptor, resolved once into steps and the routes between them.
//!
//! Flatten leaves no trace: a collection simply leads to the consumers of every flatten that it enters.

use std::collections::HashMap;
use std::sync::Arc;

use fresnel_connectors::{Connectors, Function, Source};
use fresnel_fnapi::Error;
use fresnel_model::coder::Coder;
use fresnel_model::layout::RecordLayout;
use fresnel_model::transform::{CombinePart, Operation, ParDoPart};
use fresnel_model::{decode_payload, urn};
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::fresnel::GuestFunction;
use fresnel_proto::pipeline::PTransform;

use crate::guest::{self, Phase, Target};

/// Where the batches of one collection go.
#[derive(Default)]
pub struct Route {
    pub sinks: Vec<String>,
    /// Indices of native steps.
    pub natives: Vec<usize>,
    /// The entry that leads to its consumers in the guest, if it is made outside the guest.
    pub entry: Option<u32>,
}

pub enum Kind {
    /// Its index in the guest's plan.
    Guest(u32),
    Native(Function),
}

pub struct Step {
    pub id: String,
    pub name: String,
    pub kind: Kind,
    /// The wire coder of its main input.
    pub input: Coder,
    /// Collection ids, with their routes.
    pub outputs: Vec<(String, usize)>,
}

pub struct Wiring {
    /// Each comes after those that feed it.
    pub steps: Vec<Step>,
    /// The first is that of the stage's input. An exit of the guest is the route of the same number.
    pub routes: Vec<Route>,
    pub input: RecordLayout,
    /// The program that the guest's steps belong to, if there are any.
    pub program: Option<String>,
    pub guest_steps: Vec<guest::Step>,
    pub guest_entries: Vec<Vec<u32>>,
    step_of_guest: Vec<usize>,
}

struct Node<'a> {
    id: &'a String,
    transform: &'a PTransform,
    operation: Operation,
    /// Its inputs, without side inputs.
    inputs: Vec<&'a String>,
}

impl Wiring {
    pub fn new(stage: &ProcessBundleDescriptor, connectors: &Connectors) -> Result<Self, Error> {
        let nodes = ordered_nodes(stage)?;
        let Some(Node { operation: Operation::Source(port), transform: source, .. }) = nodes.first() else {
            return Err(Error("the stage has no runner source".into()));
        };
        let mut wiring = Self {
            steps: Vec::new(),
            routes: Vec::new(),
            input: RecordLayout::of(&Coder::from_proto(&port.coder_id, &stage.coders)?)?,
            program: None,
            guest_steps: Vec::new(),
            guest_entries: Vec::new(),
            step_of_guest: Vec::new(),
        };
        let mut consumers = Consumers { stage, of: HashMap::new() };
        let mut made = Vec::new();
        for node in &nodes[1..] {
            let consumer = match &node.operation {
                Operation::Sink(port) => Consumer::Sink(node.id, Coder::from_proto(&port.coder_id, &stage.coders)?),
                Operation::Flatten => Consumer::Flatten(node.transform),
                _ => {
                    let named = |error: Error| Error(format!("the step \"{}\": {error}", node.transform.unique_name));
                    wiring.add_step(node, stage, connectors).map_err(named)?;
                    made.push(node.transform);
                    Consumer::Step(wiring.steps.len() - 1)
                }
            };
            node.inputs.iter().for_each(|input| consumers.of.entry(*input).or_default().push(consumer.clone()));
        }

        let input = source.outputs.values().next().ok_or_else(|| Error("the runner source has no output".into()))?;
        wiring.add_route(&consumers, input, None)?;
        for (step, transform) in made.into_iter().enumerate() {
            let mut outputs: Vec<_> = transform.outputs.iter().collect();
            outputs.sort_by_key(|(tag, _)| (tag.len(), *tag));
            let producer = if let Kind::Guest(index) = wiring.steps[step].kind { Some(index) } else { None };
            for (_, collection) in outputs {
                wiring.steps[step].outputs.push((collection.clone(), wiring.routes.len()));
                wiring.add_route(&consumers, collection, producer)?;
            }
        }
        Ok(wiring)
    }

    fn add_step(&mut self, node: &Node, stage: &ProcessBundleDescriptor, connectors: &Connectors) -> Result<(), Error> {
        let (Some(function), [input]) = (node.operation.function(), &node.inputs[..]) else {
            return Err(Error("a harness cannot run it".into()));
        };
        let (part, phase) = match node.operation {
            Operation::ParDo(part, _) => (part, Phase::Whole),
            Operation::Combine(CombinePart::Precombine, _) => (ParDoPart::Whole, Phase::Precombine),
            Operation::Combine(CombinePart::Merge, _) => (ParDoPart::Whole, Phase::Merge),
            Operation::Combine(CombinePart::Extract, _) => (ParDoPart::Whole, Phase::Extract),
            _ => (ParDoPart::Whole, Phase::Whole),
        };
        let port = port_coder(stage, input)?;
        let (input, windows) = port.unwindowed()?;
        let kind = if function.urn == urn::GUEST_FUNCTION {
            let GuestFunction { program, index } = decode_payload(&function.payload, &function.urn)?;
            if *self.program.get_or_insert_with(|| program.clone()) != program {
                return Err(Error("steps from two modules cannot share a stage".into()));
            }
            self.step_of_guest.push(self.steps.len());
            self.guest_steps.push(guest::Step { function: index, phase, outputs: Vec::new() });
            Kind::Guest(self.guest_steps.len() as u32 - 1)
        } else {
            let unknown = || Error(format!("the function {:?} is not known here", function.urn));
            Kind::Native(connectors.function(function, part, windows)?.ok_or_else(unknown)?)
        };
        let (id, name) = (node.id.clone(), node.transform.unique_name.clone());
        self.steps.push(Step { id, name, kind, input: input.clone(), outputs: Vec::new() });
        Ok(())
    }

    /// Adds the route of a collection, which is the next output of the guest's step `producer`, if that is given.
    fn add_route(&mut self, consumers: &Consumers, collection: &String, producer: Option<u32>) -> Result<(), Error> {
        let (sinks, steps) = consumers.reached_by(collection)?;
        let (mut route, mut in_guest) = (Route { sinks, ..Route::default() }, Vec::new());
        for step in steps {
            match self.steps[step].kind {
                Kind::Guest(index) => in_guest.push(index),
                Kind::Native(_) => route.natives.push(step),
            }
        }
        if let Some(producer) = producer {
            let leaves = !(route.sinks.is_empty() && route.natives.is_empty());
            let exit = leaves.then_some(Target::Exit(self.routes.len() as u32));
            self.guest_steps[producer as usize]
                .outputs
                .push(in_guest.into_iter().map(Target::Step).chain(exit).collect());
        } else if !in_guest.is_empty() {
            route.entry = Some(self.guest_entries.len() as u32);
            self.guest_entries.push(in_guest);
        }
        self.routes.push(route);
        Ok(())
    }

    pub fn guest_step(&self, index: u32) -> Option<&Step> {
        self.step_of_guest.get(index as usize).map(|step| &self.steps[*step])
    }

    /// The connector that reads the stage's input as sized restrictions, if it is that kind of stage.
    pub fn source(&self) -> Option<&Arc<dyn Source>> {
        match self.steps.first()?.kind {
            Kind::Native(Function::Source(ref source)) => Some(source),
            _ => None,
        }
    }
}

#[derive(Clone)]
enum Consumer<'a> {
    Sink(&'a String, Coder),
    Flatten(&'a PTransform),
    Step(usize),
}

struct Consumers<'a> {
    stage: &'a ProcessBundleDescriptor,
    of: HashMap<&'a String, Vec<Consumer<'a>>>,
}

impl Consumers<'_> {
    /// The sinks and steps that get a collection's elements. Batches are never transcoded, so all must agree on a coder.
    fn reached_by(&self, collection: &String) -> Result<(Vec<String>, Vec<usize>), Error> {
        let coder = port_coder(self.stage, collection)?;
        let (mut sinks, mut steps, mut collections) = (Vec::new(), Vec::new(), vec![collection]);
        while let Some(next) = collections.pop() {
            let mut agree = port_coder(self.stage, next)? == coder;
            for consumer in self.of.get(next).into_iter().flatten() {
                match consumer {
                    Consumer::Flatten(flatten) => collections.extend(flatten.outputs.values()),
                    Consumer::Step(step) => steps.push(*step),
                    Consumer::Sink(id, port) => {
                        agree &= *port == coder;
                        sinks.push((*id).clone());
                    }
                }
            }
            if !agree {
                return Err(Error(format!("the collection {collection:?} is read with another coder than its own")));
            }
        }
        Ok((sinks, steps))
    }
}

/// The windowed wire coder of a collection.
fn port_coder(stage: &ProcessBundleDescriptor, id: &str) -> Result<Coder, Error> {
    let missing = || Error(format!("the collection {id:?} or its windowing is missing"));
    let collection = stage.pcollections.get(id).ok_or_else(missing)?;
    let windowing = stage.windowing_strategies.get(&collection.windowing_strategy_id).ok_or_else(missing)?;
    let windows = Coder::from_proto(&windowing.window_coder_id, &stage.coders)?.window_on_wire();
    Ok(Coder::from_proto(&collection.coder_id, &stage.coders)?.on_wire().windowed(windows))
}

/// The stage's transforms, from its source on, each after all that feed it.
fn ordered_nodes(stage: &ProcessBundleDescriptor) -> Result<Vec<Node<'_>>, Error> {
    let (mut waiting, mut ready, mut consumers) = (HashMap::new(), Vec::new(), HashMap::<_, Vec<_>>::new());
    for (id, transform) in &stage.transforms {
        let operation = transform.spec.as_ref().map(Operation::from_proto).transpose()?.flatten();
        let operation = operation.ok_or_else(|| Error(format!("the step \"{}\" is unknown", transform.unique_name)))?;
        let is_side = |tag| matches!(&operation, Operation::ParDo(_, payload) if payload.side_inputs.contains_key(tag));
        let inputs: Vec<_> =
            transform.inputs.iter().filter(|(tag, _)| !is_side(*tag)).map(|(_, input)| input).collect();
        inputs.iter().for_each(|input| consumers.entry(*input).or_default().push(id));
        let node = Node { id, transform, operation, inputs };
        match node.operation {
            Operation::Source(_) => ready.push(node),
            _ => drop(waiting.insert(id, (node.inputs.len(), node))),
        }
    }
    let mut ordered = Vec::new();
    while let Some(node) = ready.pop() {
        for id in node.transform.outputs.values().filter_map(|output| consumers.get(output)).flatten() {
            if let Some((unmet, consumer)) = waiting.remove(id) {
                match unmet {
                    1 => ready.push(consumer),
                    _ => drop(waiting.insert(id, (unmet - 1, consumer))),
                }
            }
        }
        ordered.push(node);
    }
    match waiting.values().next() {
        Some((_, node)) => Err(Error(format!("no input reaches the step \"{}\"", node.transform.unique_name))),
        None => Ok(ordered),
    }
}
