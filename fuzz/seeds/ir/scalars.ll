define signext i16 @f(i32 inreg range(i32 0, 99) %a, i64 noundef %b, i8 zeroext %c) {
  %s = shl nuw nsw i32 %a, 3
  %w = zext nneg i32 %s to i64
  %o = call { i64, i1 } @llvm.uadd.with.overflow.i64(i64 %w, i64 %b)
  %v = extractvalue { i64, i1 } %o, 0
  %k = icmp samesign ult i8 %c, 7
  %d = udiv exact i64 %v, 12
  %t = trunc i64 %d to i16
  %z = freeze i16 %t
  %r = select i1 %k, i16 %z, i16 -2
  ret i16 %r
}
