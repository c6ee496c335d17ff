f: ; a sum, the long way
	s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
	s_mov_b32 s0, 0xffff
	v_mul_f32_e64 v3, -|v0|, 0.5
	v_add_u32_sdwa v4, v0, sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_1 src1_sel:WORD_0
	v_cmp_lt_u32_e32 vcc, s0, v0
	s_nop 1
	v_cndmask_b32_e32 v2, v1, v1, vcc
	v_lshl_add_u64 v[0:1], v[0:1], 0, v[2:3]
	s_setpc_b64 s[30:31]
