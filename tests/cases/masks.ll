; targets: gfx950 aarch64

define i32 @mask_after_shift(i32 %x) {
  %high = lshr i32 %x, 20
  %r = and i32 %high, 4095
  ret i32 %r
}

define i32 @mask_of_bounded(i32 range(i32 0, 64) %x) {
  %r = and i32 %x, 63
  ret i32 %r
}

define i32 @mask_stays_after_freeze(i32 range(i32 0, 64) %x) {
  %any = freeze i32 %x
  %r = and i32 %any, 63
  ret i32 %r
}

; The bound of %x may not be used when it is not chosen.
define i32 @mask_stays_beside_choice(i32 range(i32 0, 64) %x, i32 %y, i1 %c) {
  %chosen = select i1 %c, i32 %x, i32 %y
  %r = and i32 %chosen, 63
  ret i32 %r
}

define i32 @mask_of_greater(i8 %a, i8 %b) {
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %most = call i32 @llvm.smax.i32(i32 %x, i32 %y)
  %r = and i32 %most, 255
  ret i32 %r
}

; Widths between one register and two have no instructions of their own.
define i64 @odd_width(i64 %x, i64 %y) {
  %a = trunc i64 %x to i48
  %b = trunc i64 %y to i48
  %r = or i48 %a, %b
  %z = zext i48 %r to i64
  ret i64 %z
}

; The comparison is of one value only once the select has gone.
define i1 @late_equal(i1 %c, i32 %x) {
  %y = select i1 %c, i32 %x, i32 %x
  %r = icmp eq i32 %y, %x
  ret i1 %r
}
