; runs_into_data on c64: a routine has no RTS.
.proc main
wait:   lda $a2
        and #$1f
        bne wait
        jsr set_colours
        jmp wait
.endproc

.proc set_colours
        lda colours
        sta $d020
        sta $d021 ; GUILTY FIX: s/sta .d021/rts/
.endproc

colours: .byte 6, 14, 2, 0
