//! Topological order, for steps and for stages.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Nodes that each depend on the one before, the first on the last. There is at least one.
#[derive(Debug, PartialEq, Eq)]
pub struct Cycle(pub Vec<usize>);

/// Orders nodes so that each follows all that it `needs`. Where there is a choice, the lowest index goes first.
pub fn topological(needs: &[Vec<usize>]) -> Result<Vec<usize>, Cycle> {
    let mut needed_by = vec![Vec::new(); needs.len()];
    for (node, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|&need| needed_by[need].push(node));
    }
    let mut unmet: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..needs.len()).filter(|&node| unmet[node] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(needs.len());
    while let Some(Reverse(node)) = ready.pop() {
        order.push(node);
        for &next in &needed_by[node] {
            unmet[next] -= 1;
            if unmet[next] == 0 {
                ready.push(Reverse(next));
            }
        }
    }
    match unmet.iter().position(|&count| count > 0) {
        None => Ok(order),
        Some(stuck) => Err(cycle_behind(stuck, needs, &unmet)),
    }
}

/// A stuck node may be merely downstream of a cycle. But it needs another stuck node, so walking back comes round.
fn cycle_behind(stuck: usize, needs: &[Vec<usize>], unmet: &[usize]) -> Cycle {
    let mut seen = vec![false; needs.len()];
    let mut path = Vec::new();
    let mut node = stuck;
    while !std::mem::replace(&mut seen[node], true) {
        path.push(node);
        node = needs[node].iter().copied().find(|&need| unmet[need] > 0).unwrap_or(node);
    }
    let behind = path.into_iter().rev().take_while(|&passed| passed != node);
    Cycle([node].into_iter().chain(behind).collect())
}
