//! One compilation, and its answers to the library's questions.

use std::cell::OnceCell;
use std::sync::Arc;

use surmise::code::CompiledFunction;
use surmise::ir::{Builder, Declarations, Entity, Symbol};
use surmise::tiers::{self, Root};
use surmise::vm::{self, Description, Feedback, Seen};
use surmise_js_bytecode::Instruction;
use surmise_js_runtime::tier::{
    Builtin, Callee, Function, Input, Notes, REGISTER_ARGUMENTS, Recipe, Site, Unvisited,
};

use crate::analysis::{Analysis, local_count};
use crate::graph::{self, Start};
use crate::symbols::Symbols;
use crate::world::World;

/// All but the input is worked out on the thread that compiles.
pub struct Snapshot {
    pub world: Arc<World>,
    pub input: Input,
    symbols: OnceCell<Symbols>,
    analyses: Vec<OnceCell<Analysis>>,
}

impl Snapshot {
    pub fn new(world: Arc<World>, input: Input) -> Snapshot {
        let analyses = input.functions.iter().map(|_| OnceCell::new()).collect();
        Snapshot { world, input, symbols: OnceCell::new(), analyses }
    }

    pub fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::declare(&self.world, &self.input))
    }

    /// The function with a place in the input.
    pub fn function(&self, index: usize) -> (&Function, &Analysis) {
        let function = &self.input.functions[index];
        (function, self.analyses[index].get_or_init(|| Analysis::of(&function.bytecode)))
    }

    fn index_of(&self, symbol: Symbol) -> Option<usize> {
        let recipe = self.symbols().recipe(symbol)?;
        self.input.functions.iter().position(|function| recipe == Recipe::Function(function.key))
    }
}

impl tiers::Snapshot for Snapshot {
    fn declarations(&self) -> &Arc<Declarations> {
        &self.symbols().declarations
    }

    fn root(&self) -> Root {
        let (world, unit) = (&self.world, self.input.unit);
        Root {
            symbol: self.symbols().get(Recipe::Function(unit.function)),
            signature: unit.entry.map_or(world.calls[REGISTER_ARGUMENTS], |_| world.take_over),
            locals: local_count(&self.input.functions[0].bytecode),
        }
    }

    fn build_root(&self, builder: &mut Builder<'_>) {
        graph::build(self, 0, self.input.unit.entry.map_or(Start::Called, Start::At), builder);
    }

    fn notes(&self, code: &CompiledFunction) -> Vec<u8> {
        let assumed =
            code.metadata.speculation.iter().flat_map(|tables| tables.assumptions.iter().copied());
        let mut used: Vec<_> = code.references().chain(assumed).chain([code.symbol]).collect();
        used.sort();
        used.dedup();
        let recipe = |symbol: Symbol| Some((symbol.index() as u32, self.symbols().recipe(symbol)?));
        let notes: Notes = used.into_iter().filter_map(recipe).collect();
        rkyv::to_bytes::<rkyv::rancor::Failure>(&notes)
            .map(|bytes| bytes.into_vec())
            .unwrap_or_default()
    }
}

impl vm::Vm for Snapshot {
    fn description(&self) -> &Description {
        &self.world.description
    }

    fn are_distinct(&self, a: Symbol, b: Symbol) -> bool {
        [a, b].iter().all(|&it| {
            matches!(self.symbols().recipe(it), Some(Recipe::Shape(_) | Recipe::Function(_)))
        })
    }

    fn feedback(&self, function: Symbol, position: u32) -> Feedback {
        use Instruction::*;
        let found = || {
            let (function, analysis) = self.function(self.index_of(function)?);
            let (CallEmpty(.., slot)
            | Call(.., slot)
            | CallMethodEmpty(.., slot)
            | CallMethod(.., slot)
            | CallSpread(.., slot)
            | Construct(.., slot)
            | ConstructSpread(.., slot)) = analysis.at(position).instruction
            else {
                return None;
            };
            let Site::Call(calls) = function.profile.site(slot)? else { return None };
            let mut feedback =
                Feedback { kind: Seen::Methods, counts: Vec::new(), is_partial: calls.is_partial };
            for (index, &(callee, count)) in calls.targets.iter().enumerate() {
                match callee {
                    Callee::Script(key) => {
                        feedback.counts.push((self.symbols().get(Recipe::Function(key)), count))
                    }
                    // The builder has seen through these.
                    Callee::Native(Builtin::Call | Builtin::Apply) if index == 0 => {}
                    Callee::Native(_) => feedback.is_partial = true,
                }
            }
            Some(feedback)
        };
        found().unwrap_or_default()
    }

    fn callee(&self, method: Symbol) -> vm::Callee<'_> {
        match self.index_of(method).map(|index| &self.input.functions[index]) {
            Some(function) if function.may_be_inlined => {
                vm::Callee::Built { locals: local_count(&function.bytecode) }
            }
            _ => vm::Callee::Refused("it is long, seldom called from here, or a coroutine"),
        }
    }

    fn build(&self, method: Symbol, builder: &mut Builder<'_>) {
        self.index_of(method)
            .into_iter()
            .for_each(|index| graph::build(self, index, Start::Inlined, builder));
    }

    fn can_recompile(&self) -> bool {
        self.input.unvisited != Unvisited::Generic
    }
}
