//! Everything that can go wrong between a builder and running code.

use surmise_ir::VerifyError;
use surmise_jit::LinkError;

use crate::Target;

/// Why a function could not be compiled or linked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The builder or the declarations were misused.
    #[error(transparent)]
    Build(#[from] surmise_ir::Error),
    /// The function that was handed in breaks a rule of the IR.
    #[error(transparent)]
    Invalid(#[from] VerifyError),
    /// A pass broke a rule of the IR, which is a bug in Surmise.
    #[error("after the `{pass}` pass: {error}\n\nBefore it:\n{before}\nAfter it:\n{after}")]
    Pass {
        /// The pass.
        pass: &'static str,
        /// The rule.
        error: Box<VerifyError>,
        /// The text of the function before the pass.
        before: String,
        /// Its text afterwards.
        after: String,
    },
    /// The function holds what only [`Pass::SPLIT`](crate::Pass::SPLIT) makes.
    #[error("a function with `pair`, `low`, `high` or `payload` cannot be compiled")]
    Split,
    /// Code could not be generated.
    #[error("in function `{function}`: {error}")]
    Generate {
        /// The function's symbol.
        function: String,
        /// The cause.
        error: surmise_codegen::Error,
    },
    /// The code could not be linked.
    #[error(transparent)]
    Link(#[from] LinkError),
    /// Code for another machine was to be run.
    #[error("code for {0} cannot run on this machine")]
    Foreign(Target),
    /// Code for another architecture was asked of a build with one back end.
    #[error("to compile for {0} on this machine, turn on the `cross` feature of `surmise`")]
    NoBackEnd(Target),
}
