//! Parses one function again, so that the tree of its whole source need not be kept.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, Statement};
use oxc_ast_visit::VisitJsMut;
use oxc_parser::Parser;
use oxc_span::Span;

use super::{first_error, source_type, with_stack_for};
use crate::function::Syntax;
use crate::source::Source;

/// The part of a source that holds a function's syntax.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    /// What makes an expression of it, with a closing parenthesis.
    opening: &'static str,
    pub range: Range<u32>,
}

/// Moves positions in an excerpt to those in its source.
struct Shift(u32);

impl VisitJsMut<'_> for Shift {
    fn visit_span(&mut self, span: &mut Span) {
        *span = Span::new(span.start.wrapping_add(self.0), span.end.wrapping_add(self.0));
    }
}

impl Excerpt {
    pub fn of(syntax: Syntax<'_>) -> Option<Excerpt> {
        let (opening, range) = match syntax {
            // Methods and accessors differ only before their parameters.
            Syntax::Function(it) => {
                let opening = match (it.r#async, it.generator) {
                    (false, false) => "(function",
                    (false, true) => "(function*",
                    (true, false) => "(async function",
                    (true, true) => "(async function*",
                };
                (opening, it.params.span.start..it.span.end)
            }
            Syntax::Arrow(it) => ("(", it.span.start..it.span.end),
            Syntax::Initializer(it) => ("(", it.span.start..it.span.end),
            Syntax::DefaultConstructor => ("", 0..0),
            Syntax::Program(_) | Syntax::ModuleHoisting(_) => return None,
        };
        Some(Excerpt { opening, range })
    }

    /// `None` if it means something else by itself, like a class that extends `await x`.
    pub fn parse<'a>(
        &self,
        allocator: &'a Allocator,
        source: &Source,
        is_module: bool,
        depth: usize,
    ) -> Option<Syntax<'a>> {
        if self.range.is_empty() {
            return Some(Syntax::DefaultConstructor);
        }
        let inner = &source.text()[self.range.start as usize..self.range.end as usize];
        let text = allocator.alloc_concat_strs_array([self.opening, inner, ")"]);
        with_stack_for(depth, || {
            let parsed = Parser::new(allocator, text, source_type(is_module)).parse();
            first_error(&parsed.diagnostics, true).ok()?;
            let [Statement::ExpressionStatement(statement)] =
                &mut allocator.alloc(parsed.program).body[..]
            else {
                return None;
            };
            let expression = statement.expression.without_parentheses_mut();
            let mut shift = Shift(self.range.start.wrapping_sub(self.opening.len() as u32));
            match expression {
                // Its own span starts in the opening, which has no place in the source.
                Expression::FunctionExpression(it) => {
                    shift.visit_formal_parameters(&mut it.params);
                    shift.visit_function_body(it.body.as_mut()?);
                }
                _ => shift.visit_expression(expression),
            }
            match expression {
                Expression::FunctionExpression(it) => Some(Syntax::Function(it)),
                Expression::ArrowFunctionExpression(it) => Some(Syntax::Arrow(it)),
                Expression::ClassExpression(it) => Some(Syntax::Initializer(it)),
                _ => None,
            }
        })
    }
}
