//! A record of one function's way through the pipeline.

use surmise_codegen::{CompiledFunction, Trace};
use surmise_ir::Function;
use surmise_passes::Remark;

use crate::{Error, Pass, Unit};

/// How a function was compiled. `Compiler::write_html` shows it.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The function as it came, then after each pass that changed it, with that pass's name. A node
    /// keeps its number throughout.
    pub stages: Vec<(&'static str, String)>,
    /// The function from which the code was made.
    pub function: Function,
    /// What was decided about each call.
    pub remarks: Vec<Remark>,
    /// What became of each node.
    pub trace: Trace,
    /// The same code that [`optimize`](Unit::optimize) and [`compile`](Unit::compile) give.
    pub code: CompiledFunction,
}

impl Unit<'_, '_> {
    /// Optimizes and compiles the function, and records each step.
    ///
    /// # Errors
    /// As [`optimize`](Self::optimize) and [`compile`](Self::compile).
    pub fn explain(mut self) -> Result<Explanation, Error> {
        let text = |unit: &Self| unit.function().display(unit.declarations()).to_string();
        let mut stages = vec![("input", text(&self))];
        for pass in Pass::OPTIMIZATIONS.iter().chain(self.closing_passes()?) {
            self = self.run_if_due(pass)?;
            let after = text(&self);
            if stages.last().is_some_and(|(_, before)| *before != after) {
                stages.push((pass.name, after));
            }
        }
        let mut trace = Trace::default();
        let code = self.generate(Some(&mut trace))?;
        let (function, remarks) = (self.function().clone(), self.remarks().to_vec());
        Ok(Explanation { stages, function, remarks, trace, code })
    }
}
