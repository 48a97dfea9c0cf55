// What generated programs work with. `see` adds a value to the log that the tiers must agree on.
var log = [], fuel = 0, round = 0;
function show(v) {
  if (typeof v == "number") return Object.is(v, -0) ? "-0" : "" + v;
  if (typeof v == "string") return JSON.stringify(v);
  if (v instanceof Error) return v.stack;
  if (Array.isArray(v)) return "array " + v.length;
  return Object(v) === v ? typeof v : String(v);
}
function see(v) { log.push(show(v)); return v; }
function cut(v) { return typeof v == "string" && v.length > 40 ? v.slice(0, 30) : v; }

function Point(a, b) { this.a = a; this.b = b; }
Point.prototype.m = function (x) { return this.a + x; };
Point.prototype.c = 7;
class Base {
  #p = 1;
  constructor(a) { this.a = a; }
  m(x) { return this.#p = (this.#p + 1) & 15; }
  get b() { return this.a; }
  set b(v) { this.a = v; }
}
class Derived extends Base {
  c = 2;
  constructor(a, b) { super(a); this.d = b; }
  m(x) { return super.m(x) + 1; }
}
class Bare extends Base {}
function Other(a) { if (a === 3) return { a: 1, m: Math.abs }; this.b = a; this.a = 0.5; this.m = cut; }
function Forward() { this.start.apply(this, arguments); }
Forward.prototype = { start(a, b) { this.b = a; this.a = b; }, m(...r) { return r.length; } };
function* count(n) { try { for (let i = 0; i < (n & 3); i++) n = (yield i) || n; } finally { see("closed"); } }

var g0 = 1, g1 = 2.5, fixed = 11, table = { a: 1, b: 2, m(x) { return x; } };
let g2 = "g";
const pools = {
  i: [0, 1, 2, 3, 5, 7, -1, -4, 255, 65536, 2147483647, -2147483648],
  d: [0.5, -1.5, 2.25, -0, 3.0e9, 1e21, NaN, Infinity, 4294967295, 0.49999999999999994],
  s: ["a", "b", "abc", "", "7", "é€", "a".repeat(30) + "b", "length"],
  o: [new Point(1, 2), new Point(0.5, "x"), new Derived(3, 4), new Other(1), table, new Bare(2),
    Object.create(table), { x: 0, y: 0, z: 0, w: 0, a: 4, b: 5 }, new Proxy(new Point(1, 1), {})],
  v: [[1, 2, 3, 4, 5, 6, 7, 8], [0.5, 1.5, 2, 3, 4, 5, 6, 7], [1, , 3], ["a", table, 2, null],
    new Int32Array(8), new Float64Array(8), new Uint8Array(4), new Uint8ClampedArray(8),
    new Uint32Array(8), new Float32Array(8), new Int16Array(8), [], "abcdefgh"],
  x: [undefined, null, true, false, 1, "a", 2n, Symbol.iterator, { valueOf() { g0++; return 2; } }],
};
// The values of a kind start out alike, and grow more various as the rounds go by.
function pick(kind, start, pace) {
  const pool = pools[kind];
  return pool[(start + round % (1 + Math.floor(round * pace / 32))) % pool.length];
}
