//! Checks one node against the opcode table. The builder and the verifier share it.

use crate::{
    Access, CallInfo, Checkpoint, ClassTest, Convention, Declarations, Entity, Error, Function,
    Heap, Immediate, ImmediateKind, Inst, Kind, Node, Op, Slack, Symbol, Table, Type, Width,
};

/// The most bytes that one `stack_area` can take.
pub const STACK_AREA_LIMIT: u64 = 1 << 20;
const VIRTUAL_LIMIT: u64 = 1 << 12;
const SLOT_LIMIT: u64 = 1 << 20;

impl Kind {
    /// Whether `ty` is of this kind, where `previous` is the type that [`Kind::Same`] means.
    #[inline]
    pub fn admits(self, ty: Type, previous: Type) -> bool {
        match self {
            Self::Int => ty.is_int(),
            Self::Fixed => matches!(ty, Type::I32 | Type::I64),
            Self::Wide => matches!(ty, Type::I64 | Type::Ptr),
            Self::Float => ty.is_float(),
            Self::Address => ty == Type::Ptr || ty.is_traced(),
            Self::Word => ty.is_value() && !ty.is_float(),
            Self::Any | Self::Rest => ty.is_value(),
            Self::Boxable => matches!(ty, Type::I32 | Type::F64 | Type::Ref),
            Self::MaybeState => !ty.is_value(),
            Self::Declared => ty != Type::State,
            _ => self.only_type(previous) == Some(ty),
        }
    }

    /// The one type of this kind, if it has no others.
    #[inline]
    pub fn only_type(self, previous: Type) -> Option<Type> {
        match self {
            Self::Void | Self::Call => Some(Type::Void),
            Self::Bool | Self::I32 => Some(Type::I32),
            Self::F32 => Some(Type::F32),
            Self::F64 => Some(Type::F64),
            Self::Ptr => Some(Type::Ptr),
            Self::Ref => Some(Type::Ref),
            Self::Tagged => Some(Type::Tagged),
            Self::State => Some(Type::State),
            Self::Same => Some(previous),
            _ => None,
        }
    }
}

/// Checks that `inst` fits its opcode as a node of `function`, whose nodes its operands are.
///
/// # Errors
/// With the first operand, result or immediate that does not fit.
// Inlined, most of the checks fold away for an opcode that the caller knows.
#[inline(always)]
pub fn check_types(
    function: &Function,
    declarations: &Declarations,
    inst: Inst<'_>,
) -> Result<(), Error> {
    let checker = Checker { function, declarations, inst };
    let checked = checker.signature().and_then(|()| checker.particulars());
    checked.map_err(|problem| Error::Type { op: inst.op, problem })
}

type Checked = Result<(), String>;

struct Checker<'a> {
    function: &'a Function,
    declarations: &'a Declarations,
    inst: Inst<'a>,
}

#[inline]
fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

