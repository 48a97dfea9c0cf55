//! The machine code beside the nodes that it comes from, and a bar for each live range.

use std::collections::HashMap;
use std::ops::Range;

use maud::{Markup, html};
use surmise_codegen::{Class, Place, Step, Trace};
use surmise_ir::{Function, Node};

use crate::listing::Line;
use crate::{Explanation, Target};

/// The height of a line of text, as in the style sheet.
const LINE: usize = 16;
const LANE: usize = 7;

pub(super) fn table(target: Target, explanation: &Explanation, lines: &[Line]) -> Markup {
    let Explanation { function, trace, .. } = explanation;
    let (mut nodes, mut code, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    let mut lines = lines.iter().peekable();
    for (index, step) in trace.steps.iter().enumerate() {
        let starts_block = index == 0 || trace.steps[index - 1].block != step.block;
        code.extend(
            std::iter::from_fn(|| lines.next_if(|line| line.offset < step.offset))
                .map(Line::to_string),
        );
        let row = nodes.len().max(code.len());
        nodes.resize(row, String::new());
        nodes.extend(starts_block.then(|| format!("{}:", step.block)));
        code.resize(nodes.len(), String::new());
        rows.push(nodes.len());
        nodes.push(describe(target, function, step));
    }
    code.extend(lines.map(Line::to_string));
    // HTML drops a line break that directly follows `<pre>`.
    let text = |lines: Vec<String>| format!("\n{}", lines.join("\n"));
    html! { .code { (bars(trace, &rows)) pre.ir { (text(nodes)) } pre { (text(code)) } } }
}

fn describe(target: Target, function: &Function, step: &Step) -> String {
    let list = |values: &[(Node, Place)]| {
        let placed =
            values.iter().map(|&(value, place)| format!("{value}:{}", name(target, place)));
        placed.collect::<Vec<_>>().join(", ")
    };
    let equals = if step.writes.is_empty() { "" } else { " = " };
    let op = function.nodes.ops[step.node];
    format!("  {}{equals}{op} {}", list(&step.writes), list(&step.reads))
}

fn name(target: Target, place: Place) -> String {
    const X86: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
    let reg = match place {
        Place::Reg(reg) => reg,
        Place::Stack(offset) => return format!("[sp+{offset}]"),
        Place::Constant(_) => return "constant".into(),
    };
    let prefix = match reg.class() {
        Class::Int if target.is_x86_64() && reg.number() < 8 => return X86[reg.index()].into(),
        Class::Int if target == Target::Aarch64 => "x",
        Class::Int => "r",
        Class::Float if target.is_x86_64() => "xmm",
        Class::Float => "d",
    };
    format!("{prefix}{}", reg.number())
}

/// A value keeps its lane from block to block, unless another has taken it meanwhile.
fn bars(trace: &Trace, rows: &[usize]) -> Markup {
    let (mut busy_until, mut last_lane) = (Vec::new(), HashMap::new());
    let mut place = |(value, span): &(Node, Range<usize>)| {
        let is_free = |&lane: &usize| busy_until.get(lane).is_none_or(|&end| end <= span.start);
        let lane = last_lane.get(value).copied().into_iter().chain(0..).find(is_free).unwrap_or(0);
        busy_until.resize(busy_until.len().max(lane + 1), 0);
        busy_until[lane] = span.end;
        last_lane.insert(*value, lane);
        (*value, lane, rows[span.start]..rows[span.end - 1] + 1)
    };
    // Values that go on from the block before choose first.
    let mut ranges: Vec<_> = trace.ranges.iter().collect();
    let is_new = |value, at: usize| trace.steps[at].writes.iter().any(|&(new, _)| new == value);
    ranges.sort_by_key(|(value, span)| (span.start, is_new(*value, span.start)));
    let bars: Vec<_> = ranges.into_iter().map(&mut place).collect();
    html! {
        svg width=(busy_until.len() * LANE) height=(rows.last().map_or(0, |row| (row + 1) * LINE)) {
            @for (value, lane, rows) in bars {
                rect.range data-name=(value) x=(lane * LANE) y=(rows.start * LINE + 2)
                    width=(LANE - 2) height=(rows.len() * LINE - 4) { title { (value) } }
            }
        }
    }
}
