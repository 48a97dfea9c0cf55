use surmise::ir::{Convention, Declarations, Op, Signature, Type};
use surmise::{Compiler, Error, Options};

fn main() -> Result<(), Error> {
    let mut declarations = Declarations::default();
    let signature = Signature::new(Convention::C, &[Type::I32], &[Type::I32]);
    let id = declarations.declare_signature(signature.clone())?;
    let symbol = declarations.declare_symbol("square");
    let compiler = Compiler::new(Options::default());
    let mut session = compiler.session();
    let unit = session.build(&declarations, symbol, id, 0, |builder| {
        let x = builder.param(0);
        let square = builder.binary(Op::Mul, x, x);
        builder.return_(&[square]);
        Ok::<_, Error>(())
    })?;
    let image = compiler.link(&declarations, vec![unit.optimize()?.compile()?], |_| None)?;
    // SAFETY: the function has this signature.
    let results =
        unsafe { compiler.entry(&signature, 0)?.call(image.address(symbol).unwrap(), &[12]) };
    println!("{}", results.unwrap()[0]);
    Ok(())
}
