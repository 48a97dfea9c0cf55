//! The scope of a class, and the functions that its members imply.

use oxc_ast::ast::*;
use oxc_ast_visit::VisitJs;
use oxc_span::{GetSpan, Span};

use super::builder::Builder;
use super::*;
use crate::function::Syntax;

/// The variable that keeps the computed key of a field, or a private method, for the initializer.
pub(crate) fn member_variable(member: &ClassElement<'_>) -> String {
    format!("%member{}", member.span().start)
}

/// Whether a class needs a static, or else an instance, initializer.
pub(crate) fn has_initializer(class: &Class<'_>, is_static: bool) -> bool {
    class.body.body.iter().any(|member| match member {
        ClassElement::MethodDefinition(it) => {
            it.r#static == is_static && it.key.is_private_identifier()
        }
        ClassElement::StaticBlock(_) => is_static,
        other => other.r#static() == is_static,
    })
}

impl<'a> Builder<'a> {
    pub fn class(&mut self, class: &'a Class<'a>) {
        if !class.decorators.is_empty() || class.body.body.iter().any(ClassElement::has_decorator) {
            self.unsupported("Decorators", class.span);
        }
        let was_strict = std::mem::replace(&mut self.function.is_strict, true);
        self.scoped(ScopeKind::Class, class.span, |this| {
            if let Some(id) = &class.id {
                // Static initializers run later still, but they are other functions and always check.
                this.declare_lexical(id.name.as_str(), VariableKind::Const, class.span.end);
            }
            if let Some(heritage) = &class.heritage {
                this.visit_expression(&heritage.expression);
            }
            this.declare_member_variables(class);
            this.constructor(class);
            this.members(class);
        });
        self.function.is_strict = was_strict;
    }

    fn declare_member_variables(&mut self, class: &Class<'a>) {
        for member in &class.body.body {
            let private_name = member.property_key().and_then(PropertyKey::private_name);
            let is_kept =
                if member.is_property() { member.computed() } else { private_name.is_some() };
            let private_name = private_name.map(|name| format!("#{name}"));
            for name in private_name.into_iter().chain(is_kept.then(|| member_variable(member))) {
                self.declare_in(self.current, &name, VariableKind::Implicit).is_captured = true;
            }
        }
    }

    fn constructor(&mut self, class: &'a Class<'a>) {
        let is_derived = class.heritage.is_some();
        let kind = if is_derived {
            FunctionKind::DerivedConstructor
        } else {
            FunctionKind::BaseConstructor
        };
        let written = class.body.body.iter().find_map(|member| match member {
            ClassElement::MethodDefinition(it) if it.kind.is_constructor() => Some(&it.value),
            _ => None,
        });
        let id = match written {
            Some(function) => self.function(function, kind, class.span),
            None => {
                self.open_function(self.plain_info(kind, class.span), Syntax::DefaultConstructor)
            }
        };
        let entry = &mut self.analysis.functions[id.0 as usize];
        let fields =
            class.body.body.iter().filter(|member| member.is_property() && !member.r#static());
        entry.info.instance_size = entry.info.instance_size.max(fields.count() as u32);
        let scope = entry.scope;
        self.scope_mut(scope).has_fields = has_initializer(class, false);
        if is_derived {
            self.declare_implicit(scope, THIS);
        }
    }

    fn members(&mut self, class: &'a Class<'a>) {
        let [instance, statics] = [false, true].map(|is_static| {
            let kind = if is_static {
                FunctionKind::StaticInitializer
            } else {
                FunctionKind::InstanceInitializer
            };
            let info = self.plain_info(kind, class.span);
            has_initializer(class, is_static)
                .then(|| self.open_function(info, Syntax::Initializer(class)))
        });
        for member in &class.body.body {
            if let Some(key) = member.property_key() {
                self.visit_property_key(key);
            }
            let initializer =
                if member.r#static() || member.is_static_block() { statics } else { instance };
            match (member, initializer) {
                (ClassElement::MethodDefinition(it), _) if it.kind.is_constructor() => {}
                (ClassElement::MethodDefinition(it), _) => {
                    let id = self.function(&it.value, FunctionKind::Method, it.span);
                    if it.r#static {
                        // The text of a static method starts after the keyword.
                        self.analysis.functions[id.0 as usize].info.span =
                            self.after_static(it.span);
                    }
                }
                (ClassElement::PropertyDefinition(it), Some(initializer)) => {
                    if let Some(value) = &it.value {
                        self.within_function(initializer, |this| this.visit_expression(value));
                    }
                }
                (ClassElement::StaticBlock(it), Some(initializer)) => {
                    self.within_function(initializer, |this| {
                        this.scoped(ScopeKind::Body, it.span, |this| {
                            this.visit_statements(&it.body)
                        });
                    });
                }
                _ => self.unsupported("Auto-accessors", member.span()),
            }
        }
    }

    fn after_static(&self, member: Span) -> std::ops::Range<u32> {
        let Syntax::Program(program) = self.syntax[0] else {
            unreachable!("the first function is the top level");
        };
        let mut rest = member.source_text(program.source_text)["static".len()..].trim_start();
        while let Some((_, after)) = match rest.as_bytes() {
            [b'/', b'*', ..] => rest[2..].split_once("*/"),
            [b'/', b'/', ..] => rest.split_once(oxc_syntax::line_terminator::is_line_terminator),
            _ => None,
        } {
            rest = after.trim_start();
        }
        member.end - rest.len() as u32..member.end
    }
}
