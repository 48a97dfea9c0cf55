//! The part of [`Simplify`](crate::Simplify) that only speculative code needs. It removes the
//! guards, null checks and type tests that earlier ones decide, and finds methods from classes.

use surmise_ir::{Access, Cursor, Declarations, Effects, Function, Inst, Node, Op, Symbol, Type};

use crate::Folder;
use crate::knowledge::{Here, Knowledge, symbol};
use crate::remark::{Decision, Remark};
use crate::vm::{OnlyMethod, Slot, Vm};

#[derive(Debug, Default)]
pub(crate) struct Checks {
    knowledge: Knowledge,
    /// Whether the function may make assumptions, once that has been asked.
    is_resumable: Option<bool>,
    pub(crate) remarks: Vec<Remark>,
}

fn here<'a>(cursor: &'a Cursor<'_>, vm: &'a dyn Vm) -> Here<'a> {
    Here { nodes: &cursor.function.nodes, dominators: cursor.dominators, block: cursor.block, vm }
}

impl Checks {
    pub(crate) fn reset(&mut self) {
        self.knowledge.reset();
        self.is_resumable = None;
    }

    /// Learns what the way into the cursor's block tells.
    pub(crate) fn enter(&mut self, cursor: &Cursor<'_>, vm: &dyn Vm) {
        let Cursor { ref function, block, .. } = *cursor;
        if let [from] = function.graph.predecessors[block]
            && let Some([condition]) = function.nodes.matches(function.terminator(from), Op::Branch)
        {
            let outcome = function.graph.successors[from][0] == block;
            self.knowledge.learn(&function.nodes, block, condition, outcome);
        }
        for &phi in
            function.phis[block].iter().filter(|&&phi| function.nodes.types[phi] == Type::Ref)
        {
            self.knowledge.learn_class(here(cursor, vm), phi);
        }
    }

    /// Brings the operands of `node` up to what is known, and gives a node to replace it by.
    #[inline(never)]
    pub(crate) fn visit(
        &mut self,
        folder: &mut Folder<'_, '_>,
        declarations: &Declarations,
        vm: &dyn Vm,
        node: Node,
    ) -> Option<Node> {
        for index in 0..folder.nodes().args[node].len() {
            if let Some(known) =
                self.knowledge.constant(here(folder.cursor, vm), folder.nodes().args[node][index])
            {
                folder.cursor.function.nodes.args[node][index] = known;
            }
        }
        let (op, first) = (folder.nodes().ops[node], *folder.nodes().args[node].first()?);
        folder.cursor.origin = folder.nodes().origin(node);
        match op {
            Op::Guard | Op::Branch | Op::Select | Op::TrapIf => {
                match self.decide(folder, vm, first) {
                    Some(known) => folder.cursor.function.nodes.args[node][0] = known,
                    None if op == Op::Guard => {
                        self.knowledge.learn(folder.nodes(), folder.cursor.block, first, true)
                    }
                    None => {}
                }
            }
            Op::Refine => self.knowledge.learn_class(here(folder.cursor, vm), node),
            Op::LoadElement | Op::StoreElement => _ = fix_index(folder.cursor.function, node),
            Op::VirtualMethod | Op::InterfaceMethod => {
                return self.look_up(folder, declarations, vm, node);
            }
            Op::Apply => {
                let operation =
                    vm.description().operations.get(&folder.nodes().immediate(first))?;
                let args = folder.nodes().args[node][1..].to_vec();
                let ty = folder.nodes().types[node];
                return operation
                    .fold(folder, &args)
                    .filter(|&folded| folder.nodes().types[folded] == ty);
            }
            _ if op.is_comparison() => return self.decide(folder, vm, node),
            _ => {}
        }
        None
    }

    fn decide(&self, folder: &mut Folder<'_, '_>, vm: &dyn Vm, condition: Node) -> Option<Node> {
        let outcome = self.knowledge.decide(here(folder.cursor, vm), condition)?;
        Some(folder.constant(Type::I32, outcome.into()))
    }

