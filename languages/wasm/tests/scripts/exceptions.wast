;; Handlers that the specification's tests leave out.

(module
  (tag $e (param i32))
  (func $throw (param i32) (throw $e (local.get 0)))
  ;; The handler is the loop's header, and sees locals as they were at the throw.
  (func (export "retry") (param $n i32) (result i32) (local $sum i32)
    (i32.const 0)
    (loop $again (param i32)
      (local.set $sum (i32.add (local.get $sum)))
      (try_table (catch $e $again)
        (if (local.get $n) (then
          (local.set $n (i32.sub (local.get $n) (i32.const 1)))
          (call $throw (local.get $n))
          (local.set $sum (i32.const -1))))))
    (local.get $sum))
  ;; Operands below the `try_table` outlive a throw, and those above do not.
  (func (export "operands") (param i32) (result i32 i32)
    (local.get 0)
    (block $caught (result i32)
      (i32.const 2)
      (try_table (param i32) (result i32) (catch $e $caught)
        (i32.const 3) (call $throw (i32.const 4)) (i32.add)))))
(assert_return (invoke "retry" (i32.const 1000)) (i32.const 499500))
(assert_return (invoke "operands" (i32.const 1)) (i32.const 1) (i32.const 4))

(module (func (export "null") (throw_ref (ref.null exn))))
(assert_trap (invoke "null") "null exception reference")
