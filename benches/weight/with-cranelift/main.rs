use cranelift_codegen::ir::{AbiParam, InstBuilder, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let flags = [("opt_level", "speed")];
    let mut module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
    let (mut context, mut memory) = (module.make_context(), FunctionBuilderContext::new());
    context.func.signature.params.push(AbiParam::new(types::I32));
    context.func.signature.returns.push(AbiParam::new(types::I32));
    let id = module.declare_anonymous_function(&context.func.signature)?;
    let mut builder = FunctionBuilder::new(&mut context.func, &mut memory);
    let block = builder.create_block();
    builder.append_block_params_for_function_params(block);
    builder.switch_to_block(block);
    let x = builder.block_params(block)[0];
    let square = builder.ins().imul(x, x);
    builder.ins().return_(&[square]);
    builder.seal_all_blocks();
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    let code = module.get_finalized_function(id);
    // SAFETY: the function has this signature.
    let square = unsafe { std::mem::transmute::<*const u8, extern "C" fn(i32) -> i32>(code) };
    println!("{}", square(12));
    Ok(())
}
