//! A program's state while it runs.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

use surmise::code::CompiledFunction;
use surmise::ir::{Signature, Symbol, Type};
use surmise::jit::{
    Abort, Assumption, Binding, Code, Deoptimization, EnteredBy, Entry, Host, Pending, Runtime,
};
use surmise::vm::NanBoxing;
use surmise::{Compiler, Error};

use crate::classes::{Class, index_of, lay_out};
use crate::heap::{FIELDS, Heap};
use crate::{CLASSES, OBJECT_BYTES, Program, helpers};

/// What pinned register 0 points to.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Thread {
    pub(crate) next: AtomicUsize,
    pub(crate) limit: AtomicUsize,
    pub(crate) cards: usize,
    /// Makes the next `poll` call its helper.
    pub is_asked: AtomicI32,
    /// Counts guards down, if the program [does that](Program::count_guards).
    pub countdown: AtomicI32,
    /// Counts down the calls of helpers that may invalidate. The one that brings it to zero does.
    pub invalidation_countdown: AtomicI32,
    /// Whether the helper `invalidate` has run.
    pub is_changed: AtomicI32,
    /// Turns Baker's barrier on.
    pub is_marking: AtomicI32,
    pub(crate) id: i32,
    machine: usize,
}

impl Thread {
    pub(crate) fn machine(&self) -> &Machine<'_> {
        // SAFETY: a machine is boxed, and code runs on its threads only while it lives.
        unsafe { &*(self.machine as *const Machine<'_>) }
    }
}

type Resume<'a> = dyn Fn(&Machine<'a>, Deoptimization) -> Result<Vec<u64>, Abort> + 'a;

/// The heap, classes and code of one run of a [`Program`].
pub struct Machine<'a> {
    /// The code.
    pub runtime: Runtime,
    /// The thread that [`call`](Self::call) runs on.
    pub thread: Thread,
    /// Takes over after a deoptimization. By default it ends the call with the frames.
    pub resume: Box<Resume<'a>>,
    /// References that the collector updates.
    pub handles: RefCell<Vec<u64>>,
    program: &'a Program,
    pub(crate) heap: Heap,
    pub(crate) root: Cell<u64>,
    pub(crate) cells: [AtomicUsize; 2],
    /// How often `count` was called.
    pub counter: AtomicI32,
    /// The entry cell of each function, whose address stands for it.
    methods: Box<[AtomicUsize]>,
    classes: Box<[Class]>,
    assumptions: Cell<[Assumption; 2]>,
    collects_always: Cell<bool>,
    events: Mutex<Vec<String>>,
}

impl<'a> Machine<'a> {
    /// A machine without code.
    ///
    /// # Errors
    /// If `compiler` is for another machine.
    pub fn new(program: &'a Program, compiler: &Compiler) -> Result<Box<Self>, Error> {
        let methods: Box<[_]> =
            program.module.functions.iter().map(|_| AtomicUsize::new(0)).collect();
        let method = |symbol| Some(&raw const methods[place_of(program, symbol)?] as usize);
        let classes =
            lay_out(|class, slot| program.method_of(class, slot).and_then(method).unwrap_or(0));
        let (runtime, (thread, handles, root, cells, counter, collects_always, events)) =
            (compiler.runtime()?, Default::default());
        let assumptions = [runtime.assume(), runtime.assume()].into();
        let resume = Box::new(|_: &Self, frames| Err(Abort::Deoptimized(frames)));
        let heap = Heap::new();
        let mut machine = Box::new(Self {
            runtime,
            thread,
            resume,
            handles,
            program,
            heap,
            root,
            cells,
            counter,
            methods,
            classes,
            assumptions,
            collects_always,
            events,
        });
        machine.thread = machine.new_thread(1);
        machine.set_next(machine.heap.space().start);
        machine.root.set(machine.new_object("Square"));
        Ok(machine)
    }

    /// Another thread, which must neither allocate nor collect.
    pub fn new_thread(&self, id: i32) -> Thread {
        Thread {
            id,
            cards: self.heap.card_table(),
            machine: std::ptr::from_ref(self) as usize,
            ..Thread::default()
        }
    }

    /// Makes every allocation and poll move all objects.
    pub fn collect_always(&self) {
        self.collects_always.set(true);
        self.thread.is_asked.store(1, SeqCst);
        self.set_next(self.thread.next.load(SeqCst));
    }

    /// Makes each collection look for references that were stored into older objects without
    /// dirtying their cards.
    pub fn watch_cards(&self) {
        self.heap.watch_cards();
    }

    /// How many such references there were.
    pub fn missed_barriers(&self) -> usize {
        self.heap.missed_barriers.get()
    }

    /// The write barrier.
    pub fn dirty(&self, object: u64) {
        self.heap.dirty(object);
    }

