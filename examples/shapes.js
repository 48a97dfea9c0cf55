// Sums the areas of shapes of three classes, through one polymorphic call. Run it with `--trace`
// to see the loop compiled with all three methods inlined, and leave that code for a fourth class.
class Circle {
  constructor(radius) { this.radius = radius; }
  area() { return Math.PI * this.radius * this.radius; }
}
class Square {
  constructor(side) { this.side = side; }
  area() { return this.side * this.side; }
}
class Triangle {
  constructor(base) { this.base = base; }
  area() { return (this.base * this.base) / 2; }
}

function totalArea(shapes) {
  let total = 0;
  for (const shape of shapes) total += shape.area();
  return total;
}

function report(kinds) {
  const shapes = Array.from({ length: 1000 }, (_, i) => new kinds[i % kinds.length](i % 10));
  let total = 0;
  for (let round = 0; round < 10000; round++) total += totalArea(shapes);
  console.log(`${kinds.length} classes, total area: ${total.toFixed(0)}`);
}

report([Circle, Square, Triangle]);

class Hexagon {
  constructor(side) { this.side = side; }
  area() { return 1.5 * Math.sqrt(3) * this.side * this.side; }
}
report([Circle, Square, Triangle, Hexagon]);
