//! Checks our copy of Beam's protocol against the descriptors in the `apache-beam` wheel.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use prost::Message;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet, ServiceDescriptorProto};

const BEAM_PACKAGES: &str = "org.apache.beam.model.";

static OURS: LazyLock<Protocol> =
    LazyLock::new(|| Protocol::decode(include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))));
static BEAMS: LazyLock<Protocol> = LazyLock::new(|| Protocol::decode(&ask_wheel("descriptors")));

#[test]
fn every_declaration_is_beams_and_whole() {
    let mut differences = Vec::new();
    for (name, ours) in &OURS.declarations {
        let Some(beams) = BEAMS.declarations.get(name) else {
            differences.push(format!("{name}: Beam has no such declaration"));
            continue;
        };
        differences.extend(ours.difference(beams).map(|member| format!("{name}: only we have `{member}`")));
        differences.extend(beams.difference(ours).map(|member| format!("{name}: only Beam has `{member}`")));
    }
    assert!(differences.is_empty(), "proto/beam differs from the wheel:\n{}", differences.join("\n"));
}

#[test]
fn every_service_is_declared() {
    let services = |protocol: &'static Protocol| -> Vec<&str> {
        let names = protocol.declarations.keys().filter_map(|name| name.strip_prefix("service "));
        // Interactive Beam's service runs between a notebook and Python's direct runner.
        names.filter(|name| !name.starts_with("interactive.")).collect()
    };
    assert!(services(&OURS).contains(&"job_management.v1.JobService"));
    assert_eq!(services(&OURS), services(&BEAMS));
}

#[test]
fn every_urn_is_beams() {
    let beams = String::from_utf8(ask_wheel("urns")).unwrap();
    let beams: BTreeSet<&str> = beams.lines().collect();

    // Reading the source means that a new constant is checked without being listed here.
    let constants = include_str!("../src/urn.rs").split("pub const ").skip(1);
    let ours: Vec<&str> = constants.map(|constant| constant.split('"').nth(1).unwrap()).collect();
    assert!(ours.contains(&fresnel_proto::urn::transform::PAR_DO));

    let unknown: Vec<_> = ours.iter().filter(|urn| !beams.contains(*urn)).collect();
    assert!(unknown.is_empty(), "the wheel has none of these URNs: {unknown:?}");
    assert_eq!(ours.iter().collect::<BTreeSet<_>>().len(), ours.len(), "two constants have the same URN");
}

/// Runs `wheel.py` and returns what it prints.
fn ask_wheel(question: &str) -> Vec<u8> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = env::var_os("FRESNEL_TEST_PYTHON").map_or_else(|| root.join("../.venv/bin/python"), PathBuf::from);
    let advice = "run `make test`, or set FRESNEL_TEST_PYTHON to an interpreter that has apache-beam";
    let output = Command::new(&python)
        .arg(root.join("tests/wheel.py"))
        .arg(question)
        .output()
        .unwrap_or_else(|error| panic!("cannot start {}: {error}; {advice}", python.display()));
    assert!(output.status.success(), "wheel.py failed; {advice}\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The declarations in Beam's packages, without what the wire never sees: files, order and annotations.
#[derive(Default)]
struct Protocol {
    /// For each message, enum and service, a line that describes each of its members.
    declarations: BTreeMap<String, BTreeSet<String>>,
}

impl Protocol {
    fn decode(descriptors: &[u8]) -> Self {
        let mut protocol = Self::default();
        for file in FileDescriptorSet::decode(descriptors).expect("an encoded FileDescriptorSet").file {
            let Some(package) = file.package().strip_prefix(BEAM_PACKAGES) else { continue };
            // The syntax decides whether repeated numbers are packed and whether defaults are sent.
            assert_eq!(file.syntax(), "proto3", "in {}", file.name());
            file.message_type.iter().for_each(|message| protocol.add_message(package, message));
            file.enum_type.iter().for_each(|enumeration| protocol.add_enum(package, enumeration));
            file.service.iter().for_each(|service| protocol.add_service(package, service));
        }
        protocol
    }

    fn add_message(&mut self, scope: &str, message: &DescriptorProto) {
        let name = format!("{scope}.{}", message.name());
        let fields = message.field.iter().map(|field| {
            let kind = field.type_name.as_deref().unwrap_or(field.r#type().as_str_name());
            let mut line = format!("{:?} {kind} {} = {}", field.label(), field.name(), field.number());
            if field.proto3_optional() {
                line += " with presence";
            } else if let Some(index) = field.oneof_index {
                line += &format!(" in oneof {}", message.oneof_decl[index as usize].name());
            }
            if let Some(packed) = field.options.as_ref().and_then(|options| options.packed) {
                line += &format!(" [packed = {packed}]");
            }
            line
        });
        // A map is a repeated field of a nested message that carries this mark.
        let is_map_entry = message.options.as_ref().is_some_and(|options| options.map_entry());
        let kind = if is_map_entry { "map entry" } else { "message" };
        self.declarations.insert(format!("{kind} {name}"), fields.collect());

        message.nested_type.iter().for_each(|nested| self.add_message(&name, nested));
        message.enum_type.iter().for_each(|enumeration| self.add_enum(&name, enumeration));
    }

    fn add_enum(&mut self, scope: &str, enumeration: &EnumDescriptorProto) {
        let values = enumeration.value.iter().map(|value| format!("{} = {}", value.name(), value.number()));
        self.declarations.insert(format!("enum {scope}.{}", enumeration.name()), values.collect());
    }

    fn add_service(&mut self, scope: &str, service: &ServiceDescriptorProto) {
        let stream = |streaming| if streaming { "stream " } else { "" };
        let methods = service.method.iter().map(|method| {
            let request = format!("{}{}", stream(method.client_streaming()), method.input_type());
            let response = format!("{}{}", stream(method.server_streaming()), method.output_type());
            format!("rpc {}({request}) returns ({response})", method.name())
        });
        self.declarations.insert(format!("service {scope}.{}", service.name()), methods.collect());
    }
}
