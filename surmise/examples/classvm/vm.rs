//! The state of one run of a program.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use crate::bytecode::{MethodId, PARAM_LIMIT, Program};
use crate::classes::Class;
use crate::feedback::Site;
use crate::heap::Heap;
use crate::interpreter::{Frame, STACK_SLOTS};
use crate::jit::{Jit, Layer};
use crate::object::Object;
use crate::report::{Report, Show};
use crate::value::{Fault, Value};

/// How a program is run.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The calls or iterations after which code is compiled. Without it, none is.
    pub threshold: Option<u32>,
    pub in_background: bool,
    pub inlines: bool,
    pub stress: Option<Stress>,
    pub cache: Option<(PathBuf, Layer)>,
    pub show: Vec<Show>,
}

/// A way to make rare events happen. None may change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stress {
    /// The guard with this number fails.
    Guard(i32),
    /// All code is discarded during this call from compiled code to the VM. Each poll is one.
    Invalidate(i32),
    /// Each such call and each allocation moves every object.
    Move,
}

/// What a method gains at run time.
pub struct Method {
    /// The code that compiled calls go to: its own, or a stub that interprets it.
    pub entry: AtomicUsize,
    pub stub: Cell<usize>,
    pub id: MethodId,
    pub captures: u32,
    /// Its calls since it was last considered for compiling.
    pub heat: Cell<u32>,
    pub sites: Box<[Site]>,
}

impl Method {
    /// The counter of the loop with this header, or else of its calls.
    pub fn heat_of(&self, header: Option<u32>) -> &Cell<u32> {
        header.map_or(&self.heat, |header| &self.sites[header as usize].heat)
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }
}

/// What a call gives or throws.
pub type Completion = Result<Value, Value>;

/// Compiled code finds this in a pinned register. The interpreter and compiled code call each
/// other, so all of it is shared and changes through cells.
pub struct Vm {
    /// It is dropped first, since its code and its thread point into the rest.
    pub jit: OnceCell<Jit>,
    pub program: Arc<Program>,
    pub config: Config,
    pub heap: Heap,
    pub methods: Box<[Method]>,
    pub classes: Box<[OnceCell<Box<Class>>]>,
    pub strings: RefCell<Vec<Value>>,
    /// The interpreter's locals and operands, of which those below `top` are in use.
    pub stack: Box<[Cell<Value>]>,
    pub top: Cell<usize>,
    pub frames: RefCell<Vec<Frame>>,
    /// How many entries into compiled code are under way.
    pub level: Cell<usize>,
    /// Asks compiled code to call the VM at its next poll.
    pub interrupt: AtomicI32,
    pub stack_limit: Cell<usize>,
    /// The events that are left until [`Config::stress`] strikes.
    pub countdown: Cell<i32>,
    /// Where a stub leaves its arguments for a helper, and finds what that has thrown.
    pub mailbox: [Cell<u64>; PARAM_LIMIT as usize + 1],
    pub output: RefCell<String>,
    /// All that [`Config::show`] asks for.
    pub shown: RefCell<String>,
}

/// What a run has printed, and how it went.
pub struct Outcome {
    pub output: String,
    pub uncaught: Option<String>,
    pub report: Report,
}

/// Runs `main(size)`.
pub fn run(program: &Arc<Program>, size: i32, config: &Config) -> anyhow::Result<Outcome> {
    let vm = Box::new(Vm::new(program, config)?);
    for text in &program.strings {
        let string = vm.new_string(text).map_err(|_| anyhow::anyhow!("the strings do not fit"))?;
        vm.strings.borrow_mut().push(string);
    }
    if config.threshold.is_some() {
        let jit = Jit::new(&vm)?;
        vm.jit.get_or_init(|| jit).warm_up(&vm);
    }
    vm.push(size.into());
    let uncaught = vm.call(program.main).err().map(|thrown| vm.display(thrown));
    vm.jit.get().inspect(|jit| jit.save(&vm));
    Ok(Outcome { output: vm.output.take(), uncaught, report: Report::of(&vm)? })
}

impl Vm {
    fn new(program: &Arc<Program>, config: &Config) -> std::io::Result<Self> {
        let methods = program.methods.iter().zip(0..).map(|(code, id)| Method {
            entry: 0.into(),
            stub: 0.into(),
            id,
            captures: code.captures,
            heat: 0.into(),
            sites: code.ops.iter().map(|_| Site::default()).collect(),
        });
        let countdown = match config.stress {
            Some(Stress::Guard(count) | Stress::Invalidate(count)) => count,
            _ => 0,
        };
        Ok(Self {
            jit: OnceCell::new(),
            program: Arc::clone(program),
            config: config.clone(),
            heap: Heap::new(config.stress == Some(Stress::Move))?,
            methods: methods.collect(),
            classes: program.classes.iter().map(|_| OnceCell::new()).collect(),
            strings: RefCell::default(),
            // SAFETY: any bits are a value, and slots above `top` are written before they are read.
            stack: unsafe { Box::new_zeroed_slice(STACK_SLOTS).assume_init() },
            top: 0.into(),
            frames: RefCell::default(),
            level: 0.into(),
            interrupt: i32::from(config.stress.is_some()).into(),
            stack_limit: 0.into(),
            countdown: countdown.into(),
            mailbox: Default::default(),
            output: RefCell::default(),
            shown: RefCell::default(),
        })
    }

    pub fn push(&self, value: Value) {
        self.stack[self.top.replace(self.top.get() + 1)].set(value);
    }

    /// The value that is thrown for `fault`.
    pub fn thrown(&self, fault: Fault) -> Value {
        self.strings.borrow()[fault as usize]
    }

    /// Room for an object. Every other object may move.
    #[inline]
    pub fn allocate(&self, bytes: usize) -> Result<Object, Fault> {
        self.heap.allocate(bytes, &|forward| self.visit_roots(forward)).ok_or(Fault::Memory)
    }

    pub fn visit_roots(&self, forward: &dyn Fn(Value) -> Value) {
        self.stack[..self.top.get()].iter().for_each(|slot| slot.update(forward));
        self.strings.borrow_mut().iter_mut().for_each(|string| *string = forward(*string));
        if let Some(jit) = self.jit.get() {
            // SAFETY: the collector gives each object's new address. A `ref` has the bits of its box.
            unsafe { jit.tiers.runtime().visit_roots(|_, bits| forward(Value(bits)).0) };
        }
    }

    /// The compiler's side, for code that runs only if there is one.
    pub fn jit(&self) -> &Jit {
        self.jit.get().expect("this run compiles")
    }

    /// Does what [`Config::stress`] asks for when compiled code calls the VM.
    pub fn stress(&self) {
        match self.config.stress {
            Some(Stress::Move) => self.heap.collect(true, &|forward| self.visit_roots(forward)),
            Some(Stress::Invalidate(_)) => {
                self.countdown.update(|count| count.saturating_sub(1));
                if self.countdown.get() == 0 {
                    self.jit().tiers.discard_all();
                }
            }
            _ => {}
        }
    }
}
