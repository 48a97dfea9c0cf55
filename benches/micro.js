// Prints the nanoseconds that common operations take. It runs in any JavaScript shell.
const words = Array.from({ length: 100 }, (_, i) => `word${(i * 37) % 100}`);
const numbers = words.map((_, i) => (i * 37) % 100);
const text = words.join(" ");
const record = { id: 1, name: "name", tags: ["a", "b"], at: { x: 1.5, y: 2 } };
const json = JSON.stringify(record);
const map = new Map(words.map((word) => [word, word]));
let kept;

const cases = {
  "allocate an object": (i) => ({ x: i, y: i }),
  "allocate a closure": (i) => () => i,
  "spread an object": () => ({ ...record }),
  "Object.keys": () => Object.keys(record),
  "map 100 numbers": () => numbers.map((n) => n + 1),
  "sort 100 numbers": () => numbers.slice().sort((a, b) => a - b),
  "join 100 words": () => words.join(),
  "split 100 words": () => text.split(" "),
  "Map.get": (i) => map.get(words[i % 100]),
  "RegExp.test": () => /\d{3}/.test(text),
  "RegExp replace": () => text.replace(/\d+/g, "#"),
  "JSON.parse": () => JSON.parse(json),
  "JSON.stringify": () => JSON.stringify(record),
};

for (const [name, run] of Object.entries(cases)) {
  const start = performance.now();
  let count = 0;
  while (performance.now() - start < 200) for (let i = 0; i < 500; i++) kept = run(count++);
  console.log(`${name}: ${(((performance.now() - start) * 1e6) / count).toFixed(0)}`);
}
