//! Pure operations that stay one node each until they are lowered, so that they fold and are shared.

use surmise::Folder;
use surmise::ir::Type::{F64, I32, I64, Ref, Tagged};
use surmise::ir::{
    self, Access, Builder, CallInfo, Convention, Declarations, Error, Heap, Inst, Node, Nodes, Op,
    Signature, Type, Value, Width,
};
use surmise::vm::{Description, Operation};
use surmise_js_runtime::layout::{cells, header, tag, value};
use surmise_js_runtime::tier::Helper;

use crate::cells::{Cells, fixed};
use crate::emit::Emit;
use crate::world::Helpers;

/// Sums of this many levels of 32-bit integers are exact as doubles.
const EXACT_DEPTH: u32 = 8;

#[derive(Clone, Copy)]
pub struct Operations {
    /// ToInt32 of what is no cell.
    pub truncate: ir::Helper,
    /// ToNumber of what is no cell.
    pub to_number: ir::Helper,
    /// The code unit of a string at an index that is in bounds.
    pub code_unit: ir::Helper,
    pub equal_strings: ir::Helper,
    /// `===` of any two values.
    pub identical: ir::Helper,
}

type Expand = fn(&Helpers, &mut Builder<'_>, &[Value]) -> Value;
type Fold = Box<dyn Fn(&mut Folder<'_, '_>, Node) -> Option<Node> + Send + Sync>;

struct Pure {
    helpers: Helpers,
    expand: Expand,
    fold: Option<Fold>,
}

impl Operation for Pure {
    fn expand(&self, builder: &mut Builder<'_>, args: &[Value]) -> Option<Value> {
        Some((self.expand)(&self.helpers, builder, args))
    }

    fn fold(&self, folder: &mut Folder<'_, '_>, args: &[Node]) -> Option<Node> {
        self.fold.as_ref()?(folder, args[0])
    }
}

impl Operations {
    pub fn declare(
        declarations: &mut Declarations,
        description: &mut Description,
        helpers: &Helpers,
    ) -> Result<Operations, Error> {
        let mut declare =
            |name: &str, params: &[Type], result, expand: Expand, fold: Option<Fold>| {
                let signature = Signature::new(Convention::C, params, &[result])
                    .with_effects(Heap::IMMUTABLE, Heap::IMMUTABLE);
                let declared = declarations.declare_helper(&format!("js {name}"), signature)?;
                description.operations.insert(
                    declared.symbol,
                    Box::new(Pure { helpers: helpers.clone(), expand, fold }),
                );
                Ok::<_, Error>(declared)
            };
        let to_int32 = declare(
            "to_int32",
            &[F64],
            I32,
            |helpers, b, args| to_int32(helpers, b, args[0]),
            Some(Box::new(fold_to_int32)),
        )?;
        let fold = Box::new(move |folder: &mut Folder<'_, '_>, tagged| {
            fold_truncate(folder, to_int32, tagged)
        });
        Ok(Operations {
            truncate: declare("truncate", &[Tagged], I32, truncate, Some(fold))?,
            to_number: declare(
                "to_number",
                &[Tagged],
                F64,
                to_number,
                Some(Box::new(fold_to_number)),
            )?,
            code_unit: declare("code_unit", &[Ref, I32], I32, code_unit, None)?,
            equal_strings: declare("equal_strings", &[Ref, Ref], I32, equal_strings, None)?,
            identical: declare("identical", &[Tagged, Tagged], I32, identical, None)?,
        })
    }
}

/// What `then` builds if `condition` holds, and else what `otherwise` builds.
fn either(
    b: &mut Builder<'_>,
    condition: Value,
    then: impl FnOnce(&mut Builder<'_>) -> Value,
    otherwise: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    b.begin_if(condition);
    let first = then(b);
    b.push(first);
    b.begin_else();
    let second = otherwise(b);
    b.push(second);
    b.end();
    b.pop()
}

/// `usual`, unless `condition` holds and `rare` builds another value.
fn unless_rare(
    b: &mut Builder<'_>,
    usual: Value,
    condition: Value,
    rare: impl FnOnce(&mut Builder<'_>) -> Value,
) -> Value {
    b.push(usual);
    b.begin_unlikely(condition);
    let other = rare(b);
    b.poke(0, other);
    b.end();
    b.pop()
}

fn to_int32(helpers: &Helpers, b: &mut Builder<'_>, number: Value) -> Value {
    let wide = b.convert(Op::ToSigned, I64, number);
    let low = b.unary(Op::Trunc, wide);
    // Beyond the range of 64 bits the conversion saturates.
    let is_saturated = b.binary_with(Op::Eq, wide, i64::MAX);
    let below = b.binary_with(Op::Eq, wide, i64::MIN);
    let is_outside = b.binary(Op::Or, is_saturated, below);
    unless_rare(b, low, is_outside, |b| helpers.call(b, Helper::ToInt32, &[number]))
}

/// Whether a double is made of 32-bit integers by so few additions that it is exact.
fn is_exact_sum(nodes: &Nodes, node: Node, depth: u32) -> bool {
    match (nodes.ops[node], &nodes.args[node]) {
        (Op::FromSigned | Op::FromUnsigned, &[int]) => nodes.types[int] == I32,
        (Op::FAdd | Op::FSub, &[x, y]) => {
            depth > 0 && [x, y].iter().all(|&it| is_exact_sum(nodes, it, depth - 1))
        }
        _ => small_integer(nodes, node).is_some(),
    }
}

fn small_integer(nodes: &Nodes, node: Node) -> Option<i64> {
    let number = f64::from_bits(nodes.constant(node)?);
    (number.fract() == 0.0 && number.abs() <= u32::MAX.into()).then_some(number as i64)
}

/// The low 32 bits of an exact sum.
fn wrap(folder: &mut Folder<'_, '_>, node: Node) -> Node {
    let nodes = folder.nodes();
    match (nodes.ops[node], &nodes.args[node]) {
        (op, &[x, y]) => {
            let [x, y] = [x, y].map(|it| wrap(folder, it));
            folder.apply(if op == Op::FAdd { Op::Add } else { Op::Sub }, x, y)
        }
        (_, &[int]) => int,
        _ => folder.constant(I32, small_integer(nodes, node).unwrap_or(0)),
    }
}

fn fold_to_int32(folder: &mut Folder<'_, '_>, number: Node) -> Option<Node> {
    is_exact_sum(folder.nodes(), number, EXACT_DEPTH).then(|| wrap(folder, number))
}

fn truncate(helpers: &Helpers, b: &mut Builder<'_>, args: &[Value]) -> Value {
    let is_int = b.unary(Op::IsInt, args[0]);
    either(
        b,
        is_int,
        |b| b.as_int(args[0]),
        |b| {
            let number = to_number(helpers, b, args);
            to_int32(helpers, b, number)
        },
    )
}

/// The number in a box, or the 0 or 1 that a boolean was made from.
fn plain_number(folder: &mut Folder<'_, '_>, tagged: Node) -> Option<Node> {
    let nodes = folder.nodes();
    if let Some([held]) = nodes.matches(tagged, Op::Box) {
        return (nodes.types[held] != Ref).then_some(held);
    }
    let [condition, then, otherwise] = nodes.matches(tagged, Op::Select)?;
    let truth = |arm| {
        nodes.constant(arm).filter(|bits| bits | 1 == value::TRUE).map(|bits| bits as i64 & 1)
    };
    let [then, otherwise] = [truth(then)?, truth(otherwise)?].map(|bit| folder.constant(I32, bit));
    Some(folder.emit(Inst::new(Op::Select, I32, &[condition, then, otherwise])))
}

fn fold_truncate(folder: &mut Folder<'_, '_>, to_int32: ir::Helper, tagged: Node) -> Option<Node> {
    let number = plain_number(folder, tagged)?;
    if folder.nodes().types[number] == I32 {
        return Some(number);
    }
    fold_to_int32(folder, number).or_else(|| {
        let symbol = folder.emit(Inst::new(Op::Symbol, Type::Ptr, &[]).with(to_int32.symbol));
        Some(folder.emit(
            Inst::new(Op::Apply, I32, &[symbol, number]).with(CallInfo::from(to_int32.signature)),
        ))
    })
}

fn to_number(_: &Helpers, b: &mut Builder<'_>, args: &[Value]) -> Value {
    let is_number = b.unary(Op::IsNumber, args[0]);
    either(
        b,
        is_number,
        |b| b.convert(Op::Unbox, F64, args[0]),
        |b| {
            let (is_true, is_undefined) =
                (b.is(args[0], value::TRUE), b.is(args[0], value::UNDEFINED));
            let (truth, nan) = (b.widen(is_true), b.f64(f64::NAN));
            b.select(is_undefined, nan, truth)
        },
    )
}

fn fold_to_number(folder: &mut Folder<'_, '_>, tagged: Node) -> Option<Node> {
    let number = plain_number(folder, tagged)?;
    let is_int = folder.nodes().types[number] == I32;
    Some(if is_int { folder.emit(Inst::new(Op::FromSigned, F64, &[number])) } else { number })
}

fn code_unit(helpers: &Helpers, b: &mut Builder<'_>, args: &[Value]) -> Value {
    let (string, index) = (args[0], args[1]);
    let changing = |offset| Access::new(Heap::WORLD, offset);
    let form = b.load(I32, string, changing(header::EXTRA).width(Width::U8));
    let is_indirect = b.binary_with(Op::Ne, form, tag::FLAT_STRING.into());
    b.push(string);
    b.push(index);
    b.begin_if(is_indirect);
    let is_rope = b.binary_with(Op::Eq, form, tag::ROPE.into());
    b.begin_unlikely(is_rope);
    helpers.call(b, Helper::Flatten, &[string]);
    b.end();
    let (parent, start) = (
        b.load(Ref, string, changing(cells::SLICE_PARENT)),
        b.load(I32, string, changing(cells::SLICE_START)),
    );
    let index = b.binary(Op::Add, start, index);
    b.poke(1, parent);
    b.poke(0, index);
    b.end();
    let (index, flat) = (b.pop(), b.pop());
    let encoding = b.fixed_byte(flat, header::VARIANT);
    let is_wide = b.binary_with(Op::And, encoding, tag::WIDE_STRING.into());
    let is_narrow = b.not(is_wide);
    let load = |width| {
        move |b: &mut Builder<'_>| {
            b.load_element(I32, flat, index, fixed(cells::STRING_UNITS).width(width))
        }
    };
    either(b, is_narrow, load(Width::U8), load(Width::U16))
}

fn equal_strings(helpers: &Helpers, b: &mut Builder<'_>, args: &[Value]) -> Value {
    let [left, right] = [args[0], args[1]].map(|string| b.string_length(string));
    let (is_as_long, no) = (b.binary(Op::Eq, left, right), b.i32(0));
    b.value_if(is_as_long, no, |b| {
        // Two strings that have been used as keys are equal just if their keys are.
        let keys = [args[0], args[1]]
            .map(|string| b.load(I64, string, Access::new(Heap::WORLD, cells::STRING_KEY)));
        let [left, right] = keys.map(|key| b.is(key, value::UNDEFINED));
        let (are_equal, is_unknown) =
            (b.binary(Op::Eq, keys[0], keys[1]), b.binary(Op::Or, left, right));
        unless_rare(b, are_equal, is_unknown, |b| {
            let strings = [args[0], args[1]].map(|string| b.boxed(string));
            helpers.call(b, Helper::IsIdentical, &strings)
        })
    })
}

fn identical(helpers: &Helpers, b: &mut Builder<'_>, args: &[Value]) -> Value {
    let (left, right) = (args[0], args[1]);
    let (are_same, is_cell) = (b.binary(Op::Eq, left, right), b.unary(Op::IsRef, left));
    let of_cells = |b: &mut Builder<'_>| {
        let is_other_cell = b.unary(Op::IsRef, right);
        b.value_if(is_other_cell, are_same, |b| {
            let cells = [left, right].map(|it| b.as_cell(it));
            let [is_string, is_other_string] = cells.map(|cell| b.has_kind(cell, tag::STRING));
            let are_strings = b.binary(Op::And, is_string, is_other_string);
            either(
                b,
                are_strings,
                |b| equal_strings(helpers, b, &cells),
                |b| {
                    let is_bigint = b.has_kind(cells[0], tag::BIGINT);
                    unless_rare(b, are_same, is_bigint, |b| {
                        helpers.call(b, Helper::IsIdentical, args)
                    })
                },
            )
        })
    };
    either(b, is_cell, of_cells, |b| {
        let [is_number, is_other_number] = [left, right].map(|it| b.unary(Op::IsNumber, it));
        let are_numbers = b.binary(Op::And, is_number, is_other_number);
        b.value_if(are_numbers, are_same, |b| {
            let [left, right] = [left, right].map(|it| b.convert(Op::Unbox, F64, it));
            b.binary(Op::FEq, left, right)
        })
    })
}