impl Checker<'_> {
    #[inline]
    fn type_of(&self, node: Node) -> Type {
        self.function.nodes.types[node]
    }

    /// What the table says about every opcode.
    #[inline(always)]
    fn signature(&self) -> Checked {
        let Inst { op, ty, args, immediate } = self.inst;
        let info = op.info();
        let (kinds, variadic) = match info.operands {
            [kinds @ .., Kind::Rest] => (kinds, true),
            kinds => (kinds, false),
        };
        if args.len() < kinds.len() || (args.len() > kinds.len() && !variadic) {
            return Err(format!("takes {} operands, not {}", kinds.len(), args.len()));
        }
        let mut previous = Type::Void;
        for (index, (&kind, &arg)) in kinds.iter().zip(args).enumerate() {
            let found = self.type_of(arg);
            if !kind.admits(found, previous) {
                return Err(mismatch(&format!("operand {index}"), kind, previous, found));
            }
            previous = found;
        }
        if !info.result.admits(ty, previous) {
            return Err(mismatch("its result", info.result, previous, ty));
        }
        let fits = match info.immediate {
            ImmediateKind::None => immediate == 0,
            ImmediateKind::Bits => immediate == ty.wrap(immediate),
            ImmediateKind::Number | ImmediateKind::Symbol | ImmediateKind::Table => {
                u32::try_from(immediate).is_ok()
            }
            ImmediateKind::Access => Access::unpack(immediate).pack() == immediate,
            ImmediateKind::CallInfo => CallInfo::unpack(immediate).pack() == immediate,
            ImmediateKind::Checkpoint => Checkpoint::unpack(immediate).pack() == immediate,
            ImmediateKind::Slack => Slack::unpack(immediate).pack() == immediate,
            ImmediateKind::TrapCode => (1..=255).contains(&immediate),
            ImmediateKind::Reason => immediate <= 255,
            ImmediateKind::ClassTest => ClassTest::unpack(immediate).pack() == immediate,
        };
        require(fits, "has a malformed immediate")
    }

    /// What the descriptions in the table add.
    #[inline(always)]
    fn particulars(&self) -> Checked {
        let Self { function, declarations, inst: Inst { op, ty, args, immediate } } = *self;
        let own = || declarations.signature(function.signature);
        let number = immediate as usize;
        match op {
            Op::Const => require(ty != Type::Ref || immediate == 0, "can make only the null `ref`"),
            Op::Symbol | Op::Object | Op::Id | Op::Assume | Op::Refine => {
                let declared = Symbol::unpack(immediate).index() < declarations.symbols().len();
                require(declared, "names an undeclared symbol")
            }
            Op::Pinned => {
                require(immediate < declarations.pinned().into(), "names an unpinned register")
            }
            Op::Param => require(own().params.get(number) == Some(&ty), "is not in the signature"),
            Op::Phi => require(
                args.iter().all(|&arg| self.type_of(arg) == ty),
                "needs operands of its own type",
            ),
            Op::Result => {
                let is_call = matches!(function.nodes.ops[args[0]], Op::Call | Op::Invoke);
                require(is_call, "needs a call as its operand")?;
                let callee = self.callee(function.nodes.immediate(args[0]))?;
                require(callee.results.get(number) == Some(&ty), "is not in the signature")
            }
            Op::StackArea => require(immediate <= STACK_AREA_LIMIT, "is larger than 1 MiB"),
            Op::State => {
                let (caller, values) = function.nodes.split_caller(args);
                let is_bare = caller.is_none_or(|caller| function.nodes.ops[caller] == Op::State);
                require(is_bare, "takes no calling frame that rebuilds objects")?;
                let fits =
                    |&arg| self.type_of(arg).is_value() || function.nodes.ops[arg] == Op::Dead;
                require(values.iter().all(fits), "holds only values")
            }
            Op::Bitcast => {
                require(can_bitcast(self.type_of(args[0]), ty), "cannot join these types")
            }
            Op::Pair => require(
                matches!(
                    (self.type_of(args[0]), ty),
                    (Type::I32, Type::I64) | (Type::Payload, Type::Tagged)
                ),
                "cannot join these types",
            ),
            Op::Low | Op::High => {
                let whole = self.type_of(args[0]);
                let is_half = ty == Type::I32
                    || (whole == Type::Tagged && matches!(ty, Type::Payload | Type::Ref));
                require(whole.is_wide() && is_half, "cannot part these types")
            }
            Op::Load => self.access(ty),
            Op::Store => self.access(self.type_of(args[1])),
            _ if op.info().immediate == ImmediateKind::Access => self.field(),
            Op::Rebuild => {
                require(immediate <= VIRTUAL_LIMIT, "is larger than 4 KiB")?;
                require(function.nodes.ops[args[1]] == Op::Virtual, "needs a `virtual`")
            }
            Op::Allocate | Op::Entry => {
                let is_given = self.type_of(args[1]) == Type::State;
                require(is_given || function.nodes.ops[args[1]] == Op::Dead, "needs a state or `_`")
            }
            Op::VirtualMethod | Op::InterfaceMethod => {
                require(immediate < SLOT_LIMIT, "has a slot of 1,048,576 or more")
            }
            Op::CompareSwap => require(!ty.is_wide(), "takes no `i64` or `tagged`"),
            Op::Resolve => require(ty != Type::Tagged, "gives a `ptr` or a `ref`"),
            Op::Apply => self.apply(),
            Op::Switch => {
                let exists = Table::unpack(immediate).index() < function.tables.len();
                require(exists, "names a missing table")
            }
            Op::Call | Op::Invoke | Op::TailCall => self.call(),
            Op::Return => self.list("results", args, &own().results),
            _ => Ok(()),
        }
    }

    #[inline]
    fn access(&self, ty: Type) -> Checked {
        let Access { heap, width, .. } = Access::unpack(self.inst.immediate);
        require(self.declarations.heaps.contains(heap), "names an undeclared heap")?;
        let fits = match width {
            Width::Full => true,
            Width::U32 | Width::S32 => ty == Type::I64,
            _ => matches!(ty, Type::I32 | Type::I64),
        };
        require(fits, "has a width that does not suit its type")?;
        if self.inst.op == Op::Store {
            require(heap != Heap::IMMUTABLE, "cannot write immutable memory")?;
            require(!width.is_signed(), "takes an unsigned width")?;
        }
        Ok(())
    }

    fn field(&self) -> Checked {
        let Inst { op, ty, args, immediate } = self.inst;
        let Access { width, trap, .. } = Access::unpack(immediate);
        let stores = !ty.is_value();
        self.access(if stores { self.type_of(args[args.len() - 1]) } else { ty })?;
        require(!stores || !width.is_signed(), "takes an unsigned width")?;
        if op == Op::RebuildField {
            require(self.function.nodes.ops[args[1]] == Op::Virtual, "needs a `virtual`")?;
        }
        let is_plain = width == Width::Full && trap.is_none();
        require(is_plain || op.reads() || op.writes(), "takes no width or trap code")?;
        require(self.type_of(args[0]) != Type::Tagged, "needs its object unboxed")
    }

    fn apply(&self) -> Checked {
        let Inst { ty, args, immediate, .. } = self.inst;
        let call = CallInfo::unpack(immediate);
        let operation = self.callee(call)?;
        require(self.function.nodes.ops[args[0]] == Op::Symbol, "needs a symbol")?;
        require(call == call.signature.into(), "cannot repin or spread")?;
        let results: &[Type] = if ty == Type::Void { &[] } else { &[ty] };
        require(operation.results == results, "needs the one result of its signature")?;
        let (args, state) = self.function.nodes.split_state(&args[1..]);
        require(state.is_none() || operation.exits, "takes a state only if it may exit")?;
        self.list("operands", args, &operation.params)
    }

    fn callee(&self, call: CallInfo) -> Result<&crate::Signature, String> {
        let callee = self.declarations.find_signature(call.signature);
        callee.ok_or_else(|| "names an undeclared signature".to_owned())
    }

    fn call(&self) -> Checked {
        let Inst { op, args, immediate, .. } = self.inst;
        let call = CallInfo::unpack(immediate);
        let callee = self.callee(call)?;
        let (mut args, state) = self.function.nodes.split_state(&args[1..]);
        if call.repins {
            require(op != Op::Invoke && state.is_none(), "cannot repin with a handler or a state")?;
            let count = self.declarations.pinned() as usize;
            let pins = &[Type::Ptr; Declarations::PINNED_LIMIT as usize][..count];
            self.list("pinned values", &args[..count.min(args.len())], pins)?;
            args = &args[count..];
        }
        if call.spread > 0 {
            let fits =
                usize::from(call.spread) < callee.params.len() && callee.params[0] == Type::Ptr;
            require(fits, "needs a `ptr` parameter before those that it spreads")?;
            require(op != Op::TailCall, "leaves no frame to spread its arguments in")?;
        }
        if op == Op::TailCall {
            let own = self.declarations.signature(self.function.signature);
            let fast = own.convention == Convention::Fast && callee.convention == Convention::Fast;
            require(fast, "needs the fast convention on both sides")?;
            require(own.results == callee.results, "needs a callee with the same results")?;
            require(state.is_none(), "leaves no frame for a state to describe")?;
        }
        self.list("arguments", args, &callee.params)
    }

    fn list(&self, what: &str, args: &[Node], expected: &[Type]) -> Checked {
        let found = || args.iter().map(|&arg| self.type_of(arg));
        if found().eq(expected.iter().copied()) {
            return Ok(());
        }
        let (expected, found) = (names(expected.iter().copied()), names(found()));
        Err(format!("needs {what} ({expected}), not ({found})"))
    }
}

fn can_bitcast(from: Type, to: Type) -> bool {
    use Type::{F32, F64, I32, I64, Payload, Ptr, Ref, Tagged};
    from != to
        && matches!(
            (from, to),
            (I32 | F32, I32 | F32)
                | (I32, Payload)
                | (I64 | F64, I64 | F64)
                | (I64 | Ptr | Ref | Tagged, I64 | Ptr | Ref | Tagged)
        )
}

fn names(types: impl Iterator<Item = Type>) -> String {
    types.map(Type::name).collect::<Vec<_>>().join(", ")
}

#[cold]
fn mismatch(what: &str, kind: Kind, previous: Type, found: Type) -> String {
    let expected = match kind.only_type(previous) {
        Some(ty) => ty.name().to_owned(),
        None => {
            format!("one of {}", names(Type::VALUES.into_iter().filter(|&t| kind.admits(t, t))))
        }
    };
    format!("needs {what} to be {expected}, not {found}")
}
