//! Turns a branch around a few cheap values into selects.
//!
//! Linear in blocks. The merge is left as a block of its own, for [`Branches`](crate::Branches).

use surmise_ir::{Block, Function, Inst, Op};

use crate::edges::{jump_to, remove_block};

/// Both arms run afterwards, so they may hold only this many nodes and merged values together.
const BUDGET: usize = 3;

/// Runs the pass, and tells whether the edges changed.
pub fn form_selects(function: &mut Function) -> bool {
    let mut changed = false;
    for merge in function.order.keys() {
        if let Some((head, arms)) = diamond(function, merge) {
            flatten(function, head, arms, merge);
            changed = true;
        }
    }
    changed
}

/// The branch and the two predecessors of `merge`, if they are worth flattening.
/// In a triangle, one of the predecessors is the branch's own block.
fn diamond(function: &Function, merge: Block) -> Option<(Block, [Block; 2])> {
    let Function { nodes, graph, phis, order, cold, .. } = function;
    let arms @ [left, right] = graph.predecessors[merge].try_into().ok()?;
    let source = |arm: Block| match (&graph.predecessors[arm], &graph.successors[arm]) {
        (&[head], &[_]) => head,
        _ => arm,
    };
    let head = source(left);
    if head != source(right) || head == merge || nodes.ops[function.terminator(head)] != Op::Branch
    {
        return None;
    }
    let mut cost = phis[merge].len();
    for arm in arms.into_iter().filter(|&arm| arm != head) {
        let (&last, body) = order[arm].split_last()?;
        cost += body.len();
        let is_cheap = |&node| nodes.ops[node].is_pure() && !nodes.ops[node].is_slow();
        let is_plain = nodes.ops[last] == Op::Jump && phis[arm].is_empty() && !cold[arm];
        if cost > BUDGET || !is_plain || !body.iter().all(is_cheap) {
            return None;
        }
    }
    // Some targets can only select floats with a branch.
    let are_words = phis[merge].iter().all(|&phi| !nodes.types[phi].is_float());
    (are_words && !cold[merge]).then_some((head, arms))
}

fn flatten(function: &mut Function, head: Block, arms: [Block; 2], merge: Block) {
    let terminator = function.terminator(head);
    let condition = function.nodes.args[terminator][0];
    let taken = function.graph.successors[head][0];
    let first_is_taken = arms[0] == taken || (arms[0] == head && taken == merge);
    jump_to(function, head, 0);
    function.graph.successors[head][0] = merge;
    function.graph.predecessors.set(merge, [head]);

    let Function { nodes, phis, order, .. } = function;
    order.truncate(head, order[head].len() - 1);
    for arm in arms.into_iter().filter(|&arm| arm != head) {
        for index in 0..order[arm].len() - 1 {
            order.push(head, order[arm][index]);
            nodes.blocks[order[arm][index]] = head;
        }
    }
    for &phi in &phis[merge] {
        let (a, b) = (nodes.args[phi][0], nodes.args[phi][1]);
        let args = if first_is_taken { [condition, a, b] } else { [condition, b, a] };
        nodes.replace(phi, Inst::new(Op::Select, nodes.types[phi], &args));
        nodes.blocks[phi] = head;
        order.push(head, phi);
    }
    order.push(head, terminator);
    phis.truncate(merge, 0);
    arms.into_iter().filter(|&arm| arm != head).for_each(|arm| remove_block(function, arm));
}
