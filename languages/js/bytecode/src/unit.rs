//! A parsed program, from which bytecode is generated on demand.

use std::cell::OnceCell;
use std::rc::Rc;

use oxc_allocator::Allocator;
use rkyv::{Archive, Deserialize, Serialize};

use crate::bytecode::Bytecode;
use crate::function::{FunctionId, FunctionInfo};
use crate::module::ModuleRecord;
use crate::scope::{Analysis, EvalSite};
use crate::source::{Problem, Source, SyntaxError};
use crate::{generate, parse};

/// What a source is parsed as.
#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// A script.
    Script,
    /// A module.
    Module,
    /// The code of an indirect `eval`.
    Eval,
    /// The code of a direct `eval`, called from a site in another unit.
    DirectEval(&'a Unit, EvalSite),
    /// One function expression in parentheses, as the `Function` constructor writes it. Its body
    /// must open at the given position, so that the parameters cannot reach into it.
    Function(u32),
}

struct Arena {
    source: Rc<Source>,
    allocator: Allocator,
}

self_cell::self_cell! {
    struct Parsed {
        owner: Arena,
        #[not_covariant]
        dependent: Analysis,
    }
}

impl Parsed {
    fn of(source: &Rc<Source>, goal: Goal<'_>) -> Result<Parsed, SyntaxError> {
        let arena = Arena { source: Rc::clone(source), allocator: Allocator::new() };
        Parsed::try_new(arena, |arena| parse::parse(&arena.allocator, &arena.source, goal))
            .map_err(|problem: Problem| source.error(problem))
    }
}

/// What running a script or a module needs to know of it, beside its bytecode.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct Outline {
    functions: Vec<FunctionInfo>,
    module: Option<ModuleRecord>,
}

/// A script, module or piece of `eval` code that has passed all early checks.
pub struct Unit {
    source: Rc<Source>,
    outline: Outline,
    parsed: OnceCell<Parsed>,
}

impl Unit {
    /// Parses a source, checks it and resolves its variables.
    pub fn parse(mut source: Source, goal: Goal<'_>) -> Result<Unit, SyntaxError> {
        if matches!(goal, Goal::DirectEval(_, site) if site.is_strict) {
            source.prepend("'use strict';");
        }
        let source = Rc::new(source);
        let parsed = Parsed::of(&source, goal)?;
        let outline = parsed.with_dependent(|_, analysis| Outline {
            functions: analysis.functions.iter().map(|entry| entry.info.clone()).collect(),
            module: ModuleRecord::of(analysis),
        });
        Ok(Unit { source, outline, parsed: parsed.into() })
    }

    /// A script or module that an earlier run has parsed. It is parsed again only when bytecode is
    /// generated, which panics if the outline is that of another text.
    pub fn from_outline(source: Source, outline: Outline) -> Unit {
        Unit { source: Rc::new(source), outline, parsed: OnceCell::new() }
    }

    /// The source.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// What [`from_outline`](Self::from_outline) needs.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// Whether the source has been parsed in this run.
    pub fn is_parsed(&self) -> bool {
        self.parsed.get().is_some()
    }

    /// The number of functions, the top level included.
    pub fn function_count(&self) -> u32 {
        self.outline.functions.len() as u32
    }

    /// The facts about a function.
    pub fn function(&self, id: FunctionId) -> FunctionInfo {
        self.outline.functions[id.0 as usize].clone()
    }

    /// Generates the bytecode of a function.
    pub fn generate(&self, id: FunctionId) -> Bytecode {
        self.with_analysis(|analysis| generate::function(analysis, self.source(), id))
    }

    /// The imports and exports, if this is a module.
    pub fn module_record(&self) -> Option<ModuleRecord> {
        self.outline.module.clone()
    }

    /// The bytes that the text and its syntax tree occupy.
    pub fn memory_size(&self) -> usize {
        let tree = self.parsed.get().map_or(0, |parsed| parsed.borrow_owner().allocator.capacity());
        self.source.text().len() + tree
    }

    pub(crate) fn with_analysis<R>(&self, read: impl for<'a> FnOnce(&Analysis<'a>) -> R) -> R {
        let goal = if self.outline.module.is_some() { Goal::Module } else { Goal::Script };
        let parse = || Parsed::of(&self.source, goal).expect("an earlier run has parsed this text");
        self.parsed.get_or_init(parse).with_dependent(|_, analysis| read(analysis))
    }
}

impl std::fmt::Debug for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Unit").field(&self.source().name()).finish()
    }
}
