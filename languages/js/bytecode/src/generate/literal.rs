//! Array, object and template literals.

use oxc_ast::ast::*;

use super::Generator;
use super::expression::Naming;
use crate::bytecode::{Constant, SlotKind};
use crate::function::FunctionKind;
use crate::instruction::Instruction::*;
use crate::operand::{Definition, Reg};
use crate::scope::{ACTIVE_FUNCTION, ScopeKind};
use crate::text::Text;

/// The most values of a literal that wait in registers for one instruction to take them all.
const MAX_LIST: usize = 48;

/// The text of a key that is written as a name or a string.
pub(super) fn written_key(key: &PropertyKey<'_>, is_computed: bool) -> Option<Text> {
    match key {
        PropertyKey::StaticIdentifier(it) => Some(it.name.as_str().into()),
        PropertyKey::StringLiteral(it) if !is_computed => {
            Some(Text::from_literal(&it.value, it.lone_surrogates))
        }
        _ => None,
    }
}

fn sets_prototype(property: &ObjectProperty<'_>) -> bool {
    property.kind == PropertyKind::Init
        && !(property.computed || property.shorthand || property.method)
        && property.key.is_specific_static_name("__proto__")
}

/// The name of a method, getter or setter.
pub(super) fn method_name(key: &Text, flags: u32) -> Text {
    match flags & (Definition::GETTER | Definition::SETTER) {
        0 => key.clone(),
        Definition::GETTER => format!("get {key}").as_str().into(),
        _ => format!("set {key}").as_str().into(),
    }
}

