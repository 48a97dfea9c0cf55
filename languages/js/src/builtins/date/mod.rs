//! `Date`.

mod text;
mod time;

use surmise_js_runtime::Hint;

use super::prelude::*;
pub(crate) use text::iso as iso_date;
use time::{DATE, Fields, HOURS, MILLISECONDS, MINUTES, MONTH, SECONDS, WEEKDAY, YEAR};

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Date", 7, construct),
    &[
        Member::prototype(&PROTOTYPE),
        Member::method("now", 0, |_, _| Ok(time::now().into())),
        Member::method("parse", 1, |cx, args| {
            Ok(text::parse(&args.get(0).to_string(cx)?.to_rust(cx)).into())
        }),
        Member::method("UTC", 7, |cx, args| Ok(time::clip(from_fields(cx, args)?).into())),
    ],
);

/// The members, with four for each field: to get and to set it, in local time and in UTC.
macro_rules! members {
    ([$($name:literal $field:ident),+] $($other:expr,)+) => {[
        $(
            Member::method(concat!("get", $name), 0, |cx, args| get(cx, args, $field, Zone::Local)),
            Member::method(concat!("getUTC", $name), 0, |cx, args| get(cx, args, $field, Zone::Utc)),
            Member::method(concat!("set", $name), arity($field), |cx, args| set(cx, args, $field, Zone::Local)),
            Member::method(concat!("setUTC", $name), arity($field), |cx, args| set(cx, args, $field, Zone::Utc)),
        )+
        $($other,)+
    ]};
}

static PROTOTYPE: Blueprint = Blueprint::object(
    "Date.prototype",
    &members! {
        ["FullYear" YEAR, "Month" MONTH, "Date" DATE, "Hours" HOURS, "Minutes" MINUTES,
            "Seconds" SECONDS, "Milliseconds" MILLISECONDS]
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("getDay", 0, |cx, args| get(cx, args, WEEKDAY, Zone::Local)),
        Member::method("getUTCDay", 0, |cx, args| get(cx, args, WEEKDAY, Zone::Utc)),
        Member::method("getTime", 0, value_of),
        Member::method("getTimezoneOffset", 0, get_timezone_offset),
        Member::method("getYear", 0, get_year),
        Member::method("setTime", 1, set_time),
        Member::method("toDateString", 0, |cx, args| show(cx, args, text::local_date)),
        Member::object("toGMTString", &TO_UTC_STRING),
        Member::method("toISOString", 0, to_iso_string),
        Member::method("toJSON", 1, to_json),
        Member::method("toLocaleDateString", 0, |cx, args| show(cx, args, text::local_date)),
        Member::method("toLocaleString", 0, |cx, args| show(cx, args, text::local)),
        Member::method("toLocaleTimeString", 0, |cx, args| show(cx, args, text::local_time)),
        Member::method("toString", 0, |cx, args| show(cx, args, text::local)),
        Member::method("toTimeString", 0, |cx, args| show(cx, args, text::local_time)),
        Member::object("toUTCString", &TO_UTC_STRING),
        Member::method("valueOf", 0, value_of),
        Member::method("[Symbol.toPrimitive]", 1, to_primitive)
            .keyed(Name::ToPrimitive)
            .with(Attributes::CONFIGURABLE),
    },
);

static TO_UTC_STRING: Blueprint = Blueprint::function(
    NativeFunction::new("toUTCString", 0, |cx, args| show(cx, args, text::utc)),
    &[],
);

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Local,
    Utc,
}

impl Zone {
    fn split(self, time: f64) -> Option<Fields> {
        time.is_finite()
            .then(|| time::split(if self == Zone::Local { time::to_local(time) } else { time }))
    }
}

/// A setter takes its field and the smaller ones of the date, or of the time.
const fn arity(field: usize) -> u8 {
    (if field <= DATE { DATE } else { MILLISECONDS } + 1 - field) as u8
}

