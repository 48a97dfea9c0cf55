//! Writes a program whose types, shapes and prototypes change while its functions are hot.
//!
//! Each statement has a line of its own, so that a finding shrinks by losing lines. A function calls
//! only earlier ones, and every loop burns fuel.

use arbitrary::Unstructured;

const ROUNDS: u32 = 60;

/// The kinds of value, as the prelude's pools name them. Each function has a variable of each.
const KINDS: [char; 6] = ['i', 'd', 's', 'o', 'v', 'x'];

/// In a template, `$` and a kind stands for an expression, `@` and a kind for a variable, `%k` for a
/// property, `%e` for an index, `%f` for a function, `%a` for arguments and `%b` for a block.
const INTEGERS: &[&str] = &[
    "($i + $i)", "($i - $i)", "($i * $i)", "($i % $i)", "($i / $i)", "($i & $i)", "($d | 0)", "($i ^ $x)",
    "($i << $i)", "($i >> 2)", "($i >>> $i)", "($i >>> 0)", "(~$d)", "(- $i)", "(@i++)", "(--@i)",
    "((($i << 5) - $i + $i) | 0)", "($c & $c)", "$s.length", "$v.length", "$s.charCodeAt(%e)", "$v[%e]",
    "Math.abs($i)", "Math.floor($d)", "Math.round($d)", "Math.ceil($d)", "Math.trunc($d)", "Math.max($i, $i)",
    "Math.min($i, $i)", "Math.imul($i, $d)", "Math.clz32($i)", "$o.a", "g0", "fixed", "($c ? $i : $i)",
    "(($i & 7) ** 2)", "(+$c)", "round",
];
const DOUBLES: &[&str] = &[
    "($d + $i)", "($d - $d)", "($d * $d)", "($i / $d)", "($d % $i)", "(- $d)", "(@d++)", "Math.sqrt($d)",
    "Math.abs($d)", "Math.max($d, $i)", "Math.min($d, $d)", "Math.fround($d)", "Math.sin($d)", "Math.pow($d, 2)",
    "g1", "$v[%e]", "($c ? $i : $d)", "(+$x)", "($x * 2)",
];
const STRINGS: &[&str] = &[
    "cut($s + $s)", "cut($s + $i)", "cut($d + $s)", "cut(`${$s}${$i}`)", "$s.charAt(%e)", "$s[%e]", "(typeof $x)",
    "String.fromCharCode($i)", "$s.slice(1)", "g2",
];
const OBJECTS: &[&str] = &[
    "new Point($i, $x)", "new Derived($i, $d)", "new Bare($i)", "new Other($i)", "new Forward(%a)",
    "({ a: $i, b: $x })", "({ b: $d, a: $i, m: %f })", "({})", "new (round & 4 ? Point : Base)($i)",
    "({ ...$o, c: $i })", "({ get a() { return $i; } })", "table", "($c ? $o : $o)",
];
const VECTORS: &[&str] = &["[$i, $i, $i]", "[$d, $i]", "[$x, , $i]", "[]", "[...count($i), $i]", "arguments", "rest", "new Array(4)"];
const ANYTHING: &[&str] = &[
    "$i", "$d", "$s", "$o", "$v", "$c", "$o.%k", "$o.%k", "$o?.%k", "$o[$s]", "$v[%e]", "$v.pop()", "$o.m($i)",
    "%f(%a)", "%f(%a)", "%f.call($o, $i, $d)", "%f.apply($o, arguments)", "%f(...rest)", "($x ?? $i)",
    "($x || $x)", "($x && $x)", "this?.a", "arguments[%e]", "arguments.length", "(() => $x)()",
    "(n => @i += n)($i)", "[$i, $d].map(n => n + @i)[1]", "count($i).next().value", "eval('i')", "null",
    "undefined", "new.target",
];
const CONDITIONS: &[&str] = &[
    "($i < $i)", "($d <= $i)", "($i > $d)", "($i >= $x)", "($i === $i)", "($x === $x)", "($x !== $o)", "($x == $x)",
    "($i != $d)", "($s === $s)", "($s < $s)", "($o === $o)", "($x == null)", "($x === null)", "(!$x)", "(!!$s)",
    "($o instanceof Base)", "($s in $o)", "Array.isArray($x)", "$o.hasOwnProperty($s)", "(typeof $x == 'object')",
    "(typeof $x === 'function')", "(typeof $x == 'number')", "(round > 40)", "($c && $c)",
];
const STATEMENTS: &[&str] = &[
    "@i = $i;", "@i += $i;", "@d = $d;", "@s = $s;", "@o = $o;", "@v = $v;", "@x = $x;", "see($x);", "see($i);",
    "see($d);", "$o.%k = $x;", "$o.a = $i;", "$o.b += 1;", "$o[$s + 1] = $i;", "$v[%e] = $i;", "$v[%e] = $d;",
    "$v[%e] = $x;", "if (@v.length < 12) @v.push($x);", "g0 = $i;", "g1 = $d;", "if ($c) return $x;",
    "if ($c && $c) throw $x;", "[@i, @x = 1] = $v;", "({ a: @i, b: @x } = $o);",
];
const COMPOUNDS: &[&str] = &[
    "if ($c) %b", "if ($x) %b else %b", "if ($i) %b", "for (let n = 0; n < 4 && fuel-- > 0; n++) %b",
    "for (let n = 0; n < 3 && fuel-- > 0; n++) { @x = (() => n)(); %b if ($c) continue; %b }",
    "while (fuel-- > 0 && $c) { %b if ($c) break; }", "for (@x of $v) { if (fuel-- <= 0) break; %b }",
    "for (@i of count($i)) { if (fuel-- <= 0) break; %b }", "for (@s in $o) { if (fuel-- <= 0) break; %b }",
    "try %b catch (e) { see(e); %b }", "try %b finally %b",
    "switch ($i) { case 0: %b case 1: %b break; case 2: case 3: case 4: %b default: %b }",
    "switch ($s) { case 'a': %b break; case 'abc': %b }", "{ let i = $i; @x = () => i++; %b }",
];
/// What happens to the world between two rounds, or in the middle of a function.
const UPHEAVALS: &[&str] = &[
    "Point.prototype.m = function (x) { return this.b; };", "Point.prototype.c = 8.5;", "delete Point.prototype.c;",
    "Object.defineProperty(Point.prototype, 'a', { get() { return 9; }, set(v) { see(v); }, configurable: true });",
    "Object.setPrototypeOf(Derived.prototype, Point.prototype);", "Point.prototype = { m: cut };", "table.m = Math.abs;",
    "delete table.a;", "Object.freeze(pools.o[0]);", "Object.freeze(pools.v[0]);", "fixed = 'changed';", "g0 = 0.5;",
    "Math.floor = Math.ceil;", "Array.prototype[1] = 'inherited';", "Object.prototype.d = 6;", "pools.v[0][2] = 0.25;",
    "pools.v[1].length = 2;", "pools.v[0][5000000] = 1; pools.v[0].length = 8;", "f0 = cut;", "Base.prototype.m = cut;",
    "Object.defineProperty(Array.prototype, 9, { get() { return 1; }, set(v) {}, configurable: true });",
    "Object.getPrototypeOf([].values()).return = () => see({});", "String.prototype.charCodeAt = () => 4;",
];

