//! Modules as bytes: a header, then the columns in rkyv's format, which is little-endian with
//! 32-bit offsets on every host.
//!
//! The `Stored` types are the format. They hold only numbers and strings, so that the stores can
//! change without changing it; a change to them or to a packed immediate needs a new [`VERSION`].

use indexmap::IndexSet;
use rkyv::util::AlignedVec;
use rkyv::{Archive, Deserialize, Serialize, rancor};

use crate::{
    Block, Convention, Declarations, Entity, Error, Function, Heap, InlinedCall, Inst, Lists,
    Module, Node, Nodes, Op, Origin, Signature, SignatureId, Symbol, Type, VerifyError,
    verify_module,
};

/// The line ending shows if the bytes were handled as text.
const MAGIC: &[u8; 8] = b"\0sira\0\r\n";
const VERSION: u32 = 1;

/// Why bytes are not a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// They do not start as an archive does.
    #[error("not an IR archive")]
    NotAnArchive,
    /// They are in another version of the format.
    #[error("the archive has format version {0}, not {VERSION}")]
    Version(u32),
    /// They name an opcode or type that this build does not have.
    #[error("the archive uses `{0}`, which is no opcode or type")]
    UnknownName(String),
    /// They do not have the format's structure.
    #[error("damaged archive: {0}")]
    Damaged(String),
    /// They hold a declaration that is not allowed, or pass a limit.
    #[error("invalid archive: {0}")]
    Declaration(Error),
    /// They hold a function that does not verify.
    #[error("invalid archive: {0}")]
    Invalid(VerifyError),
}

// A message holds its cause. `#[from]` would make that its source too, and reports would repeat it.
impl From<Error> for ArchiveError {
    fn from(error: Error) -> Self {
        Self::Declaration(error)
    }
}

impl From<VerifyError> for ArchiveError {
    fn from(error: VerifyError) -> Self {
        Self::Invalid(error)
    }
}

type Loaded<T = ()> = Result<T, ArchiveError>;

impl Module {
    /// The module as bytes, with its functions compacted. They are the same on every host.
    ///
    /// # Panics
    /// If the archive would pass 2 GiB.
    pub fn to_archive(&self) -> Vec<u8> {
        let body = rkyv::to_bytes::<rancor::Error>(&StoredModule::of(self));
        [MAGIC, &VERSION.to_le_bytes()[..], &body.expect("an archive is under 2 GiB")].concat()
    }

    /// Reverses [`to_archive`](Self::to_archive). The bytes need no alignment.
    ///
    /// # Errors
    /// Unless the bytes are a whole archive of a module that verifies.
    pub fn from_archive(bytes: &[u8]) -> Result<Self, ArchiveError> {
        let header = bytes.strip_prefix(MAGIC).and_then(|rest| rest.split_first_chunk());
        let (&version, body) = header.ok_or(ArchiveError::NotAnArchive)?;
        if u32::from_le_bytes(version) != VERSION {
            return Err(ArchiveError::Version(u32::from_le_bytes(version)));
        }
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(body);
        let stored = rkyv::from_bytes::<StoredModule, rancor::Error>(&aligned);
        let mut module =
            stored.map_err(|error| ArchiveError::Damaged(error.to_string()))?.load()?;
        verify_module(&module)?;
        // The verifier does not look at dead nodes, so none from outside may stay.
        module.functions.iter_mut().for_each(Function::compact);
        Ok(module)
    }
}

impl Function {
    /// The compacted function alone, for a cache. Unlike a module's archive, it has no version, and
    /// refers to symbols, signatures and heaps by their numbers in `declarations`.
    ///
    /// # Panics
    /// If the bytes would pass 2 GiB.
    pub fn to_bytes(&self, declarations: &Declarations) -> AlignedVec {
        let mut names = NameTable::default();
        let function = StoredFunction::of(&self.canonical(declarations), &mut names);
        let names: Vec<_> = names.0.into_iter().map(str::to_owned).collect();
        rkyv::to_bytes::<rancor::Error>(&(names, function)).expect("a function is under 2 GiB")
    }

    /// Reverses [`to_bytes`](Self::to_bytes). The result is yet to be [verified](crate::verify()).
    ///
    /// # Errors
    /// Unless the bytes have that structure, and are aligned to eight.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ArchiveError> {
        let stored = rkyv::from_bytes::<(Vec<String>, StoredFunction), rancor::Error>(bytes);
        let (names, function) = stored.map_err(|error| ArchiveError::Damaged(error.to_string()))?;
        function.load(&names)
    }
}

