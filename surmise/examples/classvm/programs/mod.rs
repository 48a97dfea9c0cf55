//! The bundled programs.

pub struct Bundled {
    pub name: &'static str,
    pub source: &'static str,
    /// The argument of `main`, for which the interpreter takes about a second.
    pub size: i32,
}

macro_rules! bundle {
    ($($name:literal: $size:literal,)*) => {
        &[$(Bundled { name: $name, source: include_str!(concat!($name, ".cvm")), size: $size }),*]
    };
}

pub const ALL: &[Bundled] = bundle! {
    "shapes": 8000,
    "trees": 600,
    "nbody": 50000,
    "pipeline": 4000,
    "sorting": 200000,
    "exceptions": 3000,
    "subclass": 6000,
    "evaluator": 60000,
};
