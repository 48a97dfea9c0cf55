;; A little of everything, in few bytes.
(module
  (import "host" "log" (func $log (param i32)))
  (memory 1)
  (table 2 funcref)
  (global $count (mut i32) (i32.const 0))
  (tag $e (param i32))
  (func $fail (param i32) (throw $e (local.get 0)))
  (func (export "odd \"name\"\n") (param $n i32) (result i32) (local $x f64)
    (loop $again
      (memory.copy (local.get $n) (global.get $count) (i32.const 12))
      (local.set $x (f64.add (local.get $x) (f64.load offset=8 (local.get $n))))
      (block $out (br_table $again $out (i32.trunc_f64_s (local.get $x)))))
    (try_table (catch $e 0) (call_indirect (param i32) (memory.size) (local.get $n)))
    (if (result i32) (local.get $n) (then (return_call 2 (i32.const 0))) (else (table.size))))
  (elem (i32.const 0) $fail $log)
  (data (i32.const 4) "data"))
