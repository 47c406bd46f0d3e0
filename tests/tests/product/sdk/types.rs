//! Users' own types as elements and keys.

use super::check;

#[test]
fn derived_structs_are_elements_and_keys() {
    check(
        "structs",
        r#"
        whole Order { shop: Shop { city: "Köln", floor: Some(-1) }, size: Large, price: 4.0, tags: ["gift", ""] }
        takings (Shop { city: "Köln", floor: None }, 3.75)
        takings (Shop { city: "Köln", floor: Some(-1) }, 4.0)
        "#,
    );
}

#[test]
fn derived_enums_are_elements_and_keys() {
    check(
        "enums",
        "
        tags (Small, [0])
        tags (Large, [1, 2])
        distinct Small
        distinct Large
        ",
    );
}

#[test]
fn any_serde_type_crosses_a_shuffle() {
    check(
        "serde_values",
        r#"
        shape Serde(Circle(0.5))
        shape Serde(Labelled { labels: {"x": 1, "y": -2} })
        "#,
    );
}
