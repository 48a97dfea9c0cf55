//! `DataView`.

use std::cell::Cell;

use surmise_js_runtime::ElementType;

use super::array_buffer;
use super::prelude::*;

// The internal slots.
const BUFFER: u8 = 0;
const OFFSET: u8 = 1;
const LENGTH: u8 = 2;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("DataView", 1, construct),
    &[Member::prototype(&PROTOTYPE)],
);

macro_rules! members {
    ($($type:ident),+) => {[
        Member::object("constructor", &CONSTRUCTOR),
        Member::getter("buffer", |cx, args| Ok(this_view(cx, args)?.internal(cx, BUFFER))),
        Member::getter("byteLength", |cx, args| measure(cx, args, LENGTH)),
        Member::getter("byteOffset", |cx, args| measure(cx, args, OFFSET)),
        $(
            Member::method(concat!("get", stringify!($type)), 1, |cx, args| get(cx, args, ElementType::$type)),
            Member::method(concat!("set", stringify!($type)), 2, |cx, args| set(cx, args, ElementType::$type)),
        )+
        Member::tag("DataView"),
    ]};
}

static PROTOTYPE: Blueprint = Blueprint::object(
    "DataView.prototype",
    &members!(Int8, Uint8, Int16, Uint16, Int32, Uint32, Float32, Float64, BigInt64, BigUint64),
);

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (new_target, buffer) = (args.require_new(cx)?, array_buffer::require(cx, args.get(0))?);
    let offset = args.get(1).to_index(cx)?;
    let available = (buffer.attached_bytes(cx)?.len() as u64)
        .checked_sub(offset)
        .ok_or_else(|| out_of_bounds(cx))?;
    let length = args.get(2).defined().map_or(Ok(available), |length| length.to_index(cx))?;
    if length > available {
        return Err(out_of_bounds(cx));
    }
    let view = cx.instance_for(new_target, Class::DataView, &PROTOTYPE)?;
    buffer.attached_bytes(cx)?;
    view.set_internal(cx, BUFFER, buffer.object());
    view.set_internal(cx, OFFSET, offset);
    view.set_internal(cx, LENGTH, length);
    Ok(view.into())
}

fn out_of_bounds(cx: &Cx<'_>) -> surmise_js_runtime::Thrown {
    cx.range_error("The offset or length is outside the buffer")
}

fn this_view<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<Object<'s>> {
    args.this().require_instance(cx, Class::DataView)
}

fn bytes<'a>(cx: &'a Cx<'_>, view: Object<'_>) -> Result<&'a [Cell<u8>]> {
    let [offset, length] =
        [OFFSET, LENGTH].map(|slot| view.internal(cx, slot).as_number().unwrap_or(0.0) as usize);
    Ok(&array_buffer::require(cx, view.internal(cx, BUFFER))?.attached_bytes(cx)?[offset..]
        [..length])
}

fn measure<'s>(cx: &Cx<'s>, args: Args<'s>, slot: u8) -> Completion<'s> {
    let view = this_view(cx, args)?;
    bytes(cx, view).map(|_| view.internal(cx, slot))
}

/// The bytes of one element, each with how far it is shifted in the element's bits.
fn element<'a>(
    cx: &'a Cx<'_>,
    view: Object<'_>,
    index: u64,
    size: usize,
    is_little_endian: bool,
) -> Result<impl Iterator<Item = (&'a Cell<u8>, usize)>> {
    let all = bytes(cx, view)?;
    let element = usize::try_from(index)
        .ok()
        .and_then(|index| all.get(index..)?.get(..size))
        .ok_or_else(|| out_of_bounds(cx))?;
    Ok(element
        .iter()
        .zip((0..size).map(move |position| {
            8 * if is_little_endian { position } else { size - 1 - position }
        })))
}

fn get<'s>(cx: &mut Cx<'s>, args: Args<'s>, element_type: ElementType) -> Completion<'s> {
    let (view, index) = (this_view(cx, args)?, args.get(0).to_index(cx)?);
    let bytes = element(cx, view, index, element_type.size(), args.get(1).is_truthy())?;
    Ok(element_type.decode(cx, bytes.map(|(byte, shift)| u64::from(byte.get()) << shift).sum()))
}

fn set<'s>(cx: &mut Cx<'s>, args: Args<'s>, element_type: ElementType) -> Completion<'s> {
    let (view, index) = (this_view(cx, args)?, args.get(0).to_index(cx)?);
    let bits = element_type.encode(cx, args.get(1))?;
    element(cx, view, index, element_type.size(), args.get(2).is_truthy())?
        .for_each(|(byte, shift)| byte.set((bits >> shift) as u8));
    Ok(Value::UNDEFINED)
}
