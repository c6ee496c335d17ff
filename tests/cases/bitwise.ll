; targets: gfx950 gfx942 aarch64

define i32 @choose(i32 %m, i32 %a, i32 %b) {
  %differ = xor i32 %a, %b
  %kept = and i32 %differ, %m
  %r = xor i32 %kept, %b
  ret i32 %r
}

define i64 @three_way_xor(i64 %a, i64 %b, i64 %c) {
  %ab = xor i64 %a, %b
  %r = xor i64 %c, %ab
  ret i64 %r
}

define i32 @self_xor_may_be_undef(i32 %a) {
  %r = xor i32 %a, %a
  ret i32 %r
}

define i32 @self_xor_is_defined(i32 noundef %a) {
  %r = xor i32 %a, %a
  ret i32 %r
}

; The flag can make poison, so the sum is not noundef.
define i32 @self_xor_after_flag(i32 noundef %a) {
  %next = add nsw i32 %a, 1
  %r = xor i32 %next, %next
  ret i32 %r
}
