//! Races Surmise against `cranelift-jit`, from the builder to callable code.

mod program;
mod with_cranelift;
mod with_surmise;

use cpu_time::ThreadTime;
use surmise::{Compiler, Options};

use program::{Code, Statement, WORDS};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZES: [u32; 5] = [10, 100, 1000, 10_000, 100_000];
const ROUNDS: u32 = 7;
/// A round compiles a function often enough to come to this many operations.
const ROUND_OPERATIONS: u32 = 20_000;

/// A compiler that keeps its memory from function to function.
trait Jit {
    /// Gives the address of [`Code`].
    fn compile(&mut self, program: &[Statement]) -> Result<usize>;
}

fn microseconds(jit: &mut dyn Jit, program: &[Statement], times: u32) -> Result<f64> {
    let start = ThreadTime::now();
    (0..times).try_for_each(|_| jit.compile(program).map(drop))?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(times))
}

/// The result of the program's code, and the array afterwards.
fn outcome(jit: &mut dyn Jit, program: &[Statement]) -> Result<(i64, Vec<i64>)> {
    let mut array: Vec<_> = (1..=i64::from(WORDS)).collect();
    // SAFETY: both sides build functions of this type, which stay within the array.
    let result = unsafe {
        std::mem::transmute::<usize, Code>(jit.compile(program)?)(array.as_mut_ptr(), 12345)
    };
    Ok((result, array))
}

fn main() -> Result<()> {
    let compiler = Compiler::new(Options::default());
    let mut surmise = with_surmise::Surmise::new(&compiler)?;
    let mut cranelift = with_cranelift::Cranelift::new()?;
    println!("| Operations | Surmise, µs | Cranelift, µs | Ratio |\n|---:|---:|---:|---:|");
    for size in SIZES {
        let (program, times) = (program::generate(size), ROUND_OPERATIONS.div_ceil(size));
        assert_eq!(outcome(&mut surmise, &program)?, outcome(&mut cranelift, &program)?);
        let (mut ours, mut theirs) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..ROUNDS {
            ours = ours.min(microseconds(&mut surmise, &program, times)?);
            theirs = theirs.min(microseconds(&mut cranelift, &program, times)?);
        }
        println!("| {size} | {ours:.1} | {theirs:.1} | {:.2} |", ours / theirs);
    }
    Ok(())
}
