//! The methods that call a function for each element.

use super::super::prelude::*;
use super::{create_like, this_array};

/// The receiver and the callback of such a method.
#[derive(Clone, Copy)]
pub struct Walk<'s> {
    pub object: Object<'s>,
    pub length: u64,
    callback: Value<'s>,
    this: Value<'s>,
    skips_holes: bool,
}

impl<'s> Walk<'s> {
    pub fn new<const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<Walk<'s>> {
        let (object, length) = this_array::<TYPED>(cx, args)?;
        Ok(Walk {
            object,
            length,
            callback: args.get(0).require_callable(cx)?,
            this: args.get(1),
            skips_holes: !TYPED,
        })
    }

    #[inline]
    fn element(self, cx: &mut Cx<'s>, index: u64) -> Result<Option<Value<'s>>> {
        if self.skips_holes {
            self.object.get_if_present(cx, index)
        } else {
            self.object.get(cx, index).map(Some)
        }
    }

    /// The element at an index and what the callback makes of it, unless it is skipped.
    #[inline]
    pub fn visit(self, cx: &mut Cx<'s>, index: u64) -> Result<Option<(Value<'s>, Value<'s>)>> {
        let Some(element) = self.element(cx, index)? else { return Ok(None) };
        Ok(Some((
            element,
            cx.call(self.callback, self.this, &[element, index.into(), self.object.into()])?,
        )))
    }

    fn indices(self, is_reversed: bool) -> impl Iterator<Item = u64> + use<> {
        let length = self.length;
        (0..length).map(move |index| if is_reversed { length - 1 - index } else { index })
    }

    /// The first index, with its element, for which the truth of the callback's result is `wanted`.
    fn search(
        self,
        cx: &mut Cx<'s>,
        wanted: Option<bool>,
        is_reversed: bool,
    ) -> Result<Option<(u64, Value<'s>)>> {
        let found = cx.var(());
        for index in self.indices(is_reversed) {
            let visited = self.visit(&mut cx.step()?, index)?;
            if let Some((element, _)) =
                visited.filter(|(_, result)| Some(result.is_truthy()) == wanted)
            {
                found.set(element);
                return Ok(Some((index, found.get(cx))));
            }
        }
        Ok(None)
    }
}

pub fn for_each<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Walk::new::<TYPED>(cx, args)?.search(cx, None, false).and(Ok(Value::UNDEFINED))
}

pub fn every<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok(Walk::new::<TYPED>(cx, args)?.search(cx, Some(false), false)?.is_none().into())
}

pub fn some<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok(Walk::new::<TYPED>(cx, args)?.search(cx, Some(true), false)?.is_some().into())
}

/// FindViaPredicate: an index and its element, or -1 and undefined.
pub fn find<'s, const TYPED: bool>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    is_reversed: bool,
) -> Result<(Value<'s>, Value<'s>)> {
    let walk = Walk { skips_holes: false, ..Walk::new::<TYPED>(cx, args)? };
    Ok(walk
        .search(cx, Some(true), is_reversed)?
        .map_or(((-1).into(), Value::UNDEFINED), |(index, element)| (index.into(), element)))
}

pub fn map<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let walk = Walk::new::<false>(cx, args)?;
    let results = create_like(cx, walk.object, walk.length)?;
    for index in 0..walk.length {
        let cx = &mut cx.step()?;
        if let Some((_, result)) = walk.visit(cx, index)? {
            results.create(cx, index, result)?;
        }
    }
    Ok(results.into())
}

pub fn filter<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let walk = Walk::new::<false>(cx, args)?;
    let selected = create_like(cx, walk.object, 0)?;
    select_into(cx, walk, selected).and(Ok(selected.into()))
}

/// Copies the elements that the callback accepts, and counts them.
pub fn select_into<'s>(cx: &mut Cx<'s>, walk: Walk<'s>, selected: Object<'s>) -> Result<u64> {
    let mut count = 0;
    for index in 0..walk.length {
        let cx = &mut cx.step()?;
        if let Some((element, _)) = walk.visit(cx, index)?.filter(|(_, result)| result.is_truthy())
        {
            selected.create(cx, count, element)?;
            count += 1;
        }
    }
    Ok(count)
}

pub fn reduce<'s, const TYPED: bool>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    is_reversed: bool,
) -> Completion<'s> {
    let walk = Walk::new::<TYPED>(cx, args)?;
    let (total, mut has_total) = (cx.var(args.get(1)), args.len() > 1);
    for index in walk.indices(is_reversed) {
        let cx = &mut cx.step()?;
        if let Some(element) = walk.element(cx, index)? {
            let arguments = [total.get(cx), element, index.into(), walk.object.into()];
            total.set(if has_total { cx.call(walk.callback, (), &arguments)? } else { element });
            has_total = true;
        }
    }
    if has_total {
        Ok(total.get(cx))
    } else {
        Err(cx.type_error("Cannot reduce an empty array without an initial value"))
    }
}
