//! Runs a test that is a text file. Its comments say what to do and what to expect:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `; passes: a, b` | Runs these passes, or `all` the optimizations, on each function |
//! | `; expect: kept`, `removed` | The line's node or block is still there, or left no trace |
//! | `; expect: becomes OPCODE` | The node is gone, and one with this opcode stands for it |
//! | `; expect: in LABEL` | The node is in this block |
//! | `; expect: cold`, `warm` | The block is so marked, and cold ones are placed last |
//! | `; counts: call 0, guard 1` | On a function's first line: it has so many of these opcodes |
//! | `; remark: WORDS` | A remark about the line's call has these words |
//! | `; run: f(1, memory) -> 2` | `memory` is 64 zero bytes before a guard page |
//!
//! An outcome is a list of results, `trap MESSAGE`, `throw N`, or `deopt` and its frames, as in
//! `deopt 4 [1, _]`. It has to be the same, as does the final memory, in the interpreter before and
//! after each pass, and in compiled code. A file with the pass `split` is interpreted with 32-bit
//! addresses on every host.

use surmise::ir::{
    Block, Function, Interpreter, Module, Node, Op, Outcome, Place, SourceMap, Type,
};
use surmise::vm::{Description, Vm};
use surmise::{Pass, Remark, Target};

use crate::harness::{Guarded, Program, compile, compiler, parse, runnable_targets};

pub fn check(text: &str) {
    let (module, maps) = load(text);
    let stages = transform(text, &module, &maps, &Description::default());
    let before_split = passes(text).iter().take_while(|pass| pass.name != Pass::SPLIT.name).count();
    check_runs(text, &stages, before_split);
}

/// The module, in which each node's position is its line.
pub fn load(text: &str) -> (Module, Vec<SourceMap>) {
    let printed = parse(text).to_string();
    assert_eq!(parse(&printed).to_string(), printed, "the text does not round-trip");

    // Passes hand positions on, so these tell which line a new node stands for.
    let (mut module, maps) = Module::parse_with_source_maps(text).unwrap();
    for (Function { nodes, .. }, map) in module.functions.iter_mut().zip(&maps) {
        nodes.ops.keys().for_each(|node| nodes.positions[node] = map.line(node).unwrap());
    }
    (module, maps)
}

fn passes(text: &str) -> Vec<&'static Pass> {
    directives(text, "; passes:").flat_map(|(_, names)| names.split(',')).flat_map(named).collect()
}

/// Runs the passes and checks what is expected of them. Gives the module before and after each.
pub fn transform(text: &str, module: &Module, maps: &[SourceMap], vm: &dyn Vm) -> Vec<Module> {
    let (passes, mut remarks) = (passes(text), Vec::<Remark>::new());
    let mut stages = vec![module.clone(); passes.len() + 1];
    let (compiler, mut checked) = (compiler(Target::host()), 0);
    let mut session = compiler.session();
    for (index, (before, map)) in module.functions.iter().zip(maps).enumerate() {
        let mut unit = session.load(&module.declarations, before).unwrap().with_vm(vm);
        for (pass, stage) in passes.iter().zip(&mut stages[1..]) {
            unit = unit.run(pass).unwrap_or_else(|error| panic!("{error}"));
            stage.functions[index] = unit.function().clone();
        }
        let change =
            Change { text, map, before, after: unit.function(), placement: unit.placement() };
        for (line, expected) in directives(text, "; expect:") {
            let Some(holds) = change.meets(line, expected) else { continue };
            let after = change.after.display(&module.declarations);
            assert!(holds, "line {line}: expected `{expected}` in\n{after}");
            checked += 1;
        }
        let is_header = |&(line, _): &(u32, &str)| map.line(Place::Function) == Some(line);
        for (line, counts) in directives(text, "; counts:").filter(is_header) {
            let after = change.after.display(&module.declarations);
            assert_eq!(change.counts(counts), counts, "line {line}, in\n{after}");
            checked += 1;
        }
        remarks.extend(unit.remarks());
    }
    for (line, words) in directives(text, "; remark:") {
        let about = remarks.iter().filter(|remark| remark.position == line);
        let about: Vec<_> = about.map(|it| it.display(&module.declarations).to_string()).collect();
        assert!(about.iter().any(|remark| remark.contains(words)), "line {line}: {about:#?}");
    }
    let expectations = directives(text, "; expect:").chain(directives(text, "; counts:")).count();
    assert_eq!(checked, expectations, "an expectation names nothing");
    stages
}

/// The line and the rest of each comment that starts with `prefix`.
pub fn directives<'a>(text: &'a str, prefix: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
    (1..).zip(text.lines()).filter_map(move |(at, line)| {
        Some((at, line.split_once(prefix)?.1.split(';').next()?.trim()))
    })
}

fn named(name: &str) -> &'static [Pass] {
    if name == "all" {
        return Pass::OPTIMIZATIONS;
    }
    let mut known = Pass::OPTIMIZATIONS.iter().chain([&Pass::LOWER, &Pass::SPLIT, &Pass::LAYOUT]);
    std::slice::from_ref(known.find(|pass| pass.name == name.trim()).expect("a pass of this name"))
}

/// What the passes did to one function.
struct Change<'a> {
    text: &'a str,
    map: &'a SourceMap,
    before: &'a Function,
    after: &'a Function,
    placement: &'a [Block],
}

fn listed(function: &Function) -> impl Iterator<Item = Node> {
    function
        .blocks()
        .flat_map(|block| function.phis[block].iter().chain(&function.order[block]))
        .copied()
}

