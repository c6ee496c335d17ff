	.arch armv8-a
	.file	"f.c"
	.text
	.align	2
	.p2align 4,,11
	.global	f
	.type	f, %function
f:
.LFB0:
	.cfi_startproc
	hint	34 // bti c
	mov	w2, 65536
	movk	w2, 0x5, lsl 16
	uxtw	x3, w1
	cmp	w0, w2
	csel	w3, w3, w1, cc
	ubfiz	w4, w0, 3, 5
	fmov	s0, 1.0e+0
	movi	v1.4s, 0x1, lsl 8
	ins	v1.s[1], w0
	umov	w0, v1.s[1]
	add	w0, w0, w3, lsl 0
	ret
	.cfi_endproc
.LFE0:
	.size	f, .-f
	.section	.note.GNU-stack,"",@progbits
