	.globl f
f:	// a sum, the long way
	mov w8, #0x10000
	movk w8, #5, lsl #16
	ubfx x9, x1, #0, #32
	cmp w0, w8, uxth #2
	csel w9, w9, w1, lo
	fmov s0, w0
	dup v0.4s, v0.s[0]
	mov w0, v0.s[3]
	add w0, w0, w9
	ret
