//! A parsed program, from which bytecode is generated on demand.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use oxc_allocator::Allocator;
use rkyv::{Archive, Deserialize, Serialize};

use crate::bytecode::Bytecode;
use crate::function::{FunctionId, FunctionInfo, Syntax};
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

/// Once its excerpts add up to this many times a source, its tree is parsed again and kept.
const MAX_REPARSES: usize = 4;

type Functions<'a> = Vec<Syntax<'a>>;

self_cell::self_cell! {
    /// The syntax of all functions. It is about eight times as large as their text.
    struct Tree {
        owner: Arena,
        #[not_covariant]
        dependent: Functions,
    }
}

impl Tree {
    fn parse(source: &Rc<Source>, goal: Goal<'_>) -> Result<(Tree, Analysis), SyntaxError> {
        let arena = Arena { source: Rc::clone(source), allocator: Allocator::new() };
        let mut analysis = Analysis::default();
        let tree = Tree::try_new(arena, |arena| {
            let functions;
            (analysis, functions) = parse::parse(&arena.allocator, &arena.source, goal)?;
            Ok(functions)
        });
        Ok((tree.map_err(|problem: Problem| source.error(problem))?, analysis))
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
    /// How to parse it again, unless that takes another unit.
    goal: Option<Goal<'static>>,
    analysis: OnceCell<Analysis>,
    tree: RefCell<Option<Tree>>,
    /// Whether its top level is still to be generated, which takes the whole tree.
    is_waiting: Cell<bool>,
    reparsed_bytes: Cell<usize>,
}

impl Unit {
    /// Parses a source, checks it and resolves its variables.
    pub fn parse(mut source: Source, goal: Goal<'_>) -> Result<Unit, SyntaxError> {
        if matches!(goal, Goal::DirectEval(_, site) if site.is_strict) {
            source.prepend("'use strict';");
        }
        let source = Rc::new(source);
        let (tree, analysis) = Tree::parse(&source, goal)?;
        let outline = Outline {
            functions: analysis.functions.iter().map(|entry| entry.info.clone()).collect(),
            module: tree.with_dependent(|_, functions| ModuleRecord::of(&analysis, functions[0])),
        };
        let goal = match goal {
            Goal::Script => Some(Goal::Script),
            Goal::Module => Some(Goal::Module),
            Goal::Eval => Some(Goal::Eval),
            Goal::Function(body_start) => Some(Goal::Function(body_start)),
            Goal::DirectEval(..) => None,
        };
        let (analysis, tree, is_waiting) = (analysis.into(), Some(tree).into(), true.into());
        Ok(Unit { source, outline, goal, analysis, tree, is_waiting, reparsed_bytes: 0.into() })
    }

    /// A script or module that an earlier run has parsed. It is parsed again only when bytecode is
    /// generated, which panics if the outline is that of another text.
    pub fn from_outline(source: Source, outline: Outline) -> Unit {
        let goal = Some(if outline.module.is_some() { Goal::Module } else { Goal::Script });
        let (source, (analysis, tree, is_waiting, reparsed_bytes)) =
            (source.into(), <_>::default());
        Unit { source, outline, goal, analysis, tree, is_waiting, reparsed_bytes }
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
        self.analysis.get().is_some()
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
        let analysis = self.analysis();
        self.is_waiting.update(|is_waiting| is_waiting && id != FunctionId::TOP_LEVEL);
        if self.tree.borrow().is_none() {
            let allocator = Allocator::new();
            if let Some(syntax) = self.parse_excerpt(&allocator, id) {
                return generate::function(analysis, &self.source, id, syntax);
            }
            self.parse_again();
        }
        self.tree.borrow().as_ref().expect("it has been parsed").with_dependent(|_, functions| {
            generate::function(analysis, &self.source, id, functions[id.0 as usize])
        })
    }

    /// Frees the syntax tree, after which each function is parsed again when it is generated.
    /// Says whether to ask again later, because the top level has not been generated yet.
    pub fn shed_tree(&self) -> bool {
        if !self.is_waiting.get() && self.goal.is_some() && self.may_reparse() {
            self.tree.take();
        }
        self.is_waiting.get()
    }

    /// The imports and exports, if this is a module.
    pub fn module_record(&self) -> Option<ModuleRecord> {
        self.outline.module.clone()
    }

    /// The bytes that the text and its syntax tree occupy.
    pub fn memory_size(&self) -> usize {
        let tree = self.tree.borrow();
        self.source.text().len()
            + tree.as_ref().map_or(0, |it| it.borrow_owner().allocator.capacity())
    }

    pub(crate) fn analysis(&self) -> &Analysis {
        self.analysis.get_or_init(|| {
            let analysis = self.parse_again();
            self.shed_tree();
            analysis
        })
    }

    fn may_reparse(&self) -> bool {
        self.reparsed_bytes.get() / MAX_REPARSES <= self.source.text().len()
    }

    fn parse_excerpt<'a>(&self, allocator: &'a Allocator, id: FunctionId) -> Option<Syntax<'a>> {
        let analysis = self.analysis();
        let excerpt =
            analysis.functions[id.0 as usize].excerpt.as_ref().filter(|_| self.may_reparse())?;
        self.reparsed_bytes.update(|bytes| bytes + excerpt.range.len());
        excerpt.parse(allocator, &self.source, self.outline.module.is_some(), analysis.depth)
    }

    fn parse_again(&self) -> Analysis {
        let goal = self.goal.expect("such a unit keeps its tree");
        let (tree, analysis) = Tree::parse(&self.source, goal).expect("it has been parsed before");
        self.tree.replace(Some(tree));
        analysis
    }
}

impl std::fmt::Debug for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Unit").field(&self.source().name()).finish()
    }
}