impl<'a> Generator<'_, 'a> {
    pub fn template(&mut self, template: &'a TemplateLiteral<'a>) {
        let mut pieces = template.quasis.iter().map(|piece| {
            Text::from_literal(piece.value.cooked.as_deref().unwrap_or(""), piece.lone_surrogates)
        });
        self.emit_string(pieces.next().unwrap_or_default(), LoadConstant);
        let sum = self.registers(1);
        for (substitution, piece) in template.expressions.iter().zip(pieces) {
            self.emit(Store(sum));
            self.expression(substitution);
            self.emit(ToString);
            self.emit_with(SlotKind::Operands, |slot| Add(sum, slot));
            if !piece.units().is_empty() {
                self.emit(Store(sum));
                self.emit_string(piece, LoadConstant);
                self.emit_with(SlotKind::Operands, |slot| Add(sum, slot));
            }
        }
    }

    pub fn array(&mut self, literal: &'a ArrayExpression<'a>) {
        let listed =
            literal.elements.iter().take(MAX_LIST).take_while(|it| it.is_expression()).count();
        let (listed, appended) = literal.elements.split_at(listed);
        let first = Reg(self.next_register);
        self.nested(|this| {
            for element in listed {
                this.temporary(element.to_expression());
            }
        });
        self.emit(CreateArray(
            if listed.is_empty() { Reg::THIS } else { first },
            listed.len() as u32,
        ));
        if appended.is_empty() {
            return;
        }
        let array = self.save();
        for element in appended {
            match element {
                ArrayExpressionElement::SpreadElement(spread) => {
                    self.append_spread(array, spread);
                    continue;
                }
                ArrayExpressionElement::Elision(_) => self.emit(LoadHole),
                value => self.expression(value.to_expression()),
            }
            self.emit(Append(array));
        }
        self.emit(Load(array));
    }

    pub fn append_spread(&mut self, array: Reg, spread: &'a SpreadElement<'a>) {
        self.expression(&spread.argument);
        self.code.at(spread.span.start);
        self.emit(AppendSpread(array));
    }

    pub fn object(&mut self, literal: &'a ObjectExpression<'a>) {
        let first = Reg(self.next_register);
        let mut keys = Vec::new();
        self.nested(|this| {
            for property in
                literal.properties.iter().take(MAX_LIST).map_while(ObjectPropertyKind::as_property)
            {
                let Some(key) = this.listable_key(property).filter(|key| !keys.contains(key))
                else {
                    break;
                };
                this.property_value(property, &Naming::Static(key.clone()), Reg::THIS, 0);
                this.save();
                keys.push(key);
            }
        });
        let defined = &literal.properties[keys.len()..];
        if keys.is_empty() {
            self.emit(CreateObject(defined.len().min(MAX_LIST) as u32));
        } else {
            let count = keys.len() as u32;
            let keys = self.code.constant(Constant::Keys(keys));
            self.emit_with(SlotKind::Literal, |slot| CreateLiteral(keys, first, count, slot));
        }
        if defined.is_empty() {
            return;
        }
        let object = self.save();
        for property in defined {
            self.nested(|this| this.define_property(object, property));
        }
        self.emit(Load(object));
    }

    /// The key of a plain property whose value can be computed before the object exists.
    fn listable_key(&self, property: &ObjectProperty<'_>) -> Option<Text> {
        let is_plain = property.kind == PropertyKind::Init
            && !sets_prototype(property)
            && !(property.method && self.uses_home(property.span.start));
        written_key(&property.key, property.computed).filter(|key| is_plain && !key.may_be_index())
    }

    fn uses_home(&self, method_position: u32) -> bool {
        let scope =
            self.analysis.scope_at[&(method_position, ScopeKind::Function(FunctionKind::Method))];
        self.analysis.scopes[scope].variables.contains_key(ACTIVE_FUNCTION)
    }

    /// Creates the method, getter or setter that starts at a position.
    pub fn method(&mut self, position: u32, naming: &Naming, home: Reg, flags: u32) {
        self.closure(position, FunctionKind::Method, method_name(&naming.text(), flags));
        if self.uses_home(position) {
            self.emit(SetHome(home));
        }
        if let &Naming::Key(key) = naming {
            self.emit(SetFunctionName(key, flags));
        }
    }

    fn property_value(
        &mut self,
        property: &'a ObjectProperty<'a>,
        naming: &Naming,
        home: Reg,
        flags: u32,
    ) {
        if property.method || property.kind != PropertyKind::Init {
            self.method(property.span.start, naming, home, flags);
        } else {
            self.named(&property.value, || naming.clone());
        }
    }

    fn define_property(&mut self, object: Reg, property: &'a ObjectPropertyKind<'a>) {
        let property = match property {
            ObjectPropertyKind::ObjectProperty(property) => property,
            ObjectPropertyKind::SpreadProperty(spread) => {
                self.expression(&spread.argument);
                return self.emit(CopyProperties(object, Reg::THIS, 0));
            }
        };
        if sets_prototype(property) {
            self.expression(&property.value);
            return self.emit(SetLiteralPrototype(object));
        }
        let flags = match property.kind {
            PropertyKind::Init => Definition::ENUMERABLE,
            PropertyKind::Get => Definition::ENUMERABLE | Definition::GETTER,
            PropertyKind::Set => Definition::ENUMERABLE | Definition::SETTER,
        };
        let naming = self.evaluate_key(&property.key, property.computed);
        self.property_value(property, &naming, object, flags);
        self.define(object, naming, flags);
    }

    /// Evaluates a key into a register, unless it is known.
    pub fn evaluate_key(&mut self, key: &'a PropertyKey<'a>, is_computed: bool) -> Naming {
        if let Some(text) = written_key(key, is_computed) {
            return Naming::Static(text);
        }
        self.expression(key.to_expression());
        if is_computed {
            self.emit(ToKey);
        }
        Naming::Key(self.save())
    }

    /// Defines a property whose value is in the accumulator.
    pub fn define(&mut self, object: Reg, key: Naming, flags: u32) {
        match key {
            Naming::Static(text) if flags == Definition::ENUMERABLE && !text.may_be_index() => {
                let name = self.code.name(text);
                self.emit_with(SlotKind::DefineNamed { name }, |slot| DefineNamed(object, slot));
            }
            Naming::Static(text) => {
                let value = self.save();
                self.emit_string(text, LoadConstant);
                let key = self.save();
                self.emit(Load(value));
                self.emit(DefineKeyed(object, key, flags));
            }
            Naming::Key(key) => self.emit(DefineKeyed(object, key, flags)),
        }
    }
}
