//! Functions of one numeric operator each. wasm-smith seldom gives one the operands at which its
//! result changes kind, such as the least float that is too large to truncate.

use surmise::ir::Type::{self, F32, F64, I32, I64};

use crate::choices::Choices;

/// Starts the name of each.
pub(super) const PREFIX: &str = "probe";

const INTEGER_UNARY: [&str; 5] = ["clz", "ctz", "popcnt", "extend8_s", "extend16_s"];
const INTEGER_BINARY: [&str; 10] =
    ["mul", "div_s", "div_u", "rem_s", "rem_u", "shl", "shr_s", "shr_u", "rotl", "rotr"];
const FLOAT_UNARY: [&str; 5] = ["ceil", "floor", "trunc", "nearest", "sqrt"];
const FLOAT_BINARY: [&str; 4] = ["div", "min", "max", "copysign"];

/// An operator's name without its type, the types of its operands, and that of its result.
fn operator(choices: &mut Choices<'_>) -> (String, Vec<Type>, Type) {
    let (int, float) = (choices.pick(&[I32, I64]), choices.pick(&[F32, F64]));
    let sign = choices.pick(&["s", "u"]);
    match choices.below(8) {
        0 => (choices.pick(&INTEGER_UNARY).into(), vec![int], int),
        1 => (choices.pick(&INTEGER_BINARY).into(), vec![int; 2], int),
        2 => (choices.pick(&FLOAT_UNARY).into(), vec![float], float),
        3 => (choices.pick(&FLOAT_BINARY).into(), vec![float; 2], float),
        4 => (format!("convert_{int}_{sign}"), vec![int], float),
        5 => (format!("trunc_sat_{float}_{sign}"), vec![float], int),
        _ => (format!("trunc_{float}_{sign}"), vec![float], int),
    }
}

/// The fields of a module that define and export one probe.
pub(super) fn probe(number: usize, choices: &mut Choices<'_>) -> String {
    let (name, operands, result) = operator(choices);
    let (mut globals, mut body) = (String::new(), String::new());
    for (place, ty) in operands.into_iter().enumerate() {
        let (global, int) = (format!("${PREFIX}{number}_{place}"), format!("i{}", ty.bits(64)));
        let constant = format!("{int}.const {}", choices.bits(ty));
        globals += &format!("(global {global} (mut {int}) ({constant}))\n");
        // A constant operand tests folding, and any other the code.
        body += &if choices.one_in(4) { constant } else { format!("global.get {global}") };
        if ty.is_float() {
            body += &format!(" {ty}.reinterpret_{int}");
        }
        body += " ";
    }
    let canonical = if result.is_float() { format!(" call ${result}") } else { String::new() };
    let head = format!("(export \"{PREFIX}{number}\") (result {result})");
    format!("{globals}(func {head} {body}{result}.{name}{canonical})\n")
}
