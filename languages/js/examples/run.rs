//! Runs a script or a module: a small host of the engine.
//!
//! ```sh
//! cargo run -p surmise-js --example run -- FILE
//! ```

use std::process::ExitCode;

use surmise_js::{Engine, FileLoader};

fn run() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).ok_or("usage: run FILE")?;
    let source = std::fs::read_to_string(&file)?;
    let mut engine = Engine::new();
    engine.add_console(std::io::stdout(), std::io::stderr());
    engine.set_module_loader(FileLoader);
    if file.ends_with(".mjs") {
        engine.eval_module(&file, source)?
    } else {
        engine.eval(&file, source)?
    };
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
