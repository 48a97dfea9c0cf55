//! The constructors of typed arrays.

mod prototype;

use surmise_js_runtime::{ArrayBuffer, ElementType, TypedArray};

use super::array::Mapper;
use super::array_buffer::{self, copy_bytes};
use super::prelude::*;

static ABSTRACT: Blueprint = Blueprint::function(
    NativeFunction::constructor("TypedArray", 0, |cx, _| {
        Err(cx.type_error("TypedArray is abstract"))
    }),
    &[
        Member::prototype(&prototype::OBJECT),
        Member::method("from", 1, from),
        Member::method("of", 0, of),
        SPECIES,
    ],
);

macro_rules! typed_arrays {
    ($($module:ident $type:ident),+) => {
        $(pub mod $module {
            use super::*;

            pub const NAME: &str = concat!(stringify!($type), "Array");
            const SIZE: Member = Member::number("BYTES_PER_ELEMENT", ElementType::$type.size() as f64);

            pub static CONSTRUCTOR: Blueprint = Blueprint::function(
                NativeFunction::constructor(NAME, 3, |cx, args| construct(cx, args, ElementType::$type)),
                &[Member::prototype(&PROTOTYPE), SIZE],
            )
            .inheriting(Some(&ABSTRACT));

            pub static PROTOTYPE: Blueprint = Blueprint::object(
                concat!(stringify!($type), "Array.prototype"),
                &[Member::object("constructor", &CONSTRUCTOR), SIZE],
            )
            .inheriting(Some(&prototype::OBJECT));
        })+

        /// The name, the constructor and the prototype of the arrays of a type.
        fn family(element_type: ElementType) -> (&'static str, &'static Blueprint, &'static Blueprint) {
            match element_type {
                $(ElementType::$type => ($module::NAME, &$module::CONSTRUCTOR, &$module::PROTOTYPE),)+
            }
        }
    };
}

typed_arrays! {
    int8 Int8, uint8 Uint8, uint8_clamped Uint8Clamped, int16 Int16, uint16 Uint16, int32 Int32,
    uint32 Uint32, float32 Float32, float64 Float64, big_int64 BigInt64, big_uint64 BigUint64
}

#[inline]
fn require<'s>(cx: &Cx<'s>, value: Value<'s>) -> Result<TypedArray<'s>> {
    TypedArray::from_value(value).ok_or_else(|| cx.expected("a typed array", value))
}

/// ValidateTypedArray.
pub fn validate<'s>(cx: &Cx<'s>, value: Value<'s>) -> Result<TypedArray<'s>> {
    require(cx, value).and_then(|array| array.bytes(cx).and(Ok(array)))
}

/// An array of zeros with a buffer of its own.
fn allocate<'s>(
    cx: &Cx<'s>,
    prototype: Object<'s>,
    element_type: ElementType,
    length: u64,
) -> Result<TypedArray<'s>> {
    let buffer = ArrayBuffer::new(
        cx,
        cx.builtin(&array_buffer::PROTOTYPE),
        length * element_type.size() as u64,
    )?;
    TypedArray::new(cx, prototype, element_type, buffer, 0, length)
}

/// A copy with the same type, whatever the species.
fn duplicate<'s>(cx: &Cx<'s>, array: TypedArray<'s>) -> Result<TypedArray<'s>> {
    let copy = allocate(
        cx,
        cx.builtin(family(array.element_type()).2),
        array.element_type(),
        array.length(),
    )?;
    copy_bytes(array.bytes(cx)?, copy.bytes(cx)?);
    Ok(copy)
}

fn check_same_content(cx: &Cx<'_>, left: TypedArray<'_>, right: TypedArray<'_>) -> Result<()> {
    let is_same = left.element_type().is_bigint() == right.element_type().is_bigint();
    if is_same {
        Ok(())
    } else {
        Err(cx.type_error("Cannot mix typed arrays of numbers and of BigInts"))
    }
}

/// Writes `count` elements of an array-like from `start` on into an array, from an offset on.
fn copy_elements<'s>(
    cx: &mut Cx<'s>,
    source: Object<'s>,
    range: std::ops::Range<u64>,
    target: TypedArray<'s>,
    offset: u64,
) -> Result<()> {
    for (from, to) in range.zip(offset..) {
        let cx = &mut cx.step()?;
        source.get(cx, from).and_then(|element| target.set(cx, to, element))?;
    }
    Ok(())
}

