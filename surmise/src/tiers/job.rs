//! One compilation, which may run on another thread than the VM.

use std::sync::Arc;
use std::time::{Duration, Instant};

use surmise_codegen::CompiledFunction;
use surmise_ir::{Builder, Declarations, Function, SignatureId, Symbol};
use surmise_passes::Remark;
use surmise_passes::vm::Vm;

use crate::{Error, Session, Unit};

/// The function that a snapshot was taken for.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    /// Its symbol.
    pub symbol: Symbol,
    /// Its signature, or that of the entry to its loop. If the VM [can recompile](Vm::can_recompile)
    /// a loop, the two must differ, or code with a recursive call cannot be installed.
    pub signature: SignatureId,
    /// The number of its locals.
    pub locals: u32,
}

/// All that one compilation reads, copied on the VM's thread.
pub trait Snapshot: Vm + Send + 'static {
    /// The declarations of the [`Tiers`](super::Tiers), or a clone of them with more symbols.
    fn declarations(&self) -> &Arc<Declarations>;

    /// What to compile.
    fn root(&self) -> Root;

    /// Builds that.
    fn build_root(&self, builder: &mut Builder<'_>);

    /// Bytes that stay with its code, in the cache too, for [`Linker::prepare`](super::Linker::prepare).
    /// They may say what the added symbols stand for.
    fn notes(&self, _code: &CompiledFunction) -> Vec<u8> {
        Vec::new()
    }
}

impl dyn Snapshot {
    /// Builds its root, ready to be optimized with all that it knows.
    ///
    /// # Errors
    /// With the first mistake that it makes with the builder.
    pub fn build_in<'s, 'a>(&'s self, session: &'s mut Session<'a>) -> Result<Unit<'s, 'a>, Error> {
        let Root { symbol, signature, locals } = self.root();
        let unit = session.build(self.declarations(), symbol, signature, locals, |builder| {
            self.build_root(builder);
            Ok::<_, Error>(())
        });
        Ok(unit?.with_vm(self))
    }
}

impl<S: Snapshot> From<S> for Box<dyn Snapshot> {
    fn from(snapshot: S) -> Self {
        Box::new(snapshot)
    }
}

/// What came of a snapshot.
#[derive(Debug)]
pub struct Compiled {
    /// The snapshot's declarations.
    pub declarations: Arc<Declarations>,
    /// Its [notes](Snapshot::notes).
    pub notes: Vec<u8>,
    /// What was decided about each call.
    pub remarks: Vec<Remark>,
    /// The optimized IR, if it is [kept](super::Tiers::keep_ir).
    pub ir: Option<Function>,
    /// The code.
    pub code: Result<CompiledFunction, Error>,
    /// How long all that took.
    pub time: Duration,
}

pub(super) fn run(session: &mut Session<'_>, snapshot: &dyn Snapshot, keeps_ir: bool) -> Compiled {
    let (started, declarations) = (Instant::now(), Arc::clone(snapshot.declarations()));
    let (mut remarks, mut ir) = (Vec::new(), None);
    let code = snapshot.build_in(session).and_then(|unit| {
        let unit = unit.optimize()?;
        (remarks, ir) = (unit.remarks().to_vec(), keeps_ir.then(|| unit.function().clone()));
        unit.compile()
    });
    let notes = code.as_ref().map(|code| snapshot.notes(code)).unwrap_or_default();
    Compiled { declarations, notes, remarks, ir, code, time: started.elapsed() }
}
