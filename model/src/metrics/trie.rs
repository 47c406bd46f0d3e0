//! A set of paths with a bound on its size. Past that, a prefix stands for all that begins with it.

use fresnel_proto::pipeline::{BoundedTrie, BoundedTrieNode as Node};
use fresnel_proto::prost::Message;

/// Beam's own, for a trie that states none.
const DEFAULT_BOUND: i32 = 100;
/// Protobuf readers stop at 100 nested messages, and each level of a trie is two.
const MAX_DEPTH: usize = 48;

#[derive(Debug, Clone)]
pub struct Trie {
    /// At least one.
    bound: i32,
    /// `None` while it has no path.
    root: Option<Node>,
}

impl Trie {
    pub fn from_proto(BoundedTrie { bound, root, singleton }: BoundedTrie) -> Self {
        let chain = || {
            let leaf = Node { truncated: singleton.len() > MAX_DEPTH, ..Node::default() };
            let parent = |child, name: &String| Node { truncated: false, children: [(name.clone(), child)].into() };
            (!singleton.is_empty()).then(|| singleton.iter().take(MAX_DEPTH).rev().fold(leaf, parent))
        };
        Self { bound: if bound > 0 { bound } else { DEFAULT_BOUND }, root: root.or_else(chain) }
    }

    pub fn encode(&self) -> Vec<u8> {
        BoundedTrie { bound: self.bound, root: self.root.clone(), singleton: Vec::new() }.encode_to_vec()
    }

    pub fn merge(&mut self, other: &Self) {
        match (&mut self.root, &other.root) {
            (_, None) => {}
            (None, Some(_)) => self.clone_from(other),
            (Some(root), Some(more)) => {
                self.bound = self.bound.min(other.bound);
                graft(root, more);
                while leaves(root) > self.bound as usize {
                    trim(root);
                }
            }
        }
    }
}

fn graft(node: &mut Node, other: &Node) {
    if node.truncated || other.truncated {
        return truncate(node);
    }
    for (name, child) in &other.children {
        graft(node.children.entry(name.clone()).or_default(), child);
    }
}

fn leaves(node: &Node) -> usize {
    node.children.values().map(leaves).sum::<usize>().max(1)
}

/// Follows the largest branches down, and cuts at the last fork. That loses the least detail.
fn trim(node: &mut Node) {
    match node.children.values_mut().map(|child| (leaves(child), child)).max_by_key(|(size, _)| *size) {
        Some((2.., largest)) => trim(largest),
        _ => truncate(node),
    }
}

fn truncate(node: &mut Node) {
    *node = Node { truncated: true, ..Node::default() };
}
