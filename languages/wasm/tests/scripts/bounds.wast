;; Accesses at the edges of a memory's size, of its room and of its guards.
;; On 32 bits this memory has a room of 0x20000 bytes, with a guard of 0x10000 on each side.
(module
  (memory 1 2)
  (data (i32.const 0) "\01\02\03\04\05\06\07\08\09\0a")
  (func (export "grow") (result i32) (memory.grow (i32.const 1)))
  (func (export "byte") (param i32) (result i32) (i32.load8_u (local.get 0)))
  (func (export "i64") (param i32) (result i64) (i64.load (local.get 0)))
  (func (export "f32") (param i32) (result i32) (i32.reinterpret_f32 (f32.neg (f32.load (local.get 0)))))
  (func (export "f64") (param i32) (result i64) (i64.reinterpret_f64 (f64.neg (f64.load (local.get 0)))))
  (func (export "set_i32") (param i32) (i32.store (local.get 0) (i32.const -1)))
  (func (export "set_i64") (param i32) (i64.store (local.get 0) (i64.const -1)))
  (func (export "set_f32") (param i32 f32) (f32.store (local.get 0) (local.get 1)))
  (func (export "set_f64") (param i32 f64) (f64.store (local.get 0) (local.get 1)))

  ;; In each of these the first access vouches for the second.
  (func (export "before") (param i32) (result i32)
    (drop (i32.load8_u (local.get 0)))
    (i32.load (i32.sub (local.get 0) (i32.const 4))))
  (func (export "before_with_offset") (param i32) (result i32)
    (drop (i32.load8_u (local.get 0)))
    (i32.load offset=4 (i32.sub (local.get 0) (i32.const 4))))
  (func (export "set_before") (param i32)
    (drop (i32.load8_u (local.get 0)))
    (i64.store (i32.sub (local.get 0) (i32.const 4)) (i64.const -1)))
  (func (export "after") (param i32) (result i32)
    (drop (i32.load8_u (local.get 0)))
    (i32.load offset=0x7ffc (i32.add (local.get 0) (i32.const 0x8000))))

  (func (export "walk") (param $at i32) (param $step i32)
    (loop
      (i32.store8 (local.get $at) (i32.const 0x55))
      (local.set $at (i32.add (local.get $at) (i32.extend8_s (local.get $step))))
      (br 0))))

(assert_return (invoke "i64" (i32.const 1)) (i64.const 0x0908070605040302))
(assert_return (invoke "f32" (i32.const 3)) (i32.const 0x87060504))
(assert_return (invoke "f64" (i32.const 2)) (i64.const 0x8a09080706050403))
(invoke "set_f64" (i32.const 17) (f64.const 1))
(invoke "set_f32" (i32.const 17) (f32.const 2))
(assert_return (invoke "i64" (i32.const 17)) (i64.const 0x3ff0000040000000))

(assert_return (invoke "byte" (i32.const 0xffff)) (i32.const 0))
(assert_trap (invoke "byte" (i32.const 0x10000)) "out of bounds memory access")
(assert_return (invoke "grow") (i32.const 1))
(assert_return (invoke "grow") (i32.const -1))
(assert_return (invoke "byte" (i32.const 0x1ffff)) (i32.const 0))
(assert_trap (invoke "byte" (i32.const 0x20000)) "out of bounds memory access")
(assert_trap (invoke "byte" (i32.const 0x30000)) "out of bounds memory access")
(assert_trap (invoke "byte" (i32.const -1)) "out of bounds memory access")

;; A store that straddles the end writes nothing.
(assert_trap (invoke "set_i32" (i32.const 0x1fffd)) "out of bounds memory access")
(assert_trap (invoke "set_i64" (i32.const 0x1fff9)) "out of bounds memory access")
(assert_trap (invoke "set_i64" (i32.const 0x1fffc)) "out of bounds memory access")
(assert_trap (invoke "set_f32" (i32.const 0x1fffe) (f32.const -nan:0x7fffff)) "out of bounds memory access")
(assert_trap (invoke "set_f64" (i32.const 0x1fffc) (f64.const 0.1)) "out of bounds memory access")
(assert_return (invoke "i64" (i32.const 0x1fff8)) (i64.const 0))

(assert_return (invoke "before" (i32.const 4)) (i32.const 0x04030201))
(assert_trap (invoke "before" (i32.const 3)) "out of bounds memory access")
(assert_trap (invoke "before" (i32.const 0)) "out of bounds memory access")
(assert_trap (invoke "before_with_offset" (i32.const 0)) "out of bounds memory access")
(assert_trap (invoke "set_before" (i32.const 0)) "out of bounds memory access")
(assert_return (invoke "byte" (i32.const 0)) (i32.const 1))
(assert_return (invoke "after" (i32.const 0x10000)) (i32.const 0))
(assert_trap (invoke "after" (i32.const 0x10001)) "out of bounds memory access")
(assert_trap (invoke "after" (i32.const 0x1ffff)) "out of bounds memory access")

(assert_trap (invoke "walk" (i32.const 0x1ff80) (i32.const 127)) "out of bounds memory access")
(assert_return (invoke "byte" (i32.const 0x1ffff)) (i32.const 0x55))
(assert_trap (invoke "walk" (i32.const 256) (i32.const -128)) "out of bounds memory access")
(assert_return (invoke "byte" (i32.const 0)) (i32.const 0x55))
(assert_trap (invoke "walk" (i32.const 0x40000000) (i32.const 1)) "out of bounds memory access")

;; The importer allows a larger memory than it gets.
(module $small (memory (export "memory") 1 1))
(register "small" $small)
(module
  (import "small" "memory" (memory 1))
  (func (export "byte") (param i32) (result i32) (i32.load8_u (local.get 0))))
(assert_return (invoke "byte" (i32.const 0xffff)) (i32.const 0))
(assert_trap (invoke "byte" (i32.const 0x20000)) "out of bounds memory access")
(assert_trap (invoke "byte" (i32.const 0x100000)) "out of bounds memory access")
