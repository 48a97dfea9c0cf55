//! The reference interpreter: what IR means, for passes and back ends to be compared with.

mod machine;
mod memory;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use machine::Machine;
pub use memory::Memory;

use crate::{
    Declarations, Entity, Function, Module, Node, Outcome, Symbol, Type, VerifyError, verify_module,
};

/// The values of the pinned registers.
type Pinned = [u64; Declarations::PINNED_LIMIT as usize];

/// The bytes between the addresses of symbols that the caller has not bound.
const SYMBOL_SPACING: u64 = 16;

/// A call of a symbol that the module does not define.
#[derive(Debug)]
pub struct HostCall<'a, 'm> {
    /// The name of the symbol.
    pub name: &'a str,
    /// The arguments.
    pub args: &'a [u64],
    /// The pinned registers, as the callee sees them.
    pub pinned: &'a [u64],
    /// The memory.
    pub memory: &'a mut Memory<'m>,
}

/// The functions that a module calls but does not define. A closure is one.
pub trait Host {
    /// Runs the function, or gives `None` if there is none of that name.
    fn call(&mut self, call: HostCall<'_, '_>) -> Option<Outcome>;
}

impl<F: FnMut(HostCall<'_, '_>) -> Option<Outcome>> Host for F {
    fn call(&mut self, call: HostCall<'_, '_>) -> Option<Outcome> {
        self(call)
    }
}

/// Why a run has no [`Outcome`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The module does not verify.
    #[error(transparent)]
    Invalid(#[from] VerifyError),
    /// The module does not define the function to run.
    #[error("there is no function `{0}`")]
    NoSuchFunction(String),
    /// The function takes another number of arguments.
    #[error("the function takes {expected} arguments, not {found}")]
    Arguments {
        /// The number of its parameters.
        expected: usize,
        /// The number of arguments given.
        found: usize,
    },
    /// The run took more steps than it had fuel for.
    #[error("out of fuel")]
    OutOfFuel,
    /// The program did something that has no meaning, so compiled code could do anything.
    #[error("undefined behaviour in `{function}`, {node}: {reason}")]
    Undefined {
        /// The name of the function.
        function: String,
        /// The node that did it.
        node: Node,
        /// What it did.
        reason: &'static str,
    },
}

/// Runs the functions of a module.
///
/// ```
/// use surmise_ir::{Interpreter, Module, Outcome};
///
/// let module = Module::parse("fn @get(p: ptr) -> i32 {\n x = load.i32 p\n return x\n}")?;
/// let mut bytes = 7_u32.to_le_bytes();
/// let outcome = Interpreter::new(&module)?.memory(0x1000, &mut bytes).run("get", &[0x1000])?;
/// assert_eq!(outcome, Outcome::Returned(vec![7]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Interpreter<'a> {
    module: &'a Module,
    definitions: FxHashMap<Symbol, &'a Function>,
    /// The symbols that the caller has bound, in both directions.
    addresses: FxHashMap<Symbol, u64>,
    symbols: FxHashMap<u64, Symbol>,
    /// The calls whose return address has been asked for; `None` is the one from outside.
    call_sites: IndexSet<Option<(Symbol, Node)>, FxBuildHasher>,
    memory: Memory<'a>,
    host: Option<&'a mut dyn Host>,
    pinned: Pinned,
    fuel: u64,
    depth_limit: usize,
}

impl<'a> Interpreter<'a> {
    /// An interpreter with no memory or host, fuel for 100 million nodes and room for 10,000 frames.
    ///
    /// # Errors
    /// If `module` does not verify.
    pub fn new(module: &'a Module) -> Result<Self, RunError> {
        verify_module(module)?;
        Ok(Self {
            module,
            definitions: module.functions.iter().map(|f| (f.symbol, f)).collect(),
            addresses: FxHashMap::default(),
            symbols: FxHashMap::default(),
            call_sites: IndexSet::default(),
            memory: Memory::default(),
            host: None,
            pinned: Pinned::default(),
            fuel: 100_000_000,
            depth_limit: 10_000,
        })
    }

