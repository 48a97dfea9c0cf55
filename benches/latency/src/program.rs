//! The functions that both compilers get: statements on a few locals and an array.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

pub const LOCALS: u32 = 8;
/// The words of the array that a function gets.
pub const WORDS: u32 = 64;
/// How often each loop runs.
pub const TRIPS: i64 = 3;

/// Takes the array, and gives local 0. The locals start as the second argument.
pub type Code = unsafe extern "C" fn(*mut i64, i64) -> i64;

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Xor,
}

pub enum Statement {
    /// `to = to OPERATOR from + array[word]`
    Assign { to: u32, operator: Operator, from: u32, word: u32 },
    /// `array[word] = from`
    Store { word: u32, from: u32 },
    /// `if left < right { … }`
    If { left: u32, right: u32, body: Vec<Statement> },
    /// Counts in local [`LOCALS`]. Loops do not nest.
    Repeat(Vec<Statement>),
}

/// A function with about `operations` operations, not counting constants and phis.
pub fn generate(operations: u32) -> Vec<Statement> {
    let mut generator = Generator { random: SmallRng::seed_from_u64(1), left: operations };
    generator.statements(u32::MAX, 0)
}

struct Generator {
    random: SmallRng,
    left: u32,
}

impl Generator {
    fn statements(&mut self, count: u32, depth: u32) -> Vec<Statement> {
        (0..count).map_while(|_| (self.left > 0).then(|| self.statement(depth))).collect()
    }

    fn statement(&mut self, depth: u32) -> Statement {
        use Operator::{Add, Multiply, Subtract, Xor};
        let [to, from, word, kind] =
            [LOCALS, LOCALS, WORDS, 16].map(|limit| self.random.random_range(0..limit));
        self.left = self.left.saturating_sub(if let 3..7 = kind { 1 } else { 3 });
        match kind {
            0 if depth == 0 => Statement::Repeat(self.statements(8, depth + 1)),
            1 | 2 if depth < 2 => {
                Statement::If { left: to, right: from, body: self.statements(3, depth + 1) }
            }
            3..7 => Statement::Store { word, from },
            _ => {
                let operator = [Add, Subtract, Multiply, Xor][kind as usize % 4];
                Statement::Assign { to, operator, from, word }
            }
        }
    }
}
