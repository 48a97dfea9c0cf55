#!/usr/bin/env python3
"""Goes past each limit that the command can reach, under a cap on memory and time, and measures
how time and memory grow at ten times the size.

Usage: fuzz/limits.py SURMISE [WORD]   WORD picks the cases with that in their names.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MEMORY_CAP = 4 << 30
SECONDS_CAP = 20
GROWTH_CAP = 13
RUN = ("run",)
COMPILE = ("compile", "-o", os.devnull)


@dataclass
class Case:
    """An input past a limit, and what the command must say. A number is a file of so many zeros."""

    name: str
    text: Callable[[], str | int]
    refusal: str
    command: tuple[str, ...] = RUN


@dataclass
class Ended:
    status: int
    said: str
    seconds: float
    mebibytes: float


def each(count: int, part: str) -> str:
    """`part` for each number below `count`, with that for {0} and the next for {1}."""
    return "".join(part.format(number, number + 1) for number in range(count))


def function(body: str, params: str = "p: ptr, x: i32") -> str:
    return f"fn @main({params}) {{\n{body}\nreturn\n}}\n"


def start(body: str, fields: str = "") -> str:
    return f'(module {fields} (func $f (export "_start") {body}))'


def caught(statement: str) -> str:
    return f"try {{ {statement} }} catch (error) {{ console.log(error.name) }}"


def wide_calls(count: int) -> str:
    """Much code from few nodes."""
    call = f"call @g({', '.join(['k'] * 4000)})\n"
    callee = f"fn @g({', '.join(['_: i64'] * 4000)}) {{\nreturn\n}}\n"
    return callee + function("k = const.i64 0x123456789abcdef\n" + call * count)


AREAS = "a{0} = stack_area 1048576\nstore p, a{0}, offset={0}\n"
STATES = "s0 = state pc=0 []\n" + each(256, "s{1} = state pc=0 [s{0}]\n") + "guard x, s256"
GROWS = "(if (i32.eq ({} (i32.const {})) (i32.const -1)) (then unreachable))"
TIMEOUT = ("run", "--timeout", "1")

LIMITS = [
    Case("size.sir", lambda: 5 << 30, "limit", COMPILE),
    Case("size.sira", lambda: 5 << 30, "limit", COMPILE),
    Case("nodes.sir", lambda: function("fence\n" * (1 << 24)), "nodes", COMPILE),
    Case("heaps.sir", lambda: each(1 << 20, "heap h{0}\n"), "heaps", COMPILE),
    Case("parameters.sir", lambda: function("", "_: i32, " * 4096 + "_: i32"), "4096", COMPILE),
    Case("contexts.sir", lambda: function("state pc=0 contexts=8192 []"), "contexts", COMPILE),
    Case("states.sir", lambda: function(STATES), "256", COMPILE),
    Case("pinned.sir", lambda: "pinned 3\n", "pinned", COMPILE),
    Case(
        "virtual.sir",
        lambda: function("s = state pc=0 []\nrebuild s, virtual 0, 4097"),
        "4 KiB",
        COMPILE,
    ),
    Case("area.sir", lambda: function("stack_area 1048577"), "1 MiB", COMPILE),
    Case("frame.sir", lambda: function(each(129, AREAS)), "frame", COMPILE),
    Case("code.sir", lambda: wide_calls(2200), "code", (*COMPILE, "--target", "aarch64")),
    Case("armv7 code.sir", lambda: wide_calls(300), "code", (*COMPILE, "--target", "armv7")),
    Case("stack.sir", lambda: function("call @main()", ""), "stack"),
    Case("size.wasm", lambda: 5 << 30, "limit"),
    Case("size.wat", lambda: 5 << 30, "limit"),
    Case("locals.wat", lambda: start(f"(local {'i32 ' * 50_001})"), "locals"),
    Case("table.wat", lambda: start("", "(table 10000001 funcref)"), "table"),
    Case("tables.wat", lambda: start("", "(table 9000000 funcref)" * 100), "table"),
    Case(
        "table growth.wat",
        lambda: start(GROWS.format("table.grow (ref.null func)", 10**7), "(table 1 funcref)"),
        "unreachable",
    ),
    Case("memory.wat", lambda: start("", "(memory 65537)"), "memory"),
    Case(
        "memory growth.wat",
        lambda: start(GROWS.format("memory.grow", 65536), "(memory 1)"),
        "unreachable",
    ),
    Case("stack.wat", lambda: start("call $f"), "stack"),
    Case("time.wat", lambda: start("(loop (br 0))"), "time", TIMEOUT),
    Case("time.js", lambda: "for (;;) {}", "time", TIMEOUT),
    Case("match time.js", lambda: "/(a+)+b/.test('a'.repeat(99))", "time", TIMEOUT),
    Case("heap.js", lambda: "for (let a = []; ; ) a.push(new Array(1000).fill(1))", "memory"),
    Case("stack.js", lambda: caught("(function f() { f() })()"), "RangeError"),
    Case("string.js", lambda: caught("'x'.repeat(2 ** 28 + 1)"), "RangeError"),
    Case("array.js", lambda: caught("new Array(2 ** 26 + 1).fill(0)"), "RangeError"),
    Case("buffer.js", lambda: caught("new ArrayBuffer(2 ** 30 + 1)"), "RangeError"),
    Case("set.js", lambda: caught("for (let s = new Set, i = 0; ; i++) s.add(i)"), "RangeError"),
    Case("arguments.js", lambda: caught("Math.max(...Array(2 ** 18 + 1))"), "RangeError"),
    Case("bigint.js", lambda: caught("1n << (1n << 22n)"), "RangeError"),
    Case("json.js", lambda: caught("JSON.parse('['.repeat(4097) + ']'.repeat(4097))"), "Error"),
    Case("size.js", lambda: 5 << 30, "limit"),
    Case("syntax.js", lambda: "(" * 10**6 + "1" + ")" * 10**6, "SyntaxError"),
    Case("scopes.js", lambda: "{ let x; () => x;" * 2001 + "}" * 2001, "SyntaxError"),
    Case("pattern.js", lambda: caught("RegExp('a'.repeat(2 ** 20 + 1))"), "SyntaxError"),
    Case("groups.js", lambda: caught("RegExp('('.repeat(201) + ')'.repeat(201))"), "SyntaxError"),
]

# Each makes an input of so many parts.
GROWTH: dict[str, Callable[[int], str]] = {
    "functions.sir": lambda n: each(
        n, "fn @f{0}(x: i32) -> i32 {{\ny = mul x, {1}\nreturn y\n}}\n"
    ),
    "branches.sir": lambda n: function(
        each(n, "c{0} = load.i32 p\nbranch c{0}, t{0}, e{0}\nt{0}:\nstore p, x\njump e{0}\ne{0}:\n")
    ),
    "guards.sir": lambda n: function(
        each(n, "v{0} = load.i32 p, offset={0}\ns{0} = state pc={0} [x, v{0}]\nguard v{0}, s{0}\n")
    ),
    "heaps.sir": lambda n: (
        each(n, "heap h{0}\n") + function(each(n, "store p, x, offset={0}, heap=h{0}\n"))
    ),
    "functions.wat": lambda n: start("", each(n, "(func $g{0} (drop (i32.const {0})) call $f)")),
    "nesting.wat": lambda n: start("(block (br_if 0 (memory.size))" * n + ")" * n, "(memory 1)"),
    "globals.wat": lambda n: start(
        each(n, "(global.set {0} (i32.const {0}))"), "(global (mut i32) (i32.const 0))" * n
    ),
    "functions.js": lambda n: each(n, "function f{0}(x) {{ return x + {0} }} f{0}(1)\n"),
    "statements.js": lambda n: "let s = 0\n" + each(n, "if (s != {0}) s += {1}; else s--;\n"),
    "properties.js": lambda n: "let o = {" + each(n, "p{0}: {0},") + "}; JSON.stringify(o)",
}
SIZES = (10_000, 100_000)


def cap() -> None:
    # Unlike a cap on addresses, this one leaves a memory's reservation alone.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))


def attempt(surmise: str, command: tuple[str, ...], name: str, text: str | int) -> Ended:
    with tempfile.TemporaryDirectory() as folder:
        path, usage = Path(folder, "input").with_suffix(Path(name).suffix), Path(folder, "usage")
        with path.open("w") as file:
            _ = file.truncate(text) if isinstance(text, int) else file.write(text)
        # A child of this process would count this one's memory as its own.
        timed = ["time", "--quiet", "--format", "%M", "--output", str(usage)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ended = subprocess.run(
            [*timed, surmise, *command, "--no-cache", "--jobs", "1", str(path)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=cap,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        said = ended.stdout.decode(errors="replace").replace(str(path), "FILE")
        return Ended(ended.returncode, said, seconds, int(usage.read_text()) / 1024)


def is_refused(surmise: str, case: Case) -> bool:
    ended = attempt(surmise, case.command, case.name, case.text())
    is_clear = case.refusal in ended.said and "panicked" not in ended.said and ended.status < 128
    said = " ".join(ended.said.split())[:110]
    verdict = "" if is_clear else f"FAILED with status {ended.status}: "
    print(f"{case.name:18} {ended.seconds:5.1f} s {ended.mebibytes:5.0f} MiB  {verdict}{said}")
    return is_clear


def grows_linearly(surmise: str, name: str) -> bool:
    command = COMPILE if name.endswith(".sir") else RUN
    texts = [GROWTH[name](size) for size in SIZES]
    runs = [[attempt(surmise, command, name, text) for text in texts] for _ in range(3)]
    small, large = (min(ends, key=lambda it: it.seconds) for ends in zip(*runs, strict=True))
    time, memory = large.seconds / small.seconds, large.mebibytes / small.mebibytes
    is_linear: bool = max(time, memory) <= GROWTH_CAP and small.status == large.status == 0
    verdict = "" if is_linear else f"FAILED {large.said[:110]}"
    print(f"{name:18} {large.seconds:5.2f} s, {time:4.1f}x time, {memory:4.1f}x memory  {verdict}")
    return is_linear


def main(surmise: str, word: str = "") -> int:
    passed = [is_refused(surmise, case) for case in LIMITS if word in case.name]
    passed += [grows_linearly(surmise, name) for name in GROWTH if word in name]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
