use std::collections::BTreeMap;
use std::fmt::Debug;

use fresnel_model::layout::Layout;
use fresnel_model::value::{Context, Value};

use crate::{Element, Key, Serde};

#[derive(Debug, Clone, Copy, PartialEq, Element, Key)]
enum Size {
    Small,
    Large,
}

#[derive(Debug, PartialEq, Element)]
struct Order {
    id: i32,
    note: Option<String>,
    r#type: Size,
    lines: Vec<(String, Option<f32>)>,
    blob: Vec<u8>,
}

/// Checks that a value survives its own codec, and that the model, knowing only its coder, reads it as `shown`.
fn check<T: Element + PartialEq + Debug>(value: T, shown: &str) {
    let mut bytes = Vec::new();
    T::encode(value.as_view(), &mut bytes);
    let (mut decoded, mut skipped) = (&bytes[..], &bytes[..]);
    assert_eq!(T::from_view(T::decode(&mut decoded).unwrap()), value);
    T::skip(&mut skipped).unwrap();
    assert_eq!((decoded.len(), skipped.len()), (0, 0));

    let coder = T::coder().on_wire();
    assert_eq!(Layout::of(&coder).take(&mut &bytes[..]).unwrap(), bytes);
    let dynamic = Value::decode(&coder, Context::Nested, &mut &bytes[..]).unwrap();
    assert_eq!(dynamic.to_string(), shown);
    let mut again = Vec::new();
    dynamic.encode(&coder, Context::Nested, &mut again).unwrap();
    assert_eq!(again, bytes);
}

#[test]
fn scalars_use_the_standard_coders() {
    check(-3i8, "-3");
    check(i64::MIN, "-9223372036854775808");
    check(u64::MAX, "-1");
    check(0.5f32, "0.5");
    check(true, "true");
    check((), "b\"\"");
    check(String::from("東京"), "\"東京\"");
    check(vec![0u8, 255], "b\"\\x00\\xff\"");
}

#[test]
fn containers_nest() {
    check((String::from("a"), vec![Some(1i64), None]), "(\"a\", [1, null])");
    check((-1i32, None::<bool>, (2.5f64, Size::Small)), "{f0: -1, f1: null, f2: {key: 2.5, value: \"Small\"}}");
    check(Serde(BTreeMap::from([(1u8, true)])), "b\"\\xa1\\x01\\xf5\"");
}

#[test]
fn a_struct_is_a_row() {
    let lines = vec![("tea".into(), Some(1.5)), ("x".repeat(130), None)];
    check(
        Order { id: -7, note: None, r#type: Size::Large, lines, blob: vec![1] },
        &format!(
            "{{id: -7, note: null, type: \"Large\", lines: [{{key: \"tea\", value: 1.5}}, \
             {{key: \"{}\", value: null}}], blob: b\"\\x01\"}}",
            "x".repeat(130)
        ),
    );
}

#[test]
fn a_packed_key_is_its_encoding() {
    fn check<K: Key>(key: K) {
        let (mut encoded, mut scratch) = (Vec::new(), Vec::new());
        K::encode(key.as_view(), &mut encoded);
        match K::pack(key.as_view(), &mut scratch) {
            Some([low, high]) => {
                encoded.resize(16, 0);
                assert_eq!([low.to_le_bytes(), high.to_le_bytes()].concat(), encoded);
            }
            None => assert!(scratch == encoded && encoded.len() > 16),
        }
    }
    for len in 0..20 {
        let text = String::from(&"abcdefghijklmnopqrst"[..len]);
        check(text.clone());
        check((text, true));
    }
}
