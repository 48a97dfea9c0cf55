//! The imports and exports of a module.

use oxc_ast::ast::*;
use rkyv::{Archive, Deserialize, Serialize};

use crate::function::Syntax;
use crate::scope::{Analysis, DEFAULT_EXPORT, Scope, ScopeKind, Storage, declared_names};
use crate::text::Text;

/// What linking a module needs. Its variables live in one context, which the runtime creates. The
/// slots of imported and exported bindings hold cells, which importers share with the exporter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct ModuleRecord {
    /// The specifiers of the modules that it needs, in order. A `request` is an index into this.
    pub requests: Vec<Text>,
    /// The imported bindings.
    pub imports: Vec<Import>,
    /// The named exports.
    pub exports: Vec<Export>,
    /// The requests of `export * from`.
    pub star_exports: Vec<usize>,
    /// The number of slots in its context.
    pub context_size: u32,
}

/// An imported binding.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Import {
    /// The module that it comes from.
    pub request: usize,
    /// The name of the export, or none for the namespace object.
    pub name: Option<Text>,
    /// The context slot that receives the cell.
    pub slot: u32,
}

/// A named export.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Export {
    /// The name that importers use.
    pub name: Text,
    /// What it stands for.
    pub target: ExportTarget,
}

/// Where an export comes from.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum ExportTarget {
    /// The cell in a slot of the module's own context.
    Local(u32),
    /// The export of a request, or without a name its namespace object.
    Foreign(usize, Option<Text>),
}

impl ModuleRecord {
    pub(crate) fn of(analysis: &Analysis, top_level: Syntax<'_>) -> Option<ModuleRecord> {
        let scope = &analysis.scopes[analysis.functions[0].scope];
        let (Syntax::Program(program), ScopeKind::Module) = (top_level, scope.kind) else {
            return None;
        };
        let mut record = ModuleRecord { context_size: scope.context_size, ..Default::default() };
        for statement in &program.body {
            record.add(statement, scope);
        }
        record.forward_exported_imports();
        Some(record)
    }

    fn add(&mut self, statement: &Statement<'_>, scope: &Scope) {
        let local = |name: &str| ExportTarget::Local(slot_of(scope, name));
        match statement {
            Statement::ImportDeclaration(import) => {
                let request = self.request(&import.source);
                for specifier in import.specifiers.iter().flatten() {
                    let name = match specifier {
                        ImportDeclarationSpecifier::ImportSpecifier(it) => {
                            Some(text_of(&it.imported))
                        }
                        ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {
                            Some("default".into())
                        }
                        ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
                    };
                    let slot = slot_of(scope, &specifier.local().name);
                    self.imports.push(Import { request, name, slot });
                }
            }
            Statement::ExportAllDeclaration(export) => {
                let request = self.request(&export.source);
                match &export.exported {
                    Some(name) => self.export(text_of(name), ExportTarget::Foreign(request, None)),
                    None => self.star_exports.push(request),
                }
            }
            Statement::ExportFromDeclaration(export) => {
                let request = self.request(&export.source);
                for specifier in &export.specifiers {
                    let target = ExportTarget::Foreign(request, Some(text_of(&specifier.local)));
                    self.export(text_of(&specifier.exported), target);
                }
            }
            Statement::ExportNamedDeclaration(export) => {
                for specifier in &export.specifiers {
                    self.export(text_of(&specifier.exported), local(&specifier.local.name()));
                }
            }
            Statement::ExportDeclaration(export) => {
                for name in declared_names(&export.declaration) {
                    self.export(name.into(), local(name));
                }
            }
            Statement::ExportDefaultDeclaration(export) => {
                self.export("default".into(), local(default_binding(export)));
            }
            _ => {}
        }
    }

    /// An export of an imported binding is an export of what it was imported from.
    fn forward_exported_imports(&mut self) {
        let by_slot: rustc_hash::FxHashMap<u32, &Import> =
            self.imports.iter().map(|import| (import.slot, import)).collect();
        for export in &mut self.exports {
            if let ExportTarget::Local(slot) = export.target
                && let Some(import) = by_slot.get(&slot)
            {
                export.target = ExportTarget::Foreign(import.request, import.name.clone());
            }
        }
    }

    fn request(&mut self, source: &StringLiteral<'_>) -> usize {
        self.requests.push(Text::from_literal(&source.value, source.lone_surrogates));
        self.requests.len() - 1
    }

    fn export(&mut self, name: Text, target: ExportTarget) {
        self.exports.push(Export { name, target });
    }
}

/// The variable that holds the default export.
pub(crate) fn default_binding<'a>(export: &ExportDefaultDeclaration<'a>) -> &'a str {
    let id = match &export.declaration {
        ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.id.as_ref(),
        ExportDefaultDeclarationKind::ClassDeclaration(class) => class.id.as_ref(),
        _ => None,
    };
    id.map_or(DEFAULT_EXPORT, |id| id.name.as_str())
}

fn text_of(name: &ModuleExportName<'_>) -> Text {
    name.name().as_str().into()
}

fn slot_of(scope: &Scope, name: &str) -> u32 {
    match scope.variables[name].storage {
        Storage::Cell(slot) => slot,
        other => unreachable!("an import or export is stored as {other:?}"),
    }
}
