//! The abstract heaps: which parts of memory an access or a helper may touch.

use surmise::ir::{self, Error, Heap};
use surmise_js_runtime::tier::Helper;

/// The kinds of heap. Each compilation adds a child for each name and context slot that it uses.
#[derive(Clone, Copy)]
pub struct Heaps {
    /// The next three.
    pub named: Heap,
    pub shape: Heap,
    /// The pointer to an object's overflow store.
    pub overflow: Heap,
    pub property: Heap,
    /// The next four.
    pub indexed: Heap,
    /// The pointer to an object's elements.
    pub storage: Heap,
    pub length: Heap,
    pub element_kind: Heap,
    pub element: Heap,
    pub typed_length: Heap,
    pub typed_data: Heap,
    pub context: Heap,
    /// Global variables and the cells of modules.
    pub variable: Heap,
    /// A method's home, or the shape of what a constructor creates.
    pub function_extra: Heap,
    /// How far a `for`-`in` loop has come.
    pub enumeration: Heap,
    /// The address of the exchange.
    pub exchange: Heap,
    /// The VM's own state, and what only its helpers look at.
    pub machine: Heap,
}

impl Heaps {
    pub fn declare(heaps: &mut ir::Heaps) -> Result<Heaps, Error> {
        let (named, indexed) =
            (heaps.child(Heap::WORLD, "named")?, heaps.child(Heap::WORLD, "indexed")?);
        Ok(Heaps {
            named,
            shape: heaps.child(named, "shape")?,
            overflow: heaps.child(named, "overflow")?,
            property: heaps.child(named, "property")?,
            indexed,
            storage: heaps.child(indexed, "storage")?,
            length: heaps.child(indexed, "length")?,
            element_kind: heaps.child(indexed, "kind")?,
            element: heaps.child(indexed, "element")?,
            typed_length: heaps.child(Heap::WORLD, "typed_length")?,
            typed_data: heaps.child(Heap::WORLD, "typed_data")?,
            context: heaps.child(Heap::WORLD, "context")?,
            variable: heaps.child(Heap::WORLD, "variable")?,
            function_extra: heaps.child(Heap::WORLD, "function_extra")?,
            enumeration: heaps.child(Heap::WORLD, "enumeration")?,
            exchange: heaps.child(Heap::WORLD, "exchange")?,
            machine: heaps.child(Heap::WORLD, "machine")?,
        })
    }

    /// What a helper reads and writes.
    pub fn effects_of(&self, helper: Helper) -> (Heap, Heap) {
        use Helper::*;
        let nothing = Heap::IMMUTABLE;
        match helper {
            Step | StepUnvisited | Poll | OverflowStack | StoreKeyed => (Heap::WORLD, Heap::WORLD),
            Allocate | RecordWrite | Flatten => (nothing, self.machine),
            // The shape that it may give the constructor has all that the old one had.
            InstanceShape => (Heap::WORLD, self.function_extra),
            StoreNamed | StoreOwn => (Heap::WORLD, self.named),
            GrowOverflow => (self.named, self.overflow),
            StoreElement => (Heap::WORLD, self.indexed),
            NextKey => (Heap::WORLD, self.enumeration),
            LoadNamed | LoadPrivate | LoadKeyed | HasOwn | HasProperty | InstanceOf
            | PrototypeOf | CloneContext | NewInstance | GatherArguments | FrameArguments
            | RestElements => (Heap::WORLD, nothing),
            Add | Compare | IsIdentical | IsTruthy | TypeOf | Character | NewContext | ToInt32
            | Remainder | Power | Sin | Cos | Exp | Log => (nothing, nothing),
        }
    }
}
