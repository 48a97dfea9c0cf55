//! Lets compiled code call Rust as it calls other compiled code, exceptions included.

use std::collections::BTreeMap;

use surmise_ir::{Access, Convention, Declarations, Heap, Op, Signature, SignatureId, Type};
use surmise_jit::{Image, SourceFrame};

use crate::{Compiler, Error};

/// How a stub and its helper pass values. The helper is `fn(thread) -> tagged`, may walk the
/// stack, and gets the thread from pinned register 0.
#[derive(Clone, Copy, Debug)]
pub struct Mailbox {
    /// The offset in the thread of the arguments, which lie eight bytes apart. No collector sees
    /// them, and a narrow one leaves the rest of its place as it was.
    pub offset: i32,
    /// What the helper gives to throw the tagged value that it has left in the first place.
    pub thrown: u64,
}

/// Functions that each hand their arguments to a helper, and return or throw as that says.
///
/// One serves as the entry of methods that have no code. Stack traces leave stubs out.
#[derive(Debug)]
pub struct Stubs {
    _image: Image,
    addresses: BTreeMap<SignatureId, usize>,
}

impl Stubs {
    /// Makes a stub for each signature, with the address of its helper.
    ///
    /// # Errors
    /// If no register is pinned, a signature's result is not one tagged value, or the target is
    /// not this machine.
    pub fn new(
        compiler: &Compiler,
        declarations: &Declarations,
        mailbox: Mailbox,
        wanted: impl IntoIterator<Item = (SignatureId, usize)>,
    ) -> Result<Self, Error> {
        let (mut own, mut session) = (Declarations::default(), compiler.session());
        own.pin_registers(declarations.pinned())?;
        let wanted = BTreeMap::from_iter(wanted);
        let (mut functions, mut helpers) = (Vec::new(), BTreeMap::new());
        for (&id, &address) in &wanted {
            let signature = Signature::new(Convention::Helper, &[Type::Ptr], &[Type::Tagged]);
            let helper = own.declare_helper(&format!("helper {id}"), signature)?;
            let Signature { convention, params, results, .. } = declarations.signature(id);
            let signature = own.declare_signature(Signature::new(*convention, params, results))?;
            let symbol = own.declare_symbol(format!("stub {id}"));
            let unit = session.build(&own, symbol, signature, 0, |builder| {
                builder.set_position(SourceFrame::HIDDEN);
                let thread = builder.pinned(0);
                let place = |index| Access::new(Heap::WORLD, mailbox.offset + 8 * index as i32);
                for index in 0..params.len() as u32 {
                    let argument = builder.param(index);
                    builder.store(thread, argument, place(index));
                }
                let result = builder.call_helper(helper, &[thread]);
                let has_thrown = builder.binary_with(Op::Eq, result, mailbox.thrown as i64);
                builder.begin_unlikely(has_thrown);
                let thrown = builder.load(Type::Tagged, thread, place(0));
                builder.throw(thrown);
                builder.end();
                builder.return_(&[result]);
                Ok::<_, Error>(())
            })?;
            functions.push(unit.compile()?);
            helpers.insert(helper.symbol, address);
        }
        let symbols: Vec<_> = functions.iter().map(|function| function.symbol).collect();
        let image = compiler.link(&own, functions, |symbol| helpers.get(&symbol).copied())?;
        let addresses = symbols.into_iter().filter_map(|symbol| image.address(symbol));
        Ok(Self { addresses: wanted.into_keys().zip(addresses).collect(), _image: image })
    }

    /// The address of the stub for `signature`, if one was asked for.
    pub fn address(&self, signature: SignatureId) -> Option<usize> {
        self.addresses.get(&signature).copied()
    }
}
