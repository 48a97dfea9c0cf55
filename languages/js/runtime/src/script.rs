//! Scripts, `eval` and dynamic functions.

use std::rc::Rc;

use surmise_js_bytecode::{FunctionId, Goal, Source, SyntaxError, Text, Unit};

use crate::cx::Cx;
use crate::error::{Completion, ErrorKind, Result, Thrown};
use crate::function::Code;
use crate::handle::Value;
use crate::key::Name;
use crate::object::{Attributes, Object};
use crate::raw::Raw;
use crate::string::Str;

/// A parsed unit, which its functions keep alive.
pub struct Script {
    pub unit: Unit,
    /// The name against which its `import()` resolves specifiers.
    pub referrer: Rc<str>,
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
        let unit = Unit::parse(source, goal).map_err(|error| self.syntax_error(&error))?;
        self.vm.heap.note_external(unit.memory_size());
        Ok(Rc::new(Script { unit, referrer }))
    }

    pub(crate) fn top_level(
        &self,
        script: &Rc<Script>,
        id: FunctionId,
        context: Raw,
    ) -> Object<'s> {
        self.root_object(
            Code::of_script(self.vm, script, id, &Text::default()).close_over(self.vm, context),
        )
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

    /// The referrer of the innermost script that is running.
    pub(crate) fn active_referrer(&self) -> Rc<str> {
        let mut codes = self.vm.stack.frames().map(|frame| frame.code());
        codes
            .find_map(|code| Some(Rc::clone(&code.script_function()?.script.referrer)))
            .unwrap_or_default()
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