/// The time value of the year, month and so on that the arguments give, in no particular zone.
fn from_fields<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<f64> {
    let mut fields = [f64::NAN, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    for (field, argument) in fields[..=MILLISECONDS].iter_mut().zip(args.iter()) {
        *field = argument.to_number(cx)?.trunc();
    }
    if (0.0..100.0).contains(&fields[YEAR]) {
        fields[YEAR] += 1900.0;
    }
    Ok(time::join(fields))
}

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let Some(new_target) = args.new_target().defined() else {
        return Ok(cx.string(&text::local(time::now())).into());
    };
    let time = match args.len() {
        0 => time::now(),
        1 => {
            let copied = args.get(0).as_instance(Class::Date).map(|date| date.internal(cx, 0));
            let value = copied.map_or_else(|| args.get(0).to_primitive(cx, Hint::Default), Ok)?;
            value
                .as_string()
                .map(|text| text.to_rust(cx))
                .map_or_else(|| value.to_number(cx), |text| Ok(text::parse(&text)))?
        }
        _ => time::from_local(from_fields(cx, args)?),
    };
    let date = cx.instance_for(new_target, Class::Date, &PROTOTYPE)?;
    store(cx, date, time).and(Ok(date.into()))
}

fn this_date<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<(Object<'s>, f64)> {
    let date = args.this().require_instance(cx, Class::Date)?;
    Ok((date, date.internal(cx, 0).as_number().unwrap_or(f64::NAN)))
}

fn store<'s>(cx: &Cx<'s>, date: Object<'s>, time: f64) -> Completion<'s> {
    date.set_internal(cx, 0, time::clip(time));
    Ok(date.internal(cx, 0))
}

fn value_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok(this_date(cx, args)?.1.into())
}

fn get<'s>(cx: &mut Cx<'s>, args: Args<'s>, field: usize, zone: Zone) -> Completion<'s> {
    Ok(zone.split(this_date(cx, args)?.1).map_or(f64::NAN, |fields| fields[field]).into())
}

fn get_year<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok((get(cx, args, YEAR, Zone::Local)?.to_number(cx)? - 1900.0).into())
}

fn get_timezone_offset<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let time = this_date(cx, args)?.1;
    Ok(((time - time::to_local(time)) / 60_000.0).into())
}

fn set<'s>(cx: &mut Cx<'s>, args: Args<'s>, first: usize, zone: Zone) -> Completion<'s> {
    let (date, time) = this_date(cx, args)?;
    let given = (0..args.len().clamp(1, arity(first).into()))
        .map(|index| args.get(index).to_number(cx))
        .collect::<Result<Vec<_>>>()?;
    // Only setting the year revives an invalid date.
    let Some(mut fields) = zone.split(time).or((first == YEAR).then(|| time::split(0.0))) else {
        return Ok(f64::NAN.into());
    };
    fields[first..][..given.len()].copy_from_slice(&given);
    store(
        cx,
        date,
        if zone == Zone::Local { time::from_local(time::join(fields)) } else { time::join(fields) },
    )
}

fn set_time<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (date, time) = (this_date(cx, args)?.0, args.get(0).to_number(cx)?);
    store(cx, date, time)
}

fn show<'s>(cx: &Cx<'s>, args: Args<'s>, format: fn(f64) -> String) -> Completion<'s> {
    let time = this_date(cx, args)?.1;
    Ok(if time.is_nan() { cx.string("Invalid Date") } else { cx.string(&format(time)) }.into())
}

fn to_iso_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    text::iso(this_date(cx, args)?.1)
        .map(|text| cx.string(&text).into())
        .ok_or_else(|| cx.range_error("The date is invalid"))
}

fn to_json<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let object = args.this().to_object(cx)?.value();
    let is_invalid =
        object.to_primitive(cx, Hint::Number)?.as_number().is_some_and(|time| !time.is_finite());
    if is_invalid { Ok(Value::NULL) } else { object.invoke(cx, "toISOString", &[]) }
}

fn to_primitive<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let object = args.this().require_object(cx)?;
    match args.get(0).as_string().map(|hint| hint.to_rust(cx)).as_deref() {
        Some("string" | "default") => object.ordinary_to_primitive(cx, Hint::String),
        Some("number") => object.ordinary_to_primitive(cx, Hint::Number),
        _ => Err(cx.expected("a hint", args.get(0))),
    }
}
