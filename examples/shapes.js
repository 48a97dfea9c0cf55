// Sums the areas of shapes of three classes, through one polymorphic call.
class Circle {
  constructor(radius) { this.radius = radius; }
  area() { return Math.PI * this.radius ** 2; }
}
class Square {
  constructor(side) { this.side = side; }
  area() { return this.side * this.side; }
}
class Triangle {
  constructor(base) { this.base = base; }
  area() { return (this.base * this.base) / 2; }
}

const kinds = [Circle, Square, Triangle];
const shapes = Array.from({ length: 1000 }, (_, i) => new kinds[i % 3](i % 10));
let total = 0;
for (let round = 0; round < 100; round++) for (const shape of shapes) total += shape.area();
console.log(`total area: ${total.toFixed(2)}`);
