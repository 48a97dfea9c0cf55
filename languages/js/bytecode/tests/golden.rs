//! Pairs each snippet in `golden/` with its bytecode, frame size, constants and slots.
//!
//! With `UPDATE_GOLDEN=1`, the tests rewrite the expected files instead.

use std::fs;
use std::path::Path;

use surmise_js_bytecode::{FunctionId, Goal, Source, SyntaxError, Unit};

fn parse(text: impl Into<String>) -> Result<Unit, SyntaxError> {
    Unit::parse(Source::new("test.js", text), Goal::Script)
}

#[test]
fn snippets_have_their_bytecode() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "js")) {
        let actual = parse(fs::read_to_string(&path).unwrap()).unwrap().to_string();
        let expected = path.with_extension("txt");
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            fs::write(&expected, &actual).unwrap();
        }
        assert_eq!(actual, fs::read_to_string(expected).unwrap(), "{}", path.display());
    }
}

#[test]
fn a_function_that_is_parsed_again_has_the_same_bytecode() {
    let odd = "async function* f(a = 1) { class A extends (await a) { #x = yield_; [yield a] = 1;
        static m() { return () => super.m(new.target, this.#x) } get g() { return `${a}` } } }
        ({ a() {}, *b() { yield 1 }, async c() { await 1 } }, x => x, async () => await t`a`)";
    for source in [odd, include_str!("golden/classes.js"), include_str!("golden/control.js")] {
        let whole = parse(source).unwrap();
        for id in (0..whole.function_count()).map(FunctionId) {
            let shed = parse(source).unwrap();
            shed.generate(FunctionId::TOP_LEVEL);
            shed.shed_tree();
            assert_eq!(shed.memory_size(), source.len());
            assert_eq!(format!("{:?}", shed.generate(id)), format!("{:?}", whole.generate(id)));
        }
    }
}

#[test]
fn operands_widen_once_they_outgrow_a_byte() {
    let source: String = (0..257).map(|index| format!("{index}.5;")).collect();
    let listing = parse(source).unwrap().generate(FunctionId::TOP_LEVEL).to_string();
    assert!(listing.contains("  LoadConstant k255\n"));
    assert!(listing.contains("  Wide LoadConstant k256\n"));
}

#[test]
fn a_syntax_error_shows_its_line() {
    let error = parse("\u{feff}let a;\r\nlet é = ;").unwrap_err().to_string();
    assert!(error.ends_with("at test.js:2:9\n    let é = ;\n            ^"), "{error}");
}

#[test]
fn lines_without_semicolons_do_not_nest() {
    parse("if (a) b; else c--\n".repeat(20_000)).unwrap();
}

#[test]
fn deep_nesting_of_each_kind_is_refused() {
    for opening in ["[", "(", "{", "!", "a=", "a?b:", "a+", "if(a)", "x=>", "new ", "`${", "a:"] {
        let error = parse(opening.repeat(60_000) + "a").unwrap_err();
        assert!(error.message.contains("nested too deeply"), "{opening}: {error}");
    }
}
