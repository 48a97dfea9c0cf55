function sloppy(o, key) {
  o.count = counter;
  counter = o[key] = { x: 1, y: key };
  return o.inner.method(key, 2);
}
function strict(o, key) {
  "use strict";
  counter = o.count = o[key] = new o.Maker();
}