/// Writes all of one typed array into another that has room, which may share its buffer.
fn copy_typed<'s>(
    cx: &mut Cx<'s>,
    source: TypedArray<'s>,
    target: TypedArray<'s>,
    offset: u64,
) -> Result<()> {
    check_same_content(cx, source, target)?;
    if source.element_type() == target.element_type() {
        copy_bytes(
            source.bytes(cx)?,
            &target.bytes(cx)?[offset as usize * target.element_type().size()..],
        );
        return Ok(());
    }
    let source = if source.buffer(cx).object() == target.buffer(cx).object() {
        duplicate(cx, source)?
    } else {
        source
    };
    copy_elements(cx, source.object(), 0..source.length(), target, offset)
}

/// The values of an iterable in an array, or else the array-like itself, with the length.
fn items<'s>(cx: &mut Cx<'s>, source: Value<'s>) -> Result<(Object<'s>, u64)> {
    let object = match source.get_method(cx, Name::Iterator)? {
        Some(method) => {
            let values = cx.array(&[]);
            Iteration::from_method(cx, source, method)?.collect_into(cx, values).and(Ok(values))?
        }
        None => source.to_object(cx)?,
    };
    Ok((object, object.length(cx)?))
}

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>, element_type: ElementType) -> Completion<'s> {
    let (new_target, source) = (args.require_new(cx)?, args.get(0));
    let length = if source.is_object() { None } else { Some(source.to_index(cx)?) };
    let prototype = cx.prototype_for(new_target, family(element_type).2)?;
    let array = if let Some(length) = length {
        allocate(cx, prototype, element_type, length)?
    } else if let Some(buffer) = ArrayBuffer::from_value(source) {
        view_of(cx, args, prototype, element_type, buffer)?
    } else if TypedArray::from_value(source).is_some() {
        let source = validate(cx, source)?;
        let array = allocate(cx, prototype, element_type, source.length())?;
        copy_typed(cx, source, array, 0).and(Ok(array))?
    } else {
        let (source, length) = items(cx, source)?;
        let array = allocate(cx, prototype, element_type, length)?;
        copy_elements(cx, source, 0..length, array, 0).and(Ok(array))?
    };
    Ok(array.object().into())
}

/// InitializeTypedArrayFromArrayBuffer.
fn view_of<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    prototype: Object<'s>,
    element_type: ElementType,
    buffer: ArrayBuffer<'s>,
) -> Result<TypedArray<'s>> {
    let (size, offset) = (element_type.size() as u64, args.get(1).to_index(cx)?);
    if !offset.is_multiple_of(size) {
        return Err(cx.range_error(format_args!("The offset must be a multiple of {size}")));
    }
    let length = match args.get(2).defined() {
        Some(length) => length.to_index(cx)?,
        // Rounding up makes a buffer that ends within an element too short.
        None => (buffer.attached_bytes(cx)?.len() as u64).saturating_sub(offset).div_ceil(size),
    };
    TypedArray::new(cx, prototype, element_type, buffer, offset, length)
}

/// TypedArrayCreateFromCtor.
fn create<'s>(
    cx: &mut Cx<'s>,
    constructor: Value<'s>,
    arguments: &[Value<'s>],
) -> Result<TypedArray<'s>> {
    let object = cx.construct(constructor, arguments)?;
    match (validate(cx, object.into())?, arguments) {
        (array, [length]) if length.as_number() > Some(array.length() as f64) => {
            Err(cx.type_error("The constructor's array is too short"))
        }
        (array, _) => Ok(array),
    }
}

/// TypedArraySpeciesCreate.
fn create_like<'s>(
    cx: &mut Cx<'s>,
    original: TypedArray<'s>,
    arguments: &[Value<'s>],
) -> Result<TypedArray<'s>> {
    let constructor =
        original.object().species(cx, cx.builtin(family(original.element_type()).1))?;
    let array = create(cx, constructor, arguments)?;
    check_same_content(cx, original, array).and(Ok(array))
}

fn from<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if !args.this().is_constructor() {
        return Err(cx.expected("a constructor", args.this()));
    }
    let (mapper, (source, length)) = (Mapper::new(cx, args)?, items(cx, args.get(0))?);
    let array = create(cx, args.this(), &[length.into()])?;
    for index in 0..length {
        let cx = &mut cx.step()?;
        let value = source.get(cx, index).and_then(|value| mapper.apply(cx, value, index))?;
        array.set(cx, index, value)?;
    }
    Ok(array.object().into())
}

fn of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = create(cx, args.this(), &[args.len().into()])?;
    (0..)
        .zip(args.iter())
        .try_for_each(|(index, value)| array.set(cx, index, value))
        .and(Ok(array.object().into()))
}