impl Change<'_> {
    /// Whether the expectation holds, if `line` is in this function.
    fn meets(&self, line: u32, expected: &str) -> Option<bool> {
        let block = self.before.blocks().find(|&block| self.map.line(block) == Some(line));
        let node = || listed(self.before).find(|&node| self.map.line(node) == Some(line));
        block
            .map(|block| self.block_meets(block, expected))
            .or_else(|| Some(self.node_meets(node()?, expected)))
    }

    /// `expected`, with the numbers that are true.
    fn counts(&self, expected: &str) -> String {
        let count = |item: &str| {
            let op = Op::named(item.split_whitespace().next().unwrap()).expect("an opcode");
            format!(
                "{op} {}",
                listed(self.after).filter(|&it| self.after.nodes.ops[it] == op).count()
            )
        };
        expected.split(',').map(count).collect::<Vec<_>>().join(", ")
    }

    fn block_meets(&self, block: Block, expected: &str) -> bool {
        let Function { order, cold, .. } = self.after;
        let is_placed =
            || self.placement.contains(&block) && self.placement.is_sorted_by_key(|&b| cold[b]);
        match expected {
            "kept" => !order[block].is_empty(),
            "removed" => order[block].is_empty(),
            "cold" => cold[block] && is_placed(),
            "warm" => !cold[block] && is_placed(),
            _ => panic!("a block cannot be `{expected}`"),
        }
    }

    fn node_meets(&self, node: Node, expected: &str) -> bool {
        let (old, new) = (&self.before.nodes, &self.after.nodes);
        let mut heirs =
            listed(self.after).filter(|&heir| new.positions[heir] == old.positions[node]);
        let is_kept =
            listed(self.after).any(|other| other == node) && new.ops[node] == old.ops[node];
        match expected.split_once(' ').unwrap_or((expected, "")) {
            ("kept", _) => is_kept,
            ("removed", _) => heirs.next().is_none(),
            ("becomes", name) => {
                !is_kept && heirs.any(|heir| Some(new.ops[heir]) == Op::named(name))
            }
            ("in", label) => {
                let line =
                    self.text.lines().nth(self.map.line(new.blocks[node]).unwrap() as usize - 1);
                is_kept && line.unwrap().starts_with(&format!("{label}:"))
            }
            _ => panic!("a node cannot be `{expected}`"),
        }
    }
}

/// The stages after `last_whole` are split. Compiling does that itself, so they are only interpreted.
fn check_runs(text: &str, stages: &[Module], last_whole: usize) {
    let ends = [&stages[0], &stages[last_whole]];
    let pointer_bits = if last_whole + 1 < stages.len() { 32 } else { usize::BITS };
    for &target in Target::ALL.iter().filter(|target| !target.runs_here()) {
        ends.iter().for_each(|module| _ = compile(target, module));
    }
    let link =
        |target| ends.map(|module| (target, Program::for_target(target, module.clone(), &[])));
    let programs: Vec<_> = runnable_targets().flat_map(link).collect();
    let mut memory = Guarded::new();
    let base = memory.address();
    let interpreted_base = if pointer_bits == usize::BITS { base } else { 0x9000_0000 };

    assert!(directives(text, "; run:").next().is_some(), "the file runs nothing");
    for (line, run) in directives(text, "; run:") {
        let (call, expected) = run.split_once("->").expect("an expected outcome");
        let (name, args) = call.trim().trim_end_matches(')').split_once('(').expect("arguments");
        let signature = ends[0].declarations.signature(ends[0].function(name).unwrap().signature);
        let args = |base| -> Vec<_> {
            let typed = args.split(',').zip(&signature.params);
            typed.map(|(arg, &ty)| bits(arg.trim(), ty, base)).collect()
        };
        let interpret = |module| {
            let mut bytes = [0; Guarded::SIZE];
            let interpreter = Interpreter::new(module).unwrap().pointer_bits(pointer_bits);
            let outcome =
                interpreter.memory(interpreted_base, &mut bytes).run(name, &args(interpreted_base));
            (outcome.unwrap_or_else(|error| panic!("line {line}: {error}")), bytes.to_vec())
        };
        let results: Vec<_> = signature.results.iter().map(|ty| ty.sized(pointer_bits)).collect();
        let reference = interpret(&stages[0]);
        assert_eq!(describe(&reference.0, &results), expected.trim(), "line {line}");
        for stage in &stages[1..] {
            assert_eq!(interpret(stage), reference, "line {line}, interpreting\n{stage}");
        }
        for (target, program) in &programs {
            memory.bytes().fill(0);
            let found = (program.run(name, &args(base)), memory.bytes().to_vec());
            assert_eq!(found, reference, "line {line}, on {target}:\n{}", program.module);
        }
    }
}

pub fn bits(argument: &str, ty: Type, memory: u64) -> u64 {
    match ty {
        _ if argument == "memory" => memory,
        Type::F32 => argument.parse::<f32>().unwrap().to_bits().into(),
        Type::F64 => argument.parse::<f64>().unwrap().to_bits(),
        _ => ty.wrap(argument.parse::<i128>().unwrap() as u64),
    }
}

fn describe(outcome: &Outcome, results: &[Type]) -> String {
    let result = |(&bits, &ty): (&u64, &Type)| match ty {
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(bits)),
        _ => ty.signed(bits).to_string(),
    };
    match outcome {
        Outcome::Returned(values) => {
            values.iter().zip(results).map(result).collect::<Vec<_>>().join(", ")
        }
        Outcome::Trapped(code) => format!("trap {code}"),
        Outcome::Threw(value) => format!("throw {value}"),
        Outcome::Deoptimized(frames) => frames.iter().fold("deopt".into(), |text, frame| {
            let values =
                frame.values.iter().map(|slot| slot.map_or("_".into(), |bits| bits.to_string()));
            format!(
                "{text} {} [{}]",
                frame.checkpoint.offset,
                values.collect::<Vec<_>>().join(", ")
            )
        }),
    }
}
