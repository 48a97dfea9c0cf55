// Compiled patterns match Latin-1 text only, so a wide character at the end of a subject gets the
// general engine's answer for comparison. Slicing that off again leaves the text wide.
let seed = 1;
const below = n => (seed = seed * 48271 % 2147483647) % n, one = items => items[below(items.length)];
function term(depth) {
  const group = () => one(["(", "(?:", "("]) + pattern(depth - 1) + ")";
  const atom = depth > 0 && below(3) == 0 ? group() : one(["a", "b", "B", "é", ".", "[ab]", "[^a\\n]", "\\w", "\\s", "\\1"]);
  if (below(8) == 0) return one(["^", "$", "\\b", "\\B", "(?<=a)", "(?<![ab])"]);
  if (below(10) == 0 && depth > 0) return one(["(?=", "(?!"]) + pattern(depth - 1) + ")";
  return atom + (below(2) ? "" : one(["*", "+", "?", "{2}", "{1,3}", "{0,2}", "{2,}"]) + one(["", "", "?"]));
}
function pattern(depth) {
  const sequence = () => Array.from({ length: below(4) }, () => term(depth)).join("");
  return below(3) ? sequence() : sequence() + "|" + sequence();
}
const wide = text => (text + "€").slice(0, -1), padding = "-".repeat(24);
for (let round = 0; round < (globalThis.patternCount ?? 25); round++) {
  const regexp = new RegExp(pattern(2), "d" + one(["g", "gi", "gm", "y", "gs"]));
  for (let attempt = 0; attempt < 6; attempt++) {
    const text = Array.from({ length: below(9) }, () => one([..."aaabbAÉé \n"])).join("");
    const subject = attempt & 1 ? padding + text : text + padding;
    const [found, expected] = [subject, wide(subject)].map(it => {
      regexp.lastIndex = attempt & 1 ? padding.length : 0;
      return `${regexp} on ${JSON.stringify(it)}: ${JSON.stringify(regexp.exec(it)?.indices)}`;
    });
    same(found, expected);
  }
}
// The stack for backtracking grows.
same(/^(?:a|ab)*c/.test("a".repeat(5000)), false);
// An escape past the last group is a character, also in a pattern that cannot search.
same([/\1/y.test("a"), /^(a)\2/.test("ab"), /^(a)\2/.test("a\x02")], [false, false, true]);
same(/\400/.exec(" 0")[0], " 0");
