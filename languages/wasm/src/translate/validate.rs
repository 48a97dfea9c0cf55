//! The first pass over a body: wasmparser validates it while [`Loops`] takes notes.

use wasmparser::{
    BinaryReader, FrameKind, FrameStack, FuncToValidate, FuncValidator, ValidatorResources,
    VisitOperator,
};

use super::{Locals, Loops, Scratch};
use crate::{Error, Program, features};

/// Validates the body at `index`, and gives how many locals the builder needs.
pub(super) fn validate(
    program: &Program,
    index: usize,
    mut reader: BinaryReader<'_>,
    scratch: &mut Scratch,
) -> Result<u32, Error> {
    let sections = &program.sections;
    let function = FuncToValidate {
        resources: sections.resources.as_ref().expect("resources come with the first body"),
        index: sections.imported_functions + index as u32,
        ty: sections.bodies[index].ty,
        features: features::SUPPORTED,
    };
    let mut validator = function.into_validator(std::mem::take(&mut scratch.validator));
    validator.read_locals(&mut reader)?;
    let Scratch { locals, loops, .. } = scratch;
    *locals = Locals::new(validator.len_locals(), reader.bytes_remaining());
    loops.reset();

    let mut visitor = Visitor { validator, locals, loops, offset: 0 };
    while !reader.eof() {
        visitor.offset = reader.original_position();
        reader.visit_operator(&mut visitor)??;
    }
    reader.finish_expression(&visitor)?;
    scratch.validator = visitor.validator.into_allocations();
    Ok(scratch.locals.len())
}

struct Visitor<'v> {
    validator: FuncValidator<&'v ValidatorResources>,
    locals: &'v mut Locals,
    loops: &'v mut Loops,
    offset: u64,
}

impl FrameStack for Visitor<'_> {
    #[inline]
    fn current_frame(&self) -> Option<FrameKind> {
        self.validator.get_control_frame(0).map(|frame| frame.kind)
    }
}

/// Takes note of an operator before it is validated. Only a loop's `end` looks at what was noted,
/// and by then all before it has proved valid.
macro_rules! note {
    ($v:ident Loop $ty:ident) => {
        $v.loops.begin()
    };
    ($v:ident LocalGet $local:ident) => {
        $v.locals.number($local)
    };
    ($v:ident LocalSet $local:ident) => {
        $v.loops.assign($v.locals.number($local))
    };
    ($v:ident LocalTee $local:ident) => {
        $v.loops.assign($v.locals.number($local))
    };
    ($v:ident End) => {
        if $v.current_frame() == Some(FrameKind::Loop) {
            $v.loops.end()
        }
    };
    ($($other:tt)*) => {};
}

macro_rules! visit {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $_:tt)*) => {$(
        #[inline]
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> Self::Output {
            note!(self $op $($($arg)*)?);
            self.validator.visitor(self.offset).$visit($($($arg),*)?)
        }
    )*};
}

impl<'a> VisitOperator<'a> for Visitor<'_> {
    type Output = wasmparser::Result<()>;

    wasmparser::for_each_visit_operator!(visit);
}
