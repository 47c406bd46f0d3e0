//! Checks our coders against every example in the `apache-beam` wheel's `standard_coders.yaml`.

// Tells clippy that the helpers are test code too, where `unwrap` is allowed.
#![cfg(test)]

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use fresnel_model::coder::{Coder, Coders};
use fresnel_model::layout::{Layout, RecordLayout};
use fresnel_model::pane::{Pane, Timing};
use fresnel_model::schema::{FieldType, Schema};
use fresnel_model::stamp::{Stamp, Stamps};
use fresnel_model::time::EventTime;
use fresnel_model::value::{Context, Timer, Value};
use fresnel_model::window::Window;
use fresnel_model::wire;
use fresnel_proto::pipeline as pb;
use serde::Deserialize;
use serde_norway::{Deserializer, Mapping, Value as Yaml};

/// Stands for the next element of a batch, which a reader must leave alone.
const NEXT: &[u8] = b"\x01next";

#[test]
fn every_example_decodes_to_its_value() {
    for example in examples() {
        let (coder, context) = (&example.coder, example.context);
        let mut input = &example.bytes[..];
        let mut value =
            Value::decode(coder, context, &mut input).unwrap_or_else(|error| panic!("{error}: {example:?}"));
        assert_eq!(input, b"", "{example:?}");
        if let (Coder::StateBackedIterable(element), Value::List(items, token)) = (coder, &mut value) {
            let mut rest = token.take().map_or(&[][..], |token| &example.state[&token]);
            while !rest.is_empty() {
                items.push(Value::decode(element, Context::Nested, &mut rest).unwrap());
            }
        }
        // As text, NaN equals itself and the two zeros differ.
        assert_eq!(format!("{value:?}"), format!("{:?}", example.value), "{example:?}");
    }
}

#[test]
fn every_value_encodes_to_its_example() {
    for example in examples() {
        let mut bytes = Vec::new();
        example.value.encode(&example.coder, example.context, &mut bytes).unwrap();
        if example.deterministic {
            assert_eq!(bytes, example.bytes, "{example:?}");
        } else {
            assert_eq!(Value::decode(&example.coder, example.context, &mut &bytes[..]).unwrap(), example.value);
        }
    }
}

#[test]
fn a_layout_takes_exactly_one_element() {
    for example in examples() {
        let wire_coder = example.coder.on_wire();
        let mut element = Vec::new();
        match (&wire_coder, example.context) {
            (same, Context::Nested) if *same == example.coder => element.clone_from(&example.bytes),
            (Coder::LengthPrefix(_), Context::Outer) => wire::put_bytes(&mut element, &example.bytes),
            _ => example.value.encode(&wire_coder, Context::Nested, &mut element).unwrap(),
        }
        let batch = [&element, NEXT].concat();
        let mut input = &batch[..];
        assert_eq!(Layout::of(&example.coder).take(&mut input).unwrap(), element, "{example:?}");
        assert_eq!(input, NEXT, "{example:?}");
    }
}

#[test]
fn a_header_yields_the_stamps_of_its_example() {
    let mut examples = examples();
    examples.retain(|example| matches!(example.coder, Coder::Windowed(..)));
    assert!(!examples.is_empty());
    for example in examples {
        let Value::Windowed(value, time, windows, pane) = &example.value else { panic!("{example:?}") };
        let stamp = |window: &Value| match *window {
            Value::Window(window) => Stamp { time: *time, window, pane: *pane },
            _ => panic!("{example:?}"),
        };
        let expected: Vec<_> = windows.iter().map(stamp).collect();

        let (value_coder, coding) = example.coder.unwindowed().unwrap();
        let mut input = &example.bytes[..];
        assert_eq!(Stamps::read(coding, &mut input).unwrap().collect::<Vec<_>>(), expected);
        if let [only] = expected[..] {
            let mut header = Vec::new();
            only.encode(coding, &mut header);
            assert_eq!([&header, input].concat(), example.bytes);
        }
        assert_eq!(Value::decode(value_coder, example.context, &mut input).unwrap(), **value);

        let batch = [&example.bytes, NEXT].concat();
        assert_eq!(RecordLayout::of(&example.coder).unwrap().read(&mut &batch[..]).unwrap().whole, example.bytes);
    }
}

