class Counter extends Object {
  #count = 0;
  *steps() {
    yield ++this.#count;
  }
}
