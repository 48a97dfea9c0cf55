//! Blocks, loops, conditionals and branches.

use surmise::ir::Label;
use wasmparser::{BlockType, BrTable, FrameKind, FrameStack};

use super::Translator;
use super::exceptions::Try;

/// An open construct.
pub(super) struct Frame {
    /// Where a branch to it goes.
    label: Label,
    kind: Kind,
}

pub(super) enum Kind {
    Block,
    Loop,
    If { otherwise: Label },
    Else,
    Try(Try),
}

impl FrameStack for Translator<'_, '_> {
    #[inline]
    fn current_frame(&self) -> Option<FrameKind> {
        self.scratch.frames.last().map(|frame| match frame.kind {
            Kind::Block => FrameKind::Block,
            Kind::Loop => FrameKind::Loop,
            Kind::If { .. } => FrameKind::If,
            Kind::Else => FrameKind::Else,
            Kind::Try(_) => FrameKind::TryTable,
        })
    }
}

impl Translator<'_, '_> {
    pub(super) fn begin_function(&mut self) {
        self.scratch.frames.clear();
        self.open((0, self.ty.results.len() as u32), Kind::Block);
    }

    pub(super) fn block(&mut self, ty: BlockType) {
        self.open(self.arity(ty), Kind::Block);
    }

    pub(super) fn loop_(&mut self, ty: BlockType) {
        let (params, _) = self.arity(ty);
        let header = self.open((params, params), Kind::Loop);
        self.builder.bind_loop(header, self.scratch.loops.take());
    }

    pub(super) fn if_(&mut self, ty: BlockType) {
        let ([condition], (params, results)) = (self.pop(), self.arity(ty));
        let otherwise = self.builder.scoped_label(params, params);
        self.open((params, results), Kind::If { otherwise });
        self.builder.jump_unless(condition, otherwise);
    }

    pub(super) fn else_(&mut self) {
        if let Some(Frame { label, kind }) = self.scratch.frames.last_mut()
            && let Kind::If { otherwise } = std::mem::replace(kind, Kind::Else)
        {
            self.builder.jump(*label);
            self.builder.bind(otherwise);
        }
    }

    pub(super) fn end(&mut self) {
        let Some(Frame { label, kind }) = self.scratch.frames.pop() else { return };
        match kind {
            Kind::Loop => return,
            Kind::Block | Kind::Else => {}
            // Without an `else` the results are like the parameters, so the paths can meet here.
            Kind::If { otherwise } => self.builder.bind(otherwise),
            Kind::Try(try_) => {
                self.builder.jump(label);
                self.dispatch(try_);
            }
        }
        self.builder.bind(label);
    }

    pub(super) fn br(&mut self, depth: u32) {
        self.builder.jump(self.target(depth));
    }

    pub(super) fn br_if(&mut self, depth: u32) {
        let [condition] = self.pop();
        self.builder.jump_if(condition, self.target(depth));
    }

    pub(super) fn br_table(&mut self, table: &BrTable<'_>) {
        let [index] = self.pop();
        self.scratch.labels.clear();
        for depth in table.targets().flatten() {
            self.scratch.labels.push(self.target(depth));
        }
        self.builder.switch(index, &self.scratch.labels, self.target(table.default()));
    }

    pub(super) fn return_(&mut self) {
        self.pop_values(self.ty.results.len());
        self.builder.return_(&self.scratch.values);
    }

    /// Opens a construct that takes `taken` operands, and to which branches carry `carried`.
    pub(super) fn open(&mut self, (taken, carried): (u32, u32), kind: Kind) -> Label {
        let label = self.builder.scoped_label(taken, carried);
        self.scratch.frames.push(Frame { label, kind });
        label
    }

    /// The numbers of parameters and results.
    pub(super) fn arity(&self, ty: BlockType) -> (u32, u32) {
        match ty {
            BlockType::Empty => (0, 0),
            BlockType::Type(_) => (0, 1),
            BlockType::FuncType(index) => {
                let sections = &self.program.sections;
                let ty = sections.ty(sections.canonical[index as usize]);
                (ty.params.len() as u32, ty.results.len() as u32)
            }
        }
    }

    fn target(&self, depth: u32) -> Label {
        let frames = &self.scratch.frames;
        frames[frames.len() - 1 - depth as usize].label
    }
}
