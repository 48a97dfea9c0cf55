//! Reads classes, interfaces and the heads of methods, so that a body may name any of them.

use super::{Member, Parsed, Parser};
use crate::bytecode::{
    ClassCode, ClassId, Field, Kind, MethodCode, MethodId, PARAM_LIMIT, Selector, SelectorId,
};

/// The most classes, and the most names of members. A loaded class has an entry for each.
const NAME_LIMIT: usize = 1024;

impl<'a> Parser<'a> {
    pub(super) fn declarations(&mut self) -> Parsed {
        // These names have a space, so that no class of the program's has one of them.
        let closures = (0..PARAM_LIMIT).map(|count| (format!("a closure/{count}"), Kind::Closure));
        let builtin = [("an array".into(), Kind::Array), ("a string".into(), Kind::String)];
        for (name, kind) in builtin.into_iter().chain(closures) {
            self.program.classes.push(ClassCode { name, kind, ..ClassCode::default() });
        }
        loop {
            match self.advance().text {
                "class" => self.class()?,
                "interface" => self.interface()?,
                "fn" => {
                    let name = self.name()?;
                    self.require(!self.functions.contains_key(name), "this is declared twice")?;
                    let method = self.method(name.into(), None)?;
                    self.functions.insert(name, method);
                    self.skip_block()?;
                }
                "" => break,
                _ => return Err(self.expected("`class`, `interface` or `fn`")),
            }
        }
        let main = self.functions.get("main").filter(|&&id| self.program.method(id).params == 1);
        self.program.main = *main.ok_or_else(|| self.error("there is no `fn main(size)`"))?;
        Ok(())
    }

    fn new_class(&mut self) -> Parsed<(String, ClassId)> {
        let (name, id) = (self.name()?, self.program.classes.len() as ClassId);
        self.require(self.classes.len() < NAME_LIMIT, "too many classes")?;
        self.require(!self.classes.contains_key(name), "this is declared twice")?;
        Ok((name.into(), id))
    }

    fn add_class(&mut self, name: &'a str, class: ClassCode) {
        self.classes.insert(name, self.program.classes.len() as ClassId);
        self.program.classes.push(class);
    }

    fn interface(&mut self) -> Parsed {
        let (key, (name, id)) = (self.peek().text, self.new_class()?);
        let mut interface = ClassCode { name, kind: Kind::Interface, ..ClassCode::default() };
        self.expect("{")?;
        while !self.eat("}") {
            self.expect("fn")?;
            let (name, params) = (self.name()?, self.parameters()?.len() as u32 + 1);
            self.add_selector(name, id, &mut interface, params)?;
            self.expect(";")?;
        }
        self.add_class(key, interface);
        Ok(())
    }

    fn class(&mut self) -> Parsed {
        let (key, (name, id)) = (self.peek().text, self.new_class()?);
        let mut class = ClassCode { name, ..ClassCode::default() };
        if self.eat("extends") {
            let parent = self.class_name()?;
            self.require(self.program.class(parent).kind == Kind::Instance, "this is no class")?;
            let inherited = self.program.class(parent).clone();
            class = ClassCode { name: class.name, superclass: Some(parent), ..inherited };
            (class.has_subclass, self.program.classes[parent as usize].has_subclass) =
                (false, true);
        }
        let mut separator = "implements";
        while self.eat(std::mem::replace(&mut separator, ",")) {
            let interface = self.class_name()?;
            let kind = self.program.class(interface).kind;
            self.require(kind == Kind::Interface, "this is no interface")?;
            class.interfaces.push(interface);
        }
        self.expect("{")?;
        while !self.eat("}") {
            if self.eat("var") {
                for name in self.list(";", Self::name)? {
                    self.add_member(name, Member::Field(Field { owner: id, index: class.fields }))?;
                    class.fields += 1;
                }
            } else {
                self.class_method(id, &mut class)?;
            }
        }
        let mut promised = class.interfaces.iter().flat_map(|&id| &self.program.class(id).slots);
        let is_complete = promised.all(|selector| class.methods.contains_key(selector));
        self.require(is_complete, "the class lacks a method of one of its interfaces")?;
        self.add_class(key, class);
        Ok(())
    }

    fn class_method(&mut self, id: ClassId, class: &mut ClassCode) -> Parsed {
        self.expect("fn")?;
        let name = self.name()?;
        let method = self.method(format!("{}.{name}", class.name), Some(id))?;
        let params = self.program.method(method).params;
        let replaced = if name == "init" {
            class.init.replace(method)
        } else {
            let is_inherited = |&selector: &SelectorId| {
                let owner = self.program.selector(selector).owner;
                class.slots.contains(&selector) || class.interfaces.contains(&owner)
            };
            let selector = match self.members.get(name) {
                Some(&Member::Method(selector)) if is_inherited(&selector) => selector,
                _ => self.add_selector(name, id, class, params)?,
            };
            let fits = self.program.selector(selector).params == params;
            self.require(fits, "the inherited method has another number of parameters")?;
            self.program.methods[method as usize].selector = Some(selector);
            class.methods.insert(selector, method)
        };
        let is_new = replaced.is_none_or(|old| self.program.method(old).receiver != Some(id));
        self.require(is_new, "this is declared twice")?;
        self.skip_block()
    }

    fn method(&mut self, name: String, receiver: Option<ClassId>) -> Parsed<MethodId> {
        self.starts.push(self.next);
        let params = self.parameters()?.len() as u32 + u32::from(receiver.is_some());
        self.program.methods.push(MethodCode { name, receiver, params, ..MethodCode::default() });
        Ok(self.program.methods.len() as MethodId - 1)
    }

    fn add_selector(
        &mut self,
        name: &'a str,
        owner: ClassId,
        class: &mut ClassCode,
        params: u32,
    ) -> Parsed<SelectorId> {
        let selector = self.program.selectors.len() as SelectorId;
        self.add_member(name, Member::Method(selector))?;
        self.program.selectors.push(Selector { owner, slot: class.slots.len() as u32, params });
        class.slots.push(selector);
        Ok(selector)
    }

    fn add_member(&mut self, name: &'a str, member: Member) -> Parsed {
        self.require(self.members.len() < NAME_LIMIT, "too many names of members")?;
        match self.members.insert(name, member) {
            None => Ok(()),
            Some(_) => Err(self.error(format!("the member `{name}` is introduced twice"))),
        }
    }
}
