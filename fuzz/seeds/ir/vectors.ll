define <2 x half> @"a b"(<4 x i16> %a, float %x, <2 x half> %h) #0 {
  %s = shufflevector <4 x i16> %a, <4 x i16> poison, <2 x i32> <i32 3, i32 0>
  %m = call <2 x i16> @llvm.umin.v2i16(<2 x i16> %s, <2 x i16> splat (i16 9))
  %f = bitcast <2 x i16> %m to <2 x half>
  %y = fmul nnan float %x, 0x3FF8000000000000
  %n = fptrunc float %y to half
  %i = insertelement <2 x half> %h, half %n, i64 1
  %r = fadd <2 x half> %f, %i
  ret <2 x half> %r
}
attributes #0 = { "denormal-fp-math"="ieee,ieee" }
