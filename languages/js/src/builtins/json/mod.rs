//! `JSON`.

mod parse;
mod stringify;

use super::prelude::*;

/// How deeply arrays and objects may nest, in both directions.
const MAX_DEPTH: usize = 4096;

pub static OBJECT: Blueprint = Blueprint::object(
    "JSON",
    &[
        Member::method("parse", 2, parse::parse),
        Member::method("stringify", 3, stringify::stringify),
        Member::tag("JSON"),
    ],
);

fn check_depth(cx: &Cx<'_>, depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(cx.range_error(format_args!(
            "The JSON is nested too deeply: the limit is {MAX_DEPTH} levels"
        )));
    }
    cx.check_recursion()
}

/// The object from which a reviver or a replacer first reads.
fn root_holder<'s>(cx: &Cx<'s>, value: Value<'s>) -> Object<'s> {
    let holder = cx.object();
    holder.insert(cx, Name::Empty, value, Attributes::PLAIN);
    holder
}
