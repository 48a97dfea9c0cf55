;; Millions of tail calls between two instances, with lists of arguments that grow and shrink.

(module $ping
  (type $long (func (param i32 i64 i64 i64 i64 i64 i64 i64 i64 i64 i64 f64) (result i64 i32)))
  (table (export "table") 1 1 funcref)
  (memory 1) (data (i32.const 0) "\01")
  (func $ping (export "ping") (param $hops i32) (param $sum i64) (result i64 i32)
    (if (i32.eqz (local.get $hops)) (then (return (local.get $sum) (i32.load8_u (i32.const 0)))))
    (return_call_indirect (type $long)
      (i32.sub (local.get $hops) (i32.const 1))
      (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0) (i64.const 0)
      (i64.const 0) (i64.const 0) (i64.const 0)
      (i64.load8_u (i32.const 0)) (local.get $sum) (f64.const 0)
      (i32.const 0)))
  (func (export "and_back") (param i32) (result i64 i32 i32)
    (call $ping (local.get 0) (i64.const 0))
    (i32.load8_u (i32.const 0))))
(register "ping")

(module $pong
  (import "ping" "table" (table 1 1 funcref))
  (import "ping" "ping" (func $ping (param i32 i64) (result i64 i32)))
  (memory 1) (data (i32.const 0) "\02")
  (func $pong (param $hops i32) (param i64 i64 i64 i64 i64 i64 i64 i64)
    (param $theirs i64) (param $sum i64) (param f64) (result i64 i32)
    (local.set $sum (i64.add (local.get $sum) (local.get $theirs)))
    (if (i32.eqz (local.get $hops)) (then (return (local.get $sum) (i32.load8_u (i32.const 0)))))
    (return_call $ping
      (i32.sub (local.get $hops) (i32.const 1))
      (i64.add (local.get $sum) (i64.load8_u (i32.const 0)))))
  (elem (i32.const 0) $pong))

(assert_return (invoke $ping "ping" (i32.const 2000000) (i64.const 0)) (i64.const 3000000) (i32.const 1))
(assert_return (invoke $ping "and_back" (i32.const 1000001)) (i64.const 1500001) (i32.const 2) (i32.const 1))
