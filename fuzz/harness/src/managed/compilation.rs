//! What the compiler is told about a case: feedback, which may be wrong, and callees in every form.

use std::cell::OnceCell;

use surmise::ir::{Access, Builder, BuilderMemory, Function, Symbol, Type, Verbatim};
use surmise::vm::{Callee, Description, Feedback, OnlyMethod, Pattern, Seen, Slot, Term, Vm};
use surmise::{Error, Session, Unit};
use surmise_test_vm::CLASSES;

use super::bytecode::{Action, Method, Place, Reg};
use super::profile::Profile;
use super::setting::{Declared, Setting};
use super::translate::translate;

/// One piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub(super) method: usize,
    /// The loop at which it is entered.
    pub(super) header: Option<u32>,
    /// Whether it is compiled after an `Invalidate`.
    pub(super) is_changed: bool,
}

pub(super) struct Compilation<'a> {
    pub(super) setting: &'a Setting<'a>,
    pub(super) profile: &'a Profile,
    pub(super) is_changed: bool,
    version: Version,
    /// The methods that the inliner gets as IR.
    bodies: Vec<OnceCell<Function>>,
}

impl<'a> Compilation<'a> {
    pub(super) fn new(setting: &'a Setting<'a>, profile: &'a Profile, version: Version) -> Self {
        let bodies = vec![OnceCell::new(); setting.methods.len()];
        Self { setting, profile, is_changed: version.is_changed, version, bodies }
    }

    pub(super) fn unit<'s, 'c>(
        &'s self,
        session: &'s mut Session<'c>,
    ) -> Result<Unit<'s, 'c>, Error> {
        let (setting, Version { method, header, .. }) = (self.setting, self.version);
        let Declared { symbol, signature, in_loop, .. } = setting.methods[method];
        let (declarations, locals) =
            (&setting.program.module.declarations, setting.bytecode.locals);
        let signature = if header.is_some() { in_loop } else { signature };
        let unit = session.build(declarations, symbol, signature, locals, |builder| {
            translate(self, method, header, builder);
            Ok::<_, Error>(())
        })?;
        Ok(unit.with_vm(self))
    }

    /// The IR of `method`, with no node folded or shared.
    fn verbatim(&self, method: usize) -> Function {
        let (setting, Declared { symbol, signature, .. }) =
            (self.setting, &self.setting.methods[method]);
        let (declarations, locals) =
            (&setting.program.module.declarations, setting.bytecode.locals);
        let (mut function, mut memory, mut simplifier) =
            (Function::new(*symbol, *signature), BuilderMemory::default(), Verbatim);
        let mut builder =
            Builder::new(&mut function, declarations, locals, &mut memory, &mut simplifier);
        translate(self, method, None, &mut builder);
        builder.finish().unwrap();
        function
    }

    fn pattern(&self, Method { shape, code, .. }: &Method) -> Option<Pattern> {
        let place = |reg| shape.params.iter().position(|&param| param == reg);
        let argument = |reg| place(reg).map(|it| it as u32 + u32::from(shape.spread > 0));
        let field =
            |reg: Reg| Access::new(self.setting.heap(reg.ty()), Place::Field.offset(reg.ty()));
        let (mut pattern, mut loaded) = (Pattern::default(), None);
        for instruction in code {
            match instruction.action {
                Action::Store(object, value, Place::Field) if loaded.is_none() => {
                    let term = Term::Argument(argument(value)?);
                    pattern.stores.push((argument(object)?, field(value), term));
                }
                Action::Load(to, object, Place::Field)
                    if loaded.is_none() && !to.ty().is_traced() =>
                {
                    loaded = Some((to, Term::Field(argument(object)?, to.ty(), field(to))));
                }
                Action::Return(ref results) if results.len() <= 1 => {
                    let Some(&result) = results.first() else { return Some(pattern) };
                    pattern.result = Some(match (loaded, argument(result)) {
                        (Some((to, term)), _) if to == result => term,
                        (_, Some(index)) => Term::Argument(index),
                        _ if result.ty() == Type::Ref => return None,
                        _ if result.ty() == Type::Tagged => Term::Boxed(Type::I32, result.0.into()),
                        _ => Term::Constant(result.ty(), result.initial()),
                    });
                    return Some(pattern);
                }
                _ => return None,
            }
        }
        None
    }
}

impl Vm for Compilation<'_> {
    fn description(&self) -> &Description {
        self.setting.program.description()
    }

    fn are_distinct(&self, a: Symbol, b: Symbol) -> bool {
        self.setting.program.are_distinct(a, b)
    }

    fn is_subclass(&self, class: Symbol, target: Symbol) -> Option<bool> {
        self.setting.program.is_subclass(class, target)
    }

    fn method(&self, class: Symbol, slot: Slot) -> Option<Symbol> {
        self.setting.program.method(class, slot)
    }

    fn only_method(&self, class: Symbol, slot: Slot) -> Option<OnlyMethod> {
        self.setting.program.only_method(class, slot)
    }

    fn virtual_slot(&self, class: Symbol, slot: Slot) -> Option<u32> {
        self.setting.program.virtual_slot(class, slot)
    }

    fn feedback(&self, function: Symbol, position: u32) -> Feedback {
        let (setting, method) = (self.setting, self.setting.place_of(function));
        let site = &self.profile[method][position as usize];
        let style =
            usize::from(setting.bytecode.methods[method].code[position as usize].style >> 3);
        let (kind, mut counts): (_, Vec<_>) = if site.classes.is_empty() || style % 4 == 1 {
            (
                Seen::Methods,
                site.methods.iter().map(|(&it, &n)| (setting.methods[it].symbol, n)).collect(),
            )
        } else {
            (Seen::Classes, site.classes.iter().map(|(&it, &n)| (setting.class(it), n)).collect())
        };
        if setting.is_reckless && style % 4 == 2 {
            counts.pop();
        }
        if kind == Seen::Classes && style % 2 == 0 {
            let unseen = (0..style / 6).map(|n| (style + 3 * n) % CLASSES.len());
            let unseen = unseen.filter(|it| !site.classes.contains_key(it));
            counts.extend(unseen.map(|it| (setting.class(it), it as u32 % 4)));
        }
        Feedback { kind, counts, is_partial: style % 8 == 7 }
    }

    fn callee(&self, symbol: Symbol) -> Callee<'_> {
        let place = self.setting.place_of(symbol);
        let method = &self.setting.bytecode.methods[place];
        match method.style % 8 {
            7 => Callee::Refused("it is opaque"),
            5 | 6 => Callee::Ir(self.bodies[place].get_or_init(|| self.verbatim(place))),
            _ if let Some(pattern) = self.pattern(method) => Callee::Pattern(pattern),
            _ => Callee::Built { locals: self.setting.bytecode.locals },
        }
    }

    fn build(&self, method: Symbol, builder: &mut Builder<'_>) {
        translate(self, self.setting.place_of(method), None, builder);
    }

    fn can_recompile(&self) -> bool {
        self.setting.program.can_recompile && self.version.header.is_none()
    }
}
