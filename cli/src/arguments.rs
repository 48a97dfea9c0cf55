//! The command line.

use std::convert::Infallible;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use surmise::cache::Store;
use surmise::{Options, Target};

/// Compiles and runs JavaScript (.js, .mjs), WebAssembly (.wasm, .wat) and Surmise's IR (.sir, .sira).
#[derive(Parser)]
#[command(name = "surmise", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run JavaScript, a WASI command, or the `main` function of IR
    Run(Run),
    /// Write a program's machine code or optimized IR
    Compile(Compile),
    /// Run WebAssembly test scripts, and count their assertions
    Wast(Wast),
    /// Inspect or empty the cache of compiled code
    Cache(Cache),
    /// Write a script that completes this command in a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Run {
    /// How to execute the program
    #[arg(long, value_enum, default_value_t = Tier::Auto)]
    pub tier: Tier,
    /// Let the program use a folder, optionally under another name
    #[arg(long = "dir", value_name = "HOST[::GUEST]", value_parser = Mount::parse)]
    pub mounts: Vec<Mount>,
    /// Stop with status 1 after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = crate::timeout::parse_seconds)]
    pub timeout: Option<Duration>,
    /// Describe each compilation, inlining decision and deoptimization of JavaScript
    #[arg(long)]
    pub trace: bool,
    /// Test the JavaScript VM in a way that must change no result
    #[arg(long, value_enum)]
    pub stress: Option<Stress>,
    /// Tell a profiler or a debugger about the compiled code
    #[arg(long = "tool", value_enum, value_name = "TOOL")]
    pub tools: Vec<Tool>,
    #[command(flatten)]
    pub compiling: Compiling,
    /// The program, then its own arguments
    #[arg(value_name = "FILE [ARG]", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Tier {
    /// As suits the language: JavaScript is optimized once it is hot, and all else before it runs
    Auto,
    /// Interpret only (JavaScript and IR)
    Interp,
    /// Optimize as early as possible
    Eager,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Stress {
    /// Make guards fail that would hold
    Guards,
    /// Invalidate compiled code while it runs
    Invalidation,
    /// Collect garbage at every safepoint
    Collection,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Tool {
    /// Write /tmp/perf-PID.map, for `perf report`
    PerfMap,
    /// Write jit-PID.dump in the current folder, for `perf inject --jit`
    Jitdump,
    /// Give gdb the names and frames of functions
    Gdb,
}

/// A folder that the program may use.
#[derive(Clone)]
pub struct Mount {
    pub host: PathBuf,
    pub guest: String,
}

impl Mount {
    fn parse(text: &str) -> Result<Self, Infallible> {
        let (host, guest) = text.split_once("::").unwrap_or((text, text));
        Ok(Self { host: host.into(), guest: guest.into() })
    }
}

#[derive(Args)]
pub struct Compile {
    /// The machine to compile for [default: this one]
    #[arg(long, value_parser = target_parser())]
    pub target: Option<Target>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Obj)]
    pub emit: Emit,
    /// Where to write it, or - for standard output [default: NAME.o for obj, NAME.sira for archive, NAME.html for html, else -]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Show only the functions whose names hold this text (asm, ir and html)
    #[arg(long, value_name = "TEXT")]
    pub only: Option<String>,
    #[command(flatten)]
    pub compiling: Compiling,
    /// The program
    pub file: PathBuf,
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    let named = |name: String| Target::ALL.iter().copied().find(|target| target.name() == name);
    PossibleValuesParser::new(Target::ALL.iter().map(|target| target.name()))
        .try_map(move |name| named(name).ok_or("no such target"))
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// A relocatable ELF object
    Obj,
    /// An annotated disassembly
    Asm,
    /// The optimized IR, as text
    Ir,
    /// The optimized IR, as an archive
    Archive,
    /// A page with the IR after each pass, the graph, live ranges and the code
    Html,
    /// The bytecode of JavaScript, as text
    Bytecode,
}

#[derive(Args)]
pub struct Wast {
    /// Check the IR after each pass, and the register allocation
    #[arg(long)]
    pub verify: bool,
    /// The scripts
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Cache {
    /// What to do
    #[arg(value_enum)]
    pub action: CacheAction,
    #[command(flatten)]
    pub location: CacheLocation,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CacheAction {
    /// Show where the cache is, and how much it holds
    Stats,
    /// Check every entry
    Verify,
    /// Remove what Surmise wrote
    Clear,
}

#[derive(Args)]
pub struct CacheLocation {
    /// Where the cache is [default: surmise in the user's cache folder]
    #[arg(long = "cache-dir", value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// The most that the cache keeps, in MiB
    #[arg(long = "cache-limit", value_name = "MIB", default_value_t = Store::DEFAULT_LIMIT >> 20)]
    pub limit: u64,
}

#[derive(Args)]
pub struct Compiling {
    /// The most threads to compile on [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub cache: CacheLocation,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
    /// Check the IR after each pass, and the register allocation
    #[arg(long)]
    verify: bool,
    /// End standard error with a line of JSON about the compilation
    #[arg(long)]
    pub stats: bool,
    /// Write the time of each pass to standard error
    #[arg(long)]
    pub time_passes: bool,
}

/// Ends the process as a mistake in the arguments does.
pub fn refuse(message: &str) -> ! {
    Arguments::command().error(ErrorKind::ArgumentConflict, message).exit()
}

impl Compiling {
    pub fn options(&self) -> Options {
        let defaults = Options::default();
        let jobs = self.jobs.unwrap_or(defaults.jobs);
        Options {
            jobs,
            verify: self.verify,
            time_phases: self.stats || self.time_passes,
            ..defaults
        }
    }
}