    /// The words of `object`.
    ///
    /// # Panics
    /// If no object is there now.
    pub fn words(&self, object: u64) -> &[Cell<u64>; 8] {
        let in_use = self.heap.space().start as u64..self.thread.next.load(SeqCst) as u64;
        let found = self.heap.object(object).filter(|_| in_use.contains(&object));
        &found.unwrap_or_else(|| panic!("no object is at {object:#x}")).0
    }

    /// The place in [`CLASSES`] of the class of `object`.
    ///
    /// # Panics
    /// If it has none.
    pub fn class_of(&self, object: u64) -> usize {
        let address = self.words(object)[0].get() as *const Class;
        self.classes.iter().position(|class| std::ptr::eq(class, address)).expect("a class")
    }

    /// The object that the symbol `root` stands for.
    pub fn root(&self) -> u64 {
        self.root.get()
    }

    /// Logs a tagged value, or only the class of an object.
    pub fn observe(&self, bits: u64) {
        self.log(&match self.heap.object(bits) {
            Some(_) => format!("observe {}", CLASSES[self.class_of(bits)].name),
            None => format!("observe {bits:#x}"),
        });
    }

    /// The entry cell of the function with this place in the module.
    pub fn entry_cell(&self, place: usize) -> &AtomicUsize {
        &self.methods[place]
    }

    /// Makes `function` the code of its method.
    ///
    /// # Errors
    /// If it has an unknown symbol, or a broken assumption.
    pub fn install(&self, function: &CompiledFunction) -> Result<Code, Error> {
        let cell =
            place_of(self.program, function.symbol).map(|index| &raw const self.methods[index]);
        self.install_as(function, cell.map_or(EnteredBy::Loop, EnteredBy::Cell), &[])
    }

    /// Like [`install`](Self::install), with these symbols bound in another way.
    ///
    /// # Errors
    /// As `install`.
    pub fn install_as(
        &self,
        function: &CompiledFunction,
        entered_by: EnteredBy,
        others: &[(&str, Binding)],
    ) -> Result<Code, Error> {
        let declarations = &self.program.module.declarations;
        let bind = |symbol| {
            let name = declarations.symbol_name(symbol);
            others
                .iter()
                .find(|other| other.0 == name)
                .map(|other| other.1)
                .or_else(|| self.binding(name))
        };
        // SAFETY: the cells live as long as the runtime.
        Ok(unsafe { self.runtime.install(declarations, function, entered_by, bind) }?)
    }

    /// What the symbol called `name` stands for.
    pub fn binding(&self, name: &str) -> Option<Binding> {
        let method = || place_of(self.program, self.program.module.declarations.find_symbol(name)?);
        Some(match name {
            "hierarchy" | "stable" => {
                Binding::Assumption(self.assumptions.get()[usize::from(name == "stable")])
            }
            "root" => Binding::Object(self.root.get() as usize),
            "cell" | "bad_cell" => {
                Binding::Address(&raw const self.cells[usize::from(name != "cell")] as usize)
            }
            _ if let Some(index) = method() => {
                Binding::Address(&raw const self.methods[index] as usize)
            }
            _ => Binding::Address(self.class(name).or_else(|| helpers::address(name))?),
        })
    }

    /// The address of the class called `name`.
    pub fn class(&self, name: &str) -> Option<usize> {
        index_of(name).map(|index| &raw const self.classes[index] as usize)
    }

    /// The code that the function called `name` has now, or zero.
    pub fn code_of(&self, name: &str) -> usize {
        let symbol = self.program.module.declarations.find_symbol(name);
        symbol
            .and_then(|symbol| place_of(self.program, symbol))
            .map_or(0, |index| self.methods[index].load(SeqCst))
    }

    /// Calls `code` through `entry`, which is for `signature` and one pinned register.
    ///
    /// # Errors
    /// If it does anything but return.
    ///
    /// # Safety
    /// The code must have that signature, and use objects only as this VM lays them out. Each method
    /// that it calls must have code, which a deoptimization takes away.
    pub unsafe fn call(
        &self,
        entry: &Entry,
        signature: &Signature,
        code: usize,
        args: &[u64],
    ) -> Result<Vec<u64>, Abort> {
        let mut values =
            [&[&raw const self.thread as u64], args, &vec![0; signature.results.len()]].concat();
        // SAFETY: the caller vouches for the code.
        unsafe { self.runtime.call(self, entry, code, &mut values)? };
        values.truncate(signature.results.len());
        Ok(values)
    }

    /// A new object of the class called `class`, whose fields are zero. It does not collect.
    ///
    /// # Panics
    /// If there is no such class, or the heap is full.
    pub fn new_object(&self, class: &str) -> u64 {
        let address = self.take(1).expect("room in the heap")[0] as u64;
        self.heap.object(address).expect("an object").0[0]
            .set(self.class(class).expect("a class") as u64);
        address
    }

