; targets: gfx950

define i32 @table_then_flip(i32 %a, i32 %b, i32 %c) {
  %looked_up = call i32 @llvm.amdgcn.bitop3.i32(i32 %a, i32 %b, i32 %c, i32 27)
  %r = xor i32 %looked_up, -1
  ret i32 %r
}

define i16 @table_is_and(i16 %a, i16 %b, i16 %c) {
  %r = call i16 @llvm.amdgcn.bitop3.i16(i16 %a, i16 %b, i16 %c, i32 192)
  ret i16 %r
}
