//! The control-flow graph: blocks in the order of their code, with an arc for each jump.

use std::collections::HashMap;

use maud::{Markup, html};
use surmise_codegen::Trace;
use surmise_ir::Function;

const PITCH: usize = 36;
const WIDTH: usize = 64;
const HEIGHT: usize = 20;
/// The room for arcs on each side: loops go up on the left, and other jumps down on the right.
const MARGIN: usize = 80;

pub(super) fn picture(function: &Function, trace: &Trace) -> Markup {
    let mut blocks: Vec<_> = trace.steps.iter().map(|step| step.block).collect();
    blocks.dedup();
    let rows: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    // A block that holds only a jump has no code, so an edge into it goes on.
    let row_of = |block| {
        let onward = |&block: &_| function.graph.successors[block].first().copied();
        let mut chain = std::iter::successors(Some(block), onward).take(function.graph.len());
        chain.find_map(|block| rows.get(&block).copied())
    };
    html! {
        svg width=(WIDTH + 2 * MARGIN) height=(blocks.len() * PITCH) {
            @for (from, &block) in blocks.iter().enumerate() {
                @for to in function.graph.successors[block].iter().filter_map(|&to| row_of(to)) {
                    path.edge.back[to <= from] d=(arrow(from, to)) {}
                }
                g.block.cold[function.cold[block]] data-name=(block) {
                    rect x=(MARGIN) y=(from * PITCH + 1) width=(WIDTH) height=(HEIGHT) rx="4" {}
                    text x=(MARGIN + WIDTH / 2) y=(from * PITCH + HEIGHT * 3 / 4) { (block) }
                }
            }
        }
    }
}

fn arrow(from: usize, to: usize) -> String {
    let (start, end) = (from * PITCH + HEIGHT, to * PITCH);
    if to == from + 1 {
        return format!("M{} {start}V{end}m-3-5l3 5l3-5", MARGIN + WIDTH / 2);
    }
    // Longer jumps bulge further, so that they go around shorter ones.
    let bulge = (20 + 12 * (from.abs_diff(to) + 1).ilog2() as usize).min(MARGIN);
    let (side, far, head) = if to <= from {
        (MARGIN, MARGIN - bulge, "m-5-3l5 3l-5 3")
    } else {
        (MARGIN + WIDTH, MARGIN + WIDTH + bulge, "m5-3l-5 3l5 3")
    };
    let (start, end) = (start - HEIGHT / 4, end + HEIGHT / 4);
    format!("M{side} {start}C{far} {start} {far} {end} {side} {end}{head}")
}
