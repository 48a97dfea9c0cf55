//! Destructuring, which is the same for declarations and assignments.

use oxc_ast::ast::*;
use oxc_span::GetSpan;

use super::Generator;
use super::expression::Naming;
use super::place::{ANYWHERE, Access, Place};
use crate::bytecode::SlotKind;
use crate::instruction::Instruction::*;
use crate::operand::{IterationMode, Reg};
use crate::text::Text;

/// Something that receives a value.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// A parameter or a lexical declaration, which is initialized.
    Declaration(&'a BindingPattern<'a>),
    /// A `var` declaration, which is assigned.
    Var(&'a BindingPattern<'a>),
    Assignment(&'a AssignmentTarget<'a>),
    Name(&'a IdentifierReference<'a>),
}

/// A target, and the value that it gets instead of undefined.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub target: Target<'a>,
    pub default: Option<&'a Expression<'a>>,
}

enum Key<'a> {
    Shorthand(&'a str),
    Written(&'a PropertyKey<'a>, bool),
}

/// One level of a target.
enum Shape<'g, 'a> {
    Place(Place<'g>),
    Array(Vec<Option<Element<'a>>>, Option<Target<'a>>),
    Object(Vec<(Key<'a>, Element<'a>)>, Option<Target<'a>>),
}

impl<'a> From<Target<'a>> for Element<'a> {
    fn from(target: Target<'a>) -> Self {
        Element { target, default: None }
    }
}

impl<'a> From<&'a AssignmentTargetMaybeDefault<'a>> for Element<'a> {
    fn from(element: &'a AssignmentTargetMaybeDefault<'a>) -> Self {
        match element {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) => {
                Element { target: Target::Assignment(&it.binding), default: Some(&it.init) }
            }
            target => Target::Assignment(target.to_assignment_target()).into(),
        }
    }
}

impl<'a> Target<'a> {
    pub fn of(declaration: &VariableDeclaration<'_>, pattern: &'a BindingPattern<'a>) -> Self {
        if declaration.kind.is_var() { Target::Var(pattern) } else { Target::Declaration(pattern) }
    }

    fn position(self) -> u32 {
        match self {
            Target::Declaration(pattern) | Target::Var(pattern) => pattern.span().start,
            Target::Assignment(target) => target.span().start,
            Target::Name(id) => id.span.start,
        }
    }
}

fn binding_shape<'g, 'a>(
    pattern: &'a BindingPattern<'a>,
    target: fn(&'a BindingPattern<'a>) -> Target<'a>,
) -> Shape<'g, 'a> {
    let element = |pattern: &'a BindingPattern<'a>| match pattern {
        BindingPattern::AssignmentPattern(it) => {
            Element { target: target(&it.left), default: Some(&it.right) }
        }
        _ => target(pattern).into(),
    };
    match pattern {
        BindingPattern::ArrayPattern(it) => Shape::Array(
            it.elements.iter().map(|it| it.as_ref().map(element)).collect(),
            it.rest.as_ref().map(|rest| target(&rest.argument)),
        ),
        BindingPattern::ObjectPattern(it) => Shape::Object(
            it.properties
                .iter()
                .map(|it| (Key::Written(&it.key, it.computed), element(&it.value)))
                .collect(),
            it.rest.as_ref().map(|rest| target(&rest.argument)),
        ),
        _ => unreachable!("names and defaults are not taken apart"),
    }
}

fn assignment_property<'a>(property: &'a AssignmentTargetProperty<'a>) -> (Key<'a>, Element<'a>) {
    match property {
        AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => (
            Key::Shorthand(it.binding.name.as_str()),
            Element { target: Target::Name(&it.binding), default: it.init.as_ref() },
        ),
        AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
            (Key::Written(&it.name, it.computed), (&it.binding).into())
        }
    }
}

impl<'g, 'a> Generator<'g, 'a> {
    /// Evaluates a target if it is a place, or else lists its parts.
    fn shape(&mut self, target: Target<'a>) -> Shape<'g, 'a> {
        use BindingPattern::BindingIdentifier;
        match target {
            Target::Declaration(BindingIdentifier(id)) => {
                Shape::Place(Place::Declaration(id.name.as_str()))
            }
            Target::Var(BindingIdentifier(id)) => {
                Shape::Place(self.variable_place(id.name.as_str(), id.span.start))
            }
            Target::Name(id) => Shape::Place(self.variable_place(id.name.as_str(), id.span.start)),
            Target::Declaration(pattern) => binding_shape(pattern, Target::Declaration),
            Target::Var(pattern) => binding_shape(pattern, Target::Var),
            Target::Assignment(AssignmentTarget::ArrayAssignmentTarget(it)) => Shape::Array(
                it.elements.iter().map(|it| it.as_ref().map(Element::from)).collect(),
                it.rest.as_ref().map(|rest| Target::Assignment(&rest.target)),
            ),
            Target::Assignment(AssignmentTarget::ObjectAssignmentTarget(it)) => Shape::Object(
                it.properties.iter().map(assignment_property).collect(),
                it.rest.as_ref().map(|rest| Target::Assignment(&rest.target)),
            ),
            Target::Assignment(simple) => Shape::Place(self.place(
                simple.to_simple_assignment_target(),
                ANYWHERE,
                Access::Once,
            )),
        }
    }