    /// Finds the method from the exact class, then from the hierarchy, and else a quicker lookup.
    fn look_up(
        &mut self,
        folder: &mut Folder<'_, '_>,
        declarations: &Declarations,
        vm: &dyn Vm,
        node: Node,
    ) -> Option<Node> {
        let (class, slot) = lookup(folder.cursor.function, node)?;
        let exact = symbol(folder.nodes(), class);
        let interface =
            if let Slot::Interface(interface, _) = slot { Some(interface) } else { None };
        let bounds: Vec<_> =
            self.knowledge.bounds(here(folder.cursor, vm), class).chain(interface).collect();
        let by_class = exact
            .and_then(|class| vm.method(class, slot))
            .map(|method| OnlyMethod { method, assumption: None });
        let mut by_hierarchy = bounds.iter().filter_map(|&bound| vm.only_method(bound, slot));
        let function = &*folder.cursor.function;
        let is_usable = |only: &OnlyMethod| {
            only.assumption.is_none()
                || *self.is_resumable.get_or_insert_with(|| is_resumable(function, declarations))
        };
        let (found, decision, method) = match by_class.or_else(|| by_hierarchy.find(is_usable)) {
            Some(OnlyMethod { method, assumption }) => {
                if let Some(assumption) = assumption {
                    folder.emit(Inst::new(Op::Assume, Type::Void, &[]).with(assumption));
                }
                let decision = if assumption.is_some() {
                    Decision::KnownByHierarchy
                } else {
                    Decision::KnownByType
                };
                (
                    folder.emit(Inst::new(Op::Symbol, Type::Ptr, &[]).with(method)),
                    decision,
                    Some(method),
                )
            }
            None => {
                let own =
                    interface.and(bounds.iter().find_map(|&bound| vm.virtual_slot(bound, slot)))?;
                let inst = Inst {
                    op: Op::VirtualMethod,
                    ty: Type::Ptr,
                    args: &[class],
                    immediate: own.into(),
                };
                (folder.emit(inst), Decision::MadeVirtual, None)
            }
        };
        self.remarks.push(Remark::about(folder.cursor.function, node, method, decision));
        Some(found)
    }
}

/// The class and the slot that `node` looks a method up in, if it does.
pub(crate) fn lookup(Function { nodes, .. }: &Function, node: Node) -> Option<(Node, Slot)> {
    let index = nodes.immediates[node] as u32;
    match (nodes.ops[node], &nodes.args[node]) {
        (Op::VirtualMethod, &[class]) => Some((class, Slot::Virtual(index))),
        (Op::InterfaceMethod, &[class, interface]) => {
            let interface: Symbol = symbol(nodes, interface)?;
            Some((class, Slot::Interface(interface, index)))
        }
        _ => None,
    }
}

/// Whether every call that may break an assumption has a state.
pub(crate) fn is_resumable(Function { nodes, .. }: &Function, declarations: &Declarations) -> bool {
    !nodes.ops.keys().any(|node| Effects::is_stateless_break(nodes, declarations, node))
}

/// Makes an access to an element with a constant index into one to a field, unless the target
/// decides the size of the elements.
fn fix_index(Function { nodes, .. }: &mut Function, node: Node) -> Option<()> {
    let (Inst { ty, args, .. }, access) = (nodes.inst(node), nodes.immediate::<Access>(node));
    let stored = args.get(2).copied();
    let element = stored.map_or(ty, |value| nodes.types[value]);
    let size = Some(access.width.bytes(element, 64))
        .filter(|&size| size == access.width.bytes(element, 32))?;
    let distance = i32::try_from(nodes.constant(args[1])? * u64::from(size)).ok()?;
    let access = Access { offset: access.offset.checked_add(distance)?, ..access };
    let (op, args) = match stored {
        Some(value) => (Op::StoreField, &[args[0], value][..]),
        None => (Op::LoadField, &[args[0]][..]),
    };
    nodes.replace(node, Inst::new(op, ty, args).with(access));
    Some(())
}
