; Small functions on which satsel has something to say. They compile for every target.

; Each bit is what at least two of the three have.
define i32 @majority(i32 %a, i32 %b, i32 %c) {
  %ab = and i32 %a, %b
  %either = or i32 %a, %b
  %with_c = and i32 %either, %c
  %r = or i32 %ab, %with_c
  ret i32 %r
}

; The smaller of a byte and anything is a byte, so the second mask does nothing.
define i32 @least_byte(i32 %a, i32 %b) {
  %byte = and i32 %a, 255
  %least = call i32 @llvm.umin.i32(i32 %byte, i32 %b)
  %r = and i32 %least, 255
  ret i32 %r
}

; Only the low half of the sum is used.
define i32 @slot(i64 %base, i64 %index) {
  %offset = shl i64 %index, 3
  %address = add i64 %base, %offset
  %next = add i64 %address, 8
  %r = trunc i64 %next to i32
  ret i32 %r
}

; The length of a range, rounded up to whole blocks of 16.
define i64 @blocks(i64 %begin, i64 %end) {
  %length = sub i64 %end, %begin
  %last = add i64 %length, -1
  %whole = lshr i64 %last, 4
  %r = add nuw nsw i64 %whole, 1
  ret i64 %r
}

define i1 @is_digit_or_sign(i8 %c) {
  %value = add i8 %c, -48
  %digit = icmp ult i8 %value, 10
  %minus = icmp eq i8 %c, 45
  %r = or i1 %digit, %minus
  ret i1 %r
}

define i32 @seconds_of_minute(i32 %seconds) {
  %r = urem i32 %seconds, 60
  ret i32 %r
}

define float @distance_from_negated(float %a, float %b) {
  %size = call float @llvm.fabs.f32(float %a)
  %negated = fneg float %b
  %r = fmul float %size, %negated
  ret float %r
}

define <4 x i16> @rounded_mean(<4 x i16> %a, <4 x i16> %b) {
  %wide_a = zext <4 x i16> %a to <4 x i32>
  %wide_b = zext <4 x i16> %b to <4 x i32>
  %sum = add <4 x i32> %wide_a, %wide_b
  %biased = add <4 x i32> %sum, splat (i32 1)
  %half = lshr <4 x i32> %biased, splat (i32 1)
  %r = trunc <4 x i32> %half to <4 x i16>
  ret <4 x i16> %r
}

define i32 @middle_byte(i32 %x) {
  %masked = and i32 %x, 65280
  %byte = lshr i32 %masked, 8
  ret i32 %byte
}
