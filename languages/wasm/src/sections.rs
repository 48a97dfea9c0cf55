//! Decodes and validates all of a module but its function bodies.

use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, Operator, Parser, Payload,
    TypeRef, ValidPayload, Validator, ValidatorResources,
};

use crate::{Error, ExternType, FuncType, GlobalType, Limits, TableType, ValType, features};

/// Something that a module needs from outside.
#[derive(Clone, Debug)]
pub struct Import {
    /// The module that it comes from.
    pub module: String,
    /// Its name there.
    pub name: String,
    /// What it must be.
    pub ty: ExternType,
}

impl Import {
    /// The error for a lack of this import.
    pub fn unknown(&self) -> Error {
        Error::UnknownImport { module: self.module.clone(), name: self.name.clone() }
    }
}

/// A constant expression.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Constant {
    /// A number, or zero for a null reference.
    Bits(u64),
    Global(u32),
    Function(u32),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Function {
    /// The canonical index of its type.
    pub(crate) ty: u32,
    /// Its place among the defined functions that can be referred to, if it is one of them.
    pub(crate) record: Option<u32>,
}

#[derive(Debug)]
pub(crate) struct Body {
    /// The index of its type, as the module gives it.
    pub(crate) ty: u32,
    pub(crate) range: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Global {
    pub(crate) ty: GlobalType,
    /// An imported global has none.
    pub(crate) initial: Option<Constant>,
}

#[derive(Debug)]
pub(crate) struct Elements {
    pub(crate) items: Vec<Constant>,
    /// The table and offset of an active segment.
    pub(crate) target: Option<(u32, Constant)>,
}

#[derive(Debug)]
pub(crate) struct Data {
    pub(crate) range: Range<usize>,
    /// The offset of an active segment.
    pub(crate) target: Option<Constant>,
}

/// A module's declarations. Each index space lists its imports first.
#[derive(Default)]
pub(crate) struct Sections {
    /// The distinct types. A place in this set is a canonical index.
    pub(crate) types: IndexSet<Arc<FuncType>>,
    /// The canonical index of each type.
    pub(crate) canonical: Vec<u32>,
    pub(crate) imports: Vec<Import>,
    pub(crate) functions: Vec<Function>,
    pub(crate) imported_functions: u32,
    /// How many functions have a record.
    pub(crate) records: u32,
    pub(crate) bodies: Vec<Body>,
    pub(crate) tables: Vec<TableType>,
    pub(crate) memory: Option<Limits>,
    pub(crate) globals: Vec<Global>,
    /// The canonical index of each tag's type.
    pub(crate) tags: Vec<u32>,
    pub(crate) exports: IndexMap<String, (ExternalKind, u32)>,
    pub(crate) start: Option<u32>,
    pub(crate) elements: Vec<Elements>,
    pub(crate) data: Vec<Data>,
    /// The id and place of each section that a body may depend on: all but code, data and custom.
    pub(crate) outline: Vec<(u8, Range<usize>)>,
    /// The place of the code section.
    pub(crate) code: Range<usize>,
    /// The place of each name section.
    pub(crate) names: Vec<Range<usize>>,
    /// What validating a body needs, if there is one.
    pub(crate) resources: Option<ValidatorResources>,
}

impl Sections {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        if Parser::is_component(bytes) {
            return Err(Error::Unsupported { feature: features::COMPONENTS, offset: 4 });
        }
        if !bytes.starts_with(b"\0asm") {
            let message = "it does not start with the magic bytes `\\0asm`".to_owned();
            return Err(Error::Invalid { message, offset: 0 });
        }
        let mut sections = Self::default();
        let mut validator = Validator::new_with_features(features::SUPPORTED);
        let mut parser = Parser::new(0);
        parser.set_features(features::SUPPORTED);
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            sections.outline.extend(outline_of(&payload));
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                sections.bodies.push(Body { ty: function.ty, range: place(body.range()) });
                sections.resources.get_or_insert(function.resources);
            } else {
                sections.read(payload)?;
            }
        }
        Ok(sections)
    }

    /// The type with this canonical index.
    #[inline]
    pub(crate) fn ty(&self, canonical: u32) -> &Arc<FuncType> {
        &self.types[canonical as usize]
    }

    fn read(&mut self, payload: Payload<'_>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                for ty in section.into_iter_err_on_gc_types() {
                    self.add_type(&ty?);
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let wasmparser::Import { module, name, ty } = import?;
                    let ty = self.declare(ty);
                    self.imports.push(Import { module: module.into(), name: name.into(), ty });
                }
                self.imported_functions = self.functions.len() as u32;
            }
            Payload::FunctionSection(section) => {
                for ty in section {
                    self.declare(TypeRef::Func(ty?));
                }
            }
            Payload::TableSection(section) => {
                for table in section {
                    self.declare(TypeRef::Table(table?.ty));
                }
            }
            Payload::MemorySection(section) => {
                for memory in section {
                    self.declare(TypeRef::Memory(memory?));
                }
            }
            Payload::TagSection(section) => {
                for tag in section {
                    self.declare(TypeRef::Tag(tag?));
                }
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    let wasmparser::Global { ty, init_expr } = global?;
                    let initial = Some(self.constant(&init_expr)?);
                    self.globals.push(Global { ty: global_type(ty), initial });
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let wasmparser::Export { name, kind, index } = export?;
                    if kind == ExternalKind::Func {
                        self.refer_to(index);
                    }
                    self.exports.insert(name.to_owned(), (kind, index));
                }
            }
            Payload::StartSection { func, .. } => {
                self.refer_to(func);
                self.start = Some(func);
            }
            Payload::ElementSection(section) => {
                section.into_iter().try_for_each(|segment| self.add_elements(segment?))?;
            }
            Payload::DataSection(section) => {
                section.into_iter().try_for_each(|segment| self.add_data(segment?))?;
            }
            Payload::CodeSectionStart { unchecked_range, .. } => self.code = place(unchecked_range),
            Payload::CustomSection(section) if section.name() == "name" => {
                let end = section.range().end as usize;
                self.names.push(end - section.data().len()..end);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_type(&mut self, ty: &wasmparser::FuncType) {
        let convert = |types: &[_]| types.iter().copied().map(ValType::of).collect();
        let ty = FuncType { params: convert(ty.params()), results: convert(ty.results()) };
        self.canonical.push(self.types.insert_full(ty.into()).0 as u32);
    }

    /// Adds an entry to the index space of its kind.
    fn declare(&mut self, ty: TypeRef) -> ExternType {
        match ty {
            TypeRef::Func(index) | TypeRef::FuncExact(index) => {
                let ty = self.canonical[index as usize];
                self.functions.push(Function { ty, record: None });
                ExternType::Func(self.ty(ty).clone())
            }
            TypeRef::Table(table) => {
                let element = ValType::of(table.element_type.into());
                let ty = TableType { element, limits: Limits::of(table.initial, table.maximum) };
                self.tables.push(ty);
                ExternType::Table(ty)
            }
            TypeRef::Memory(memory) => {
                ExternType::Memory(*self.memory.insert(Limits::of(memory.initial, memory.maximum)))
            }
            TypeRef::Global(ty) => {
                self.globals.push(Global { ty: global_type(ty), initial: None });
                ExternType::Global(global_type(ty))
            }
            TypeRef::Tag(tag) => {
                let ty = self.canonical[tag.func_type_idx as usize];
                self.tags.push(ty);
                ExternType::Tag(self.ty(ty).clone())
            }
        }
    }

    fn add_elements(&mut self, segment: wasmparser::Element<'_>) -> wasmparser::Result<()> {
        let mut items = match segment.items {
            ElementItems::Functions(items) => {
                items.into_iter().map(|index| Ok(self.refer_to(index?))).collect()
            }
            ElementItems::Expressions(_, items) => {
                let items = items.into_iter().map(|item| self.constant(&item?));
                items.collect::<wasmparser::Result<_>>()
            }
        }?;
        let target = match segment.kind {
            ElementKind::Active { table_index, offset_expr } => {
                Some((table_index.unwrap_or(0), self.constant(&offset_expr)?))
            }
            ElementKind::Passive => None,
            ElementKind::Declared => {
                items = Vec::new();
                None
            }
        };
        self.elements.push(Elements { items, target });
        Ok(())
    }

    fn add_data(&mut self, segment: wasmparser::Data<'_>) -> wasmparser::Result<()> {
        let target = match segment.kind {
            DataKind::Active { offset_expr, .. } => Some(self.constant(&offset_expr)?),
            DataKind::Passive => None,
        };
        let end = segment.range.end as usize;
        self.data.push(Data { range: end - segment.data.len()..end, target });
        Ok(())
    }

    fn constant(&mut self, expression: &ConstExpr<'_>) -> wasmparser::Result<Constant> {
        Ok(match expression.get_operators_reader().read()? {
            Operator::I32Const { value } => Constant::Bits((value as u32).into()),
            Operator::I64Const { value } => Constant::Bits(value as u64),
            Operator::F32Const { value } => Constant::Bits(value.bits().into()),
            Operator::F64Const { value } => Constant::Bits(value.bits()),
            Operator::RefNull { .. } => Constant::Bits(0),
            Operator::RefFunc { function_index } => self.refer_to(function_index),
            Operator::GlobalGet { global_index } => Constant::Global(global_index),
            _ => unreachable!("validation admits no other constant"),
        })
    }

    /// Gives a function a record. Code can only refer to those that some other section names.
    fn refer_to(&mut self, index: u32) -> Constant {
        let record = &mut self.functions[index as usize].record;
        if index >= self.imported_functions && record.is_none() {
            *record = Some(self.records);
            self.records += 1;
        }
        Constant::Function(index)
    }
}

fn place(range: Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn outline_of(payload: &Payload<'_>) -> Option<(u8, Range<usize>)> {
    match payload {
        Payload::CodeSectionStart { .. } | Payload::DataSection(_) | Payload::CustomSection(_) => {
            None
        }
        _ => payload.as_section().map(|(id, range)| (id, place(range))),
    }
}

fn global_type(ty: wasmparser::GlobalType) -> GlobalType {
    GlobalType { content: ValType::of(ty.content_type), mutable: ty.mutable }
}