    /// Moves every object that is alive.
    pub fn collect(&self) {
        let next = self.heap.collect(self.thread.next.load(SeqCst), |forward| {
            self.root.set(forward(self.root.get()));
            self.cells[0].store(forward(self.cells[0].load(SeqCst) as u64) as usize, SeqCst);
            self.handles.borrow_mut().iter_mut().for_each(|handle| *handle = forward(*handle));
            // SAFETY: each object's new address stands for its old one.
            unsafe { self.runtime.visit_roots(|_, bits| forward(bits)) };
        });
        self.set_next(next);
    }

    /// Breaks both assumptions, and binds their symbols to new ones.
    pub fn invalidate(&self) {
        let broken = self.assumptions.replace([self.runtime.assume(), self.runtime.assume()]);
        broken.into_iter().for_each(|assumption| self.runtime.invalidate(assumption));
    }

    /// Takes the names of the helpers that have run.
    pub fn events(&self) -> Vec<String> {
        std::mem::take(&mut self.events.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The name of the function or class at `address`, or else its lower 32 bits, signed.
    pub fn name_of(&self, address: usize) -> String {
        let declarations = &self.program.module.declarations;
        let functions =
            self.program.module.functions.iter().map(|it| declarations.symbol_name(it.symbol));
        let mut names = functions.chain(CLASSES.iter().map(|class| class.name));
        names
            .find(|name| self.binding(name) == Some(Binding::Address(address)))
            .map_or_else(|| (address as i32).to_string(), str::to_owned)
    }

    /// A value as text that holds no address. An object shows its class and its fields up to the last
    /// that is not zero, or `#N` if it is the `N`th of `seen`.
    pub fn show(&self, bits: u64, seen: &mut Vec<u64>) -> String {
        match (NanBoxing::decode(bits), self.heap.object(bits)) {
            (_, Some(_)) if let Some(index) = seen.iter().position(|&other| other == bits) => {
                format!("#{index}")
            }
            (_, Some(object)) => {
                seen.push(bits);
                let fields = &object.0[FIELDS];
                let used =
                    fields.iter().rposition(|field| field.get() != 0).map_or(0, |last| last + 1);
                let fields: Vec<_> =
                    fields[..used].iter().map(|field| self.show(field.get(), seen)).collect();
                format!("{}{{{}}}", self.name_of(object.0[0].get() as usize), fields.join(", "))
            }
            (Some((Type::I32, int)), _) => format!("int {}", int as i32),
            (Some((Type::F64, double)), _) => format!("double {:?}", f64::from_bits(double)),
            _ => self.name_of(bits as usize),
        }
    }

    /// Frames as text: the reason, then each function, offset and values, then what is pending.
    pub fn show_frames(
        &self,
        Deoptimization { reason, frames, pending, .. }: &Deoptimization,
    ) -> String {
        let (mut text, seen) = (format!("deopt {reason}"), &mut Vec::new());
        for frame in frames {
            let values: Vec<_> = frame
                .values
                .iter()
                .map(|it| it.map_or("_".into(), |bits| self.show(bits, seen)))
                .collect();
            text += &format!(
                " {}:{} [{}]",
                self.name_of(frame.function),
                frame.checkpoint.offset,
                values.join(", ")
            );
        }
        match pending {
            Pending::Nothing => text,
            Pending::Results(results) => results
                .iter()
                .fold(text + " given", |text, &bits| text + " " + &self.show(bits, seen)),
            Pending::Exception(bits) => format!("{text} thrown {}", self.show(*bits, seen)),
        }
    }

    pub(crate) fn log(&self, event: &str) {
        self.events.lock().unwrap_or_else(PoisonError::into_inner).push(event.into());
    }

    pub(crate) fn collects_always(&self) -> bool {
        self.collects_always.get()
    }

    /// Collects, and then takes `count` objects.
    pub(crate) fn allocate(&self, count: usize) -> Option<Vec<usize>> {
        self.collect();
        self.take(count)
    }

    fn take(&self, count: usize) -> Option<Vec<usize>> {
        let first = self.thread.next.load(SeqCst);
        let next =
            Some(first + count * OBJECT_BYTES).filter(|&next| next <= self.heap.space().end)?;
        self.set_next(next);
        Some((first..next).step_by(OBJECT_BYTES).collect())
    }

    fn set_next(&self, next: usize) {
        self.thread.next.store(next, SeqCst);
        self.thread
            .limit
            .store(if self.collects_always() { 0 } else { self.heap.space().end }, SeqCst);
    }
}

fn place_of(program: &Program, symbol: Symbol) -> Option<usize> {
    program.module.functions.iter().position(|function| function.symbol == symbol)
}

impl Host for Machine<'_> {
    fn resume(&self, frames: Deoptimization) -> Result<Vec<u64>, Abort> {
        (self.resume)(self, frames)
    }

    fn tag(&self, ty: Type, bits: u64) -> Option<u64> {
        Some(NanBoxing::encode(ty, bits))
    }

    fn allocate(&self, sizes: &[u32]) -> Option<Vec<usize>> {
        self.allocate(sizes.len())
    }
}
