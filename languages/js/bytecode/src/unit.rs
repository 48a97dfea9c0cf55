//! A parsed program, from which bytecode is generated on demand.

use oxc_allocator::Allocator;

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
    source: Source,
    allocator: Allocator,
}

self_cell::self_cell! {
    struct Parsed {
        owner: Arena,
        #[not_covariant]
        dependent: Analysis,
    }
}

/// A script, module or piece of `eval` code that has passed all early checks.
pub struct Unit(Parsed);

impl Unit {
    /// Parses a source, checks it and resolves its variables.
    pub fn parse(mut source: Source, goal: Goal<'_>) -> Result<Unit, SyntaxError> {
        if matches!(goal, Goal::DirectEval(_, site) if site.is_strict) {
            source.prepend("'use strict';");
        }
        let arena = Arena { source, allocator: Allocator::new() };
        let parsed = Parsed::try_new_or_recover(arena, |arena| {
            parse::parse(&arena.allocator, &arena.source, goal)
        });
        parsed.map(Unit).map_err(|(arena, problem): (_, Problem)| arena.source.error(problem))
    }

    /// The source.
    pub fn source(&self) -> &Source {
        &self.0.borrow_owner().source
    }

    /// The number of functions, the top level included.
    pub fn function_count(&self) -> u32 {
        self.with_analysis(|analysis| analysis.functions.len() as u32)
    }

    /// The facts about a function.
    pub fn function(&self, id: FunctionId) -> FunctionInfo {
        self.with_analysis(|analysis| analysis.functions[id.0 as usize].info.clone())
    }

    /// Generates the bytecode of a function.
    pub fn generate(&self, id: FunctionId) -> Bytecode {
        self.with_analysis(|analysis| generate::function(analysis, self.source(), id))
    }

    /// The imports and exports, if this is a module.
    pub fn module_record(&self) -> Option<ModuleRecord> {
        self.with_analysis(ModuleRecord::of)
    }

    /// The bytes that the text and its syntax tree occupy.
    pub fn memory_size(&self) -> usize {
        self.source().text().len() + self.0.borrow_owner().allocator.capacity()
    }

    pub(crate) fn with_analysis<R>(&self, read: impl for<'a> FnOnce(&Analysis<'a>) -> R) -> R {
        self.0.with_dependent(|_, analysis| read(analysis))
    }
}

impl std::fmt::Debug for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Unit").field(&self.source().name()).finish()
    }
}
