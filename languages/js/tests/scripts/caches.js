// Each site is warmed up, and must then notice a change.
const warm = (read) => (read(), read(), read());
const base = { value: 1 }, middle = Object.create(base), leaf = Object.create(middle);
const value = () => leaf.value;
same(warm(value), 1);
base.value = 2;
same(warm(value), 2);
Object.defineProperty(middle, "value", { get: () => 3, configurable: true });
same(warm(value), 3);
delete middle.value;
Object.setPrototypeOf(middle, { value: 4 });
same(warm(value), 4);

function Point() { this.x = 1; }
warm(() => new Point());
Object.defineProperty(Point.prototype, "x", { set() {} });
same(Object.keys(new Point()), []);
Point.prototype = { kind: "new" };
same(new Point().kind, "new");

globalThis.setting = 1;
const readSetting = () => setting;
warm(readSetting);
delete globalThis.setting;
throws(ReferenceError, readSetting);

// Many shapes at one site.
const objects = Array.from({ length: 20 }, (_, i) => ({ [`p${i}`]: 0, id: i }));
same(warm(() => objects.reduce((sum, it) => sum + it.id, 0)), 190);

// Objects with hundreds of properties, whether named in the source or computed.
const names = Array.from({ length: 300 }, (_, i) => `p${i}`);
const Wide = Function(names.map((name, i) => `this.${name} = ${i};`).join(""));
same(warm(() => new Wide().p299), 299);
const dictionary = {};
for (const name of names) same(((dictionary[name] = 1), dictionary.p299), name == "p299" ? 1 : undefined);

// Elements change their kind, and holes show the prototype.
const elements = [1, 2];
elements[3] = 0.5;
elements.push("x");
Array.prototype[2] = "inherited";
same(elements.join(), "1,2,inherited,0.5,x");
