//! Runs one test in a new engine.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use surmise_js::bytecode::{Goal, Source, Unit};
use surmise_js::runtime::{
    ArrayBuffer, Attributes, Blueprint, Cx, Member, PromiseState, Thrown, Value,
};
use surmise_js::{Data, Engine, Error, FileLoader, Options};

use crate::metadata::Metadata;

static HOST: Blueprint = Blueprint::object(
    "$262",
    &[
        Member::getter("global", |cx, _| Ok(cx.global().into())),
        Member::method("gc", 0, |cx, _| {
            cx.collect_garbage();
            Ok(Value::UNDEFINED)
        }),
        Member::method("evalScript", 1, |cx, args| {
            cx.evaluate_script("evalScript", cx.display(args.get(0)))
        }),
        Member::method("detachArrayBuffer", 1, |cx, args| {
            Ok(ArrayBuffer::from_value(args.get(0)).map(|buffer| buffer.detach(cx)).into())
        }),
    ],
);

/// Runs a test in each mode that it asks for. An error says why it failed.
pub fn run(checkout: &Path, path: &Path, source: &str, options: &Options) -> Result<(), String> {
    let metadata = Metadata::of(source);
    let is_module = metadata.has_flag("module");
    let prologues: &[&str] = match () {
        () if is_module || metadata.has_flag("raw") || metadata.has_flag("noStrict") => &[""],
        () if metadata.has_flag("onlyStrict") => &["'use strict';"],
        () => &["", "'use strict';"],
    };
    let name = path.to_string_lossy();
    prologues.iter().try_for_each(|prologue| {
        let source = [prologue, source].concat();
        match metadata.expected_error() {
            Some(("parse", _)) => {
                let goal = if is_module { Goal::Module } else { Goal::Script };
                Unit::parse(Source::new(&*name, source), goal)
                    .map_or(Ok(()), |_| Err("it parsed".into()))
            }
            Some((_, expected)) => match evaluate(checkout, &name, source, &metadata, options) {
                Err(report) if report.contains(expected) => Ok(()),
                other => Err(format!("expected {expected}, got {other:?}")),
            },
            None => evaluate(checkout, &name, source, &metadata, options),
        }
    })
}

fn evaluate(
    checkout: &Path,
    name: &str,
    source: String,
    metadata: &Metadata<'_>,
    options: &Options,
) -> Result<(), String> {
    let mut engine = Engine::with_options(options.clone());
    let printed = Rc::new(RefCell::new(Vec::new()));
    let sink = Rc::clone(&printed);
    engine.define_function("print", move |arguments| {
        sink.borrow_mut().extend_from_slice(arguments);
        Ok(Data::Undefined)
    });
    engine.set_module_loader(FileLoader);
    let is_async = metadata.has_flag("async");
    let standard = ["assert.js", "sta.js"].into_iter().filter(|_| !metadata.has_flag("raw"));
    for file in
        standard.chain(is_async.then_some("doneprintHandle.js")).chain(metadata.list("includes"))
    {
        let harness = std::fs::read_to_string(checkout.join("harness").join(file))
            .map_err(|error| error.to_string())?;
        engine.eval(file, harness).map_err(|error| error.to_string())?;
    }
    // Unlike `Engine::eval`, this ignores rejections that nothing handles, as the suite expects.
    let outcome = engine.enter(|cx| {
        execute(cx, name, source, metadata.has_flag("module"))
            .map_err(|thrown| Error::from_thrown(cx, thrown))
    });
    outcome.map_err(|error| error.to_string())?;
    let has_completed = printed.borrow().contains(&"Test262:AsyncTestComplete".into());
    if has_completed || !is_async {
        Ok(())
    } else {
        Err(format!("it printed {:?}", printed.borrow()))
    }
}

fn execute(cx: &mut Cx<'_>, name: &str, source: String, is_module: bool) -> Result<(), Thrown> {
    cx.global().insert(cx, "$262", cx.builtin(&HOST), Attributes::HIDDEN);
    if !is_module {
        return cx.evaluate_script(name, source).and_then(|_| cx.run_jobs());
    }
    let promise = cx.evaluate_module(name, source)?;
    cx.run_jobs()?;
    match promise.state(cx) {
        PromiseState::Fulfilled(_) => Ok(()),
        PromiseState::Rejected(reason) => Err(cx.throw(reason)),
        PromiseState::Pending => Err(cx.throw(Value::UNDEFINED)),
    }
}
