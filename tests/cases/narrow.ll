; targets: gfx950 aarch64

define i64 @shift_by_word(i64 %a, i32 %n) {
  %low = and i32 %n, 63
  %amount = zext i32 %low to i64
  %r = shl i64 %a, %amount
  ret i64 %r
}

define i64 @raise_word(i64 %a, i32 %b) {
  %wide = zext i32 %b to i64
  %high = shl i64 %wide, 40
  %r = xor i64 %a, %high
  ret i64 %r
}

define i16 @seventeenth(i16 %a) {
  %r = udiv i16 %a, 17
  ret i16 %r
}

define i1 @sum_is_positive(i32 %a, i32 %b) {
  %sum = add nsw i32 %a, %b
  %r = icmp sgt i32 %sum, 0
  ret i1 %r
}

define i32 @append_bit(i32 %a, i32 %b) {
  %count = call i32 @llvm.ctlz.i32(i32 %a, i1 false)
  %twice = shl i32 %count, 1
  %bit = and i32 %b, 1
  %r = or i32 %twice, %bit
  ret i32 %r
}

define float @capped_product(float %a, float %b) {
  %product = fmul float %a, %b
  %is_over = fcmp ogt float %product, 2.0
  %r = select i1 %is_over, float 2.0, float %product
  ret float %r
}
