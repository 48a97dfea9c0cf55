//! The first pass over a body: wasmparser validates it while [`Loops`] takes notes.

use wasmparser::{
    BinaryReader, FrameKind, FrameStack, FuncToValidate, FuncValidator, ValidatorResources,
    VisitOperator,
};

use super::{Loops, Scratch};
use crate::{Error, Program, features};

/// Validates the body at `index`, and gives the number of its locals and parameters.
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
    let locals = validator.len_locals();
    scratch.loops.reset(locals);

    let mut visitor = Visitor { validator, loops: &mut scratch.loops, offset: 0 };
    while !reader.eof() {
        visitor.offset = reader.original_position();
        reader.visit_operator(&mut visitor)??;
    }
    reader.finish_expression(&visitor)?;
    scratch.validator = visitor.validator.into_allocations();
    Ok(locals)
}

struct Visitor<'v> {
    validator: FuncValidator<&'v ValidatorResources>,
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
    ($v:ident LocalSet $local:ident) => {
        $v.loops.assign($local)
    };
    ($v:ident LocalTee $local:ident) => {
        $v.loops.assign($local)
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
