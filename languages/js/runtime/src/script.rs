//! Scripts, `eval` and dynamic functions.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use surmise::tiers::Snapshot;
use surmise_js_bytecode::{FunctionId, Goal, Source, SyntaxError, Unit};

use crate::cx::Cx;
use crate::error::{Completion, ErrorKind, Result, Thrown};
use crate::function::Code;
use crate::handle::Value;
use crate::heap::Gc;
use crate::key::Name;
use crate::object::{Attributes, Object};
use crate::raw::Raw;
use crate::registry::{Registry, digest};
use crate::string::Str;

/// A program that parses this many sources between two collections sheds their trees sooner.
const MAX_TREES: usize = 6;

/// A unit of source, which its functions keep alive.
pub struct Script {
    pub unit: Unit,
    /// The name against which its `import()` resolves specifiers.
    pub referrer: Rc<str>,
    /// With a cache, it tells what the bytecode is.
    pub key: u64,
    /// Whether its bytecode goes in the cache.
    pub is_kept: bool,
    /// The code of its functions, which each take themselves out when they die.
    pub functions: Box<[Cell<Option<Gc<Code>>>]>,
}

/// All scripts, which this does not keep alive.
#[derive(Default)]
pub struct Scripts {
    all: RefCell<Registry<Weak<Script>>>,
    /// Those that may still have their syntax trees.
    young: RefCell<Vec<Weak<Script>>>,
}

impl Scripts {
    pub fn with_key(&self, key: u64) -> Option<Rc<Script>> {
        self.all.borrow().by_key.get(&key)?.upgrade()
    }

    pub fn parsed(&self) -> usize {
        self.all
            .borrow()
            .by_key
            .values()
            .filter_map(Weak::upgrade)
            .filter(|it| it.unit.is_parsed())
            .count()
    }

    /// By the first collection a script has run its wrappers, which would take long to parse again.
    pub fn shed_trees(&self) {
        self.young.borrow_mut().retain(|it| it.upgrade().is_some_and(|it| it.unit.shed_tree()));
    }

    pub fn forget_dead(&self) {
        self.all.borrow_mut().retain(|script| script.strong_count() > 0);
    }
}

impl<'s> Cx<'s> {
    /// Throws a `SyntaxError` whose stack shows the offending line.
    pub(crate) fn syntax_error(&self, error: &SyntaxError) -> Thrown {
        let object = self.error(ErrorKind::Syntax, &error.message);
        object.insert(self, Name::Stack, self.string(&error.to_string()), Attributes::HIDDEN);
        self.throw(object)
    }

    pub(crate) fn parse(
        &self,
        source: Source,
        goal: Goal<'_>,
        referrer: Rc<str>,
    ) -> Result<Rc<Script>> {
        self.check_recursion()?;
        let vm = self.vm;
        if vm.scripts.young.borrow().len() % MAX_TREES == MAX_TREES - 1 {
            vm.scripts.shed_trees();
        }
        let seed = digest((vm.digest(source.text()), self.setting(goal)));
        let is_file = matches!(goal, Goal::Script | Goal::Module);
        let (unit, is_kept) = match vm.cached_outline(seed).filter(|_| is_file) {
            Some(outline) => (Unit::from_outline(source, outline), true),
            None => {
                let unit = Unit::parse(source, goal).map_err(|error| self.syntax_error(&error))?;
                let is_kept = is_file && vm.keep_outline(seed, &unit);
                (unit, is_kept)
            }
        };
        vm.heap.note_external(unit.memory_size());
        let functions = vec![Cell::new(None); unit.function_count() as usize].into();
        Ok(Rc::new_cyclic(|script| {
            let mut key = 0;
            vm.scripts.young.borrow_mut().push(Weak::clone(script));
            vm.scripts.all.borrow_mut().add(seed, |free| {
                key = free;
                Weak::clone(script)
            });
            Script { unit, referrer, key, is_kept, functions }
        }))
    }

