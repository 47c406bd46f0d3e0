//! Finds the leaves of the tree of composites.

use std::collections::BTreeSet;

use fresnel_proto::pipeline::{Components, PTransform};

use super::refusal::{Refusal, fault};

/// What a transform is called in messages.
pub fn name_of<'a>(id: &'a str, transform: &'a PTransform) -> &'a str {
    if transform.unique_name.is_empty() { id } else { &transform.unique_name }
}

/// The transforms under `roots` that have no children or are `taken_whole`, with their ids, in the user's order.
pub fn leaves<'p>(
    components: &'p Components,
    roots: &'p [String],
    mut taken_whole: impl FnMut(&PTransform) -> bool,
) -> Result<Vec<(&'p str, &'p PTransform)>, Refusal> {
    let mut leaves = Vec::new();
    let (mut seen, mut open) = (BTreeSet::new(), BTreeSet::new());
    // The composites that are being walked, each with the children that it has left. The pipeline itself has no id.
    let mut path = vec![(None::<&str>, roots.iter())];
    while let Some((parent, children)) = path.last_mut() {
        let Some(id) = children.next().map(String::as_str) else {
            open.remove(parent);
            path.pop();
            continue;
        };
        let Some(transform) = components.transforms.get(id) else {
            let cause = fault!("it contains the transform {id:?}, which is missing");
            return Err(match *parent {
                Some(parent) => Refusal::of(name_of(parent, &components.transforms[parent]), cause),
                None => Refusal::Pipeline(cause),
            });
        };
        if open.contains(&Some(id)) {
            return Err(Refusal::of(name_of(id, transform), fault!("it contains itself, in a cycle of composites")));
        }
        if !seen.insert(id) {
            continue;
        }
        if transform.subtransforms.is_empty() || taken_whole(transform) {
            leaves.push((id, transform));
        } else {
            open.insert(Some(id));
            path.push((Some(id), transform.subtransforms.iter()));
        }
    }
    Ok(leaves)
}
