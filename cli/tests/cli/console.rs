//! What `console.log` writes.

use crate::Folder;

#[test]
fn values_and_format_specifiers_are_shown_as_people_expect() {
    let cases = [
        ("'a', ['b', `'c'`, '\"d\"'], -0, 1n", r#"a [ 'b', "'c'", '"d"' ] -0 1n"#),
        (
            "[1, , , 4, ,], new Array(3)",
            "[ 1, <2 empty items>, 4, <1 empty item> ] [ <3 empty items> ]",
        ),
        ("new Map([[1, 2]]), new Uint8Array(2)", "Map(1) { 1 => 2 } Uint8Array(2) [ 0, 0 ]"),
        (
            "function f() {}, () => {}, Object('s')",
            "[Function: f] [Function (anonymous)] [String: 's']",
        ),
        ("'%s has %d, %i%% of %o', 'x', '1.5', 2.5, ['y'], 7", "x has 1.5, 2% of [ 'y' ] 7"),
        ("'%c%z %s %s', 'color: red', 1", "%z 1 %s"),
        ("'100%% %s'", "100%% %s"),
    ];
    let script = cases.map(|(arguments, _)| format!("console.log({arguments});")).concat();
    let shown = Folder::with("A.JS", script).succeeds("run A.JS");
    assert_eq!(shown.lines().collect::<Vec<_>>(), cases.map(|(_, expected)| expected));
}