    /// Gives a declaration the value of its initializer.
    pub fn declare(&mut self, target: Target<'a>, value: &'a Expression<'a>) {
        self.nested(|this| {
            let shape = this.shape(target);
            this.value_for_shape(&shape, value);
            this.receive(shape, target.position());
        });
    }

    /// Gives an element the value that `load` leaves in the accumulator.
    pub fn assign(&mut self, element: Element<'a>, load: impl FnOnce(&mut Self)) {
        self.nested(|this| {
            let shape = this.shape(element.target);
            load(this);
            if let Some(default) = element.default {
                let is_present = this.code.label();
                this.code.jump(JumpUnlessUndefined, is_present);
                this.value_for_shape(&shape, default);
                this.code.bind(is_present);
            }
            this.receive(shape, element.target.position());
        });
    }

    fn value_for_shape(&mut self, shape: &Shape<'_, 'a>, value: &'a Expression<'a>) {
        match shape {
            Shape::Place(place) => self.value_for(place, value),
            _ => self.expression(value),
        }
    }

    fn receive(&mut self, shape: Shape<'_, 'a>, position: u32) {
        if !matches!(shape, Shape::Place(_)) {
            self.code.at(position);
        }
        match shape {
            Shape::Place(place) => self.store_place(&place),
            Shape::Array(elements, rest) => self.destructure_array(elements, rest),
            Shape::Object(properties, rest) => self.destructure_object(properties, rest),
        }
    }

    fn destructure_array(&mut self, elements: Vec<Option<Element<'a>>>, rest: Option<Target<'a>>) {
        let iteration = self.registers(2);
        self.emit(GetIterator(iteration, IterationMode::OPAQUE));
        self.closing_iterator(iteration, false, |this| {
            for element in elements {
                match element {
                    Some(element) => this.assign(element, |this| this.next_or_undefined(iteration)),
                    None => this.next_or_undefined(iteration),
                }
            }
            if let Some(rest) = rest {
                this.assign(rest.into(), |this| this.collect_remaining(iteration));
            }
        });
        self.close_iterator(iteration, false);
    }

    fn next_or_undefined(&mut self, iteration: Reg) {
        let slot = self.code.slot(SlotKind::LoadKeyed);
        let next = self.code.label();
        self.code.jump(|to| IteratorStep(iteration, slot, to), next);
        self.code.bind(next);
    }

    fn collect_remaining(&mut self, iteration: Reg) {
        self.emit(CreateArray(Reg::THIS, 0));
        let array = self.save();
        let (header, finished) = (self.code.label_here(), self.code.label());
        let slot = self.code.slot(SlotKind::LoadKeyed);
        self.code.jump(|to| IteratorStep(iteration, slot, to), finished);
        self.emit(Append(array));
        self.repeat(header);
        self.code.bind(finished);
        self.emit(Load(array));
    }

    fn destructure_object(
        &mut self,
        properties: Vec<(Key<'a>, Element<'a>)>,
        rest: Option<Target<'a>>,
    ) {
        let source = self.save();
        self.emit(CheckCoercible(source));
        let taken_count = if rest.is_some() { properties.len() as u32 } else { 0 };
        let taken = self.registers(taken_count);
        for (index, (key, element)) in properties.into_iter().enumerate() {
            self.nested(|this| {
                let key = match key {
                    Key::Shorthand(name) => Naming::Static(Text::from(name)),
                    Key::Written(key, is_computed) => this.evaluate_key(key, is_computed),
                };
                if rest.is_some() {
                    this.load_evaluated_key(&key);
                    this.emit(Store(taken.plus(index as u32)));
                }
                this.assign(element, |this| match key {
                    Naming::Static(name) if !name.may_be_index() => this.get_named(source, name),
                    key => {
                        this.load_evaluated_key(&key);
                        this.get_keyed(source);
                    }
                });
            });
        }
        if let Some(rest) = rest {
            self.assign(rest.into(), |this| {
                this.emit(CreateObject(0));
                let copy = this.save();
                this.emit(Load(source));
                this.emit(CopyProperties(copy, taken, taken_count));
                this.emit(Load(copy));
            });
        }
    }

    fn load_evaluated_key(&mut self, key: &Naming) {
        match key {
            Naming::Static(text) => self.emit_string(text.clone(), LoadConstant),
            Naming::Key(register) => self.emit(Load(*register)),
        }
    }
}
