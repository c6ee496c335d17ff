; targets: gfx950

define amdgpu_ps i32 @mark(i32 inreg %seen, i32 inreg %lane) {
  %bit = shl i32 1, %lane
  %r = or i32 %bit, %seen
  ret i32 %r
}

define amdgpu_ps i64 @unmark(i64 inreg %seen, i64 inreg %lane) {
  %bit = shl i64 1, %lane
  %rest = xor i64 %bit, -1
  %r = and i64 %seen, %rest
  ret i64 %r
}

; A vector instruction reads only one scalar register.
define float @two_scalars(float inreg %a, float inreg %b) {
  %negated = fneg float %a
  %r = fmul float %negated, %b
  ret float %r
}