struct Generator<'a> {
    input: Unstructured<'a>,
    text: String,
    /// The functions that may be called.
    functions: u32,
}

pub fn program(bytes: &[u8]) -> String {
    let mut generator = Generator { input: Unstructured::new(bytes), text: String::new(), functions: 0 };
    let count = 1 + generator.below(5);
    (0..count).for_each(|_| generator.function());
    generator.main();
    generator.text
}

impl Generator<'_> {
    fn below(&mut self, limit: u32) -> u32 {
        self.input.int_in_range(0..=limit - 1).unwrap_or(0)
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize]
    }

    fn function(&mut self) {
        let strict = self.one_of(&["", "'use strict';"]);
        let (parameters, rest) = self.one_of(&[("", "rest = [i, d]"), ("", "rest = [x]"), (", ...rest", "more")]);
        let strict = if parameters.is_empty() { strict } else { "" };
        self.text += &format!("function f{}(i, d, s, o, v, x{parameters}) {{ {strict} var {rest};\n", self.functions);
        for _ in 0..=self.below(6) {
            self.statement(2);
        }
        self.expand("return $x; }\n", 2);
        self.functions += 1;
    }

    fn main(&mut self) {
        self.text += &format!("for (round = 0; round < {ROUNDS}; round++) {{\n");
        for _ in 0..self.below(3) {
            self.upheaval();
        }
        for function in 0..self.functions {
            let arguments = KINDS.map(|kind| format!("pick('{kind}', {}, {})", self.below(4) * self.below(4), self.below(4) * self.below(3)));
            self.text += &format!("try {{ fuel = 12; see(f{function}({})); }} catch (e) {{ see(e); }}\n", arguments.join(", "));
        }
        self.text += "}\n";
    }

    fn upheaval(&mut self) {
        let (round, change) = (self.below(ROUNDS), self.one_of(UPHEAVALS));
        // The change is made by a call, so that it finds compiled code on the stack.
        self.text += &format!("if (round == {round}) (() => {{ try {{ {change} }} catch {{}} }})();\n");
    }

    fn statement(&mut self, depth: u32) {
        let templates = match self.below(24) {
            23 => return self.upheaval(),
            16.. if depth > 0 => COMPOUNDS,
            _ => STATEMENTS,
        };
        let template = self.one_of(templates);
        self.expand(template, depth);
        self.text.push('\n');
    }

    fn expression(&mut self, kind: char, depth: u32) {
        let kind = if self.below(40) == 39 { self.one_of(&KINDS) } else { kind };
        let templates = match (kind, self.below(if depth == 0 { 3 } else { 7 })) {
            ('c', _) => CONDITIONS,
            ('i', 2) => &["(0)", "(1)", "(2)", "(3)", "(-1)", "(31)", "(1000000)"],
            (_, ..3) => return self.text.push(kind),
            ('i', _) => INTEGERS,
            ('d', _) => DOUBLES,
            ('s', _) => STRINGS,
            ('o', _) => OBJECTS,
            ('v', _) => VECTORS,
            _ => ANYTHING,
        };
        let template = if kind == 'c' && depth == 0 { "(i < d)" } else { self.one_of(templates) };
        self.text.push('(');
        self.expand(template, depth.saturating_sub(1));
        self.text.push(')');
    }

    fn expand(&mut self, template: &str, depth: u32) {
        let mut characters = template.chars().peekable();
        while let Some(character) = characters.next() {
            let Some(name) = characters.next_if(|it| "$@%".contains(character) && it.is_ascii_lowercase()) else {
                self.text.push(character);
                continue;
            };
            match (character, name) {
                ('$', kind) => self.expression(kind, depth.max(u32::from(template.ends_with([';', 'b', '}'])) * 2)),
                ('@', kind) => self.text.push(kind),
                (_, 'k') => {
                    let name = self.one_of(&["a", "b", "c", "d", "length"]);
                    self.text += name;
                }
                (_, 'e') => {
                    let index = self.one_of(&["$i & 7", "$i & 1", "0", "2", "$i % 10", "($i & 3) * 1.5 / 1.5"]);
                    self.expand(index, depth);
                }
                (_, 'f') => match self.below(self.functions + 1).checked_sub(1) {
                    Some(function) => self.text += &format!("f{function}"),
                    None => self.text += "cut",
                },
                (_, 'a') => {
                    let arguments = self.one_of(&["$i, d, s, $o, v, x", "i, $d, s, o, $v, $x, $i", "$i, $d", ""]);
                    self.expand(arguments, depth);
                }
                _ => {
                    self.text += "{\n";
                    (0..=self.below(2)).for_each(|_| self.statement(depth - 1));
                    self.text.push('}');
                }
            }
        }
    }
}
