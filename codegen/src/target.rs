//! What a back end provides.

use surmise_ir::{Node, Type};

use crate::{CodeBuffer, Condition, Emitter, Jump, Label, Linked, Machine, Place, Reg, Selector};

/// What a call goes to.
#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// Something that the linker knows.
    Direct(Linked),
    /// The address in [`Machine::callee`].
    Indirect,
}

/// How a function ends.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// It returns, and pops all of its frame.
    Return,
    /// It jumps to a callee, and leaves the top `kept` bytes of its frame as the arguments.
    TailCall {
        /// The callee.
        callee: Callee,
        /// The bytes of stack arguments.
        kept: u32,
    },
}

/// An instruction set.
///
/// Shared code handles parameters, calls, returns, phis and the order of blocks; a target handles
/// arithmetic, memory and conditions. Two rules hold between nodes: no flags are live, and an
/// `i32` in a register has zeros above it.
pub trait Target: Send + 'static {
    /// What selection decides about a node, for emission to carry out.
    type Form: Copy + Default + Send;

    /// The branch that is always taken.
    const ALWAYS: Jump;

    /// The most code in one function, in bytes: within the reach of the longest branch.
    const CODE_LIMIT: u32 = 1 << 26;

    /// How many bytes ahead a [load of a literal](CodeBuffer::load_literal) is sure to reach.
    const LITERAL_REACH: u32 = Self::CODE_LIMIT;

    /// The registers and conventions.
    fn machine(&self) -> &Machine;

    /// Declares the operands and output of an arithmetic node, checked or not, a `select`, a fence,
    /// or an access to memory.
    fn select(&self, selector: &mut Selector<'_>, node: Node) -> Self::Form;

    /// Declares the operands that testing `condition` needs.
    fn select_condition(&self, selector: &mut Selector<'_>, condition: Condition) -> Self::Form;

    /// Emits a node that [`select`](Self::select) gave `form`.
    fn emit(&self, emitter: &mut Emitter<'_>, form: Self::Form);

    /// Emits a test, and gives the branch that is taken if its condition holds. For checked
    /// arithmetic, it emits that and gives the branch that is taken if the result fits.
    fn emit_condition(&self, emitter: &mut Emitter<'_>, form: Self::Form) -> Jump;

    /// Copies a value. It may change flags, but no register that is allocatable or spare.
    ///
    /// An `i32` moved between registers is zero-extended, even from a register to itself.
    fn copy(&self, emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place);

    /// Puts the address `offset` bytes above the stack pointer in `to`.
    fn stack_address(&self, code: &mut CodeBuffer, offset: u32, to: Reg);

    /// Makes the frame. If that is larger than a page, it touches the pages in order.
    fn prologue(&self, emitter: &mut Emitter<'_>);

    /// Restores the saved registers and leaves.
    fn epilogue(&self, emitter: &mut Emitter<'_>, exit: Exit);

    /// Emits a call, whose return address is the end of the code.
    fn call(&self, code: &mut CodeBuffer, callee: Callee);

    /// Calls [`Linked::Helper`], which calls the address in [`Machine::callee`].
    fn call_helper(&self, code: &mut CodeBuffer) {
        self.call(code, Callee::Direct(Linked::Helper));
    }

    /// Calls [`Linked::Exit`] in such a way that it can find every allocatable register.
    fn exit(&self, code: &mut CodeBuffer) {
        self.call(code, Callee::Direct(Linked::Exit));
    }

    /// Lowers the stack pointer by `bytes`, after a callee has popped them.
    fn grow_stack(&self, code: &mut CodeBuffer, bytes: u32);

    /// Reads the stack `bytes` below its pointer, disturbing no argument.
    fn probe_stack(&self, code: &mut CodeBuffer, bytes: u32);

    /// Emits one instruction that raises SIGILL.
    fn trap(&self, code: &mut CodeBuffer);

    /// Emits a test, and gives the branch that is taken if the unsigned `i32` is below `limit`.
    fn test_below(&self, code: &mut CodeBuffer, index: Reg, limit: u32) -> Jump;

    /// Jumps to the label at the index in operand 0, which is in range. The temporaries follow it.
    fn jump_table(&self, emitter: &mut Emitter<'_>, labels: &[Label]);

    /// The branch that is taken exactly when the conditional `jump` is not.
    fn invert(jump: Jump) -> Jump;

    /// The bytes that `jump` needs to reach `distance` from its own start. Farther is never less.
    fn branch_size(jump: Jump, distance: i64) -> u8;

    /// Appends `jump` in exactly `size` bytes, which are enough for `distance`.
    fn write_branch(jump: Jump, distance: i64, size: u8, code: &mut Vec<u8>);

    /// Appends instructions that do nothing.
    fn write_padding(size: u8, code: &mut Vec<u8>);
}