/// One encoding, in one context.
#[derive(Debug)]
struct Example {
    coder: Coder,
    context: Context,
    deterministic: bool,
    /// The rest of each state-backed iterable, by token.
    state: BTreeMap<Vec<u8>, Vec<u8>>,
    bytes: Vec<u8>,
    value: Value,
}

/// One document of the file. A field that a later Beam adds is an error, so that nothing goes unchecked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    coder: Spec,
    nested: Option<bool>,
    examples: Mapping,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Spec {
    urn: String,
    payload: String,
    components: Vec<Spec>,
    non_deterministic: bool,
    state: BTreeMap<String, String>,
}

impl Spec {
    fn add_to(&self, coders: &mut Coders) -> String {
        let component_coder_ids = self.components.iter().map(|component| component.add_to(coders)).collect();
        let spec = Some(pb::FunctionSpec { urn: self.urn.clone(), payload: latin1(&self.payload) });
        let id = coders.len().to_string();
        coders.insert(id.clone(), pb::Coder { spec, component_coder_ids });
        id
    }
}

fn examples() -> Vec<Example> {
    let mut examples = Vec::new();
    for document in Deserializer::from_str(&read_from_wheel()) {
        let Section { coder: spec, nested, examples: encodings } = Section::deserialize(document).unwrap();
        let mut coders = Coders::new();
        let coder = Coder::from_proto(&spec.add_to(&mut coders), &coders).unwrap();
        let contexts: &[_] = match nested {
            Some(true) => &[Context::Nested],
            Some(false) => &[Context::Outer],
            None => &[Context::Nested, Context::Outer],
        };
        for (bytes, value) in &encodings {
            examples.extend(contexts.iter().map(|&context| Example {
                coder: coder.clone(),
                context,
                deterministic: !spec.non_deterministic,
                state: spec.state.iter().map(|(token, rest)| (latin1(token), latin1(rest))).collect(),
                bytes: latin1(text(bytes)),
                value: value_of(&coder, value),
            }));
        }
    }
    assert!(examples.len() > 200, "only {} examples were found", examples.len());
    examples
}

fn read_from_wheel() -> String {
    // Finding the package is much quicker than importing it.
    const SCRIPT: &str = "import importlib.util; print(importlib.util.find_spec('apache_beam').origin, end='')";
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = env::var_os("FRESNEL_TEST_PYTHON").map_or_else(|| root.join("../.venv/bin/python"), PathBuf::from);
    let advice = "run `make test`, or set FRESNEL_TEST_PYTHON to an interpreter that has apache-beam";
    let output = Command::new(&python).args(["-c", SCRIPT]).output();
    let output = output.unwrap_or_else(|error| panic!("cannot start {}: {error}; {advice}", python.display()));
    assert!(output.status.success(), "the wheel was not found; {advice}\n{}", String::from_utf8_lossy(&output.stderr));
    let package = PathBuf::from(String::from_utf8(output.stdout).unwrap());
    std::fs::read_to_string(package.with_file_name("portability/api/standard_coders.yaml")).unwrap()
}

/// What the file's notation means for `coder`.
fn value_of(coder: &Coder, yaml: &Yaml) -> Value {
    let part = |coder: &Coder, name: &str| Box::new(value_of(coder, &yaml[name]));
    let all = |coder: &Coder, yaml: &Yaml| items(yaml).map(|item| value_of(coder, item)).collect();
    let time = |name: &str| EventTime::from_millis(int(&yaml[name]));
    match coder {
        Coder::Bytes => field_of(&FieldType::Bytes, yaml),
        Coder::String => field_of(&FieldType::String, yaml),
        Coder::Bool => field_of(&FieldType::Bool, yaml),
        Coder::Varint => field_of(&FieldType::Int64, yaml),
        Coder::Double => field_of(&FieldType::Double, yaml),
        Coder::Kv(key, value) => Value::Pair(part(key, "key"), part(value, "value")),
        Coder::ShardedKey(key) => Value::Pair(part(&Coder::Bytes, "shardId"), part(key, "key")),
        Coder::Iterable(element) | Coder::StateBackedIterable(element) => Value::List(all(element, yaml), None),
        Coder::Nullable(_) if yaml.is_null() => Value::Null,
        Coder::Nullable(value) | Coder::LengthPrefix(value) => value_of(value, yaml),
        Coder::GlobalWindow => Value::Window(Window::GLOBAL),
        Coder::IntervalWindow => {
            Value::Window(Window { start: time("end").plus(-int(&yaml["span"])), end: time("end") })
        }
        Coder::CustomWindow(window) => *part(window, "window"),
        Coder::Windowed(value, window) | Coder::ParamWindowed(value, window, _) => {
            Value::Windowed(part(value, "value"), time("timestamp"), all(window, &yaml["windows"]), pane(&yaml["pane"]))
        }
        Coder::Timer(key, window) => Value::Timer(Box::new(Timer {
            key: *part(key, "userKey"),
            tag: text(&yaml["dynamicTimerTag"]).into(),
            windows: all(window, &yaml["windows"]),
            set: (!flag(&yaml["clearBit"]))
                .then(|| (time("fireTimestamp"), time("holdTimestamp"), pane(&yaml["pane"]))),
        })),
        Coder::Row(schema) => row_of(schema, yaml),
        Coder::Opaque(spec, _) => panic!("{} is a standard coder that we do not know", spec.urn),
    }
}

