same([3, 1, 10].sort().concat([3, 1, 10].toSorted((a, b) => a - b)), [1, 10, 3, 1, 3, 10]);
same("2024-05".replace(/(?<y>\d+)-(\d+)/, "$2/$<y>"), "05/2024");
same("é1ü22".split(/\d+/), ["é", "ü", ""]);
same(/b/y.test("ab"), false);
same(JSON.stringify(JSON.parse('{"a":[1e2,"\\n",null]}')), '{"a":[100,"\\n",null]}');
same([(2.5).toPrecision(1), (255.5).toString(16), String(2n ** 64n)], ["3", "ff.8", "18446744073709551616"]);
same(new Date(Date.parse("Tue, 29 Feb 2000 12:00:00 GMT")).toISOString(), "2000-02-29T12:00:00.000Z");
same([...new Uint8Array(new Uint16Array([258, 3]).buffer).subarray(0, 3)], [2, 1, 3]);
same(new Proxy({}, { get: (_, key) => key }).name, "name");

// An iterator keeps its place while its map is rebuilt, and keys keep their hash when they move.
const keys = Array.from({ length: 50 }, () => ({}));
const map = new Map(keys.map((key, index) => [key, index])), values = map.values();
values.next();
keys.slice(0, 48).forEach((key) => map.delete(key));
same([...values], [48, 49]);