fn require(holds: bool, damage: &str) -> Loaded {
    if holds { Ok(()) } else { Err(ArchiveError::Damaged(damage.to_owned())) }
}

fn number(entity: impl Entity) -> u32 {
    entity.index() as u32
}

fn entity<E: Entity>(number: u32) -> E {
    E::new(number as usize)
}

/// Numbers the names of opcodes and types as they are met.
#[derive(Default)]
struct NameTable(IndexSet<&'static str, rustc_hash::FxBuildHasher>);

impl NameTable {
    fn number(&mut self, name: &'static str) -> u16 {
        self.0.insert_full(name).0 as u16
    }

    fn types(&mut self, types: &[Type]) -> Vec<u16> {
        types.iter().map(|ty| self.number(ty.name())).collect()
    }
}

fn look_up<T>(names: &[String], number: u16, named: impl Fn(&str) -> Option<T>) -> Loaded<T> {
    require(usize::from(number) < names.len(), "a name is missing")?;
    let name = &names[usize::from(number)];
    named(name).ok_or_else(|| ArchiveError::UnknownName(name.clone()))
}

fn load_types(names: &[String], numbers: &[u16]) -> Loaded<Vec<Type>> {
    let all = || Type::VALUES.into_iter().chain([Type::Void, Type::Payload, Type::State]);
    numbers.iter().map(|&n| look_up(names, n, |name| all().find(|ty| ty.name() == name))).collect()
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredModule {
    /// The opcodes and types in use. Columns index this, so that the enums can grow anywhere.
    names: Vec<String>,
    pinned: u32,
    /// The parent and name of each heap below the world.
    heaps: Vec<(u32, String)>,
    signatures: Vec<StoredSignature>,
    symbols: Vec<String>,
    functions: Vec<StoredFunction>,
}

impl StoredModule {
    fn of(Module { declarations, functions }: &Module) -> Self {
        let mut names = NameTable::default();
        let heaps = &declarations.heaps;
        let heap = |heap| Some((number(heaps.parent(heap)?), heaps.name(heap).to_owned()));
        Self {
            pinned: declarations.pinned(),
            heaps: heaps.keys().filter_map(heap).collect(),
            signatures: declarations
                .signatures()
                .map(|id| StoredSignature::of(declarations.signature(id), &mut names))
                .collect(),
            symbols: declarations.symbols().map(|s| declarations.symbol_name(s).into()).collect(),
            functions: functions
                .iter()
                .map(|function| StoredFunction::of(&function.canonical(declarations), &mut names))
                .collect(),
            names: names.0.into_iter().map(str::to_owned).collect(),
        }
    }

    fn load(self) -> Loaded<Module> {
        const REPEATED: &str = "a declaration is repeated";
        let mut declarations = Declarations::default();
        declarations.pin_registers(self.pinned)?;
        for ((parent, name), index) in self.heaps.iter().zip(Heap::WORLD.index() + 1..) {
            require(declarations.heaps.child(entity(*parent), name)?.index() == index, REPEATED)?;
        }
        for (index, signature) in self.signatures.iter().enumerate() {
            let id = declarations.declare_signature(signature.load(&self.names)?)?;
            require(id.index() == index, REPEATED)?;
        }
        for (index, name) in self.symbols.into_iter().enumerate() {
            require(declarations.declare_symbol(name).index() == index, REPEATED)?;
        }
        let functions = self.functions.iter().map(|function| function.load(&self.names));
        Ok(Module { declarations, functions: functions.collect::<Loaded<_>>()? })
    }
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredSignature {
    params: Vec<u16>,
    results: Vec<u16>,
    reads: u32,
    writes: u32,
    convention: u8,
    exits: bool,
}

impl StoredSignature {
    fn of(signature: &Signature, names: &mut NameTable) -> Self {
        Self {
            params: names.types(&signature.params),
            results: names.types(&signature.results),
            reads: number(signature.reads),
            writes: number(signature.writes),
            convention: match signature.convention {
                Convention::Fast => 0,
                Convention::C => 1,
                Convention::Helper => 2,
            },
            exits: signature.exits,
        }
    }

    fn load(&self, names: &[String]) -> Loaded<Signature> {
        Ok(Signature {
            params: load_types(names, &self.params)?,
            results: load_types(names, &self.results)?,
            reads: entity(self.reads),
            writes: entity(self.writes),
            convention: match self.convention {
                0 => Convention::Fast,
                1 => Convention::C,
                2 => Convention::Helper,
                _ => return Err(ArchiveError::Damaged("a convention is unknown".into())),
            },
            exits: self.exits,
        })
    }
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredFunction {
    symbol: u32,
    signature: u32,
    ops: Vec<u16>,
    types: Vec<u16>,
    args: StoredLists,
    immediates: Vec<u64>,
    blocks: Vec<u32>,
    positions: Vec<u32>,
    inlinings: Vec<u16>,
    successors: StoredLists,
    predecessors: StoredLists,
    phis: StoredLists,
    order: StoredLists,
    cold: Vec<bool>,
    tables: StoredLists,
    /// The callee, position and inlining id of each inlined call.
    inlined: Vec<(u32, u32, u16)>,
}

impl StoredFunction {
    fn of(function: &Function, names: &mut NameTable) -> Self {
        let Function { nodes, graph, .. } = function;
        Self {
            symbol: number(function.symbol),
            signature: number(function.signature),
            ops: nodes.ops.values().iter().map(|op| names.number(op.info().name)).collect(),
            types: names.types(nodes.types.values()),
            args: StoredLists::of(&nodes.args, number),
            immediates: nodes.immediates.values().to_vec(),
            blocks: nodes.blocks.values().iter().copied().map(number).collect(),
            positions: nodes.positions.values().to_vec(),
            inlinings: nodes.inlinings.values().to_vec(),
            successors: StoredLists::of(&graph.successors, number),
            predecessors: StoredLists::of(&graph.predecessors, number),
            phis: StoredLists::of(&function.phis, number),
            order: StoredLists::of(&function.order, number),
            cold: function.cold.values().to_vec(),
            tables: StoredLists::of(&function.tables, |entry| entry),
            inlined: (function.inlined.iter())
                .map(|call| (number(call.callee), call.site.position, call.site.inlining))
                .collect(),
        }
    }

    fn load(&self, names: &[String]) -> Loaded<Function> {
        let Self { ops, immediates, blocks, positions, inlinings, .. } = self;
        if ops.len() > Nodes::LIMIT {
            return Err(Nodes::TOO_MANY.into());
        }
        let types = load_types(names, &self.types)?;
        let args: Lists<Node, Node> = self.args.load(entity)?;
        let lengths = [
            types.len(),
            args.len(),
            immediates.len(),
            blocks.len(),
            positions.len(),
            inlinings.len(),
        ];
        require(lengths == [ops.len(); 6], "columns differ in length")?;

        let mut function =
            Function::new(entity::<Symbol>(self.symbol), entity::<SignatureId>(self.signature));
        for (row, node) in args.keys().enumerate() {
            let op = look_up(names, ops[row], Op::named)?;
            let inst = Inst { op, ty: types[row], args: &args[node], immediate: immediates[row] };
            let origin = Origin { position: positions[row], inlining: inlinings[row] };
            function.nodes.add(inst, entity::<Block>(blocks[row]), origin);
        }
        function.graph.successors = self.successors.load(entity)?;
        function.graph.predecessors = self.predecessors.load(entity)?;
        function.phis = self.phis.load(entity)?;
        function.order = self.order.load(entity)?;
        function.tables = self.tables.load(|entry| entry)?;
        function.inlined.extend(self.inlined.iter().map(|&(callee, position, inlining)| {
            InlinedCall { callee: entity(callee), site: Origin { position, inlining } }
        }));
        function.cold.reset(self.cold.len(), false);
        function.cold.values_mut().copy_from_slice(&self.cold);
        Ok(function)
    }
}

/// Lists laid end to end.
#[derive(Archive, Serialize, Deserialize)]
struct StoredLists {
    lengths: Vec<u32>,
    items: Vec<u32>,
}

impl StoredLists {
    fn of<K: Entity, T: Copy>(lists: &Lists<K, T>, store: impl Fn(T) -> u32) -> Self {
        Self {
            lengths: lists.keys().map(|key| lists[key].len() as u32).collect(),
            items: lists.keys().flat_map(|key| &lists[key]).map(|&item| store(item)).collect(),
        }
    }

    fn load<K: Entity, T: Copy>(&self, load: impl Fn(u32) -> T) -> Loaded<Lists<K, T>> {
        let total: u64 = self.lengths.iter().map(|&len| u64::from(len)).sum();
        require(total == self.items.len() as u64, "lists do not add up")?;
        let (mut lists, mut items) = (Lists::default(), self.items.iter().map(|&item| load(item)));
        for &len in &self.lengths {
            lists.add(items.by_ref().take(len as usize));
        }
        Ok(lists)
    }
}