    /// Makes `ptr` and `ref` values, and so all addresses, this wide. By default they are as wide as
    /// the host's.
    ///
    /// # Panics
    /// Unless `bits` is 32 or 64.
    pub fn pointer_bits(mut self, bits: u32) -> Self {
        assert!(matches!(bits, 32 | 64), "an address has 32 or 64 bits");
        self.memory.pointer_bits = bits;
        self
    }

    /// Makes `bytes` the memory that starts at the address `base`.
    pub fn memory(mut self, base: u64, bytes: &'a mut [u8]) -> Self {
        (self.memory.base, self.memory.bytes) = (base, bytes);
        self
    }

    /// Sends calls of undefined symbols to `host`.
    pub fn host(mut self, host: &'a mut dyn Host) -> Self {
        self.host = Some(host);
        self
    }

    /// Starts each run with these values in the first pinned registers.
    pub fn pinned(mut self, values: &[u64]) -> Self {
        self.pinned.iter_mut().zip(values).for_each(|(register, &value)| *register = value);
        self
    }

    /// Lets each run execute this many nodes.
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel, ..self }
    }

    /// Makes a call trap with a stack overflow when this many frames are active.
    pub fn depth_limit(self, depth_limit: usize) -> Self {
        Self { depth_limit, ..self }
    }

    /// Puts the symbol called `name`, if the module has one, at `address`.
    pub fn bind(mut self, name: &str, address: u64) -> Self {
        if let Some(symbol) = self.module.declarations.find_symbol(name) {
            self.addresses.insert(symbol, address);
            self.symbols.insert(address, symbol);
        }
        self
    }

    /// The address of the symbol called `name`, if the module has one.
    pub fn address(&self, name: &str) -> Option<u64> {
        self.module.declarations.find_symbol(name).map(|symbol| self.address_of(symbol))
    }

    /// Runs the function called `name` on the bits of its arguments.
    ///
    /// # Errors
    /// If there is no such function, the number of arguments is wrong, the fuel runs out, or the
    /// program's behaviour is undefined.
    pub fn run(&mut self, name: &str, args: &[u64]) -> Result<Outcome, RunError> {
        let declarations = &self.module.declarations;
        let function = declarations.find_symbol(name).and_then(|s| self.definitions.get(&s));
        let function = *function.ok_or_else(|| RunError::NoSuchFunction(name.to_owned()))?;
        let params = &declarations.signature(function.signature).params;
        let args = self
            .wrapped(params, args)
            .ok_or(RunError::Arguments { expected: params.len(), found: args.len() })?;
        Machine::run(self, function, args)
    }

    fn sized(&self, ty: Type) -> Type {
        ty.sized(self.memory.pointer_bits)
    }

    /// Bits from outside the module in the IR's own form, if there is one value for each type.
    fn wrapped(&self, types: &[Type], bits: &[u64]) -> Option<Vec<u64>> {
        let values = types.iter().zip(bits).map(|(&ty, &bits)| self.sized(ty).wrap(bits));
        (types.len() == bits.len()).then(|| values.collect())
    }

    fn address_of(&self, symbol: Symbol) -> u64 {
        let unbound = || self.memory.symbol_base() + SYMBOL_SPACING * symbol.index() as u64;
        self.addresses.get(&symbol).copied().unwrap_or_else(unbound)
    }

    fn symbol_at(&self, address: u64) -> Option<Symbol> {
        self.symbols.get(&address).copied().or_else(|| {
            let index = address.checked_sub(self.memory.symbol_base())? / SYMBOL_SPACING;
            let is_declared = index < self.module.declarations.symbols().len() as u64;
            let symbol = is_declared.then(|| Symbol::new(index as usize))?;
            (self.address_of(symbol) == address).then_some(symbol)
        })
    }

    /// An address that tells call sites apart, and at which nothing lies.
    fn return_address(&mut self, site: Option<(Symbol, Node)>) -> u64 {
        self.memory.symbol_base() - 1 - self.call_sites.insert_full(site).0 as u64
    }
}
