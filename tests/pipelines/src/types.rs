//! Users' own types as elements and keys.

use std::collections::BTreeMap;

use fresnel::prelude::*;

use crate::report::{Report, sorted};

#[derive(Debug, Clone, Copy, Element, Key)]
enum Size {
    Small,
    Large,
}

#[derive(Debug, Element, Key)]
struct Shop {
    city: String,
    floor: Option<i32>,
}

#[derive(Debug, Element)]
struct Order {
    shop: Shop,
    size: Size,
    price: f64,
    tags: Vec<String>,
}

fn orders(p: &Pipeline) -> Collection<Order> {
    let order = |floor, size, price, tags: &[&str]| Order {
        shop: Shop { city: "Köln".into(), floor },
        size,
        price,
        tags: tags.iter().map(|tag| tag.to_string()).collect(),
    };
    p.create([
        order(None, Size::Small, 1.5, &[]),
        order(Some(-1), Size::Large, 4.0, &["gift", ""]),
        order(None, Size::Large, 2.25, &["late"]),
    ])
}

pub fn structs(p: &Pipeline, report: &mut Report) {
    let orders = orders(p);
    report.show("whole", &orders.filter(|order| order.tags.len() == 2).reshuffle());
    report.show("takings", &orders.flat_map(|order, out| out.emit((order.shop, order.price))).combine_per_key(Sum));
}

pub fn enums(p: &Pipeline, report: &mut Report) {
    let by_size = orders(p).map(|order| (order.size, order.tags.len()));
    report.show("tags", &sorted(&by_size.group_by_key()));
    report.show("distinct", &by_size.keys().distinct());
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
enum Shape {
    Circle(f64),
    Labelled { labels: BTreeMap<String, i64> },
}

pub fn serde_values(p: &Pipeline, report: &mut Report) {
    let labelled = Shape::Labelled { labels: [("x".into(), 1), ("y".into(), -2)].into() };
    let shapes = p.create([("a", Serde(Shape::Circle(0.5))), ("a", Serde(labelled))]);
    let regrouped = shapes.group_by_key().flat_map(|(_, shapes), out| shapes.for_each(|shape| out.emit(shape)));
    report.show("shape", &regrouped);
}