    /// All but the text that decides the bytecode of a source.
    fn setting(&self, goal: Goal<'_>) -> u64 {
        let surroundings = match goal {
            Goal::DirectEval(_, site) => {
                Some((self.active_script().map(|script| script.key), site))
            }
            _ => None,
        };
        digest((std::mem::discriminant(&goal), surroundings))
    }

    /// What the optimizer would compile for a script or a module, which is not run: the units that
    /// the cache knows to be hot, or else every function.
    pub fn snapshots(
        &self,
        name: &str,
        text: impl Into<String>,
        goal: Goal<'_>,
    ) -> Result<Vec<Box<dyn Snapshot>>> {
        let script = self.parse(Source::new(name, text), goal, name.into())?;
        Ok(self.vm.snapshots(&script))
    }

    pub(crate) fn top_level(
        &self,
        script: &Rc<Script>,
        id: FunctionId,
        context: Raw,
    ) -> Object<'s> {
        self.root_object(Code::of_script(self.vm, script, id).close_over(self.vm, context))
    }

    fn run(
        &mut self,
        source: Source,
        goal: Goal<'_>,
        referrer: Rc<str>,
        context: Raw,
    ) -> Completion<'s> {
        let script = self.parse(source, goal, referrer)?;
        self.call(self.top_level(&script, FunctionId::TOP_LEVEL, context), (), &[])
    }

    /// Runs a script, and returns its value. Jobs that it queues are left for [`Cx::run_jobs`].
    pub fn evaluate_script(&mut self, name: &str, text: impl Into<String>) -> Completion<'s> {
        self.run(Source::new(name, text), Goal::Script, name.into(), Raw::UNDEFINED)
    }

    fn active_script(&self) -> Option<Rc<Script>> {
        self.vm.running().find_map(|it| Some(Rc::clone(&it.code.script_function()?.script)))
    }

    /// The referrer of the innermost script that is running.
    pub(crate) fn active_referrer(&self) -> Rc<str> {
        self.active_script().map(|script| Rc::clone(&script.referrer)).unwrap_or_default()
    }

    /// PerformEval, in a context.
    pub(crate) fn evaluate_dynamic(
        &mut self,
        code: Value<'s>,
        goal: Goal<'_>,
        context: Raw,
    ) -> Completion<'s> {
        let Some(text) = code.as_string() else { return Ok(code) };
        self.run(
            Source::new("<eval>", self.source_text(text)),
            goal,
            self.active_referrer(),
            context,
        )
    }

    /// An indirect `eval`.
    pub fn evaluate_indirectly(&mut self, code: Value<'s>) -> Completion<'s> {
        self.evaluate_dynamic(code, Goal::Eval, Raw::UNDEFINED)
    }

    /// CreateDynamicFunction, where `keywords` is `function`, `async function*` or the like.
    pub fn compile_function(
        &mut self,
        keywords: &str,
        parameters: &[Str<'_>],
        body: Str<'_>,
    ) -> Result<Object<'s>> {
        let parameters: Vec<_> =
            parameters.iter().map(|&parameter| self.source_text(parameter)).collect();
        let head = format!("({keywords} anonymous({}\n) ", parameters.join(","));
        let source =
            Source::new("<function>", format!("{head}{{\n{}\n}})", self.source_text(body)));
        self.run(source, Goal::Function(head.len() as u32), self.active_referrer(), Raw::UNDEFINED)?
            .require_object(self)
    }

    /// A string as UTF-8. A lone surrogate is only legal in literals, where an escape means the same.
    fn source_text(&self, text: Str<'_>) -> String {
        let chars = text.chars(self);
        if let Some(ascii) = chars.as_ascii() {
            return ascii.to_owned();
        }
        chars.decode().fold(String::new(), |mut text, character| {
            match character {
                Ok(character) => text.push(character),
                Err(unit) => text.push_str(&format!("\\u{unit:04x}")),
            }
            text
        })
    }
}
