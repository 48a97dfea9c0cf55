//! `Symbol`.

use surmise_js_runtime::Symbol;

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Symbol", 0, create),
    &[
        Member::prototype(&PROTOTYPE),
        Member::method("for", 1, |cx, args| {
            args.get(0).to_string(cx).map(|key| cx.symbol_for(key).into())
        }),
        Member::method("keyFor", 1, key_for),
        Member::symbol("asyncIterator", Name::AsyncIterator),
        Member::symbol("hasInstance", Name::HasInstance),
        Member::symbol("isConcatSpreadable", Name::IsConcatSpreadable),
        Member::symbol("iterator", Name::Iterator),
        Member::symbol("match", Name::Match),
        Member::symbol("matchAll", Name::MatchAll),
        Member::symbol("replace", Name::Replace),
        Member::symbol("search", Name::Search),
        Member::symbol("species", Name::Species),
        Member::symbol("split", Name::Split),
        Member::symbol("toPrimitive", Name::ToPrimitive),
        Member::symbol("toStringTag", Name::ToStringTag),
        Member::symbol("unscopables", Name::Unscopables),
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Symbol.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::getter("description", |cx, args| Ok(this_symbol(cx, args)?.description(cx).into())),
        Member::method("toString", 0, |cx, args| {
            descriptive_string(cx, this_symbol(cx, args)?).map(Value::from)
        }),
        Member::method("valueOf", 0, value_of),
        Member::method("[Symbol.toPrimitive]", 1, value_of)
            .keyed(Name::ToPrimitive)
            .with(Attributes::CONFIGURABLE),
        Member::tag("Symbol"),
    ],
);

fn create<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if !args.new_target().is_undefined() {
        return Err(cx.type_error("Symbol is not a constructor"));
    }
    let description =
        args.get(0).defined().map(|description| description.to_string(cx)).transpose()?;
    Ok(cx.symbol(description).into())
}

fn key_for<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let symbol = args.get(0).as_symbol().ok_or_else(|| cx.expected("a symbol", args.get(0)))?;
    Ok(symbol.description(cx).filter(|_| symbol.is_registered()).into())
}

fn this_symbol<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<Symbol<'s>> {
    super::this_primitive(cx, args, Class::Symbol, Value::as_symbol)
}

fn value_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    this_symbol(cx, args).map(Value::from)
}

/// SymbolDescriptiveString.
pub fn descriptive_string<'s>(cx: &Cx<'s>, symbol: Symbol<'s>) -> Result<Str<'s>> {
    let description = symbol.description(cx).unwrap_or_else(|| cx.string(""));
    cx.string("Symbol(").concat(cx, description)?.concat(cx, cx.string(")"))
}