fn row_of(schema: &Schema, yaml: &Yaml) -> Value {
    assert_eq!(yaml.as_mapping().unwrap().len(), schema.fields().len());
    let fields = schema.fields().iter().map(|field| (field.name.clone(), field_of(&field.kind, &yaml[&field.name])));
    Value::Row(fields.collect())
}

fn field_of(kind: &FieldType, yaml: &Yaml) -> Value {
    match kind {
        FieldType::Byte | FieldType::Int16 | FieldType::Int32 | FieldType::Int64 => Value::Int(int(yaml)),
        FieldType::Float => Value::Float(text(yaml).parse::<f32>().unwrap().into()),
        FieldType::Double => Value::Float(text(yaml).parse().unwrap()),
        FieldType::String => Value::String(text(yaml).into()),
        FieldType::Bool => Value::Bool(flag(yaml)),
        FieldType::Bytes => Value::Bytes(latin1(text(yaml))),
        // The file gives an instant as it is encoded, with its sign bit flipped.
        FieldType::Instant => Value::Int(int(yaml) ^ i64::MIN),
        FieldType::Decimal => decimal(text(yaml)),
        FieldType::Nullable(_) if yaml.is_null() => Value::Null,
        FieldType::Nullable(present) => field_of(present, yaml),
        FieldType::Array(element) => Value::List(items(yaml).map(|item| field_of(element, item)).collect(), None),
        FieldType::Map(keys, values) => {
            let entry = |(key, value)| Value::Pair(field_of(keys, key).into(), field_of(values, value).into());
            Value::List(yaml.as_mapping().unwrap().iter().map(entry).collect(), None)
        }
        FieldType::Row(schema) => row_of(schema, yaml),
    }
}

fn decimal(text: &str) -> Value {
    let (whole, fraction) = text.split_once('.').unwrap();
    let unscaled: i64 = format!("{whole}{fraction}").parse().unwrap();
    let repeated_sign_bits = unscaled.leading_zeros().max(unscaled.leading_ones()) - 1;
    Value::Decimal(unscaled.to_be_bytes()[repeated_sign_bits as usize / 8..].into(), fraction.len() as i64)
}

fn pane(yaml: &Yaml) -> Pane {
    let timing = match text(&yaml["timing"]) {
        "EARLY" => Timing::Early,
        "ON_TIME" => Timing::OnTime,
        "LATE" => Timing::Late,
        "UNKNOWN" => Timing::Unknown,
        other => panic!("{other} is not a timing"),
    };
    let (is_first, is_last) = (flag(&yaml["is_first"]), flag(&yaml["is_last"]));
    Pane { is_first, is_last, timing, index: int(&yaml["index"]), on_time_index: int(&yaml["on_time_index"]) }
}

/// The file writes each byte as the character of that number.
fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

fn text(yaml: &Yaml) -> &str {
    yaml.as_str().unwrap()
}

fn int(yaml: &Yaml) -> i64 {
    yaml.as_i64().unwrap()
}

fn flag(yaml: &Yaml) -> bool {
    yaml.as_bool().unwrap()
}

fn items(yaml: &Yaml) -> impl Iterator<Item = &Yaml> {
    yaml.as_sequence().unwrap().iter()
}
