//! Compiled functions as annotated assembly, for people to read.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use capstone::arch::{self, BuildsCapstone};
use capstone::{Capstone, CsResult};
use surmise_codegen::{CompiledFunction, Metadata};
use surmise_ir::Declarations;

use crate::{Compiler, Target};

impl Compiler {
    /// Disassembles `functions`, with comments for their references, traps, handlers and exits.
    /// Names are quoted and escaped, so each stays on its line.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_listing(
        &self,
        declarations: &Declarations,
        functions: &[CompiledFunction],
        mut output: impl Write,
    ) -> io::Result<()> {
        for function in functions {
            writeln!(output, "{:?}:", declarations.symbol_name(function.symbol))?;
            let lines = lines(self.options().target, declarations, function)?;
            lines.iter().try_for_each(|line| writeln!(output, "{line}"))?;
            writeln!(output)?;
        }
        Ok(())
    }
}

/// An instruction or a word of data, with its comments.
pub(crate) struct Line {
    pub(crate) offset: u32,
    text: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:8x}:  {}", self.offset, self.text.trim_end())
    }
}

pub(crate) fn lines(
    target: Target,
    declarations: &Declarations,
    function: &CompiledFunction,
) -> io::Result<Vec<Line>> {
    let failed = |error: capstone::Error| io::Error::other(error.to_string());
    let disassembler = disassembler(target).map_err(failed)?;
    let (mut lines, mut notes) = (Vec::new(), notes(declarations, function).into_iter().peekable());
    let mut add = |offset: u32, len: usize, mut text: String| {
        while let Some((_, note)) = notes.next_if(|&(at, _)| at < offset + len as u32) {
            text = format!("{text:40} ; {note}");
        }
        lines.push(Line { offset, text });
    };
    let bytes = |range: Range<u32>| &function.code[range.start as usize..range.end as usize];
    let (mut start, end) = (0, function.code.len() as u32);
    for data in function.data.iter().cloned().chain([Range { start: end, end }]) {
        let instructions = disassembler.disasm_all(bytes(start..data.start), start.into());
        for instruction in instructions.map_err(failed)?.iter() {
            let parts = [instruction.mnemonic(), instruction.op_str()];
            let text = parts.map(Option::unwrap_or_default).join(" ");
            add(instruction.address() as u32, instruction.len(), text);
        }
        for (word, at) in bytes(data.clone()).as_chunks().0.iter().zip(data.clone().step_by(4)) {
            add(at, 4, format!(".long {:#010x}", u32::from_le_bytes(*word)));
        }
        start = data.end;
    }
    Ok(lines)
}

fn disassembler(target: Target) -> CsResult<Capstone> {
    if target.is_x86_64() {
        Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).build()
    } else if target.is_armv7() {
        Capstone::new().arm().mode(arch::arm::ArchMode::Thumb).build()
    } else {
        Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).build()
    }
}

/// What the tables say about the instruction that holds each offset.
fn notes(declarations: &Declarations, function: &CompiledFunction) -> BTreeMap<u32, String> {
    let Metadata { traps, calls, speculation, .. } = &function.metadata;
    let references = function
        .relocations
        .iter()
        .map(|at| (at.offset, format!("{:?}", at.target.name(declarations))));
    let traps =
        traps.iter().map(|site| (site.offset, format!("{} at {}", site.code, site.position)));
    let handlers = calls
        .iter()
        .filter_map(|site| Some((site.offset - 1, format!("handler {:#x}", site.handler?))));
    let exits = speculation.iter().flat_map(|tables| {
        tables.exits.iter().map(|site| {
            let frames = tables.state(site).frames;
            let offsets: Vec<_> = frames.iter().map(|frame| frame.checkpoint.offset).collect();
            (site.offset, format!("exit to {offsets:?}, reason {}", site.reason))
        })
    });
    references.chain(traps).chain(handlers).chain(exits).collect()
}
