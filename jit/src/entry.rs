//! Calls from Rust to compiled functions of any signature.

use surmise_ir::{
    Access, Builder, BuilderMemory, CallInfo, Convention, Error, Function, Heap, Module, Signature,
    Type, Verbatim,
};

use crate::activation::enter_with;
use crate::{Abort, Host, Image};

/// Calls compiled functions of one signature, with values as their bits.
#[derive(Debug)]
pub struct Entry {
    _image: Image,
    adaptor: usize,
    inputs: usize,
    results: Vec<Type>,
}

impl Entry {
    /// An entry for `signature` in a VM with `pinned` registers. It needs a small function of its
    /// own, which `compile` has to compile and link.
    ///
    /// # Errors
    /// If the signature cannot be declared, or `compile` fails.
    pub fn new<E: From<Error>>(
        signature: &Signature,
        pinned: u32,
        compile: impl FnOnce(&Module) -> Result<Image, E>,
    ) -> Result<Self, E> {
        let module = adaptor(signature, pinned)?;
        let image = compile(&module)?;
        let undefined = || Error::Undeclared("entry function in its image".into());
        let adaptor = image.address(module.functions[0].symbol).ok_or_else(undefined)?;
        let inputs = pinned as usize + signature.params.len();
        Ok(Self { _image: image, adaptor, inputs, results: signature.results.clone() })
    }

    /// Calls `callee` with `inputs`: the values of the pinned registers, then the arguments.
    ///
    /// # Errors
    /// If the function does anything but return.
    ///
    /// # Panics
    /// If there are too many or too few inputs.
    ///
    /// # Safety
    /// `callee` must have this entry's signature. Otherwise as for [`enter`](crate::enter).
    pub unsafe fn call(&self, callee: usize, inputs: &[u64]) -> Result<Vec<u64>, Abort> {
        assert_eq!(inputs.len(), self.inputs, "one input for each pinned register and parameter");
        let mut values = inputs.to_vec();
        values.resize(inputs.len().max(self.results.len()), 0);
        // SAFETY: the caller vouches for the code.
        unsafe { self.call_in_place(None, callee, &mut values)? };
        values.truncate(self.results.len());
        Ok(values)
    }

    /// Like [`call`](Self::call), with the inputs in `values`, which the results overwrite. `host`
    /// takes over if code deoptimizes.
    ///
    /// # Errors
    /// If the function does anything but return.
    ///
    /// # Panics
    /// If `values` is shorter than the inputs or the results.
    ///
    /// # Safety
    /// As for `call`. The code goes on with the results, boxes and objects that `host` gives, so
    /// those must be what its methods promise.
    pub unsafe fn call_in_place(
        &self,
        host: Option<&dyn Host>,
        callee: usize,
        values: &mut [u64],
    ) -> Result<(), Abort> {
        assert!(values.len() >= self.inputs.max(self.results.len()), "room for inputs and results");
        // SAFETY: the adaptor has this signature, and the buffer has room for all that it touches.
        unsafe { enter_with(host, self.adaptor, callee, values.as_mut_ptr() as usize)? };
        for (ty, bits) in self.results.iter().zip(values) {
            *bits = ty.sized(usize::BITS).wrap(*bits);
        }
        Ok(())
    }
}

/// `fn(callee: ptr, values: ptr)`, which passes the values and overwrites them with the results.
fn adaptor(signature: &Signature, pinned: u32) -> Result<Module, Error> {
    let Signature { params, results, convention, .. } = signature;
    let mut module = Module::default();
    let declarations = &mut module.declarations;
    declarations.pin_registers(pinned)?;
    let own =
        declarations.declare_signature(Signature::new(Convention::C, &[Type::Ptr; 2], &[]))?;
    // As plain bits, references leave the adaptor without a stack map, and so out of stack traces.
    let [params, results] =
        [params, results].map(|types| types.iter().map(untraced).collect::<Vec<_>>());
    let convention = if convention.is_native() { Convention::C } else { Convention::Fast };
    let signature =
        declarations.declare_signature(Signature::new(convention, &params, &results))?;
    let mut function = Function::new(declarations.declare_symbol("entry"), own);

    let (mut memory, mut simplifier) = (BuilderMemory::default(), Verbatim);
    let mut builder = Builder::new(&mut function, declarations, 0, &mut memory, &mut simplifier);
    let (callee, values) = (builder.param(0), builder.param(1));
    let slots = || (0..).step_by(size_of::<u64>()).map(|offset| Access::new(Heap::WORLD, offset));
    let types = std::iter::repeat_n(Type::Ptr, pinned as usize).chain(params.iter().copied());
    let args: Vec<_> =
        types.zip(slots()).map(|(ty, slot)| builder.load(ty, values, slot)).collect();
    let results = builder.call(CallInfo::from(signature).repinning(), callee, &args);
    results.into_iter().zip(slots()).for_each(|(result, slot)| builder.store(values, result, slot));
    builder.return_(&[]);
    builder.finish()?;
    module.functions.push(function);
    Ok(module)
}

fn untraced(&ty: &Type) -> Type {
    match ty {
        Type::Ref => Type::Ptr,
        Type::Tagged => Type::I64,
        _ => ty,
    }
}
