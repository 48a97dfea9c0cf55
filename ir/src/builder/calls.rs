//! Calls, and the exception edges that they get inside a handler's reach.

use smallvec::SmallVec;

use super::{Builder, Label};
use crate::{
    CallInfo, Declarations, Error, Inst, Node, Op, Signature, SignatureId, Symbol, Type, Value,
};

/// The results of a call.
pub type Results = SmallVec<[Value; 2]>;

/// Where exceptions go.
#[derive(Clone, Copy, Debug)]
pub struct Handler {
    /// Is jumped to with the exception on top of the stack, so it is usually made by
    /// [`scoped_label`](Builder::scoped_label) with one carried operand.
    pub label: Label,
    /// The type of the VM's exceptions.
    pub ty: Type,
}

/// A function or an operation of the VM's, with its signature and effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Helper {
    /// Its name.
    pub symbol: Symbol,
    /// Its signature.
    pub signature: SignatureId,
}

impl Declarations {
    /// Declares the symbol and the signature of a helper.
    ///
    /// # Errors
    /// As [`declare_signature`](Self::declare_signature).
    pub fn declare_helper(&mut self, name: &str, signature: Signature) -> Result<Helper, Error> {
        Ok(Helper {
            signature: self.declare_signature(signature)?,
            symbol: self.declare_symbol(name),
        })
    }
}

impl Builder<'_> {
    /// Calls `helper` as [`call`](Self::call) does, and gives its first result or a placeholder.
    pub fn call_helper(&mut self, helper: Helper, args: &[Value]) -> Value {
        let callee = self.symbol(helper.symbol);
        self.call(helper.signature, callee, args).first().copied().unwrap_or_default()
    }

    /// Sends the exceptions of later calls and throws to `handler`, and gives the one before.
    pub fn set_handler(&mut self, handler: Option<Handler>) -> Option<Handler> {
        std::mem::replace(&mut self.handler, handler)
    }

    /// Calls the address `callee`.
    ///
    /// `args` starts with the new pinned values if the call repins, and may end with a state
    /// from [`checkpoint`](Self::checkpoint). In unreachable code there are no results.
    pub fn call(&mut self, call: impl Into<CallInfo>, callee: Value, args: &[Value]) -> Results {
        let call = call.into();
        let Some(args) = self.call_operands(callee, args) else { return Results::new() };
        let declarations = self.declarations;
        let signature = declarations.find_signature(call.signature);
        let node = match self.handler.filter(|_| signature.is_some_and(|callee| callee.exits)) {
            Some(handler) => {
                self.invoke(Inst::new(Op::Invoke, Type::Void, &args).with(call), handler)
            }
            None => self.append(Inst::new(Op::Call, Type::Void, &args).with(call)),
        };
        let (Some(node), Some(signature)) = (node, signature) else { return Results::new() };
        let result =
            |(&ty, immediate)| self.place(Inst { op: Op::Result, ty, args: &[node], immediate });
        signature.results.iter().zip(0..).map(result).collect()
    }

    /// Replaces this function's frame by a call of `callee`. No handler of this function applies.
    pub fn tail_call(&mut self, call: impl Into<CallInfo>, callee: Value, args: &[Value]) {
        self.require(self.protected_by().is_none(), "a tail call would skip a `finally`");
        if let Some(args) = self.call_operands(callee, args) {
            self.terminate(Inst::new(Op::TailCall, Type::Void, &args).with(call.into()));
        }
    }

    /// Throws `exception` to the current handler, or else to the callers.
    pub fn throw(&mut self, exception: Value) {
        if let Some(handler) = self.handler {
            self.push(exception);
            self.jump(handler.label);
        } else if let Some(args) = self.node_array([exception]) {
            self.terminate(Inst::new(Op::Throw, Type::Void, &args));
        }
    }

    fn call_operands(&mut self, callee: Value, args: &[Value]) -> Option<SmallVec<[Node; 12]>> {
        let mut nodes = self.nodes(args)?;
        nodes.insert(0, self.node(callee)?);
        Some(nodes)
    }

    fn invoke(&mut self, inst: Inst<'_>, handler: Handler) -> Option<Node> {
        let from = self.terminate(inst)?;
        let (returned, thrown) = (self.add_successor(from), self.add_successor(from));
        self.memory.store.share();
        let environment = self.environment;
        self.function.cold[thrown] = true;
        self.enter(thrown);
        let exception = self.place(Inst::new(Op::Caught, handler.ty, &[]));
        self.throw(exception);
        self.environment = environment;
        self.enter(returned);
        Some(self.function.terminator(from))
    }
}
