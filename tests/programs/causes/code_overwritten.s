; out_of_bounds_write on c64: a table is filled past its end, over the routine after it.
.proc main
        ldx #0
        lda #$02
fill:   sta levels,x ; GUILTY
        inx
        cpx #18 ; FIX: s/18/16/
        bne fill
wait:   lda $a2
        and #$1f
        bne wait
        jsr draw
        jmp wait
.endproc

levels: .res 16

.proc draw
        inc $d020
        rts
.endproc
