//! Class definitions, and the functions that initialize their fields.

use oxc_ast::ast::*;
use rustc_hash::FxHashSet;

use super::Generator;
use super::expression::Naming;
use crate::function::FunctionKind;
use crate::instruction::Instruction::*;
use crate::operand::{Definition, Reg};
use crate::scope::{ScopeKind, has_initializer, member_variable};
use crate::text::Text;

fn accessor_flags(kind: MethodDefinitionKind) -> u32 {
    match kind {
        MethodDefinitionKind::Get => Definition::GETTER,
        MethodDefinitionKind::Set => Definition::SETTER,
        MethodDefinitionKind::Method | MethodDefinitionKind::Constructor => 0,
    }
}

fn private_text(name: &PrivateIdentifier<'_>) -> String {
    format!("#{}", name.name)
}

impl<'a> Generator<'_, 'a> {
    /// ClassDefinitionEvaluation.
    pub fn class(&mut self, class: &'a Class<'a>, naming: &Naming) {
        let was_strict = std::mem::replace(&mut self.is_strict, true);
        self.scoped(ScopeKind::Class, class.span.start, |this| {
            this.create_private_names(class);
            let prototype = this.registers(1);
            let constructor = this.create_constructor(class, naming, prototype);
            for member in &class.body.body {
                let home = if member.r#static() { constructor } else { prototype };
                this.nested(|this| this.class_member(member, home));
            }
            if has_initializer(class, false) {
                this.closure(class.span.start, FunctionKind::InstanceInitializer, Text::default());
                this.emit(SetHome(prototype));
                this.emit(SetFieldInitializer(constructor));
            }
            if let Some(id) = &class.id {
                this.emit(Load(constructor));
                this.initialize(&id.name);
            }
            if has_initializer(class, true) {
                this.closure(class.span.start, FunctionKind::StaticInitializer, Text::default());
                this.emit(SetHome(constructor));
                let initializer = this.save();
                this.call_method(initializer, constructor, false);
            }
            this.emit(Load(constructor));
        });
        self.is_strict = was_strict;
    }

    fn create_private_names(&mut self, class: &Class<'_>) {
        // A getter and a setter share their name.
        let mut created = FxHashSet::default();
        for member in &class.body.body {
            if let Some(PropertyKey::PrivateIdentifier(name)) = member.property_key()
                && created.insert(name.name.as_str())
            {
                self.emit_string(private_text(name).as_str(), CreatePrivateName);
                self.initialize(&private_text(name));
            }
        }
    }

    fn create_constructor(&mut self, class: &'a Class<'a>, naming: &Naming, prototype: Reg) -> Reg {
        let kind = match &class.heritage {
            Some(heritage) => {
                self.expression(&heritage.expression);
                FunctionKind::DerivedConstructor
            }
            None => {
                self.emit(LoadHole);
                FunctionKind::BaseConstructor
            }
        };
        let name = class.id.as_ref().map_or_else(|| naming.text(), |id| id.name.as_str().into());
        self.code.at(class.span.start);
        let constructor = self.function_constant(class.span.start, kind, name);
        self.emit_constant(constructor, |constructor| CreateClass(constructor, prototype));
        if let &Naming::Key(key) = naming {
            self.emit(SetFunctionName(key, 0));
        }
        self.save()
    }

    fn class_member(&mut self, member: &'a ClassElement<'a>, home: Reg) {
        match member {
            ClassElement::MethodDefinition(method) if !method.kind.is_constructor() => {
                let flags = accessor_flags(method.kind);
                if let PropertyKey::PrivateIdentifier(name) = &method.key {
                    self.method(
                        method.span.start,
                        &Naming::Static(private_text(name).as_str().into()),
                        home,
                        flags,
                    );
                    return self.initialize(&member_variable(member));
                }
                let key = self.evaluate_key(&method.key, method.computed);
                self.method(method.span.start, &key, home, flags);
                self.define(home, key, flags);
            }
            ClassElement::PropertyDefinition(field) if field.computed => {
                self.expression(field.key.to_expression());
                self.emit(ToKey);
                self.initialize(&member_variable(member));
            }
            _ => {}
        }
    }

    /// The body of an initializer: private methods first, then fields and blocks in order.
    pub fn initializer(&mut self, class: &'a Class<'a>) {
        let is_static = self.info.kind == FunctionKind::StaticInitializer;
        let members = || {
            (class.body.body.iter())
                .filter(move |it| (it.r#static() || it.is_static_block()) == is_static)
        };
        for member in members() {
            if let ClassElement::MethodDefinition(method) = member
                && let PropertyKey::PrivateIdentifier(name) = &method.key
            {
                let flags = Definition::METHOD | accessor_flags(method.kind);
                self.define_private(name, flags, |this| {
                    this.load_implicit(&member_variable(member))
                });
            }
        }
        for member in members() {
            match member {
                ClassElement::PropertyDefinition(field) => {
                    self.nested(|this| this.field(member, field))
                }
                ClassElement::StaticBlock(block) => {
                    self.body_scope(block.span.start, |this| this.statements(&block.body))
                }
                _ => {}
            }
        }
    }

    fn field(&mut self, member: &ClassElement<'_>, field: &'a PropertyDefinition<'a>) {
        let value = |this: &mut Self, naming: Naming| match &field.value {
            Some(value) => this.named(value, || naming),
            None => this.emit(LoadUndefined),
        };
        self.code.at(field.span.start);
        if let PropertyKey::PrivateIdentifier(name) = &field.key {
            let naming = Naming::Static(private_text(name).as_str().into());
            return self.define_private(name, 0, |this| value(this, naming));
        }
        let key = if field.computed {
            self.load_implicit(&member_variable(member));
            Naming::Key(self.save())
        } else {
            self.evaluate_key(&field.key, false)
        };
        value(self, key.clone());
        self.define(Reg::THIS, key, Definition::ENUMERABLE);
    }

    fn define_private(
        &mut self,
        name: &PrivateIdentifier<'_>,
        flags: u32,
        value: impl FnOnce(&mut Self),
    ) {
        self.nested(|this| {
            this.load_private_name(name);
            let name = this.save();
            value(this);
            this.emit(DefinePrivate(Reg::THIS, name, flags));
        });
    }
}
