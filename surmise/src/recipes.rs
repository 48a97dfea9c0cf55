//! Pairs symbols with what they stand for.

use std::collections::BTreeMap;

use surmise_ir::{Declarations, Symbol};

/// A VM's own descriptions of its symbols, such as "the class with this number".
///
/// ```
/// use surmise::Recipes;
/// use surmise::ir::Declarations;
///
/// let mut declarations = Declarations::default();
/// let classes = Recipes::declare(&mut declarations, (0..3).map(|n| (n, format!("class{n}"))));
/// let symbol = classes.symbol(2);
/// assert_eq!((declarations.symbol_name(symbol), classes.get(symbol)), ("class2", Some(2)));
/// ```
#[derive(Clone, Debug)]
pub struct Recipes<R> {
    symbols: BTreeMap<R, Symbol>,
    recipes: BTreeMap<Symbol, R>,
}

impl<R: Copy + Ord> Recipes<R> {
    /// Declares a symbol for each recipe.
    ///
    /// # Panics
    /// If two have the same name.
    pub fn declare(
        declarations: &mut Declarations,
        named: impl IntoIterator<Item = (R, String)>,
    ) -> Self {
        let declare = |(recipe, name)| (recipe, declarations.declare_symbol(name));
        let symbols: BTreeMap<_, _> = named.into_iter().map(declare).collect();
        let recipes: BTreeMap<_, _> = symbols.iter().map(|(&recipe, &it)| (it, recipe)).collect();
        assert_eq!(recipes.len(), symbols.len(), "each recipe has a name of its own");
        Self { symbols, recipes }
    }

    /// The symbol of `recipe`.
    ///
    /// # Panics
    /// If that was not declared.
    pub fn symbol(&self, recipe: R) -> Symbol {
        self.symbols[&recipe]
    }

    /// What `symbol` stands for, if it is one of these.
    pub fn get(&self, symbol: Symbol) -> Option<R> {
        self.recipes.get(&symbol).copied()
    }
}
