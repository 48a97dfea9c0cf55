;; The form of a finding: a module whose exports are called, with arguments made of these bits.
;; argument: 1325400064
(module
  (func (export "truncate") (param f32) (result i32)
    local.get 0
    i32.trunc_f32_s
  )
)
