//! Cranelift's side: optimizing, and without its verifier.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

use crate::program::{LOCALS, Operator, Statement, TRIPS};
use crate::{Jit, Result};

pub struct Cranelift {
    module: JITModule,
    context: Context,
    memory: FunctionBuilderContext,
}

impl Cranelift {
    pub fn new() -> Result<Self> {
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
        Ok(Self { context: module.make_context(), module, memory: FunctionBuilderContext::new() })
    }
}

impl Jit for Cranelift {
    fn compile(&mut self, program: &[Statement]) -> Result<usize> {
        let Self { module, context, memory } = self;
        module.clear_context(context);
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let id = module.declare_anonymous_function(&context.func.signature)?;

        let mut builder = FunctionBuilder::new(&mut context.func, memory);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let (array, start) = (builder.block_params(entry)[0], builder.block_params(entry)[1]);
        for _ in 0..=LOCALS {
            let local = builder.declare_var(I64);
            builder.def_var(local, start);
        }
        translate(&mut builder, array, program);
        let result = builder.use_var(Variable::from_u32(0));
        builder.ins().return_(&[result]);
        builder.finalize(module.target_config());

        module.define_function(id, context)?;
        module.finalize_definitions()?;
        Ok(module.get_finalized_function(id) as usize)
    }
}

fn translate(builder: &mut FunctionBuilder<'_>, array: Value, statements: &[Statement]) {
    let (local, flags) = (Variable::from_u32, MemFlagsData::trusted());
    for statement in statements {
        match *statement {
            Statement::Assign { to, operator, from, word } => {
                let (x, y) = (builder.use_var(local(to)), builder.use_var(local(from)));
                let combined = match operator {
                    Operator::Add => builder.ins().iadd(x, y),
                    Operator::Subtract => builder.ins().isub(x, y),
                    Operator::Multiply => builder.ins().imul(x, y),
                    Operator::Xor => builder.ins().bxor(x, y),
                };
                let loaded = builder.ins().load(I64, flags, array, 8 * word as i32);
                let sum = builder.ins().iadd(combined, loaded);
                builder.def_var(local(to), sum);
            }
            Statement::Store { word, from } => {
                let value = builder.use_var(local(from));
                builder.ins().store(flags, value, array, 8 * word as i32);
            }
            Statement::If { left, right, ref body } => {
                let (x, y) = (builder.use_var(local(left)), builder.use_var(local(right)));
                let holds = builder.ins().icmp(IntCC::SignedLessThan, x, y);
                let (then, after) = (builder.create_block(), builder.create_block());
                builder.ins().brif(holds, then, &[], after, &[]);
                builder.switch_to_block(then);
                builder.seal_block(then);
                translate(builder, array, body);
                builder.ins().jump(after, &[]);
                builder.switch_to_block(after);
                builder.seal_block(after);
            }
            Statement::Repeat(ref body) => {
                let trips = builder.ins().iconst(I64, TRIPS);
                builder.def_var(local(LOCALS), trips);
                let (again, after) = (builder.create_block(), builder.create_block());
                builder.ins().jump(again, &[]);
                builder.switch_to_block(again);
                translate(builder, array, body);
                let (count, one) = (builder.use_var(local(LOCALS)), builder.ins().iconst(I64, 1));
                let count = builder.ins().isub(count, one);
                builder.def_var(local(LOCALS), count);
                builder.ins().brif(count, again, &[], after, &[]);
                builder.seal_block(again);
                builder.switch_to_block(after);
                builder.seal_block(after);
            }
        }
    }
}
