// Closures see the variables of their own iteration.
const readers = [];
for (let i = 0; i < 3; i++) readers.push(() => i);
same(readers.map((read) => read()), [0, 1, 2]);
throws(ReferenceError, () => { early; let early; });

// An operand keeps its value while a later one assigns to its variable.
same(((a) => a + (a = 5) + a)(1), 11);
same([-4 % 2, 0 * -1, 2 ** 31 + 1, -1 >>> 0].map((n) => 1 / n < 0 || n), [true, true, 2147483649, 4294967295]);

// Every way out runs `finally` and closes iterators.
const log = [];
function* numbers() { try { yield 1; yield 2; } finally { log.push("closed"); } }
outer: for (const n of numbers()) try { for (;;) break outer; } finally { log.push(n); }
const [first, ...rest] = numbers();
same([log, first, rest], [[1, "closed", "closed"], 1, [2]]);

class Shape {
  #sides;
  static made = 0;
  constructor(sides) { this.#sides = sides; Shape.made++; }
  get sides() { return this.#sides; }
}
class Square extends Shape {
  label = `has ${super.sides}`;
  constructor() { super(4); }
}
same([new Square().label, Shape.made], ["has 4", 1]);

same((function (a) { arguments[0] = 2; eval("var b = a"); with ({ c: 3 }) return b + c; })(1), 5);

(async () => {
  async function* delayed() { yield await 1; yield* [2]; }
  const seen = [];
  for await (const value of delayed()) seen.push(value);
  same(await Promise.all(seen), [1, 2]);
})();
