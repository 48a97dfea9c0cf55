//! Parses a source, and reports its early errors.

mod excerpt;
mod nesting;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, Program, Statement};
use oxc_diagnostics::{Diagnostics, OxcDiagnostic};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::SemanticBuilder;
use oxc_span::SourceType;

use crate::function::Syntax;
use crate::native_stack;
use crate::scope::{self, Analysis};
use crate::source::{Problem, Source};
use crate::unit::Goal;

pub(crate) use excerpt::Excerpt;

/// The length of the longest source.
pub const MAX_SOURCE_BYTES: usize = 256 << 20;

/// How deeply syntax may nest. Each bracket counts, and each operator or `else if` of a chain.
pub const MAX_NESTING: usize = 50_000;

/// How deeply blocks and functions may nest.
pub const MAX_SCOPE_DEPTH: usize = 2_000;

pub(crate) const TOO_DEEP: &str = "The source is nested too deeply";

/// More native stack than the parser or its checker needs for one level of nesting.
const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };

/// Runs code that recurses `depth` levels, on a new stack if the current one is too small.
fn with_stack_for<R>(depth: usize, run: impl FnOnce() -> R) -> R {
    let size = (depth + 32) * STACK_PER_LEVEL;
    native_stack::with_room(size, size, run)
}

/// Runs one level of a recursion over the syntax tree, whose depth is within [`MAX_NESTING`].
pub(crate) fn descend<R>(run: impl FnOnce() -> R) -> R {
    native_stack::with_room(64 << 10, 4 << 20, run)
}

fn source_type(is_module: bool) -> SourceType {
    if is_module { SourceType::mjs() } else { SourceType::script() }
}

/// Gives the syntax of each function too.
pub(crate) fn parse<'a>(
    allocator: &'a Allocator,
    source: &'a Source,
    goal: Goal<'_>,
) -> Result<(Analysis, Vec<Syntax<'a>>), Problem> {
    if source.text().len() > MAX_SOURCE_BYTES {
        return Err(Problem::new("The source is too long", 0));
    }
    let source_type = source_type(matches!(goal, Goal::Module));
    let is_direct_eval = matches!(goal, Goal::DirectEval(..));
    let options = ParseOptions { parse_regular_expression: true, ..ParseOptions::default() };
    let parser = Parser::new(allocator, source.text(), source_type).with_options(options);
    let parsed = with_stack_for(nesting::upper_bound(source.text())?, || parser.parse());
    first_error(&parsed.diagnostics, is_direct_eval)?;
    let program = &*allocator.alloc(parsed.program);
    if let Goal::Function(body_start) = goal {
        check_single_function(program, body_start)?;
    }

    // The analysis measures the tree, so it runs before the checker, which cannot limit its depth.
    let (analysis, syntax) = scope::analyze(program, goal)?;
    let checker = SemanticBuilder::new().with_check_syntax_error(true);
    let diagnostics = with_stack_for(analysis.depth, || checker.build(program).diagnostics);
    first_error(&diagnostics, is_direct_eval)?;
    Ok((analysis, syntax))
}

fn first_error(diagnostics: &Diagnostics, has_surroundings: bool) -> Result<(), Problem> {
    match diagnostics.errors().find(|error| !(has_surroundings && needs_surroundings(error))) {
        Some(error) => {
            let position = error.labels.iter().map(|label| label.offset()).max();
            Err(Problem::new(error.message.as_ref(), position.unwrap_or(0)))
        }
        None => Ok(()),
    }
}

/// Whether the code around a direct `eval` or an excerpt may make this legal. The scope analysis decides those.
fn needs_surroundings(error: &OxcDiagnostic) -> bool {
    const PHRASES: [&str; 5] = [
        "Unexpected new.target",
        "'super' can only be referenced",
        "Super calls are not permitted",
        "is not allowed outside class bodies",
        "must be declared in an enclosing class",
    ];
    PHRASES.iter().any(|phrase| error.message.contains(phrase))
}

fn check_single_function(program: &Program<'_>, body_start: u32) -> Result<(), Problem> {
    if let [Statement::ExpressionStatement(statement)] = program.body.as_slice()
        && let Expression::FunctionExpression(function) = statement.expression.without_parentheses()
        && function.body.as_ref().is_some_and(|body| body.span.start == body_start)
    {
        return Ok(());
    }
    Err(Problem::new("The parameters and the body must each be complete", body_start))
}
