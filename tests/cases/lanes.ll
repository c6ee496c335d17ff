; targets: aarch64

define <4 x i32> @reverse_words(<4 x i32> %a) {
  %r = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  ret <4 x i32> %r
}

define <8 x i16> @scatter_shorts(<8 x i16> %a) {
  %r = shufflevector <8 x i16> %a, <8 x i16> poison, <8 x i32> <i32 5, i32 0, i32 0, i32 7, i32 2, i32 6, i32 1, i32 1>
  ret <8 x i16> %r
}

define <8 x i8> @move_one_byte(<8 x i8> %a, <8 x i8> %b) {
  %r = shufflevector <8 x i8> %a, <8 x i8> %b, <8 x i32> <i32 0, i32 1, i32 13, i32 3, i32 4, i32 5, i32 6, i32 7>
  ret <8 x i8> %r
}

define <4 x i32> @word_among_zeros(i32 %a) {
  %r = insertelement <4 x i32> zeroinitializer, i32 %a, i64 0
  ret <4 x i32> %r
}

define <2 x i64> @clear_odd_bytes(<2 x i64> %a) {
  %r = and <2 x i64> %a, splat (i64 71777214294589695)
  ret <2 x i64> %r
}

; The flag speaks of each lane alone, so this code is used only once it is proved.
define <8 x i16> @mean(<8 x i16> %a, <8 x i16> %b) {
  %sum = add nuw <8 x i16> %a, %b
  %r = lshr <8 x i16> %sum, splat (i16 1)
  ret <8 x i16> %r
}

; Only the first word of the shuffle is read, through two casts.
define i32 @one_word_is_read(<4 x i32> %a, <2 x i64> %b) {
  %moved = shufflevector <4 x i32> %a, <4 x i32> poison, <4 x i32> <i32 2, i32 1, i32 1, i32 0>
  %wide = bitcast <4 x i32> %moved to <2 x i64>
  %mixed = xor <2 x i64> %wide, %b
  %words = bitcast <2 x i64> %mixed to <4 x i32>
  %r = extractelement <4 x i32> %words, i64 0
  ret i32 %r
}
