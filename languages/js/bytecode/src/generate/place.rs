//! Places: references whose base and key are evaluated, and that can then be read and written.

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::Generator;
use super::variable::Binding;
use crate::bytecode::SlotKind;
use crate::instruction::Instruction::*;
use crate::operand::Reg;
use crate::scope::ACTIVE_FUNCTION;
use crate::text::Text;

/// A span that holds every assignment, for a place that must outlast unknown code.
pub(super) const ANYWHERE: Span = Span::new(0, u32::MAX);

pub(super) enum Place<'g> {
    /// A declaration that gets its first value.
    Declaration(&'g str),
    Variable(Binding<'g>),
    /// A name that the object in the register binds, unless that is undefined.
    Dynamic(Reg, Binding<'g>),
    Member {
        object: Reg,
        key: MemberKey,
        position: u32,
    },
}

pub(super) enum MemberKey {
    Named(Text),
    Keyed(Reg),
    Private(Reg),
    Super { base: Reg, key: Reg },
}

/// What will be done with a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Once,
    /// It is read and then written, but its key must be converted only once.
    Twice,
}

/// The name of a member, if it is known and no array index.
fn static_name(member: &MemberExpression<'_>) -> Option<Text> {
    match member {
        MemberExpression::StaticMemberExpression(it) => Some(it.property.name.as_str().into()),
        MemberExpression::ComputedMemberExpression(it) => match &it.expression {
            Expression::StringLiteral(key) => {
                Some(Text::from_literal(&key.value, key.lone_surrogates))
                    .filter(|key| !key.may_be_index())
            }
            _ => None,
        },
        MemberExpression::PrivateFieldExpression(_) => None,
    }
}

pub(super) fn key_position(member: &MemberExpression<'_>) -> u32 {
    match member {
        MemberExpression::StaticMemberExpression(it) => it.property.span.start,
        MemberExpression::ComputedMemberExpression(it) => it.object.span().end,
        MemberExpression::PrivateFieldExpression(it) => it.field.span.start,
    }
}

impl<'g, 'a> Generator<'g, 'a> {
    pub fn variable_place(&mut self, name: &'g str, position: u32) -> Place<'g> {
        let binding = self.resolve(name, position);
        if binding.objects.is_empty() {
            Place::Variable(binding)
        } else {
            Place::Dynamic(self.find_binding_object(&binding), binding)
        }
    }

    /// Evaluates an assignment target. It stays valid while the code in `during` runs.
    pub fn place(
        &mut self,
        target: &'a SimpleAssignmentTarget<'a>,
        during: Span,
        access: Access,
    ) -> Place<'g> {
        match target {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(id) => {
                self.variable_place(id.name.as_str(), id.span.start)
            }
            _ => self.member_place(target.to_member_expression(), during, access),
        }
    }

    pub fn member_place(
        &mut self,
        member: &'a MemberExpression<'a>,
        during: Span,
        access: Access,
    ) -> Place<'g> {
        let position = key_position(member);
        if member.object().is_super() {
            return self.super_place(member, access);
        }
        let object = self.member_object(member, during);
        let key = match (static_name(member), member) {
            (Some(name), _) => MemberKey::Named(name),
            (None, MemberExpression::ComputedMemberExpression(it)) if access == Access::Once => {
                MemberKey::Keyed(self.operand(&it.expression, during))
            }
            (None, MemberExpression::ComputedMemberExpression(it)) => {
                self.expression(&it.expression);
                self.code.at(position);
                self.emit(ToKeyOf(object));
                MemberKey::Keyed(self.save())
            }
            (None, _) => {
                self.load_key(member);
                MemberKey::Private(self.save())
            }
        };
        Place::Member { object, key, position }
    }

    fn super_place(&mut self, member: &'a MemberExpression<'a>, access: Access) -> Place<'g> {
        self.load_this(member.span().start);
        let object = self.save();
        self.load_key(member);
        let key = self.save();
        self.load_implicit(ACTIVE_FUNCTION);
        self.emit(GetSuperBase);
        let base = self.save();
        if access == Access::Twice {
            self.emit(Load(key));
            self.emit(ToKeyOf(base));
            self.emit(Store(key));
        }
        Place::Member {
            object,
            key: MemberKey::Super { base, key },
            position: key_position(member),
        }
    }

    pub fn member_object(&mut self, member: &'a MemberExpression<'a>, during: Span) -> Reg {
        let object = self.operand(member.object(), during);
        if member.optional() {
            self.emit(Load(object));
            self.leave_chain_if_nullish();
        }
        object
    }

    pub fn load_key(&mut self, member: &'a MemberExpression<'a>) {
        match member {
            MemberExpression::StaticMemberExpression(it) => {
                self.emit_string(it.property.name.as_str(), LoadConstant)
            }
            MemberExpression::ComputedMemberExpression(it) => self.expression(&it.expression),
            MemberExpression::PrivateFieldExpression(it) => self.load_private_name(&it.field),
        }
    }

    pub fn load_private_name(&mut self, name: &PrivateIdentifier<'_>) {
        self.load_implicit(&format!("#{}", name.name));
    }

    /// Reads a member.
    pub fn member(&mut self, member: &'a MemberExpression<'a>) {
        let object = member.object();
        match static_name(member) {
            Some(name)
                if !object.is_super() && self.register_of(object, member.span()).is_none() =>
            {
                self.expression(object);
                if member.optional() {
                    self.leave_chain_if_nullish();
                }
                self.code.at(key_position(member));
                let name = self.code.name(name);
                self.emit_with(SlotKind::LoadNamed { name }, GetChained);
            }
            _ => drop(self.member_and_receiver(member, member.span())),
        }
    }

    /// Reads a member, and returns the register that holds its receiver during a span.
    pub fn member_and_receiver(&mut self, member: &'a MemberExpression<'a>, during: Span) -> Reg {
        if member.object().is_super() {
            let place = self.super_place(member, Access::Once);
            self.load_place(&place);
            return place.receiver().expect("a member has a receiver");
        }
        let object = self.member_object(member, during);
        let name = static_name(member);
        if name.is_none() {
            self.load_key(member);
        }
        self.code.at(key_position(member));
        match (name, member) {
            (Some(name), _) => self.get_named(object, name),
            (None, MemberExpression::PrivateFieldExpression(_)) => {
                self.emit_with(SlotKind::Private, |slot| GetPrivate(object, slot));
            }
            (None, _) => self.get_keyed(object),
        }
        object
    }

    pub fn get_named(&mut self, object: Reg, name: impl Into<Text>) {
        let name = self.code.name(name);
        self.emit_with(SlotKind::LoadNamed { name }, |slot| GetNamed(object, slot));
    }

    pub fn get_keyed(&mut self, object: Reg) {
        self.emit_with(SlotKind::LoadKeyed, |slot| GetKeyed(object, slot));
    }

    pub fn load_place(&mut self, place: &Place<'_>) {
        self.load_place_or_missing(place, false);
    }

    /// Reads a place. If `may_be_missing`, an undeclared name is undefined rather than an error.
    pub fn load_place_or_missing(&mut self, place: &Place<'_>, may_be_missing: bool) {
        let strict = u32::from(self.is_strict);
        match *place {
            Place::Declaration(_) => unreachable!("a declaration is only written"),
            Place::Variable(ref binding) => self.load_declared(binding, may_be_missing),
            Place::Dynamic(object, ref binding) => self.access_dynamic(
                object,
                |this| this.emit_string(binding.name, |name| GetBinding(object, name, strict)),
                |this| this.load_declared(binding, may_be_missing),
            ),
            Place::Member { object, ref key, position } => {
                self.code.at(position);
                match *key {
                    MemberKey::Named(ref name) => self.get_named(object, name.clone()),
                    MemberKey::Keyed(key) => {
                        self.emit(Load(key));
                        self.get_keyed(object);
                    }
                    MemberKey::Private(name) => {
                        self.emit(Load(name));
                        self.emit_with(SlotKind::Private, |slot| GetPrivate(object, slot));
                    }
                    MemberKey::Super { base, key } => {
                        self.emit(Load(key));
                        self.emit(GetSuper(base, object));
                    }
                }
            }
        }
    }

    /// Writes the accumulator to a place, and keeps it.
    pub fn store_place(&mut self, place: &Place<'_>) {
        let strict = self.is_strict;
        match *place {
            Place::Declaration(name) => self.initialize(name),
            Place::Variable(ref binding) => self.store_declared(binding),
            Place::Dynamic(object, ref binding) => {
                let value = self.save();
                self.access_dynamic(
                    object,
                    |this| {
                        this.emit(Load(value));
                        this.emit_string(binding.name, |name| {
                            SetBinding(object, name, strict.into())
                        });
                    },
                    |this| {
                        this.emit(Load(value));
                        this.store_declared(binding);
                    },
                );
            }
            Place::Member { object, ref key, position } => {
                self.code.at(position);
                match *key {
                    MemberKey::Named(ref name) => {
                        let name = self.code.name(name.clone());
                        self.emit_with(SlotKind::StoreNamed { name, strict }, |slot| {
                            SetNamed(object, slot)
                        });
                    }
                    MemberKey::Keyed(key) => {
                        self.emit_with(SlotKind::StoreKeyed { strict }, |slot| {
                            SetKeyed(object, key, slot)
                        });
                    }
                    MemberKey::Private(name) => {
                        self.emit_with(SlotKind::Private, |slot| SetPrivate(object, name, slot))
                    }
                    MemberKey::Super { base, key } => {
                        self.emit(SetSuper(base, object, key, strict.into()))
                    }
                }
            }
        }
    }
}

impl Place<'_> {
    fn receiver(&self) -> Option<Reg> {
        match *self {
            Place::Member { object, .. } => Some(object),
            _ => None,
        }
    }

    /// The name that an anonymous function gets when it is assigned here.
    pub fn function_name(&self) -> Option<&str> {
        match self {
            Place::Declaration(name) => Some(name),
            Place::Variable(binding) | Place::Dynamic(_, binding) => Some(binding.name),
            Place::Member { .. } => None,
        }
    }
}
