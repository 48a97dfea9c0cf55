import * as self from "./modules.mjs";
import { count as imported } from "./modules.mjs";

throws(ReferenceError, () => imported);
export let count = 1;
count += await 1;
same([imported, self.count], [2, 2]);
throws(TypeError, () => (self.count = 3));
